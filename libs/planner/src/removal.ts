// Whether a child that leaves is deleted or released.
import {
  asksToStay,
  CRD_KIND,
  fields,
  groupKindOf,
  PRUNE_ANNOTATION,
  valueAt,
  type KubeObject,
} from '@plumbline/model';

/** Deleting one of these destroys more than itself. */
const PRECIOUS = ['Namespace', CRD_KIND, 'PersistentVolume', 'PersistentVolumeClaim', 'Workspace.tenancy.kcp.io'];

export function isPrecious(object: KubeObject): boolean {
  return PRECIOUS.includes(groupKindOf(object));
}

export function deletesItsClaims(object: KubeObject): boolean {
  return valueAt(object, fields('spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted')) === 'Delete';
}

/** Whether a child with this manifest is released rather than deleted. */
export function isReleased(declared: KubeObject): boolean {
  return (
    asksToStay(declared) || (isPrecious(declared) && declared.metadata.annotations?.[PRUNE_ANNOTATION] !== 'always')
  );
}
