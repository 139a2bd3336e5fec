// A root's way to confirm its large prune. The annotation stays on it, so each value counts once: a later prune of the
// same generation, which a new version or an external object may bring, is another question.
import { CONFIRM_PRUNE_ANNOTATION, PRUNE_UNCONFIRMED, type KubeObject } from '@plumbline/model';
import { outlineKey } from '@plumbline/planner';
import { confirmWaitingPrune, readPruneGuard, storeSpentAnnotation, type Composition } from '@plumbline/store';
import type { Home } from '../workspace/home';

/** `composition` has the root's newest spec, and a status about that. */
export async function followPruneAnnotation(home: Home, root: KubeObject, composition: Composition): Promise<void> {
  const { db, queues } = home.settings;
  const generation = String(root.metadata.generation);
  const isSet = root.metadata.annotations?.[CONFIRM_PRUNE_ANNOTATION]?.trim() === generation;
  const applied = composition.status.conditions.find(({ type }) => type === 'Applied');
  const waits = applied?.reason === PRUNE_UNCONFIRMED;
  if (!waits && !(isSet && applied?.status === 'True')) return;

  const isSpent = (await readPruneGuard(db, composition.id)).annotation === generation;
  if (isSet === isSpent) return;
  // Taking the annotation off makes it good for another time.
  if (!isSet || !waits) return storeSpentAnnotation(db, composition.id, isSet ? generation : null);
  await confirmWaitingPrune(db, composition, {
    annotation: generation,
    keyOf: (child) => outlineKey(child.workspace, child),
  });
  queues.enqueue(composition.workspaceId, composition.id);
}
