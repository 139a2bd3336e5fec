// What a child is compared with: the object as our last apply returned it, and the changes that were allowed since.
import { digestOf, type Json, type JsonObject, type KubeObject } from '@plumbline/model';

/** A difference from our last apply that is not drift, and has joined the baseline. It is stored, so its keys never change. */
export interface KeptChange {
  path: string;
  manager: string | null;
  operation?: string;
  subresource?: string;
  /** What stood at the path before, as the server spells it. It comes back when no rule allows the change any more. */
  original?: Json;
  /** We put this value back after an edit. Nobody else owns it now, so every apply must carry it. */
  pinned?: boolean;
  /** A revision has declared other replicas, which wait for as long as an autoscaler targets the child. */
  defers?: boolean;
}

export interface Baseline {
  /** As the server returned it from our last apply, with what was kept since. */
  object: KubeObject;
  /** The manifest of that apply. */
  declared: KubeObject;
  kept: KeptChange[];
}

/** The server counts a DaemonSet's templates in this annotation, and lets nobody set it. */
const TEMPLATE_COUNTER = 'deprecated.daemonset.template.generation';

/** The part of an object in which drift can be. */
export function guardedPart({ status: _status, metadata, ...rest }: KubeObject): JsonObject {
  const { labels, finalizers, ownerReferences } = metadata;
  const { [TEMPLATE_COUNTER]: counter, ...uncounted } = metadata.annotations ?? {};
  const annotations = counter === undefined ? metadata.annotations : uncounted;
  return { metadata: { labels, annotations, finalizers, ownerReferences }, ...rest };
}

/** Equal for two states of a child unless something that we guard differs. The salt keeps it from confirming a guess. */
export function guardDigest(object: KubeObject, salt: string): string {
  return digestOf([salt, object.metadata.uid, Boolean(object.metadata.deletionTimestamp), guardedPart(object)]);
}
