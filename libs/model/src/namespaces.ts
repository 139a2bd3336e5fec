// The namespaces that a spec's objects lie in, as far as that is known without a workspace.
import type { Spec } from './composition';
import { groupKindOf, RBAC, type KubeObject } from './kube-object';
import { nameSchema } from './text';

/** Stands for the namespace of a cluster-scoped object, and for any other place that no limit reaches. */
export const NO_NAMESPACE = '';

const NAMESPACED_KINDS = new Set([
  ...['ConfigMap', 'Secret', 'Service', 'ServiceAccount', 'Endpoints', 'Pod', 'PodTemplate', 'ReplicationController'],
  ...['PersistentVolumeClaim', 'LimitRange', 'ResourceQuota'],
  ...['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Job.batch', 'CronJob.batch'],
  ...['Ingress.networking.k8s.io', 'NetworkPolicy.networking.k8s.io', 'EndpointSlice.discovery.k8s.io'],
  ...['HorizontalPodAutoscaler.autoscaling', 'PodDisruptionBudget.policy', 'Lease.coordination.k8s.io'],
  ...[`Role.${RBAC}`, `RoleBinding.${RBAC}`],
]);

/** Each once. A text that is no namespace's name becomes `NO_NAMESPACE`. */
export function namespacesAmong(given: Iterable<string | undefined>): string[] {
  return [...new Set([...new Set(given)].map((name) => nameSchema.safeParse(name).data ?? NO_NAMESPACE))];
}

/** Where the objects go if their kinds are namespaced. */
export function namespacesOf(objects: readonly KubeObject[], { namespace }: Pick<Spec, 'namespace'>): string[] {
  return namespacesAmong(objects.map(({ metadata }) => metadata.namespace ?? namespace));
}

/** Each as `Kind.group`. Only a workspace can say whether these are namespaced. */
export function kindsOfUnknownScope(objects: readonly KubeObject[]): string[] {
  return [...new Set(objects.map(groupKindOf))].filter((kind) => !NAMESPACED_KINDS.has(kind));
}
