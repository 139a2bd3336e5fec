// What the server's response to an apply shows: which drift is gone, which still stands, and the next baseline.
import { jsonEqual, printPath, valueAt, type KubeObject } from '@plumbline/model';
import type { Baseline, KeptChange } from './baseline';
import { isAboutField, stillShows, undo, type Finding } from './finding';
import { pathOf, pin } from './kept';
import { Ownership } from './ownership';
import { asServerSpells } from './rebase';
import { isRevised, type WriteGoal, type WriteSteps } from './write-steps';

/** The edits that turn out to be what the revision declares in another spelling: `3000m` for `3`, or `false` for nothing. */
export function declaredEdits(goal: WriteGoal, response: KubeObject): Finding[] {
  return goal.revert.filter((finding) => isRevised(goal, finding.path) && stillShows(response, finding));
}

/**
 * An edited default is reverted by dropping it, so that the server fills it in again. Where that has not brought the
 * baseline's value back, as with a node port, this is the goal of a second write that spells the value out.
 */
export function withDefaultsSpelled(goal: WriteGoal, response: KubeObject): WriteGoal | undefined {
  const { policy, baseline } = goal;
  const isEditedDefault = (finding: Finding): boolean =>
    isAboutField(finding) &&
    finding.expected !== undefined &&
    finding.found !== undefined &&
    valueAt(policy.declared, finding.path) === undefined;
  const isStillWrong = (finding: Finding): boolean => {
    if (baseline.declared === policy.declared) return !jsonEqual(valueAt(response, finding.path), finding.expected);
    // A revision may bring another default, so after one only the edited value itself is wrong.
    return stillShows(response, finding) && !isRevised(goal, finding.path);
  };
  const paths = goal.revert.filter((one) => isEditedDefault(one) && isStillWrong(one)).map(({ path }) => path);
  if (!paths.length) return undefined;
  return { ...goal, revert: [], spellsDefaults: true, baseline: pin(baseline, paths) };
}

/** The drift that still stands, and the next baseline. That has the earlier value at a standing path, so the drift goes on showing. */
export function assessResponse(
  goal: WriteGoal,
  steps: WriteSteps,
  response: KubeObject,
): { standing: Finding[]; baseline: Baseline } {
  const { declared } = goal.policy;
  const after = new Ownership(response);
  const declaredByRevision = new Set(declaredEdits(goal, response));
  const stands = (finding: Finding): boolean => {
    const { path, expected, found } = finding;
    const isRemovalOfUndeclared = found === undefined && valueAt(declared, path) === undefined;
    if (isRemovalOfUndeclared || declaredByRevision.has(finding)) return false;
    if (stillShows(response, finding)) return true;
    // An addition also stands where the apply has removed only part of it, and the rest is still another manager's.
    const isLeftInPart =
      expected === undefined && valueAt(response, path) !== undefined && valueAt(steps.body, path) === undefined;
    return isLeftInPart && after.ownersOf(path).length > 0 && !after.weOwn(path);
  };
  const standing = [...goal.revert, ...goal.spare].filter(stands);

  // The `original` of a rebased list comes from the manifest, but is compared with what the server returns.
  const respelled = (one: KeptChange): KeptChange => ({
    ...one,
    original: asServerSpells(one.original, valueAt(steps.body, pathOf(one)), valueAt(response, pathOf(one))),
  });
  const standingPaths = new Set(standing.map(({ path }) => printPath(path)));
  const kept = steps.kept
    .filter(({ path, pinned }) => !(pinned && standingPaths.has(path)))
    .map((one) => (steps.rebased.has(one.path) ? respelled(one) : one));
  return { standing, baseline: { object: undo({ ...response, status: undefined }, standing), declared, kept } };
}
