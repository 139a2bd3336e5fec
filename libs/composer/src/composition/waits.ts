// What a revision waits for, in words.
import { joinParts } from '@plumbline/drift';
import { counted, HELD_UNTIL, shortNameOf, unreadinessIn } from '@plumbline/model';
import { WAVE, type Frontier } from '@plumbline/schedule';
import type { HookReport } from '../hooks/hooks';
import type { PassContext } from '../pass/context';
import { isChild, type Obstacle } from '../pass/waves';

/** More would not fit into a condition. */
const MOST_NAMED = 8;

/** What holds a revision back, besides its children. */
export interface Outstanding {
  /** The compositions of `dependsOn` that are not ready, each with why. */
  readonly dependencies: readonly string[];
  readonly hooks: HookReport;
}

const nameOf = (obstacle: Obstacle): string =>
  shortNameOf(isChild(obstacle) ? obstacle.state.stored.ref : obstacle.ref);

function whyNotReady(obstacle: Obstacle): string {
  if (!isChild(obstacle)) return obstacle.failure.message;
  const { wanted, stored } = obstacle.state;
  const { heldUntil } = stored.status;
  if (wanted.type === 'apply')
    return heldUntil ? `${HELD_UNTIL} ${new Date(heldUntil).toISOString()}` : 'it is still to be applied';
  return unreadinessIn(stored.status)?.message ?? 'its status is still to be read';
}

const describe = (obstacle: Obstacle): string => `${nameOf(obstacle)}: ${whyNotReady(obstacle)}`;

function listOf(items: ReadonlyMap<string, Obstacle>): string {
  const parts: string[] = [];
  for (const item of items.values()) if (parts.push(describe(item)) === MOST_NAMED) break;
  const more = items.size > parts.length ? `; and ${items.size - parts.length} more` : '';
  return parts.sort().join('; ') + more;
}

/** Names the start of one chain, since all that follow it only wait in turn. */
function waitsOfDependents(frontier: Frontier<Obstacle>): string {
  const [first] = frontier.dependent;
  let [key, waiting] = first!;
  let lacked = frontier.lackedBy(key)!;
  while (isChild(lacked) && frontier.dependent.has(lacked.key)) {
    [key, waiting] = [lacked.key, lacked];
    lacked = frontier.lackedBy(key)!;
  }
  const more =
    frontier.dependent.size > 1
      ? `; and ${counted(frontier.dependent.size - 1, 'more waits', 'more wait')} for a dependency`
      : '';
  return `${nameOf(waiting)} waits for ${describe(lacked)}${more}`;
}

function waitForChildren({ waves, inventory }: PassContext, { next }: HookReport): string | undefined {
  const { frontier } = waves;
  const { obstacles, firstUnready, firstUnapplied, dependent } = frontier;
  // The children of the open wave go first, and only what is left after them waits.
  if (inventory.sets.toApply.size && !waves.holdsAllApplies) return undefined;
  const isForWave = firstUnapplied > firstUnready && firstUnapplied < WAVE.end;
  if (dependent.size && !isForWave) return waitsOfDependents(frontier);
  const isHookFirst = next !== undefined && (!isForWave || waves.barrier.wave < firstUnapplied);
  if (!obstacles.size || !(isForWave || isHookFirst)) return undefined;
  const wave = Math.abs(firstUnapplied) < WAVE.afterHooks ? `wave ${firstUnapplied}` : 'a hook';
  return `${isHookFirst ? next.name : wave} waits for ${listOf(obstacles)}`;
}

/** Undefined where the revision only needs time. */
export function waitOf(pass: PassContext, { dependencies, hooks }: Outstanding): string | undefined {
  if (dependencies.length) return `it waits for ${joinParts(dependencies)}`;
  const { next } = hooks;
  if (next?.hasBegun) {
    const why = next.turn.hook.placement.hook.isAwaited ? 'it has not ended' : 'it is being applied';
    return `it waits for ${next.name}: ${why}`;
  }
  if (next && pass.waves.frontier.firstUnready >= pass.waves.barrier.wave && next.turn.phase === 'before')
    return `it waits for ${next.name}: it is about to start`;
  return waitForChildren(pass, hooks);
}
