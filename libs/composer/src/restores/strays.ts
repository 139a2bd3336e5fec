import { isOurApplyEntry } from '@plumbline/drift';
import { KubeError, listPages } from '@plumbline/kube';
import { COMPOSITION_LABEL, HOOK_RUN_ANNOTATION, refOf, type KubeObject, type ObjectRef } from '@plumbline/model';
import { childKey } from '@plumbline/planner';
import type { Inventory } from '../inventory/inventory';

/** An object that was applied for the composition and is not in its inventory, among the kinds that it watches. */
export async function findStray(compositionId: string, inventory: Inventory): Promise<ObjectRef | undefined> {
  const all = [...inventory.all.values()];
  const uids = new Set(all.map(({ state }) => state.stored.uid));
  const labelSelector = `${COMPOSITION_LABEL}=${compositionId}`;
  for (const [informer, target] of new Map(all.map((child) => [child.watch.informer, child.target]))) {
    if (!informer?.listed || !target.isReachable) continue;
    // An operator may copy our labels to an object of its own, but not our entry in managedFields.
    const isStray = (object: KubeObject): boolean | undefined =>
      !uids.has(object.metadata.uid) &&
      !object.metadata.annotations?.[HOOK_RUN_ANNOTATION] &&
      !inventory.all.has(childKey(target.id, refOf(object))) &&
      object.metadata.managedFields?.some(isOurApplyEntry);
    try {
      for await (const { objects } of listPages(target.connection, { ...informer.selection, labelSelector })) {
        const stray = objects.find(isStray);
        if (stray) return refOf(stray);
      }
    } catch (error) {
      // A stray is never written to, so it is not worth holding the other children back for.
      if (!(error instanceof KubeError)) throw error;
    }
  }
  return undefined;
}
