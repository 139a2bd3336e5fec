export { dependencyWaits } from './depends-on';
export { hookObjectOf, isRunBy, refOfRun, resultOf, whyNotToReplace } from './hook-objects';
export { checkOrder, NO_ORDER, orderOf, type Order } from './order';
export { nextRound, type RoundRequest } from './rounds';
export { isKeptByPolicy, turnsOf, type HookTurn, type RenderedHook } from './turns';
