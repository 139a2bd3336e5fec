// The kinds, managers and paths that rules of several projects name.
import { fieldOf, type Json } from '@plumbline/model';
import type { Reference } from './rule';

/** k3s and MicroK8s each run all of Kubernetes in one program. */
const DISTRIBUTIONS = ['k3s', 'kubelite'];
export const CONTROLLER_MANAGERS = ['kube-controller-manager', ...DISTRIBUTIONS];

export const CLUSTER_ROLE = 'ClusterRole.rbac.authorization.k8s.io';
const MUTATING_WEBHOOKS = 'MutatingWebhookConfiguration.admissionregistration.k8s.io';
export const VALIDATING_WEBHOOKS = 'ValidatingWebhookConfiguration.admissionregistration.k8s.io';
export const WEBHOOK_KINDS = [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS];
export const WORKLOAD_KINDS = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];
export const ROLLOUT = 'Rollout.argoproj.io';

export const annotation = (name: string): string => `.metadata.annotations["${name}"]`;
export const podAnnotation = (name: string): string => `.spec.template${annotation(name)}`;

/** One requirement of a label selector. A selector may have several on one key, so the operator is part of its name. */
export const requirement = (key: string, operator: string): string =>
  `.matchExpressions[key="${key}",operator="${operator}"]`;

/** The workload that a field such as `scaleTargetRef` names. Without a kind, that is a Deployment. */
export function workloadNamedBy(field: Json | undefined): Reference[] {
  const kind = fieldOf(field, 'kind') || 'Deployment';
  return field && typeof kind === 'string' ? [{ kind, name: fieldOf(field, 'name') }] : [];
}
