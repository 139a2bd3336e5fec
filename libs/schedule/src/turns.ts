// The order of the hooks of one round, and when each may start.
import type { HookPhase } from '@plumbline/model';
import { WAVE } from './waves';

/** A hook in one phase. A hook that runs both before and after the children has two turns. */
export interface Turn {
  readonly phase: HookPhase;
  readonly wave: number;
  readonly weight: number;
  /** It goes after the others of its wave and weight. Argo CD's Jobs do, since they may need the hooks that it applies along. */
  readonly goesLast: boolean;
  readonly name: string;
  /** Its kind's stage, for hooks of one name. */
  readonly stage: number;
}

const PHASES: readonly HookPhase[] = ['before', 'wave', 'after', 'failure'];

export function compareTurns(a: Turn, b: Turn): number {
  const byName = Number(a.name > b.name) - Number(a.name < b.name);
  const byPhase = PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase);
  const byWeight = a.wave - b.wave || a.weight - b.weight;
  return byPhase || byWeight || Number(a.goesLast) - Number(b.goesLast) || byName || a.stage - b.stage;
}

/** Where a turn stands among the waves. Until it has succeeded, no child of a later wave is applied. */
export function waveOfTurn({ phase, wave }: Pick<Turn, 'phase' | 'wave'>): number {
  if (phase === 'wave') return wave;
  return phase === 'before' ? WAVE.beforeHooks : WAVE.afterHooks;
}

/** How far the children of a revision have come. */
export interface ChildProgress {
  /** The first wave with a child that is not applied, or not ready. */
  readonly firstUnready: number;
  /** The first wave with a child that is not applied. */
  readonly firstUnapplied: number;
}

/**
 * Whether the children let a hook start. One in a wave does not wait for that wave to be ready, since its children may
 * need what the hook does.
 */
export function childrenAllow(turn: Pick<Turn, 'phase' | 'wave'>, progress: ChildProgress): boolean {
  const wave = waveOfTurn(turn);
  return progress.firstUnready >= wave && progress.firstUnapplied > wave;
}
