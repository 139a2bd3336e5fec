// An entry in words, for a chat. Whoever edits a child chooses most of them, so they are only fit to be shown as plain text.
import { counted, firstFew, storableText } from '@plumbline/model';
import type { Change, DriftState, Excerpt, Json, User } from '@plumbline/model';
import { placeOf, type Told } from './message';

const MAX_CHANGES = 5;
const MAX_VALUE_LENGTH = 100;
/** How much of what two long values share stays in sight before their first difference. */
const CONTEXT_LENGTH = 20;

/** Any other type is its own two words, as in `Hook failed`. */
const TITLES: Partial<Record<Told['type'], string>> = {
  'drift.detected': 'Edit found',
  'drift.changed': 'Edit changed',
  'drift.reverted': 'Edit reverted',
  'drift.resolved': 'Edit resolved',
  'drift.blocked': 'Revert blocked',
  'drift.contested': 'Edit contested',
  'drift.accepted': 'Edit accepted',
  'drift.allowed': 'Edit allowed',
  'drift.attributed': 'User named',
};

/** These are our own words alone. */
export function titleOf({ type, condition }: Pick<Told, 'type' | 'condition'>): string {
  if (condition?.type === 'Stalled' && condition.status === 'True') return 'Stalled';
  if (condition?.type === 'Reachable' && condition.status === 'False') return 'Workspace unreachable';
  return TITLES[type] ?? type[0]!.toUpperCase() + type.slice(1).replace('.', ' ');
}

/** A line break or a change of direction would let a name pass for another line of the message. */
function oneLine(text: string, maxLength: number): string {
  return storableText(text, maxLength).replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, ' ');
}

function sideOf(value: Json | undefined, excerpt: Excerpt | undefined): string {
  return excerpt ? `(${excerpt.bytes} bytes)` : (JSON.stringify(value) ?? '(none)');
}

/** Long values are shown from where they differ. */
function shortened(one: string, other: string): string[] {
  let common = 0;
  while (common < one.length && one[common] === other[common]) common += 1;
  const differsLate =
    one !== other && common > MAX_VALUE_LENGTH / 2 && Math.max(one.length, other.length) > MAX_VALUE_LENGTH;
  return [one, other].map((text) =>
    oneLine(differsLate ? `…${text.slice(common - CONTEXT_LENGTH)}` : text, MAX_VALUE_LENGTH),
  );
}

/** An edit leads from the expected value to the one that was found, and a revision the other way. */
function changeLine(change: Change, isEdit: boolean): string {
  if (change.path === '.' && change.change === 'removed') return '• the object was deleted';
  const [expected, found] = shortened(
    sideOf(change.expected, change.expectedExcerpt),
    sideOf(change.found, change.foundExcerpt),
  );
  return `• ${oneLine(change.path, 200)}: ${isEdit ? `edited from ${expected} to ${found}` : `from ${found} to ${expected}`}`;
}

function userName({ name, certain, impersonatedBy }: User): string {
  return `${certain ? '' : 'perhaps '}${name}${impersonatedBy ? ` (impersonated by ${impersonatedBy})` : ''}`;
}

function authorLine({ users = [], actor, changes = [], type }: Told): string | undefined {
  const managers = [...new Set(changes.flatMap(({ manager }) => manager ?? []))];
  const parts = [
    users.length > 0 && `user ${firstFew(users, 3, userName)}`,
    managers.length > 0 && `field manager ${firstFew(managers, 3)}`,
  ].filter(Boolean);
  if (type === 'drift.accepted' || !type.startsWith('drift.')) return actor && oneLine(`By ${actor}`, 300);
  return parts.length ? oneLine(`By ${parts.join(', with ')}`, 400) : undefined;
}

const STATES: Record<DriftState, string> = {
  open: 'It has not been reverted',
  reverted: 'It has been reverted',
  contested: 'It is contested: its reverts do not hold',
  blocked: 'Its revert is blocked',
  resolved: 'It has been resolved without a revert',
};

/** What was done about an edit, unless the title says so. */
function stateLine({ type, record, stateNow }: Told): string | undefined {
  if (type === 'drift.attributed' && !record) return 'It was allowed';
  return stateNow && type !== `drift.${stateNow}` ? STATES[stateNow] : undefined;
}

function subjectOf(entry: Told): string {
  const { child, workspace } = entry;
  const place = placeOf(entry);
  if (!child) return place;
  const target = child.workspace === workspace ? '' : `${child.workspace}:`;
  return `${target}${child.kind} ${[child.namespace, child.name].filter(Boolean).join('/')}, of ${place}`;
}

export function textOf(entry: Told): string {
  const { type, changes = [], omittedChanges = 0, message } = entry;
  const shown = changes.slice(0, MAX_CHANGES);
  const more = changes.length - shown.length + omittedChanges;
  const lines = [
    oneLine([titleOf(entry), subjectOf(entry)].filter(Boolean).join(': '), 300),
    message && oneLine(message, 400),
    ...shown.map((change) => changeLine(change, type.startsWith('drift.'))),
    more > 0 && `• and ${counted(more, 'more change')}`,
    authorLine(entry),
    stateLine(entry),
  ];
  return lines.filter(Boolean).join('\n');
}
