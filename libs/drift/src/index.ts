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
export { guardDigest, type Baseline } from './baseline';
export { DEFAULT_HAND_TOOLS } from './built-in-rules';
export { baselineAtAdoption } from './carry';
export { contestedUntil, MAX_CONTESTED_PATHS, withReverts } from './contest';
export { changeOf, deletionFinding, replacementFinding, stillShows, undo, type Finding } from './finding';
export { holdAnnotation, holdOf, holdWarning } from './hold';
export { pin } from './kept';
export { Rules, type Policy } from './policy';
export { joinParts, settlingRule, summaryOf } from './summary';
export { obstaclesIn } from './obstacles';
export { declaredEdits, assessResponse, withDefaultsSpelled } from './write-outcome';
export { predict, writeSteps, type WriteGoal, type WriteSteps } from './write-steps';
export { isOurApplyEntry, Ownership } from './ownership';
