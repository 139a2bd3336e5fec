// A change of a value that takes several lines, as a unified diff.
import type { Excerpt, Json } from '@plumbline/model';
import { counted } from './cells';

const CONTEXT_LINES = 3;
/** A map or a list that is shorter than this as JSON reads best on one line. */
const MAX_INLINE_LENGTH = 80;
/** The search for the shortest diff takes time by the square of this. Past it, the whole value is shown as replaced. */
const MAX_EDITS = 3000;

export interface Side {
  value?: Json;
  /** In place of a value that was too large. */
  excerpt?: Excerpt;
}

function takesLines(value: Json | undefined): boolean {
  if (typeof value === 'string') return value.includes('\n');
  return typeof value === 'object' && value !== null && JSON.stringify(value).length > MAX_INLINE_LENGTH;
}

async function textOf(value: Json | undefined): Promise<string> {
  if (value === undefined || typeof value === 'string') return value ?? '';
  const { dump } = await import('js-yaml');
  return dump(value, { lineWidth: -1, sortKeys: true });
}

function excerptLines(sign: string, excerpt: Excerpt | undefined): string[] {
  const lines = excerpt?.lines.map(({ number, text }) => `${sign} ${number}: ${text}`) ?? [];
  return excerpt?.omittedLines ? [...lines, `${sign} <${counted(excerpt.omittedLines, 'more line')}>`] : lines;
}

const signed = (sign: string, text: string): string[] =>
  text
    ? text
        .replace(/\n$/, '')
        .split('\n')
        .map((line) => sign + line)
    : [];

/** None where one line shows the change better. */
export async function diffLines(from: Side, to: Side): Promise<string[]> {
  if (from.excerpt ?? to.excerpt) return [...excerptLines('-', from.excerpt), ...excerptLines('+', to.excerpt)];
  if (!takesLines(from.value) && !takesLines(to.value)) return [];
  const texts = [await textOf(from.value), await textOf(to.value)];
  // A missing last line end is news only where the other side has it.
  const isOpenEnded = texts.every((text) => !text.endsWith('\n'));
  const [before = '', after = ''] = texts.map((text) => (text && isOpenEnded ? `${text}\n` : text));
  const { structuredPatch } = await import('diff');
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDITS };
  const patch = before && after ? structuredPatch('', '', before, after, '', '', options) : undefined;
  if (!patch) return [...signed('-', before), ...signed('+', after)];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}
