// What becomes of a child that leaves, and in what order.
import {
  asksToStay,
  CRD_KIND,
  fields,
  groupKindOf,
  groupOf,
  PRUNE_ANNOTATION,
  valueAt,
  type KubeObject,
  type ObjectRef,
} from '@plumbline/model';
import { applyStageOf } from '@plumbline/render';

/** Deleting one of these destroys more than itself. */
const PRECIOUS = ['Namespace', CRD_KIND, 'PersistentVolume', 'PersistentVolumeClaim', 'Workspace.tenancy.kcp.io'];

const BUILT_IN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

export function isCustomKind({ apiVersion }: { apiVersion: string }): boolean {
  return !BUILT_IN_GROUP.test(groupOf(apiVersion));
}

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

/**
 * Lower waves go first, and the next starts when they are gone. Custom resources lead, since their operator may be among
 * the rest; then comes the apply order in reverse, and within that a blueprint's dependents.
 */
export function removalWave(ref: ObjectRef, depth = 0): number {
  return (isCustomKind(ref) && applyStageOf(ref) === 1 ? 0 : 3 - applyStageOf(ref)) * 10_000 - depth;
}
