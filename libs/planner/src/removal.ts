// Whether a child that leaves is pruned or released, as far as the object itself says. `decideRemoval` weighs the rest.
import {
  asksToStay,
  CRD_KIND,
  fields,
  groupKindOf,
  PRUNE_ANNOTATION,
  valueAt,
  type KubeObject,
} from '@plumbline/model';

/** Deleting an object of these kinds also destroys the objects or the data in it. */
const CONTAINER_KINDS = [
  'Namespace',
  CRD_KIND,
  'PersistentVolume',
  'PersistentVolumeClaim',
  'Workspace.tenancy.kcp.io',
];

export function destroysContents(object: KubeObject): boolean {
  return CONTAINER_KINDS.includes(groupKindOf(object));
}

/** Whether the object is a StatefulSet whose volume claims are deleted with it. */
export function deletesItsClaims(object: KubeObject): boolean {
  return valueAt(object, fields('spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted')) === 'Delete';
}

/** Whether a child with this manifest is released rather than deleted. */
export function wouldBeReleased(declared: KubeObject): boolean {
  if (asksToStay(declared)) return true;
  const asksToBePruned = declared.metadata.annotations?.[PRUNE_ANNOTATION] === 'always';
  return destroysContents(declared) && !asksToBePruned;
}
