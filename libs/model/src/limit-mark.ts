// The root of a published blueprint makes and reads objects itself, so it bears the limit of the revision that applies it.
// That comes in one write with its spec, and stays when it is released.
import { withAnnotation, type KubeObject } from './kube-object';
import { LIMIT_ANNOTATION } from './marks';
import { namespaceGlobSchema, type Scope } from './scope';

export function withLimitMark(object: KubeObject, namespaces: string[]): KubeObject {
  return withAnnotation(object, LIMIT_ANNOTATION, namespaces.join());
}

/** Null where it bears none. What is no glob allows nothing. */
export function limitOf({ metadata }: KubeObject): Scope['namespaces'] {
  const globs = metadata.annotations?.[LIMIT_ANNOTATION]?.split(',');
  return globs?.filter((glob) => namespaceGlobSchema.safeParse(glob).success) ?? null;
}
