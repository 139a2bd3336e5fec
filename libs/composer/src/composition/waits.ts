// What a revision waits for, in words.
import { joinParts } from '@plumbline/drift';
import { shortNameOf, unreadinessIn } from '@plumbline/model';
import { WAVE } from '@plumbline/schedule';
import type { HookReport } from '../hooks/hooks';
import type { PassContext } from '../pass/context';
import type { Obstacle } from '../pass/waves';

/** More would not fit into a condition. */
const MOST_NAMED = 20;

/** What holds a revision back, besides its children. */
export interface Outstanding {
  /** The compositions of `dependsOn` that are not ready, each with why. */
  readonly dependencies: readonly string[];
  readonly hooks: HookReport;
}

const nameOf = (obstacle: Obstacle): string =>
  shortNameOf('state' in obstacle ? obstacle.state.stored.ref : obstacle.ref);

function whyNotReady(obstacle: Obstacle): string {
  if (!('state' in obstacle)) return obstacle.failure.message;
  const { wanted, stored } = obstacle.state;
  if (wanted.type === 'apply') return 'it is still to be applied';
  return unreadinessIn(stored.status)?.message ?? 'its status is still to be read';
}

const describe = (obstacle: Obstacle): string => `${nameOf(obstacle)}: ${whyNotReady(obstacle)}`;

function listOf(parts: readonly string[], count: number): string {
  return joinParts(count > parts.length ? [...parts, `and ${count - parts.length} more`] : parts);
}

function waitForChildren({ waves, inventory }: PassContext, { next }: HookReport): string | undefined {
  const { obstacles, firstUnready, firstUnapplied, lacking } = waves.survey;
  // The children of the open wave go first, and only what is left after them waits.
  if (inventory.sets.toApply.size && !waves.holdsAllApplies) return undefined;
  const isForWave = firstUnapplied > firstUnready && firstUnapplied < WAVE.end;
  if (lacking.size && !isForWave) {
    const named = [...lacking].slice(0, MOST_NAMED);
    return listOf(
      named.map(([one, lacked]) => `${nameOf(one)} waits for ${describe(lacked)}`),
      lacking.size,
    );
  }
  const isHookFirst = next !== undefined && (!isForWave || waves.barrier.wave < firstUnapplied);
  if (!obstacles.length || !(isForWave || isHookFirst)) return undefined;
  const waiting = isHookFirst ? next.name : firstUnapplied < WAVE.afterHooks ? `wave ${firstUnapplied}` : 'a hook';
  return `${waiting} waits for ${listOf(obstacles.slice(0, MOST_NAMED).map(describe), obstacles.length)}`;
}

/** Undefined where the revision only needs time. */
export function waitOf(pass: PassContext, { dependencies, hooks }: Outstanding): string | undefined {
  if (dependencies.length) return `it waits for ${joinParts(dependencies)}`;
  const { next } = hooks;
  if (next?.hasBegun) {
    const why = next.turn.hook.placement.hook.isAwaited ? 'it has not ended' : 'it is being applied';
    return `it waits for ${next.name}: ${why}`;
  }
  if (next && pass.waves.survey.firstUnready >= pass.waves.barrier.wave && next.turn.phase === 'before')
    return `it waits for ${next.name}: it is about to start`;
  return waitForChildren(pass, hooks);
}
