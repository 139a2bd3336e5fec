// Waves put all that a revision does on one line. A child may be applied while nothing at an earlier point is outstanding.
import type { Place } from '@plumbline/model';
import type { Tier } from './tiers';

/** The points of the line that no annotation can name. */
export const WAVE = {
  /** The compositions of `dependsOn`. */
  start: -Infinity,
  /** Namespaces and CRDs with no wave of their own. */
  prerequisites: -(2 ** 41),
  beforeHooks: -(2 ** 40),
  afterHooks: 2 ** 40,
  /** Nothing is outstanding. */
  end: Infinity,
} as const;

export function waveOf(tier: Tier, { wave, hook, depth }: Place = {}): number {
  if (hook && hook !== 'wave') return hook === 'before' ? WAVE.beforeHooks : WAVE.afterHooks;
  return wave ?? (tier === 'prerequisite' && !hook && !depth ? WAVE.prerequisites : 0);
}
