// The rows of a diff of two values. This runs in a worker, since it can take seconds.
import { diffArrays } from 'diff';
import { dump } from 'js-yaml';
import { visible } from '../text/values';

export interface Line {
  type: 'same' | 'removed' | 'added';
  text: string;
  /** Its numbers on the two sides. The later pieces of a long line have none. */
  from?: number;
  to?: number;
}

/** Lines that are the same, and left out. */
export interface Gap {
  type: 'gap';
  count: number;
  /** The number of the first of them, on the old side. */
  from?: number;
}

export type Row = Line | Gap;

export interface Diff {
  rows: Row[];
  /** There are too many changes to find each, so some lines that are the same may show as replaced. */
  isCoarse: boolean;
}

export interface DiffRequest {
  from: unknown;
  to: unknown;
  showsAll: boolean;
}

const CONTEXT_LINES = 3;
/** A row is laid out in one go, so a very long line becomes several. */
const ROW_PIECES = /[^]{1,1000}/gu;
/** The search for the shortest diff takes time by the square of this. Past it, the differing middle is shown as replaced. */
const MAX_EDITS = 3000;

/** Two texts are compared as they are. Anything else is YAML, in which a text differs from the number that it spells. */
function linesOf(value: unknown, other: unknown): string[] {
  if (value === undefined) return [];
  const isText = typeof value === 'string' && (typeof other === 'string' || other === undefined);
  if (!isText) return dump(value, { lineWidth: -1, sortKeys: true }).replace(/\n$/, '').split('\n');
  const lines = value.replace(/\n$/, '').split('\n');
  // A missing last line end is news only where the other side has it.
  return other?.endsWith('\n') && !value.endsWith('\n') ? [...lines, '\\ No line end'] : lines;
}

type Run = [Line['type'], string[]];

function shortestRuns(from: string[], to: string[]): Run[] | undefined {
  const changes = diffArrays(from, to, { maxEditLength: MAX_EDITS });
  return changes?.map(({ added, removed, value }) => [added ? 'added' : removed ? 'removed' : 'same', value]);
}

function coarseRuns(from: string[], to: string[]): Run[] {
  const most = Math.min(from.length, to.length);
  let [head, tail] = [0, 0];
  while (head < most && from[head] === to[head]) head += 1;
  while (head + tail < most && from.at(-1 - tail) === to.at(-1 - tail)) tail += 1;
  return [
    ['same', from.slice(0, head)],
    ['removed', from.slice(head, from.length - tail)],
    ['added', to.slice(head, to.length - tail)],
    ['same', from.slice(from.length - tail)],
  ];
}

function withGaps(lines: Line[]): Row[] {
  const isNearChange = (index: number): boolean =>
    lines.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some(({ type }) => type !== 'same');
  const rows: Row[] = [];
  for (const [index, line] of lines.entries()) {
    const last = rows.at(-1);
    if (isNearChange(index)) rows.push(line);
    else if (last?.type === 'gap') last.count += 1;
    else rows.push({ type: 'gap', count: 1, from: line.from });
  }
  return rows;
}

function inPieces(row: Row): Row[] {
  if (row.type === 'gap') return [row];
  const [first = '', ...later] = visible(row.text).match(ROW_PIECES) ?? [];
  return [{ ...row, text: first }, ...later.map((text) => ({ type: row.type, text }))];
}

export function diffOf({ from, to, showsAll }: DiffRequest): Diff {
  const [before, after] = [linesOf(from, to), linesOf(to, from)];
  const shortest = shortestRuns(before, after);
  const runs = shortest ?? coarseRuns(before, after);
  const has = (wanted: Line['type']): boolean => runs.some(([type, texts]) => type === wanted && texts.length > 0);
  const numbers = { from: 0, to: 0 };
  const lines = runs.flatMap(([type, texts]) =>
    texts.map((text) => ({
      type,
      text,
      from: type === 'added' ? undefined : ++numbers.from,
      to: type === 'removed' ? undefined : ++numbers.to,
    })),
  );
  const rows = (showsAll ? lines : withGaps(lines)).flatMap(inPieces);
  return { rows, isCoarse: !shortest && has('removed') && has('added') };
}
