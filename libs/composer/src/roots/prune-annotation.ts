// Confirms a large prune when its root bears the annotation with its own generation as the value. The annotation stays on
// the root, so we store that it is spent. Otherwise it would also confirm a later prune of the same generation, which a new
// version of the blueprint or a change of an external object may bring.
import { CONFIRM_PRUNE_ANNOTATION, PRUNE_UNCONFIRMED, type KubeObject } from '@plumbline/model';
import { outlineKey } from '@plumbline/planner';
import { confirmWaitingPrune, readPruneGuard, storeSpentAnnotation, type Composition } from '@plumbline/store';
import type { Home } from '../workspace/home';

/** `composition` must have the root's newest spec, and a status that is about that spec. */
export async function followPruneAnnotation(home: Home, root: KubeObject, composition: Composition): Promise<void> {
  const { db, queues } = home.settings;
  const generation = String(root.metadata.generation);
  const isSet = root.metadata.annotations?.[CONFIRM_PRUNE_ANNOTATION]?.trim() === generation;
  const applied = composition.status.conditions.find(({ type }) => type === 'Applied');
  const isPruneWaiting = applied?.reason === PRUNE_UNCONFIRMED;
  if (!isPruneWaiting && !(isSet && applied?.status === 'True')) return;

  const isSpent = (await readPruneGuard(db, composition.id)).annotation === generation;
  if (isSet === isSpent) return;
  // Taking the annotation off makes it good for another time.
  if (!isSet) return storeSpentAnnotation(db, composition.id, null);
  // An annotation that finds no prune waiting is spent all the same.
  if (!isPruneWaiting) return storeSpentAnnotation(db, composition.id, generation);
  await confirmWaitingPrune(db, composition, {
    annotation: generation,
    keyOf: (child) => outlineKey(child.workspace, child),
  });
  queues.enqueue(composition.workspaceId, composition.id);
}
