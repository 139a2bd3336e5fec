// What a provider can find out about a consumer, in which it may read nothing but its own kind and its binding.
import type { ObjectRef } from '@plumbline/model';
import { API_BINDINGS, bindingIn } from './api-exports';
import type { Connection } from './connection';
import { failedWith, KubeError } from './kube-error';
import { createObject, listObjects } from './objects';

const MAX_BINDINGS = 100;

/** Only a create is refused in a namespace that is being deleted, and that refusal comes before any other. */
async function isNamespaceEnding(
  consumer: Connection,
  { apiVersion, kind, namespace, name }: ObjectRef,
): Promise<boolean> {
  try {
    await createObject(consumer, { apiVersion, kind, metadata: { namespace, name } }, { dryRun: true });
    return false;
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const { reason, causes, isDenial } = error;
    if (reason === 'NamespaceNotFound' || causes.some((cause) => cause.reason === 'NamespaceTerminating')) return true;
    if (isDenial || reason === 'Invalid' || reason === 'Conflict') return false;
    throw error;
  }
}

/**
 * Whether a root goes along with its binding, its namespace or its workspace. kcp deletes a workspace's namespaces first,
 * and its bindings only once those are gone.
 */
export async function goesWithItsPlace(consumer: Connection, root: ObjectRef): Promise<boolean> {
  const bindings = await listObjects(consumer, API_BINDINGS, MAX_BINDINGS);
  if (bindings.some((binding) => bindingIn(binding).isEnding)) return true;
  return root.namespace !== undefined && isNamespaceEnding(consumer, root);
}

/** An endpoint refuses a cluster that has no binding. It also refuses a credential that has lost its rights, but then for all. */
export async function refusesAsUnbound(endpoint: Connection, cluster: string): Promise<boolean> {
  try {
    await listObjects(endpoint.toConsumer(cluster), API_BINDINGS, 1);
    return false;
  } catch (error) {
    if (!failedWith(error, 'Forbidden')) throw error;
  }
  await listObjects(endpoint, API_BINDINGS, 1);
  return true;
}
