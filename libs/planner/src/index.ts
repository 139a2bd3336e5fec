export {
  changesOfApply,
  changesOfRecreation,
  findsTheSame,
  keptChanges,
  publicChanges,
  type Compared,
} from './changes';
export { replaceClaimed } from './claimed-objects';
export { compiledBlueprint, loadBlueprint, secretValuesOf } from './compiled-blueprints';
export { isEmptyNamespace } from './containers';
export { decide } from './decide';
export { declaredBy, type Declared } from './declared';
export { ABSENT } from './decide-owned';
export { waitUntilGone } from './decide-removal';
export type { Action, Decision, Situation, Subject } from './decision';
export { createChild, entriesAfterReplace, isRefusedForDuplicates, replacementOf, stepsOf } from './duplicates';
export { forEachRoot } from './each-root';
export { manifestsOf } from './earlier-manifests';
export { failureOf, mayPass, RECHECK_MS, refusal } from './failure';
export { checkGatedFields } from './gated-fields';
export { refusalOfIgnored } from './ignored-changes';
export { appliedAtOf, editsOfLanded, landedManifest, landedWrite, type Proving } from './landed-write';
export { lastingOverrides } from './lasting-overrides';
export { explainsAbsence, isApply } from './leftover-intent';
export { isOwnedBy, markOf, releasePatch } from './marks';
export { outlineKey, outlineOf, resourceKey, type Outline, type Outlined, type OutlinedChild } from './outline';
export * from './order';
export { OwnAccess } from './own-access';
export {
  accountsPulledAs,
  mayHaveNeeds,
  mayHavePods,
  needsOf,
  pullSecretsDropped,
  templateDigestOf,
  usesDropped,
} from './pod-uses';
export { PLAN_BYTES } from './plan-size-limit';
export { previewPlan, type PlanRequest } from './preview';
export { previewDeletion } from './preview-deletion';
export { readBaseline } from './read-baseline';
export { readLive } from './read-live';
export * from './readiness';
export { mayDelete, mayRecreate, goalAfterRefusal } from './refused-write';
export { wouldBeReleased } from './removal';
export { listExternals, renderSpec, type LiveSource, type Rendered } from './render-spec';
export { resizeFor } from './resize';
export { diffRevisions } from './revision-diff';
export { sentManifest } from './sent-manifests';
export { ServerWarnings } from './server-warnings';
export { childKey, type RenderFault } from './rendering';
export type { CompositionContext, Desired, Manifests, Target, StoredBaseline } from './context';
export { isStillNamed, referencesIn, type Listings } from './referrers';
export { SetOnceRules, valuesIn, withValuesFrom } from './set-once-paths';
export { rulesOf } from './situation';
export { StoredMarks } from './stored-marks';
export { rolloutNote, usersAmong, type UsersOf } from './users';
export type { Viewer } from './viewer-plan';
export { readCapabilities, readChild, readIsNamespaced, readLogicalCluster, readMergeSchema } from './workspace-reads';
