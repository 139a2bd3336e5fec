// A plan in words, before it is laid out for a terminal or for a pull request.
import type { AcceptedFate, Change, Fate, Plan, PlanItem } from '@plumbline/model';
import { childName, counted, valuesOf } from '../output/cells';
import { diffLines } from '../output/line-diff';

export type Action = PlanItem['action'];

/** In the order of the summary. */
export const ACTIONS: Record<Action, { sign: string; color: 'green' | 'yellow' | 'red' | 'dim'; tally: string }> = {
  create: { sign: '+', color: 'green', tally: 'to create' },
  update: { sign: '~', color: 'yellow', tally: 'to update' },
  adopt: { sign: '>', color: 'yellow', tally: 'to adopt' },
  prune: { sign: '-', color: 'red', tally: 'to prune' },
  release: { sign: '<', color: 'yellow', tally: 'to release' },
  hook: { sign: '*', color: 'yellow', tally: 'to run as hooks' },
  conflict: { sign: '!', color: 'red', tally: 'in conflict' },
  invalid: { sign: '!', color: 'red', tally: 'invalid' },
  unknown: { sign: '?', color: 'yellow', tally: 'not yet known' },
  skip: { sign: ' ', color: 'dim', tally: 'skipped' },
  unchanged: { sign: ' ', color: 'dim', tally: 'unchanged' },
};

const FATES: Record<Fate, string> = {
  stays: 'stays',
  lapses: 'lapses and is dropped, since the manifests now change it',
  dropped: 'is dropped, since this spec leaves it out',
};

export interface Line {
  text: string;
  /** It is part of a unified diff. */
  isDiff?: boolean;
}

/** What a plan says of one child. */
export interface Entry {
  action: Action;
  name: string;
  /** The action, and what goes with it. */
  verdict: string;
  lines: Line[];
}

/** The plan of one composition, or of the members of a fleet that have the same one. */
export interface Section {
  title?: string;
  entries: Entry[];
  /** What concerns the whole revision. */
  remarks: string[];
  tally: string;
}

export interface Report {
  /** What is planned, such as `shop in prod`. */
  subject: string;
  preface: string[];
  sections: Section[];
}

export function fateText({ child, path, reason, fate, returns, uncompared }: AcceptedFate, home?: string): string {
  const caveat = uncompared ? ', unless a secret value changes it' : '';
  return `The accepted edit of ${childName(child, home)} at ${path} (${reason}) ${returns ? 'comes back' : FATES[fate]}${caveat}.`;
}

export const isNews = ({ fate, returns }: AcceptedFate): boolean => fate !== 'stays' || returns === true;

async function changeLines(changes: Change[], omittedChanges: number | undefined): Promise<Line[]> {
  const lines: Line[][] = [];
  for (const change of changes) {
    const from = { value: change.found, excerpt: change.foundExcerpt };
    const diff = await diffLines(from, { value: change.expected, excerpt: change.expectedExcerpt });
    const { found, expected } = valuesOf(change);
    const isWhole = diff.length > 0 && !change.foundExcerpt && !change.expectedExcerpt;
    const heading = isWhole ? change.path : `${change.path}  from ${found} to ${expected}`;
    lines.push(
      heading === '.' ? [] : [{ text: heading }],
      diff.map((text) => ({ text, isDiff: true })),
    );
  }
  return [...lines.flat(), ...(omittedChanges ? [{ text: `and ${omittedChanges} more` }] : [])];
}

async function entryOf(item: PlanItem, home: string | undefined): Promise<Entry> {
  const { child, action, restartsPods, wave, message, warnings = [], unvalidated } = item;
  const parts = [
    action,
    unvalidated && 'not validated',
    restartsPods && 'restarts pods',
    wave !== undefined && action !== 'hook' && `wave ${wave}`,
  ];
  const notes = [...(message ? [message] : []), ...warnings.map((text) => `warning: ${text}`)];
  const lines = [...(await changeLines(item.changes, item.omittedChanges)), ...notes.map((text) => ({ text }))];
  return { action, name: childName(child, home), verdict: parts.filter(Boolean).join(', '), lines };
}

export async function entriesOf(items: PlanItem[], home: string | undefined): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const item of items)
    if (item.action !== 'unchanged' || item.message || item.warnings) entries.push(await entryOf(item, home));
  return entries;
}

/** An entry for the changes that belong to no child, if there are any. */
export async function specEntries(name: string, changes: Change[] = [], omittedChanges?: number): Promise<Entry[]> {
  if (!changes.length) return [];
  return [{ action: 'update', name, verdict: 'update', lines: await changeLines(changes, omittedChanges) }];
}

export function tallyOf(items: PlanItem[]): string {
  const count = (holds: (item: PlanItem) => unknown, what: string): string[] => {
    const { length } = items.filter(holds);
    return length ? [`${length} ${what}`] : [];
  };
  const warnings = items.flatMap((item) => item.warnings ?? []).length;
  return [
    ...Object.entries(ACTIONS).flatMap(([action, { tally }]) => count((item) => item.action === action, tally)),
    ...count((item) => item.unvalidated, 'not validated'),
    ...count((item) => item.uncompared, 'not fully compared'),
    ...(warnings ? [counted(warnings, 'warning')] : []),
  ].join(', ');
}

export async function sectionOf(plan: Plan, home: string | undefined, isConfirmed = false): Promise<Section> {
  const { items, accepted, waitsFor = [], needsConfirmPrune, changes, paused } = plan;
  const remarks = [
    ...(needsConfirmPrune && !isConfirmed
      ? ['This drops more than half of the children, so it needs --confirm-prune.']
      : []),
    ...(paused ? [`The revision would wait: ${paused}.`] : []),
    ...waitsFor.map((wait) => `The revision would wait for ${wait}.`),
    ...accepted.map((one) => fateText(one, home)),
  ];
  const entries = [...(await specEntries('the spec', changes)), ...(await entriesOf(items, home))];
  return { entries, remarks, tally: [changes && 'the spec changes', tallyOf(items)].filter(Boolean).join(', ') };
}
