// What is stored of hooks. A round is all the hooks of one revision or deletion, and a run is one execution of one hook.
import { z } from 'zod';
import type { ObjectRef } from './kube-object';

export const hookEventSchema = z.enum(['install', 'upgrade', 'rollback', 'delete']);
export type HookEvent = z.infer<typeof hookEventSchema>;

export const hookPhaseSchema = z
  .enum(['before', 'wave', 'after', 'failure'])
  .describe('Before the children, in its wave, after the children, or once the revision has failed');
export type HookPhase = z.infer<typeof hookPhaseSchema>;

export type HookResult = 'succeeded' | 'failed';

export interface Round {
  readonly id: string;
  /** The revision that began it. Later ones with the same manifests and values go on with it. */
  readonly generation: number;
  readonly event: HookEvent;
  /** `succeeded`: only its hooks for a failure can still run, until every child is ready. `closed`: none can. */
  readonly state: 'open' | 'succeeded' | 'closed';
}

export interface HookRun {
  readonly id: string;
  readonly roundId: string;
  /** Its round's. */
  readonly generation: number;
  readonly event: HookEvent;
  readonly phase: HookPhase;
  /** The same for every run of one hook, even where each has a name of its own. */
  readonly hookKey: string;
  readonly targetId: string;
  readonly ref: ObjectRef;
  /** `pending`: its Job or Pod does not exist. `starting`: the create of that may or may not have reached the workspace. */
  readonly state: 'pending' | 'starting' | 'running' | HookResult;
  readonly uid?: string;
  /** Why it has failed. */
  readonly message?: string;
  /** Its Job or Pod may exist. It is `held` while that may bear our finalizer. */
  readonly remains?: 'held' | 'free';
  /** The results on which its object is deleted. */
  readonly deleteOn: readonly HookResult[];
  /** Someone has asked for another run in its place, so its result counts no more. */
  readonly isRetried: boolean;
}

/** `pre-upgrade hook`, in Helm's words where it has them. */
export function hookPhrase({ event, phase }: Pick<HookRun, 'event' | 'phase'>): string {
  return `${{ before: `pre-${event}`, wave: 'sync', after: `post-${event}`, failure: 'failure' }[phase]} hook`;
}
