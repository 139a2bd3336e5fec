// What the planner and the composer learn from an object's status.
export { compileReadiness, unreadinessOf, type ReadinessRules } from '@plumbline/readiness';
export { rolloutOf, type Rollout } from './rollouts';
