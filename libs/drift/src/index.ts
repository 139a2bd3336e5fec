export {
  assess,
  assessDeclared,
  assessObserved,
  assessUnanswered,
  differencesOf,
  possibleDefaults,
  type Assessment,
  type Evidence,
} from './assess';
export { guardDigest, type Baseline } from './baseline';
export { DEFAULT_HAND_TOOLS } from './built-in-rules';
export { baselineAtAdoption, pin } from './carry';
export { contestedUntil, withReverts } from './contest';
export { changeOf, deletionFinding, stillShows, undo, type Finding } from './finding';
export { holdOf } from './hold';
export { Rules, type Policy } from './policy';
export { joinParts, settlingRule, summaryOf } from './summary';
export {
  declaredEdits,
  obstaclesIn,
  outcomeOf,
  predict,
  withDefaultsSpelled,
  writeSteps,
  type WriteGoal,
  type WriteSteps,
} from './write-steps';
export { isOurs } from './ownership';
