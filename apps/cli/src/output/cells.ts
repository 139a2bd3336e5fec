// How values look in a table.
import type { Change, ChildRef, Condition, DriftRecord, Excerpt, Json, User } from '@plumbline/model';

export { counted } from '@plumbline/model';

export const SHORT_ID_LENGTH = 8;
const MAX_VALUE_LENGTH = 40;
/** How much of what two values share stays in sight before their first difference. */
const CONTEXT_LENGTH = 10;
const UNITS = { d: 86_400, h: 3600, m: 60 };

export function ageOf(time: Date, now = Date.now()): string {
  const seconds = Math.max(0, Math.floor((now - time.getTime()) / 1000));
  const [unit, size] = Object.entries(UNITS).find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function shortId(id: string): string {
  return id.slice(0, SHORT_ID_LENGTH);
}

/** As JSON, so that `"5"` is not taken for `5`. */
function valueText(value: Json | undefined): string {
  return JSON.stringify(value) ?? '<none>';
}

function sideText(value: Json | undefined, excerpt: Excerpt | undefined): string {
  return excerpt ? `<${excerpt.bytes} bytes, sha256 ${shortId(excerpt.sha256)}>` : valueText(value);
}

/** A deleted child's change has no values of its own. */
export function valuesOf(one: Change): { expected: string; found: string } {
  if (one.path === '.' && one.change === 'removed') return { expected: '<present>', found: '<deleted>' };
  return { expected: sideText(one.expected, one.expectedExcerpt), found: sideText(one.found, one.foundExcerpt) };
}

/** What two values have in common at their start is cut first, so that the table shows where they differ. */
export function shortValuesOf(change: Change): { expected: string; found: string } {
  const { expected, found } = valuesOf(change);
  let common = 0;
  while (common < expected.length && expected[common] === found[common]) common += 1;
  const longest = Math.max(expected.length, found.length);
  const differsLate = common > MAX_VALUE_LENGTH - 2 * CONTEXT_LENGTH && expected !== found;
  const start = differsLate ? Math.min(common - CONTEXT_LENGTH, longest - MAX_VALUE_LENGTH + 1) : 0;
  return { expected: shortened(expected, start), found: shortened(found, start) };
}

/** By way of bytes, since a slice of a text would keep all of it in memory. */
export function shortened(text: string, start = 0): string {
  const rest = start > 1 ? `…${text.slice(start)}` : text;
  return Buffer.from(rest.length > MAX_VALUE_LENGTH ? `${rest.slice(0, MAX_VALUE_LENGTH - 1)}…` : rest).toString();
}

/** `Deployment/shop/web`, after its workspace where that is not `home`. */
export function childName({ workspace, kind, namespace, name }: ChildRef, home?: string): string {
  return (home && workspace !== home ? `${workspace}:` : '') + [kind, namespace, name].filter(Boolean).join('/');
}

/** A question mark says that it is not known which of the edits was theirs. */
const userName = (name: string, certain: boolean): string => (certain ? name : `${name}?`);

/** Who made the change at each path. A record's other users may have made an earlier value, or another change. */
export function authorsOf({ authors = [] }: DriftRecord): Map<string | undefined, string> {
  return new Map(
    authors.map(({ path, names }) => [path, names.map((name) => userName(name, names.length === 1)).join(', ')]),
  );
}

export function userDetails(users: User[] | undefined): string | undefined {
  const detailsOf = (user: User): string =>
    `${userName(user.name, user.certain)}${user.impersonatedBy ? ` (impersonated by ${user.impersonatedBy})` : ''}`;
  return users?.map(detailsOf).join(', ');
}

export function conditionOf(thing: { status: { conditions: Condition[] } }, type: string): Condition | undefined {
  return thing.status.conditions.find((condition) => condition.type === type);
}

/** `True`, or the reason why not. */
export function verdictOf(condition: Condition | undefined): string | undefined {
  return condition && (condition.status === 'True' ? 'True' : `${condition.status} (${condition.reason})`);
}
