// Deleting a Namespace or a CRD deletes all that is in it, and deleting an owner deletes its dependents, whatever their own
// marks say. A survivor is such an object that must stay, for whose sake the container is released rather than pruned.
import { isOurApplyEntry } from '@plumbline/drift';
import { failedWith, listPages, type Connection, type Selection } from '@plumbline/kube';
import {
  comesWithNamespace,
  CRD_KIND,
  fields,
  groupKindOf,
  isCustomKind,
  valueAt,
  type KubeObject,
  type ObjectRef,
} from '@plumbline/model';
import type { Situation } from './decision';
import { markOf } from './marks';
import { deletesItsClaims, wouldBeReleased } from './removal';
import type { Target } from './context';

interface Contents {
  includes(ref: ObjectRef): boolean;
  selections(connection: Connection): AsyncIterable<Selection>;
}

function contentsOfNamespace(namespace: string): Contents {
  return {
    includes: (ref) => ref.namespace === namespace,
    async *selections({ discovery }) {
      for await (const type of discovery.namespacedKinds()) if (type.kind !== 'Event') yield { ...type, namespace };
    },
  };
}

function contentsOfDefinition(crd: KubeObject): Contents {
  const textAt = (...names: string[]): string => String(valueAt(crd, fields('spec', ...names)));
  const group = textAt('group');
  const kind = textAt('names', 'kind');
  return {
    includes: (ref) => groupKindOf(ref) === `${kind}.${group}`,
    async *selections({ discovery }) {
      const resource = await discovery.findInAnyVersion(`${group}/v1`, kind);
      if (resource) yield { apiVersion: resource.apiVersion, kind };
    },
  };
}

/** Undefined for an object that contains no others. */
function contentsOf(container: KubeObject): Contents | undefined {
  if (groupKindOf(container) === 'Namespace') return contentsOfNamespace(container.metadata.name);
  return groupKindOf(container) === CRD_KIND ? contentsOfDefinition(container) : undefined;
}

function isSurvivor({ context, isDesired }: Situation, object: KubeObject): boolean {
  const { uid = '', deletionTimestamp, ownerReferences = [] } = object.metadata;
  if (deletionTimestamp) return false;
  const mark = markOf(object);
  const isAnotherCompositions = mark !== undefined && mark !== context.id;
  if (isDesired(uid) || isAnotherCompositions) return true;
  // Controllers copy annotations to their dependents, so a keep mark counts only on an object that has no owner.
  return !ownerReferences.length && wouldBeReleased(object);
}

async function findSurvivor(
  connection: Connection,
  selection: Selection,
  mustSurvive: (object: KubeObject) => boolean,
): Promise<KubeObject | undefined> {
  try {
    for await (const { objects } of listPages(connection, selection)) {
      const survivor = objects.find(mustSurvive);
      if (survivor) return survivor;
    }
  } catch (error) {
    // A credential that may not list a kind has no children of it either.
    if (!failedWith(error, 'Forbidden', 'KindNotFound')) throw error;
  }
  return undefined;
}

/** Whether an object is one that the cluster has made and takes away by itself. */
function isResidue({ apiVersion, kind, metadata }: KubeObject): boolean {
  const { name, ownerReferences, deletionTimestamp, managedFields } = metadata;
  if (deletionTimestamp) return true;
  // A child that we have released was meant to stay, whatever its kind and its owners.
  if (managedFields?.some(isOurApplyEntry)) return false;
  if (kind === 'Endpoints' || comesWithNamespace({ apiVersion, kind, metadata: { name } })) return true;
  return Boolean(ownerReferences?.length) && kind !== 'PersistentVolumeClaim';
}

/** Whether deleting the namespace would take nothing along. False where the credential may not list all that it can hold. */
export async function isEmptyNamespace(connection: Connection, namespace: string): Promise<boolean> {
  try {
    for await (const selection of contentsOfNamespace(namespace).selections(connection))
      for await (const { objects } of listPages(connection, selection)) if (!objects.every(isResidue)) return false;
    return true;
  } catch (error) {
    if (failedWith(error, 'Forbidden')) return false;
    throw error;
  }
}

/** A StatefulSet that deletes its claims, or an operator's resource, may have become the owner of a claim that is a child too. */
async function claimOwnedBy(
  { isDesired }: Situation,
  { connection }: Target,
  owner: KubeObject,
): Promise<Pick<ObjectRef, 'kind' | 'name'> | undefined> {
  const { uid, namespace } = owner.metadata;
  if (!namespace || !(deletesItsClaims(owner) || isCustomKind(owner))) return undefined;
  const mustSurvive = (claim: KubeObject): boolean => {
    const { ownerReferences, managedFields, deletionTimestamp } = claim.metadata;
    if (deletionTimestamp || !ownerReferences?.some((reference) => reference.uid === uid)) return false;
    return (
      managedFields?.some(isOurApplyEntry) === true && (isDesired(claim.metadata.uid ?? '') || wouldBeReleased(claim))
    );
  };
  const kind = 'PersistentVolumeClaim';
  const claim = await findSurvivor(connection, { apiVersion: 'v1', kind, namespace }, mustSurvive);
  return claim && { kind, name: claim.metadata.name };
}

/**
 * The first object in `container` that no prune of this composition would delete: a child that is still declared, another
 * composition's, a volume claim, or one that is marked to be kept.
 */
export async function survivorIn(
  situation: Situation,
  target: Target,
  container: KubeObject,
): Promise<Pick<ObjectRef, 'kind' | 'name'> | undefined> {
  const contents = contentsOf(container);
  if (!contents) return claimOwnedBy(situation, target, container);
  const { connection } = target;

  for await (const { workspace, ref } of situation.storedMarks.marked()) {
    if (workspace !== target.name || !contents.includes(ref)) continue;
    // An outline gives every child a namespace, also one whose kind has none.
    const resource = await connection.discovery.findInAnyVersion(ref.apiVersion, ref.kind);
    if (resource && contents.includes(resource.namespaced ? ref : { ...ref, namespace: undefined })) return ref;
  }
  for await (const selection of contents.selections(connection)) {
    const survivor = await findSurvivor(connection, selection, (object) => isSurvivor(situation, object));
    if (survivor) return { kind: selection.kind, name: survivor.metadata.name };
  }
  return undefined;
}
