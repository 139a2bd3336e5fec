// What is to become of the Job or Pod of a run.
import type { HookRun } from '@plumbline/model';
import { childKey } from '@plumbline/planner';
import { isLeaving } from '../child/state';
import type { PassContext } from '../pass/context';
import type { Progress } from './progress';

/** `why` is the cause of the failure of a run that has not ended by then. */
export type Fate =
  | { readonly type: 'keep' }
  /** A delete policy or another run removes it, whatever its marks say. */
  | { readonly type: 'delete'; readonly why: string }
  /** It is deleted, or released where it is marked to stay, as a child would be. */
  | { readonly type: 'prune'; readonly why: string }
  | { readonly type: 'release'; readonly why: string }
  /** It has become a child, and the run lets go of it. */
  | { readonly type: 'handOver'; readonly why: string };

const KEEP: Fate = { type: 'keep' };

function fateInDeletion({ header, revision }: PassContext, progress: Progress, run: HookRun): Fate | undefined {
  if (header.deletion === 'orphan' || revision.onlyObserves)
    return { type: 'release', why: 'it was released before it ended' };
  const isDone = run.event !== 'delete' || !progress.hooks.has(run.hookKey) || progress.hasSucceeded(run.phase);
  return isDone ? { type: 'prune', why: 'its composition was deleted before it ended' } : undefined;
}

/** `progress` is undefined until it is known which round the newest revision or the deletion has. */
export function fateOf(pass: PassContext, progress: Progress | undefined, run: HookRun): Fate {
  const { header, revision, inventory } = pass;
  if (!progress) return KEEP;
  const inDeletion = header.deletion ? fateInDeletion(pass, progress, run) : undefined;
  if (inDeletion) return inDeletion;
  if (revision.onlyObserves) return KEEP;

  const hook = progress.hooks.get(run.hookKey);
  if (!hook && !revision.isRenderSkipped) {
    const child = inventory.all.get(childKey(run.targetId, run.ref));
    if (child && !isLeaving(child.state))
      return child.state.stored.uid ? { type: 'handOver', why: 'it became a child before it ended' } : KEEP;
    if (revision.isWhole) return { type: 'prune', why: `generation ${header.generation} dropped it before it ended` };
  }
  const successor = progress.successorOf(run);
  if (successor && (successor.ref.name === run.ref.name || hook?.placement.hook.replacesEarlier))
    return { type: 'delete', why: `a run of generation ${successor.generation} replaced it before it ended` };
  return progress.isDisposable(run) ? { type: 'delete', why: 'its delete policy removed it' } : KEEP;
}
