// The marks by which a child is known to be ours.
import { isOurApplyEntry } from '@plumbline/drift';
import {
  COMPOSITION_LABEL,
  consumerOf,
  EXPORT_LABEL,
  exportLabelOf,
  fields,
  HOOK_RUN_ANNOTATION,
  isOwnNamespace,
  LIMIT_ANNOTATION,
  OWNER_ANNOTATION,
  withValueAt,
  WORKSPACE_LABEL,
  type JsonObject,
  type KubeObject,
  type RootOwner,
} from '@plumbline/model';
import { runsOnDelete, type Hook } from '@plumbline/render';
import { wouldBeReleased } from './removal';
import type { CompositionContext, Target } from './context';

const UID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const MARKS = [
  fields('metadata', 'labels', WORKSPACE_LABEL),
  fields('metadata', 'labels', COMPOSITION_LABEL),
  fields('metadata', 'annotations', OWNER_ANNOTATION),
  fields('metadata', 'annotations', LIMIT_ANNOTATION),
];

/**
 * The owner reference from a child to its root. The garbage collector deletes a child whose owner it cannot find, so a
 * child in another workspace or namespace gets none. Nor does a child that is to outlast its root.
 */
function rootReferences(
  { owner, home, consumer = home }: CompositionContext,
  target: Target,
  object: KubeObject,
): JsonObject[] {
  if (owner?.type !== 'root' || target !== consumer || wouldBeReleased(object)) return [];
  if (isOwnedBy(owner, object)) return [];
  const { apiVersion, kind, namespace, name, uid } = owner;
  return !namespace || namespace === object.metadata.namespace ? [{ apiVersion, kind, name, uid }] : [];
}

export function isOwnedBy(root: RootOwner, { metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === root.uid) ?? false;
}

export function withMarks(context: CompositionContext, target: Target, object: KubeObject, hook?: Hook): KubeObject {
  const { labels, annotations, ownerReferences = [] } = object.metadata;
  // A hook of the deletion is made when the root is already going, and the garbage collector must leave it alone.
  const references = hook && runsOnDelete(hook) ? [] : rootReferences(context, target, object);
  const exported = target === context.consumer ? consumerOf(context.owner)?.export : undefined;
  const claimed = exported && { [EXPORT_LABEL]: exportLabelOf(exported) };
  const metadata = {
    ...object.metadata,
    labels: { ...labels, ...claimed, [WORKSPACE_LABEL]: context.home.id, [COMPOSITION_LABEL]: context.id },
    annotations: { ...annotations, [OWNER_ANNOTATION]: `${context.tenant}/${context.home.name}/${context.name}` },
    ...(references.length > 0 && { ownerReferences: [...ownerReferences, ...references] }),
  };
  return { ...object, metadata };
}

export function withoutMarks(object: KubeObject): KubeObject {
  const bare = MARKS.reduce((rest, path) => withValueAt(rest, path, undefined), object);
  const emptied = ['labels', 'annotations'].filter((name) => !Object.keys(bare.metadata[name] ?? {}).length);
  return emptied.reduce((rest, name) => withValueAt(rest, fields('metadata', name), undefined), bare);
}

/** The UID of the composition whose mark an object bears. */
export function markOf({ metadata }: KubeObject): string | undefined {
  const mark = metadata.labels?.[COMPOSITION_LABEL];
  return mark !== undefined && UID.test(mark) ? mark : undefined;
}

/** Whether this composition has applied the object. An operator may copy our marks to its own objects, but not our entry in managedFields. */
export function wasAppliedBy(composition: CompositionContext, live: KubeObject): boolean {
  return markOf(live) === composition.id && (live.metadata.managedFields?.some(isOurApplyEntry) ?? false);
}

/**
 * A consumer cannot reach the volume claim that its last root of this name has left, so the next one takes it back. What
 * the provider has put into that namespace, such as a quota, was never applied by us.
 */
export function wasReleasedByEarlierRoot(context: CompositionContext, target: Target, live: KubeObject): boolean {
  const consumer = consumerOf(context.owner);
  const { namespace = '', managedFields } = live.metadata;
  if (!consumer || markOf(live) || !managedFields?.some(isOurApplyEntry)) return false;
  return target === context.consumer || isOwnNamespace(consumer, namespace);
}

/** The merge patch that takes our marks off and changes nothing else. An empty apply would strip every field. */
export function releasePatch({ owner }: CompositionContext, { metadata: { ownerReferences } }: KubeObject): JsonObject {
  const others = ownerReferences?.filter(({ uid }) => owner?.type !== 'root' || uid !== owner.uid);
  return {
    metadata: {
      labels: { [WORKSPACE_LABEL]: null, [COMPOSITION_LABEL]: null },
      annotations: { [OWNER_ANNOTATION]: null, [HOOK_RUN_ANNOTATION]: null },
      ...(others?.length !== ownerReferences?.length && { ownerReferences: others }),
    },
  };
}
