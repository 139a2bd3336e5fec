// The fields that the server took with an apply and did not store, because of a feature gate or a webhook. The baseline
// lacks them too, so they are never drift.
import { field, fieldOf, filterPaced, firstFew, isObject, storableText } from '@plumbline/model';
import { maskPath, parsePath, printPath, redact } from '@plumbline/model';
import type { Json, KubeObject } from '@plumbline/model';
import { guardedPart } from './baseline';
import { MAX_STEPS, type Difference } from './compare';
import { matchItems, namingField } from './match-items';

const MAX_NAMED = 5;
const MAX_PATHS_LENGTH = 600;

/** Where one of these is absent it counts as true, so here it is `false` that says something. */
const TRUE_BY_DEFAULT = new Set(['allowPrivilegeEscalation', 'automountServiceAccountToken', 'hostUsers']);

/** Servers and webhooks leave out empty values, which mean the same as none. */
function saysSomething(name: string, value: Json | undefined): boolean {
  if (TRUE_BY_DEFAULT.has(name) && typeof value === 'boolean') return !value;
  if (Array.isArray(value)) return value.length > 0;
  return isObject(value) ? Object.entries(value).some(([key, inner]) => saysSomething(key, inner)) : Boolean(value);
}

/** An item goes by its position in the list that was sent, and never by its keys, which may be secret. */
function partsOf({ path, expected, found }: Difference): Difference[] {
  if (isObject(expected) && isObject(found)) {
    const names = Object.keys(expected);
    return names.map((name) => ({
      path: [...path, field(name)],
      expected: expected[name],
      found: fieldOf(found, name),
    }));
  }
  if (!Array.isArray(expected) || !Array.isArray(found)) return [];
  // Where nothing names the items, one that is not found may have been rewritten, unless the list has become shorter.
  const isLossCertain = found.length < expected.length || namingField(expected, found) !== undefined;
  return matchItems(expected, found).flatMap((match, index): Difference[] =>
    match >= 0 || isLossCertain
      ? [{ path: [...path, { type: 'index', index }], expected: expected[index], found: found[match] }]
      : [],
  );
}

/** Whether `found` has all of `expected`, each part in its place. Most objects only gain defaults as they are stored. */
function isWithin(expected: Json | undefined, found: Json | undefined): boolean {
  if (isObject(expected))
    return isObject(found) && Object.keys(expected).every((name) => isWithin(expected[name], fieldOf(found, name)));
  if (Array.isArray(expected)) return Array.isArray(found) && expected.every((item, at) => isWithin(item, found[at]));
  return expected === undefined || expected === found;
}

/** Unlike `compare`, this also looks into the lists that the server treats as one value, such as `tolerations`. */
function* withAllParts(whole: Difference): Generator<Difference> {
  yield whole;
  if (whole.path.length >= MAX_STEPS || isWithin(whole.expected, whole.found)) return;
  for (const part of partsOf(whole)) yield* withAllParts(part);
}

function isUnstored({ path, expected, found }: Difference): boolean {
  const step = path.at(-1);
  return (found === undefined || found === null) && saysSomething(step?.type === 'field' ? step.name : '', expected);
}

/**
 * What the conditions and the plan say of the fields of `sent` that `stored` lacks. It names paths, and no values.
 * A path ends at any of `secretPaths`, which a blueprint filled from a Secret, since the keys below it may come from there too.
 */
export async function unstoredNote(
  sent: KubeObject,
  stored: KubeObject,
  secretPaths: readonly string[] = [],
): Promise<string | undefined> {
  const whole = { path: [], expected: guardedPart(sent), found: guardedPart(stored) };
  const unstored = await filterPaced(withAllParts(whole), isUnstored);
  if (!unstored.length) return undefined;
  const secrets = secretPaths.map(parsePath);
  const shown = ({ path }: Difference): string => {
    const end = path.findIndex((_, at) => redact(true, secrets, path.slice(0, at + 1)) !== true);
    const isCut = end >= 0 && end < path.length - 1;
    const text = maskPath(printPath(isCut ? path.slice(0, end + 1) : path));
    return isCut ? `part of ${text}` : text;
  };
  const paths = firstFew(unstored, MAX_NAMED, shown);
  return `the server or a webhook drops ${storableText(paths, MAX_PATHS_LENGTH)}`;
}
