import { desiredOf } from '../child/state';
import type { Child } from '../inventory/child';
import type { PassContext } from './context';
import { waveOfChild } from './waves';

/**
 * The children whose failure is the revision's. That counts only once a child has its newest manifest and the revision
 * has reached its wave, since the manifest, an earlier wave or a hook may be the cure.
 */
export function failedChildren({ inventory, revision, waves }: PassContext): Child[] {
  if (!revision.isRendered) return [];
  // With nothing held back, a wave that is not ready keeps the revision from no child.
  const reached = waves.holdsAnyApply ? waves.openWave : waves.barrier.wave;
  return [...inventory.sets.unready].filter(
    ({ state }) => state.stored.status.unready?.failed && !desiredOf(state) && waveOfChild(state) <= reached,
  );
}
