export { declaresDeleteHooks, renderDeleteHooks, runnableHooks, type StoredHook } from './delete-hooks';
export { dependencyWaits } from './depends-on';
export { whyNoHookRuns } from './foreign-children';
export { hookObjectOf, isRunBy, refOfRun, resultOf, whyNotToReplace } from './hook-objects';
export { outlastsSpec } from './lasting-hooks';
export { checkOrder, NO_ORDER, orderOf, type Order } from './order';
export { nextRound, type RoundRequest } from './rounds';
export { isKeptByPolicy, turnsOf, type HookTurn, type RenderedHook } from './turns';
