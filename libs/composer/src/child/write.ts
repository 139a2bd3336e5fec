import type { Action } from '@plumbline/planner';

/** The actions that need a request to the workspace. */
export type Write = Extract<Action, { type: 'create' | 'write' | 'prune' | 'release' }>;

export function isWrite(action: Action): action is Write {
  return action.type === 'create' || action.type === 'write' || action.type === 'prune' || action.type === 'release';
}
