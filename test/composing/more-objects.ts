// The other built-in kinds that real applications bring.
import { job, podTemplate } from './objects';

export const RBAC = 'rbac.authorization.k8s.io';

export const object = (apiVersion: string, kind: string, rest: object, metadata: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'api', ...metadata },
  ...rest,
});

const workload = (role: string) => ({
  selector: { matchLabels: { role } },
  template: { ...podTemplate(), metadata: { labels: { role } } },
});

export const claimSpec = (more: object = {}) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '1Gi' } },
  ...more,
});

export const statefulSet = (spec: object = {}) =>
  object('apps/v1', 'StatefulSet', {
    spec: {
      ...workload('store'),
      serviceName: 'api',
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec() }],
      ...spec,
    },
  });

export const daemonSet = (spec: object = {}) =>
  object('apps/v1', 'DaemonSet', { spec: { ...workload('agent'), ...spec } });

export const cronJob = () =>
  object('batch/v1', 'CronJob', {
    spec: { schedule: '0 3 * * *', jobTemplate: { spec: job('registry.test/seed:1').spec } },
  });

export const pod = () => object('v1', 'Pod', { spec: podTemplate().spec });

export const secret = (type: string, stringData?: object, metadata?: object) =>
  object('v1', 'Secret', { type, stringData }, metadata);

export const autoscaler = (minReplicas: number) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' }, minReplicas, maxReplicas: 9 },
  });

export const disruptionBudget = () =>
  object('policy/v1', 'PodDisruptionBudget', { spec: { minAvailable: 1, selector: { matchLabels: { role: 'api' } } } });

export const rule = (resource: string) => ({ apiGroups: [''], resources: [resource], verbs: ['get'] });

/** It is called for ConfigMaps in one namespace alone, so the tests that share the cluster do not meet it. */
export const webhooks = (kind: 'Mutating' | 'Validating', namespace: string, more: object = {}) =>
  object(
    'admissionregistration.k8s.io/v1',
    `${kind}WebhookConfiguration`,
    {
      webhooks: [
        {
          name: 'gate.example.test',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          clientConfig: { service: { namespace, name: 'gate' } },
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
          rules: [
            { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE', 'UPDATE'] },
          ],
          ...more,
        },
      ],
    },
    { name: namespace },
  );
