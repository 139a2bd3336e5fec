// A manifest may list a key twice where no single item can stand for both, as with two names for one port. A server-side
// apply refuses that, so such a child is written by a plain create or replace.
import { claimedEntries, isOurApplyEntry, Ownership, predict, withManagedFields, writeSteps } from '@plumbline/drift';
import type { WriteGoal, WriteSteps } from '@plumbline/drift';
import {
  applyObject,
  createObject,
  dryRunReplace,
  failedWith,
  type Connection,
  type WriteOptions,
} from '@plumbline/kube';
import { FIELD_MANAGER, firstFew, groupBy, groupKindOf, printPath, redactPath, secretPathsOf } from '@plumbline/model';
import { valueAt, withValuesAt, type Json, type KubeObject, type ManagedFieldsEntry } from '@plumbline/model';
import { duplicatePathsOf, foldsTo, listsWithDuplicates, type ListWithDuplicates } from '@plumbline/render';
import { createClaimed } from './claimed-objects';
import type { Origin } from './context';

/** The pod spec of these cannot change. */
const FIXED_KINDS = ['Pod', 'Job.batch'];
const MAX_NAMED = 5;

/** What a plan says of a manifest with duplicates. */
export function duplicatesNote(manifest: KubeObject, origin: Origin | undefined): string | undefined {
  const paths = duplicatePathsOf(manifest);
  if (!paths.length) return undefined;
  const secrets = secretPathsOf(manifest, origin?.secretPaths);
  const named = firstFew(paths, MAX_NAMED, (path) => printPath(redactPath(path, secrets)));
  return `it lists ${named} twice, which is taken as in a plain create`;
}

/** Whether the server has refused the apply of `body` for duplicates that a plain write may get through. */
export function isRefusedForDuplicates(error: unknown, body: KubeObject): boolean {
  const isAboutDuplicates = failedWith(error, 'SchemaMismatch') && error.message.includes('duplicate entries');
  return isAboutDuplicates && listsWithDuplicates(body).length > 0;
}

/** `body` with the lists of `object` whose duplicates mean what `body` says. */
function withEquivalentLists(body: KubeObject, object: KubeObject): KubeObject {
  const equivalent = listsWithDuplicates(object).filter((list) => foldsTo(list, valueAt(body, list.path)));
  return withLists(body, equivalent, ({ items }) => items);
}

/** The goal's `writeSteps`, but an adopted Pod or Job keeps the duplicates that it cannot lose. */
export async function stepsOf(goal: WriteGoal, live: KubeObject): Promise<WriteSteps> {
  const steps = await writeSteps(goal, live);
  if (!FIXED_KINDS.includes(groupKindOf(live))) return steps;
  return { ...steps, body: withEquivalentLists(steps.body, goal.baseline.object) };
}

function withLists(
  object: KubeObject,
  lists: ListWithDuplicates[],
  itemsOf: (list: ListWithDuplicates) => Json[] | undefined,
): KubeObject {
  return withValuesAt(
    object,
    lists.map((list) => ({ path: list.path, value: itemsOf(list) })),
  );
}

function byKey({ stepOf }: ListWithDuplicates, items: Json | undefined): Map<string, Json[]> {
  return groupBy(Array.isArray(items) ? items : [], (item) => printPath([stepOf(item)]));
}

/** `object` without any of the items whose key is listed twice. Where `isChosen` is given, only of the keys that it chooses. */
function withoutDuplicates(
  object: KubeObject,
  isChosen: (list: ListWithDuplicates, item: Json) => boolean = () => true,
): KubeObject {
  return withLists(object, listsWithDuplicates(object), (list) => {
    const groups = [...byKey(list, list.items).values()];
    const left = groups.filter((group) => group.length === 1 || !isChosen(list, group[0]!)).flat();
    return left.length ? left : undefined;
  });
}

/** `merged` with the lists of `body` that have duplicates. What others have added to one stays before its items, or after. */
function withDuplicatesOf(body: KubeObject, merged: KubeObject): KubeObject {
  return withLists(merged, listsWithDuplicates(body), (list) => {
    const declared = byKey(list, list.items);
    const groups = [...byKey(list, valueAt(merged, list.path))];
    const start = Math.max(
      groups.findIndex(([key]) => declared.has(key)),
      0,
    );
    const others = (part: typeof groups): Json[] => part.flatMap(([key, items]) => (declared.has(key) ? [] : items));
    return [...others(groups.slice(0, start)), ...list.items, ...others(groups.slice(start))];
  });
}

/** A plain write drops an unknown field in silence. This dry run finds one, though it may well be invalid in other ways. */
async function checkFields(connection: Connection, body: KubeObject, live: KubeObject | undefined): Promise<void> {
  try {
    await applyObject(connection, withoutDuplicates(body), live, { dryRun: true });
  } catch (error) {
    if (!failedWith(error, 'Invalid')) throw error;
  }
}

/** Creates a child, and only where nothing exists. */
export async function createChild(
  connection: Connection,
  manifest: KubeObject,
  options: WriteOptions,
): Promise<KubeObject> {
  if (connection.isVirtual) return createClaimed(connection, manifest, options);
  try {
    return await applyObject(connection, manifest, undefined, options);
  } catch (error) {
    if (!isRefusedForDuplicates(error, manifest)) throw error;
    await checkFields(connection, manifest, undefined);
    return createObject(connection, manifest, options);
  }
}

/** What an observed child is compared with: `live` as an apply would leave it, but with duplicates that mean the same. */
export async function dryRunObserved(
  connection: Connection,
  manifest: KubeObject,
  live: KubeObject,
): Promise<KubeObject> {
  const body = withEquivalentLists(manifest, live);
  try {
    return await applyObject(connection, body, live, { dryRun: true });
  } catch (error) {
    if (!isRefusedForDuplicates(error, body)) throw error;
    // Under our own name this would remove the duplicates that we once wrote, which a Pod or a Job refuses.
    const options = { dryRun: true, fieldManager: `${FIELD_MANAGER}-observe` };
    const merged = await applyObject(connection, withoutDuplicates(body), live, options);
    return dryRunReplace(connection, withDuplicatesOf(body, merged));
  }
}

const isOurs = (entry: ManagedFieldsEntry): boolean =>
  isOurApplyEntry(entry) || (entry.manager === FIELD_MANAGER && !entry.subresource);
const othersOf = ({ metadata }: KubeObject): ManagedFieldsEntry[] =>
  metadata.managedFields?.filter((entry) => !isOurs(entry)) ?? [];

/** Like `predict`, for a body with duplicates too. */
export async function predictWithDuplicates(goal: WriteGoal, steps: WriteSteps, live: KubeObject): Promise<KubeObject> {
  const { body, managedFields = live.metadata.managedFields } = steps;
  // A path names only the first of an item's duplicates, so ours all go beforehand.
  const ownership = new Ownership(withManagedFields(live, managedFields));
  const withoutOurs = withoutDuplicates(live, ({ path, stepOf }, item) => ownership.weOwn([...path, stepOf(item)]));
  const merged = await predict(goal, { ...steps, body: withoutDuplicates(body) }, withoutOurs);
  return { ...withDuplicatesOf(body, merged), apiVersion: body.apiVersion };
}

/** What must replace `live` to do the work of the apply. It has no entry of ours, which `entriesAfterReplace` then gives. */
export async function replacementOf(
  connection: Connection,
  goal: WriteGoal,
  steps: WriteSteps,
  live: KubeObject,
): Promise<KubeObject> {
  const { body, managedFields = live.metadata.managedFields } = steps;
  await checkFields(connection, body, live);
  const others = othersOf(withManagedFields(live, managedFields));
  // The server reads an empty list as "leave it as it is".
  return withManagedFields(await predictWithDuplicates(goal, steps, live), others.length ? others : [{}]);
}

/** The managedFields that an apply of `body` would have left on `replaced`. */
export async function entriesAfterReplace(
  connection: Connection,
  body: KubeObject,
  replaced: KubeObject,
): Promise<ManagedFieldsEntry[]> {
  const applied = await applyObject(connection, withoutDuplicates(body), replaced, { dryRun: true });
  const entries = [...(applied.metadata.managedFields?.filter(isOurApplyEntry) ?? []), ...othersOf(replaced)];
  const claim = { paths: duplicatePathsOf(body) };
  return (await claimedEntries(withManagedFields(replaced, entries), body.apiVersion, claim)) ?? entries;
}
