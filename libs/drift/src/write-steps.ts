// The steps that bring a live child to its manifest, for a revert, a revision and an adoption alike. There are two: a claim
// of the fields that must go, if there are any, and then one forced apply. See "How a revert works" in docs/reference/drift.md.
import {
  filterPaced,
  inTurn,
  jsonEqual,
  mapPaced,
  PathIndex,
  valueAt,
  withValuesAt,
  type FieldPath,
  type KubeObject,
  type ManagedFieldsEntry,
} from '@plumbline/model';
import { eachDifference } from './assess';
import type { Baseline } from './baseline';
import { staleAccountPaths, stalePolicyTypes, withGenerated, withLostAllocations } from './built-in-fields';
import { carryKept, pinForeignValues, type Carried } from './carry';
import { claimedEntries, type Claim } from './claim';
import { droppedPaths, undeclaredPaths } from './dropped';
import { fieldsAt } from './field-set';
import { isAboutField, undo, type Finding } from './finding';
import { withGrownSize } from './irreversible';
import { withCopiesFrom } from './item-order';
import { pathOf } from './kept';
import { Ownership, withManagedFields } from './ownership';
import type { Policy } from './policy';

/** What one write to an existing child is to achieve. */
export interface WriteGoal {
  /** The child's rules. Its `declared` is the manifest to apply. */
  policy: Policy;
  /** The baseline before the write. Its `declared` is the same object as the policy's, unless the manifest changes. */
  baseline: Baseline;
  /** The drift to undo. */
  revert: Finding[];
  /** Drift that must stay for now. */
  spare: Finding[];
  /** The write takes the object over from the tools that applied it before. */
  adopts?: boolean;
  /** A goal to reach before this one. Drift that was found in one API version can be reverted only in that version. */
  first?: WriteGoal;
  /** More paths to claim, which a refusal has shown to be in the way. */
  obstacles?: FieldPath[];
  /** A refusal has shown that the address or port which a Service lost is not to be had again. */
  allocatesAnew?: boolean;
  /** The manifest has just been applied, and only edited defaults are left to write. */
  spellsDefaults?: boolean;
}

/** `body` is what to apply. `kept` and `rebased` are for `outcomeOf`, which makes the next baseline. */
export interface WriteSteps extends Pick<Carried, 'body' | 'kept' | 'rebased'> {
  /** The claim: managedFields to merge-patch before the apply. Undefined where none is needed. */
  managedFields?: ManagedFieldsEntry[];
}

export async function writeSteps(goal: WriteGoal, live: KubeObject): Promise<WriteSteps> {
  const { policy, revert, spare, obstacles = [] } = goal;
  const before = new Ownership(goal.baseline.object);
  const now = new Ownership(live, before);

  // The body is the manifest, with the values that the apply must not undo: allowed changes, drift that is spared, a size
  // that has grown, and what the cluster has generated.
  const pinned = await pinForeignValues(goal.baseline, revert, now);
  const carried = await carryKept(policy, pinned, live, now);
  const sparedValues = spare
    .filter(({ path }) => path.length && valueAt(carried.body, now.unitOf(path)) !== undefined)
    .map(({ path, found }) => ({ path, value: found }));
  const sized = withGrownSize(withCopiesFrom(live, carried.body, sparedValues), goal.baseline, live);
  const isOurs = (path: FieldPath): boolean => goal.adopts === true || now.weOwn(path);
  const body = withGenerated(sized, goal.baseline.declared, await inTurn(() => undo(live, revert)), isOurs);

  // The claim names all that must go, and that the apply alone would leave.
  const toClaim = await filterPaced(revert, (finding) => outlastsApply(finding, body, now));
  const claim: Claim = {
    paths: [
      ...(await mapPaced(toClaim, ({ path }) => now.unitOf(path))),
      ...(await inTurn(() => leftByRevision(goal, body, live, before, now))),
      ...carried.dropped,
      ...obstacles,
    ],
    adopts: goal.adopts,
  };
  // An edit with no manager may be listed, under another path, in an entry of another API version.
  if (toClaim.some(({ owner }) => !owner))
    claim.dropsOtherVersionsOf = (manager) => !policy.allows([], live, { manager });
  const managedFields = await claimWithAccount(claim, body, live, now);

  const restoresAllocations = revert.length > 0 && !goal.allocatesAnew;
  const givenUp = PathIndex.of(obstacles);
  return {
    managedFields,
    body: restoresAllocations ? withLostAllocations(body, goal.baseline.object, live) : body,
    kept: obstacles.length ? carried.kept.filter((one) => !givenUp.covers(pathOf(one))) : carried.kept,
    rebased: carried.rebased,
  };
}

/** Whether some of an edit would still be there after a forced apply of `body`, which overwrites only the fields that it names. */
function outlastsApply(finding: Finding, body: KubeObject, now: Ownership): boolean {
  const { path, expected, found, reorder } = finding;
  if (!isAboutField(finding) || found === undefined) return false;
  const unit = now.unitOf(path);
  if (valueAt(body, unit) === undefined) return true;
  // The apply restores the order of a list, and replaces an atomic value whole.
  const isInsideAtomic = unit.length < path.length;
  if (reorder || isInsideAtomic) return false;
  // The body names the path, but not what the edit may have added below it.
  return expected === undefined || now.hasParts(unit);
}

/** The fields that a revision drops, but that its apply would leave: because someone else owns them too, or because nobody does. */
function leftByRevision(
  { policy, baseline }: WriteGoal,
  body: KubeObject,
  live: KubeObject,
  before: Ownership,
  now: Ownership,
): FieldPath[] {
  if (baseline.declared === policy.declared) return [];
  const ownedByOthers = undeclaredPaths(now.all, baseline.declared, body).filter((path) => now.ownersOf(path).length);
  const noLongerApplied = droppedPaths(before.parseOurs(), body, 'leaves').filter((path) => {
    const found = valueAt(live, path);
    if (found === undefined) return false;
    const owners = now.ownersOf(path);
    if (!owners.length) return !now.weOwn(path) && valueAt(baseline.declared, path) !== undefined;
    // What our last apply only carried for another manager is theirs again, if the rules let them have it.
    return owners.every((owner) => !policy.allows(path, found, owner) && policy.forbidsAddition(path, owner));
  });
  return [...ownedByOthers, ...noLongerApplied, ...stalePolicyTypes(body, live, now)];
}

/** The managedFields of the claim. Whether a pod template's account must be claimed too depends on what the claim makes ours. */
async function claimWithAccount(
  claim: Claim,
  body: KubeObject,
  live: KubeObject,
  now: Ownership,
): Promise<ManagedFieldsEntry[] | undefined> {
  const claimed = await claimedEntries(live, body.apiVersion, claim);
  const afterClaim = claimed ? new Ownership(withManagedFields(live, claimed)) : now;
  const stale = staleAccountPaths(body, live, afterClaim);
  if (!stale.length) return claimed;
  return claimedEntries(live, body.apiVersion, { ...claim, paths: [...claim.paths, ...stale] });
}

/** Whether the goal's manifest differs from the last one at `path`. */
export function isRevised({ policy, baseline }: WriteGoal, path: FieldPath): boolean {
  return !jsonEqual(valueAt(policy.declared, path), valueAt(baseline.declared, path));
}

/** The live object as `steps` would leave it, before the server's defaults. It stands in for a dry run, which cannot follow a claim. */
export async function predict(
  { policy }: WriteGoal,
  { managedFields, body }: WriteSteps,
  live: KubeObject,
): Promise<KubeObject> {
  const claimed = new Ownership(
    withManagedFields(live, managedFields ?? live.metadata.managedFields),
    new Ownership(live),
  );
  const ours = claimed.parseOurs();

  // The apply removes what we own and the body leaves out, except for the parts that another manager owns too.
  const isOursAlone = (path: FieldPath): boolean => !claimed.ownersOf(path).length;
  const dropped = await inTurn(() => droppedPaths(ours, body, 'tops'));
  const removed = await mapPaced(dropped, (path) => {
    if (isOursAlone(path)) return [path];
    return droppedPaths(fieldsAt(ours, path)!, undefined, 'leaves', path).filter(isOursAlone);
  });
  const removals = removed.flat().map((path) => ({ path, value: undefined }));
  const remaining = await inTurn(() => withValuesAt(live, removals));

  // The apply then sets what the body names. An atomic value is set whole, which also removes what was added inside it.
  const isOverwritten = ({ path, expected, reorder }: Finding): boolean => {
    if (reorder) return false;
    if (expected !== undefined) return true;
    const unit = claimed.unitOf(path);
    return unit.length < path.length && valueAt(body, unit) !== undefined;
  };
  return undo(remaining, await filterPaced(eachDifference(body, remaining, policy), isOverwritten));
}
