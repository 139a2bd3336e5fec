// The marks by which a child is known to be ours.
import {
  COMPOSITION_LABEL,
  fields,
  OWNER_ANNOTATION,
  withValueAt,
  WORKSPACE_LABEL,
  type JsonObject,
  type KubeObject,
  type RootOwner,
} from '@plumbline/model';
import { isReleased } from './removal';
import type { CompositionScope, Place } from './scope';

const UID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const MARKS = [
  fields('metadata', 'labels', WORKSPACE_LABEL),
  fields('metadata', 'labels', COMPOSITION_LABEL),
  fields('metadata', 'annotations', OWNER_ANNOTATION),
];

/** A reference to an owner that the garbage collector cannot find would have it delete the child. */
function rootReferences({ owner, home }: CompositionScope, place: Place, object: KubeObject): JsonObject[] {
  if (owner?.type !== 'root' || place.id !== home.id || isReleased(object)) return [];
  const { apiVersion, kind, namespace, name, uid } = owner;
  return !namespace || namespace === object.metadata.namespace ? [{ apiVersion, kind, name, uid }] : [];
}

export function isOwnedBy(root: RootOwner, { metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === root.uid) ?? false;
}

export function withMarks(scope: CompositionScope, place: Place, object: KubeObject): KubeObject {
  const { labels, annotations, ownerReferences = [] } = object.metadata;
  const references = rootReferences(scope, place, object);
  const metadata = {
    ...object.metadata,
    labels: { ...labels, [WORKSPACE_LABEL]: scope.home.id, [COMPOSITION_LABEL]: scope.id },
    annotations: { ...annotations, [OWNER_ANNOTATION]: `${scope.tenant}/${scope.home.name}/${scope.name}` },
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

/** The merge patch that takes our marks off and changes nothing else. An empty apply would strip every field. */
export function releasePatch({ owner }: CompositionScope, { metadata: { ownerReferences } }: KubeObject): JsonObject {
  const others = ownerReferences?.filter(({ uid }) => owner?.type !== 'root' || uid !== owner.uid);
  return {
    metadata: {
      labels: { [WORKSPACE_LABEL]: null, [COMPOSITION_LABEL]: null },
      annotations: { [OWNER_ANNOTATION]: null },
      ...(others?.length !== ownerReferences?.length && { ownerReferences: others }),
    },
  };
}
