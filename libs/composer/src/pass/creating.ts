import type { WriteOptions } from '@plumbline/kube';
import type { KubeObject } from '@plumbline/model';
import { createChild } from '@plumbline/planner';
import type { WatchedTarget } from '../workspace/target';
import type { PassContext } from './context';

/** Creates a child or a hook's object. A root's namespace is made on the way, in a workspace that the root is not in. */
export function createIn(
  { home, header: { owner }, revision: { spec } }: PassContext,
  target: WatchedTarget,
  object: KubeObject,
  options: WriteOptions,
): Promise<KubeObject> {
  const create = (): Promise<KubeObject> => createChild(target.connection, object, options);
  if (owner?.type !== 'root' || object.metadata.namespace !== spec.namespace) return create();
  const isAway = owner.consumer ? !target.cluster : target.name === spec.defaultTarget;
  return isAway ? home.namespaces.creatingIn({ target, root: owner, name: spec.namespace }, options, create) : create();
}
