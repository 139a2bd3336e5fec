export { endedPaths, keptFindings, whetherToRecord } from './allowed';
export {
  assess,
  assessDeclared,
  assessObserved,
  assessUnanswered,
  differencesOf,
  eachDifference,
  missingFrom,
  possibleDefaults,
  type Assessment,
  type AssessOptions,
} from './assess';
export { guardDigest, guardedPart, type Baseline } from './baseline';
export { baselineAtAdoption } from './carry';
export { claimedEntries } from './claim';
export { contestedUntil, MAX_CONTESTED_PATHS, withReverts } from './contest';
export { changeOf, deletionFinding, isAboutField, replacementFinding, stillShows, undo, type Finding } from './finding';
export { holdAnnotation, holdOf, holdWarning } from './hold';
export { isInPodResources, sizeNote, takeInIrreversible } from './irreversible';
export { pin } from './kept';
export { DEFAULT_HAND_TOOLS, Rules, type Policy } from './policy';
export { presumedPresent, referrersOfChanges, referrersOfKept } from './referrers';
export { PROJECTS, REFERRERS } from './rules/built-in';
export { AUTOSCALER } from './rules/projects/autoscalers';
export { SCALED_OBJECT } from './rules/projects/keda';
export type { Referrer, Referrers } from './rules/rule';
export { joinParts, settlingRule, summaryOf } from './summary';
export { unstoredNote } from './unstored';
export { obstaclesIn } from './obstacles';
export { declaredEdits, assessResponse, withDefaultsSpelled } from './write-outcome';
export { predict, writeSteps, type WriteGoal, type WriteSteps } from './write-steps';
export { isOurApplyEntry, Ownership, withManagedFields } from './ownership';
