// The hooks of a render, in the order in which one event runs them.
import type { HookEvent, HookPhase } from '@plumbline/model';
import type { Hook, Placement } from '@plumbline/render';
import { compareTurns, positionOf, TIERS, type Turn } from '@plumbline/schedule';
import type { Desired } from '../context';
import { destroysContents, wouldBeReleased } from '../removal';

type HookManifest = Desired & { placement: Placement & { hook: Hook } };

/** `key` is the one that it has, or would have, as a child. */
export type RenderedHook = HookManifest & { key: string };

export interface HookTurn extends Turn {
  readonly hook: RenderedHook;
}

export function isHook(desired: Desired): desired is HookManifest {
  return desired.placement?.hook !== undefined;
}

export function firstPhaseOf({ moments }: Hook): HookPhase {
  const phases: HookPhase[] = ['before', 'wave', 'after'];
  return phases.find((phase) => moments.some((moment) => moment.phase === phase)) ?? 'failure';
}

/** Whether no delete policy may delete it. */
export function isKeptByPolicy({ object, placement }: RenderedHook): boolean {
  return !placement.hook.isAwaited && (destroysContents(object) || wouldBeReleased(object));
}

export function turnsOf(hooks: readonly RenderedHook[], event: HookEvent): HookTurn[] {
  const turns = hooks.flatMap((hook) => {
    const { wave = 0, weight = 0, hook: marks } = hook.placement;
    const goesLast = marks.tool === 'argo' && marks.isAwaited;
    const stage = TIERS[positionOf(hook.ref).tier].apply;
    return marks.moments
      .filter((moment) => moment.event === event)
      .map(({ phase }) => ({ hook, phase, wave, weight, goesLast, name: hook.ref.name, stage }));
  });
  return turns.sort(compareTurns);
}
