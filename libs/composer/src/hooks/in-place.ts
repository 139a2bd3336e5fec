// The hooks that are no Job or Pod. Each is a child, which the round declares when its turn has come, and removes by its policy.
import { isRemoval, matchesTarget } from '@plumbline/model';
import { isKeptByPolicy, type RenderedHook } from '@plumbline/planner';
import { disposed, placed, undeclared } from '../child/rendered';
import { isObserved } from '../child/state';
import type { Child } from '../inventory/child';
import type { PassContext } from '../pass/context';
import type { Progress } from './progress';

export type Direction =
  /** It gets its newest manifest. */
  | 'declare'
  /** It stays as it was last applied, if it exists. A hook for the install keeps the password that it was made with. */
  | 'keep'
  /** It goes with the other children of a deletion. */
  | 'leave'
  | 'dispose';

function hasAcceptedEdit({ revision }: PassContext, { ref, origin }: RenderedHook): boolean {
  const { overrides = [] } = revision.spec;
  return overrides.some(({ accepted, target }) => accepted && matchesTarget(target, { ...ref, id: origin?.id }));
}

function directionOf(pass: PassContext, progress: Progress, hook: RenderedHook, child: Child | undefined): Direction {
  const { header, revision } = pass;
  if (revision.onlyObserves) return child ? 'declare' : 'keep';
  const run = progress.lastRunOf(hook.key);
  if (run?.state === 'running') return 'declare';
  if (run && progress.isDisposable(run) && !isKeptByPolicy(hook)) return 'dispose';
  if (header.deletion) return 'leave';
  if (run?.state === 'succeeded') return 'declare';
  if (!child) return 'keep';
  if (isRemoval(child.state.stored.intent)) return 'dispose';
  return isObserved(child.state) || (revision.cause === 'accept' && hasAcceptedEdit(pass, hook)) ? 'declare' : 'keep';
}

/** Call it between batches. It tells each such child what the round now wants of it. `told` has what each was told last. */
export function directChildren(pass: PassContext, progress: Progress, told: WeakMap<RenderedHook, Direction>): void {
  const { inventory, revision } = pass;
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
    else if (child && !child.state.isStored) inventory.discard(child);
    else if (child && direction === 'dispose') inventory.update(child, disposed);
    else if (child) inventory.update(child, (state) => placed(undeclared(state, direction === 'leave'), place));
  }
}
