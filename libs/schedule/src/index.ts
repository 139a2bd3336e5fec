export { inDependencyOrder } from './dependencies';
export { Frontier } from './frontier';
export { Gate, isBeingRemoved, type Candidate, type Task, type TaskOrWait, type Wait } from './gate';
export { placesOf } from './places';
export {
  compareForApply,
  compareForRemoval,
  inApplyStages,
  mayServeHooks,
  positionOf,
  type Position,
} from './position';
export { TIERS } from './tiers';
export { childrenAllow, compareTurns, waveOfTurn, type Turn } from './turns';
export { WAVE } from './waves';
