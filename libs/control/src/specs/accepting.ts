// From a drift record to the override that keeps its edit. No masked or shortened value is ever accepted.
import { digestOf, invalid, isObject, MASK, maskPath, parsePath, PathIndex, printPath } from '@plumbline/model';
import { COMPOSITION_LABEL, nestsWithin, OWNER_ANNOTATION, Problem, valueAt, WORKSPACE_LABEL } from '@plumbline/model';
import { LIMIT_ANNOTATION, overlaps, shownPathOf, type Spec } from '@plumbline/model';
import type { Change, DriftRecord, ExactChange, Json, KubeObject, ListKeys, Override } from '@plumbline/model';
import { readChild, readMergeSchema, SetOnceRules } from '@plumbline/planner';
import { acceptedOverride, isAcceptable, itemize, type Edited } from '@plumbline/render';
import { workspaceOf } from '../lookups';
import type { Call } from '../operation';

const MARKS = [WORKSPACE_LABEL, COMPOSITION_LABEL, OWNER_ANNOTATION, LIMIT_ANNOTATION];

/** A replaced child has a new UID and lacks our marks. Neither is anything that a manifest can say. */
function isDeclarable({ path, change, expected }: Change): boolean {
  const keys = /^\.metadata\.(labels|annotations)$/.test(path) && isObject(expected) ? Object.keys(expected) : [path];
  const isAboutMarks = keys.every((key) => MARKS.some((mark) => key.includes(mark)));
  return path !== '.metadata.uid' && !(isAboutMarks && change !== 'added');
}

/** A closed record keeps only the changes that it lists. If it had more, a path above the listed ones might mean those too, and is refused. */
function checkNoneIsLost(record: DriftRecord, kept: ExactChange[], paths: string[] | undefined): void {
  const lost = record.changes.length + (record.omittedChanges ?? 0) - kept.length;
  const listed = new Set(record.changes.map(({ path }) => path));
  if (lost <= 0 || paths?.every((path) => listed.has(maskPath(printPath(parsePath(path)))))) return;
  throw new Problem(
    'Conflict',
    `${lost} of this edit's changes ${lost === 1 ? 'was' : 'were'} not kept: give the full path of each to accept`,
  );
}

/** A path may be given as the record shows it, with a mask in it. */
export function chosenChanges(record: DriftRecord, kept: ExactChange[], paths: string[] | undefined): ExactChange[] {
  checkNoneIsLost(record, kept, paths);
  const changes = kept.filter(isDeclarable);
  if (!changes.length)
    throw new Problem('Conflict', "only the child's UID or Plumbline's marks changed: there is nothing to accept");
  if (!paths) return changes;
  const wanted = new PathIndex(paths.map((path, index) => [parsePath(path), index]));
  const unused = new Set(paths.keys());
  const chosen = changes.filter((change) => {
    const covering = [...new Set([change.path, shownPathOf(change)])].flatMap((one) => wanted.covering(parsePath(one)));
    for (const index of covering) unused.delete(index);
    return covering.length > 0;
  });
  for (const index of unused) {
    const changed = changes.slice(0, 10).map(shownPathOf);
    throw invalid(`.paths[${index}]`, `covers none of the record's changes, which are at ${changed.join(', ')}`);
  }
  return chosen;
}

const isSecret = ({ found }: ExactChange): boolean => JSON.stringify(found ?? null).includes(MASK);

/** A record holds no Secret's value, nor a very large one. While the edit stands, the live object does. */
const needsLive = (change: ExactChange): boolean => change.digest !== undefined || isSecret(change);

function foundOf(change: ExactChange, live: KubeObject | undefined, { kind }: DriftRecord['child']): Json | undefined {
  if (!needsLive(change)) return change.found;
  // What a blueprint took from a Secret would show in the spec, unless it goes into a Secret again.
  const value = isSecret(change) && kind !== 'Secret' ? undefined : valueAt(live, parsePath(change.path));
  if (value !== undefined && (change.digest === undefined || change.digest === digestOf(value))) return value;
  const why = isSecret(change) ? 'is secret, and was not kept' : 'was too large to keep, and is no longer live';
  throw new Problem('Conflict', `the value at ${shownPathOf(change)} ${why}: put it into the spec yourself`);
}

/** A value that is set once stays when its override goes, so an expiry would end nothing. */
export function checkCanExpire({ setOnce = [] }: Spec, { child }: DriftRecord, changes: ExactChange[]): void {
  const patterns = new SetOnceRules(setOnce).patternsFor(child);
  const kept = changes.find(({ path }) => patterns.some((pattern) => overlaps(pattern, parsePath(path))));
  if (kept)
    throw new Problem(
      'Conflict',
      `the value at ${shownPathOf(kept)} is set once, and would outlast \`for\`: accept it for good`,
    );
}

/** Returns the override for a spec with these `keys`. */
export async function overrideFor(
  call: Call,
  { child, closedAt }: DriftRecord,
  changes: ExactChange[],
  terms: { reason: string; expiresAt?: string },
): Promise<(keys: ListKeys | undefined) => Override> {
  const workspaceId = async (): Promise<string> => (await workspaceOf(call, child.workspace)).id;
  const live = changes.some(needsLive) && !closedAt ? await readChild(call, await workspaceId(), child) : undefined;
  const edits = changes.map((change): Edited => {
    // An abridged change has lost what it replaced, which only has to count as present.
    const expected = change.expected ?? (change.change === 'added' ? undefined : null);
    return { path: parsePath(change.path), expected, found: foundOf(change, live, child) };
  });
  const { maxDepth } = call.parser.limits;
  if (!edits.every(({ path, found }) => path.length <= maxDepth && nestsWithin(found, maxDepth - path.length))) {
    throw new Problem('Conflict', `the edit is nested deeper than the ${maxDepth} levels that a spec may have`);
  }
  const hasParts = changes.some(
    ({ change, expected, found }) => change !== 'changed' && typeof (found ?? expected) !== 'string',
  );
  const schema = hasParts ? await readMergeSchema(call, await workspaceId(), child) : undefined;
  const object = { apiVersion: child.apiVersion, kind: child.kind, metadata: { name: child.name } };
  const isOurMark = ({ path, found }: Edited): boolean =>
    found === undefined && MARKS.some((mark) => printPath(path).includes(mark));
  return (keys) => {
    const parts = edits.flatMap((edit) => itemize(object, edit, { keys, schema })).filter((part) => !isOurMark(part));
    return acceptedOverride(child, isAcceptable(parts) ? parts : edits, terms);
  };
}
