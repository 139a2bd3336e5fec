// The hooks that are no Job or Pod. Each is a child, which the round declares when its turn has come, and removes by its policy.
import { isRemoval } from '@plumbline/model';
import { isKeptByPolicy, type RenderedHook } from '@plumbline/planner';
import { disposed, kept, placed, undeclared } from '../child/rendered';
import { isLeaving } from '../child/state';
import type { Child } from '../inventory/child';
import type { PassContext } from '../pass/context';
import type { Progress } from './progress';

export type Direction =
  /** It gets its newest manifest. */
  | 'declare'
  /** It stays as it was last applied, if it exists. A hook for the install keeps the password that it was made with. */
  | 'keep'
  /** The same, but for an edit that has been accepted. */
  | 'amend'
  /** It goes with the other children of a deletion. */
  | 'leave'
  | 'dispose';

function directionOf(
  { header, revision }: PassContext,
  progress: Progress,
  hook: RenderedHook,
  child: Child | undefined,
): Direction {
  // Observing it would forget its baseline, and its newest manifest may be one that it is never to get.
  if (revision.onlyObserves) return 'keep';
  const run = progress.lastRunOf(hook.key);
  if (run?.state === 'running') return 'declare';
  if (run && progress.isDisposable(run) && !isKeptByPolicy(hook)) return 'dispose';
  if (header.deletion) return 'leave';
  if (run?.state === 'succeeded') return 'declare';
  if (child && isRemoval(child.state.stored.intent)) return 'dispose';
  return child && revision.lastRender.amended.has(hook.key) ? 'amend' : 'keep';
}

/** Call it between batches. It tells each such child what the round now wants of it. `told` has what each was told last. */
export function directChildren(pass: PassContext, progress: Progress, told: WeakMap<RenderedHook, Direction>): void {
  const { inventory, revision, header } = pass;
  // A hook that has been left out of a deletion's round since it was declared goes with the other children.
  const isLeftOut = ({ key, state }: Child): boolean => !isLeaving(state) && !progress.hooks.has(key);
  if (header.deletion && progress.round) revision.undeclare(inventory, [...inventory.all.values()].filter(isLeftOut));
  for (const hook of progress.hooks.values()) {
    const child = inventory.all.get(hook.key);
    if (hook.placement.hook.isAwaited) {
      // A Job that was a child until this revision makes way for the first run.
      const isNext = [progress.next, progress.nextOnFailure].some(
        (turn) => turn?.hook === hook && progress.runOf(turn),
      );
      if (child && isNext) inventory.update(child, disposed);
      continue;
    }
    const place = revision.lastRender.order.places.get(hook.key) ?? { hook: 'after' };
    const direction = directionOf(pass, progress, hook, child);
    if (told.get(hook) === direction) continue;
    told.set(hook, direction);
    if (direction === 'declare') revision.declare(inventory, hook.key, hook, place);
    else if (!child) continue;
    else if (!child.state.isStored) inventory.discard(child);
    else if (direction === 'dispose') inventory.update(child, disposed);
    else if (direction === 'leave') inventory.update(child, (state) => placed(undeclared(state, true), place));
    else {
      inventory.update(child, (state) => placed(kept(state), place));
      if (direction === 'amend')
        revision.declare(inventory, hook.key, revision.lastRender.amended.get(hook.key)!, place);
    }
  }
}
