import { accountsPulledAs, needsOf, podUsesOf, templateDigestOf } from './pod-uses';
import { rolloutOf, unreadinessOf } from './readiness';
import { usersAmong } from './users';

const template = { spec: { containers: [{ name: 'a' }] } };
function of(type: string, status?: object, spec: object = {}, annotations?: object) {
  const [apiVersion, kind] = type.split(' ');
  const metadata = { name: 'a', generation: 2, annotations };
  return { apiVersion, kind, metadata, spec: { template, ...spec }, status } as never;
}
const condition = (type: string, status = 'True') => ({ conditions: [{ type, status }] });
const two = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
const nodes = { observedGeneration: 2, desiredNumberScheduled: 2, numberAvailable: 2 };
const ARGO = 'argoproj.io/v1alpha1 Rollout';
const healthy = { ...two, observedGeneration: '2', phase: 'Healthy' };

test.each<[type: string, status: object | undefined, spec: object, expected: string]>([
  ['apps/v1 Deployment', two, { replicas: 2 }, 'ready, rolled out'],
  ['apps/v1 Deployment', { ...two, replicas: 3 }, { replicas: 2 }, ''],
  ['apps/v1 Deployment', { ...two, observedGeneration: 1 }, { replicas: 2 }, ''],
  ['apps/v1 Deployment', { ...two, updatedReplicas: 0 }, { replicas: 2, paused: true }, 'ready'],
  ['apps/v1 Deployment', {}, { paused: true }, 'ready'],
  ['apps/v1 StatefulSet', two, { replicas: 2 }, 'ready, rolled out'],
  [
    'apps/v1 StatefulSet',
    { ...two, updatedReplicas: 1 },
    { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } },
    'ready',
  ],
  [
    'apps/v1 StatefulSet',
    { ...two, updatedReplicas: undefined },
    { replicas: 2, updateStrategy: { type: 'OnDelete' } },
    'ready',
  ],
  ['apps/v1 DaemonSet', { ...nodes, updatedNumberScheduled: 2 }, {}, 'ready, rolled out'],
  ['apps/v1 DaemonSet', nodes, { updateStrategy: { type: 'OnDelete' } }, 'ready'],
  ['batch/v1 Job', { active: 1 }, {}, ''],
  ['batch/v1 Job', {}, { suspend: true }, 'ready'],
  ['batch/v1 Job', condition('Failed'), {}, 'rolled out'],
  ['batch/v1 CronJob', { active: [{ name: 'a-1' }] }, {}, 'ready'],
  ['batch/v1 CronJob', {}, { suspend: true }, 'ready, rolled out'],
  [ARGO, healthy, { replicas: 2 }, 'ready, rolled out'],
  [ARGO, { ...healthy, observedGeneration: '1' }, { replicas: 2 }, ''],
  [ARGO, { ...healthy, phase: 'Paused' }, { replicas: 2 }, ''],
  [ARGO, { ...healthy, phase: 'Paused' }, { replicas: 2, paused: true }, 'ready'],
  [ARGO, { ...healthy, replicas: 4 }, { replicas: 2 }, 'ready'],
  ['a.test/v1 Kiln', condition('Ready'), {}, 'ready, rolled out'],
  ['a.test/v1 Kiln', condition('Ready', 'False'), {}, ''],
  ['a.test/v1 Kiln', { ...two, updatedReplicas: 1 }, {}, 'ready'],
  ['a.test/v1 Kiln', { observedGeneration: -1 }, { suspend: true }, 'ready'],
])('%s with status %j and spec %j: %s', (type, status, spec, expected) => {
  const object = of(type, status, spec);
  const words = [!unreadinessOf(object) && 'ready', rolloutOf(object)!.isComplete && 'rolled out'];
  expect(words.filter(Boolean).join(', ')).toBe(expected);
});

test.each<[spec: object, annotations: object, storageClass: string | undefined]>([
  [{ storageClassName: 'late' }, {}, 'late'],
  [{}, {}, ''],
  [{ storageClassName: '' }, {}, undefined],
  [{}, { 'volume.beta.kubernetes.io/storage-class': 'old' }, 'old'],
  [{ storageClassName: 'late', volumeName: 'disk' }, {}, undefined],
  [{ storageClassName: 'late' }, { 'volume.kubernetes.io/selected-node': 'node' }, undefined],
])('a pending claim with %j and %j depends on the class %j', (spec, annotations, storageClass) => {
  const claim = of('v1 PersistentVolumeClaim', { phase: 'Pending' }, spec, annotations);
  expect(unreadinessOf(claim)).toEqual({ message: 'it is not bound', failed: false, storageClass });
});

test('every way in which a pod names what it needs is found', () => {
  const spec = {
    serviceAccountName: 'account',
    imagePullSecrets: [{ name: 'pull' }],
    priorityClassName: 'high',
    runtimeClassName: 'sandboxed',
    resourceClaims: [{ resourceClaimName: 'shared' }, { resourceClaimTemplateName: 'gpu' }],
    initContainers: [{ envFrom: [{ configMapRef: { name: 'all' } }, { secretRef: { name: 'all' } }] }],
    containers: [
      {
        env: [
          { name: 'secret', value: 'plain' },
          { valueFrom: { configMapKeyRef: { name: 'key' } } },
          { valueFrom: { secretKeyRef: { name: 'key' } } },
        ],
      },
    ],
    volumes: [
      { configMap: { name: 'files' } },
      { secret: { secretName: 'files' } },
      { projected: { sources: [{ configMap: { name: 'part' } }, { secret: { name: 'part' } }] } },
      { ephemeral: { volumeClaimTemplate: { spec: { storageClassName: 'fast', volumeAttributesClassName: 'gold' } } } },
      { csi: { driver: 'vault', nodePublishSecretRef: { name: 'driver' } } },
      { persistentVolumeClaim: { claimName: 'data' } },
    ],
  };
  expect(
    podUsesOf(of('batch/v1 CronJob', {}, { template: null, jobTemplate: { spec: { template: { spec } } } })),
  ).toEqual([
    'CSIDriver/vault',
    ...['all', 'files', 'key', 'part'].map((name) => `ConfigMap/${name}`),
    'PersistentVolumeClaim/data',
    'PriorityClass/high',
    'ResourceClaim/shared',
    'ResourceClaimTemplate/gpu',
    'RuntimeClass/sandboxed',
    ...['all', 'driver', 'files', 'key', 'part', 'pull'].map((name) => `Secret/${name}`),
    'ServiceAccount/account',
    'StorageClass/fast',
    'VolumeAttributesClass/gold',
  ]);
});

test('a custom resource is a workload only by its containers, however deep or odd it is', () => {
  expect(podUsesOf(of('a.test/v1 Certificate', {}, { template: null, secretName: 'tls' }))).toBeUndefined();
  let deep: object = { containers: [null], secretName: 'deep', configMap: 'no\0name' };
  for (let depth = 0; depth < 50_000; depth++) deep = { deep };
  expect(podUsesOf(of('a.test/v1 Kiln', {}, deep))).toEqual(['Secret/deep', 'ServiceAccount/default']);
});

test('a pod gets the pull Secrets of its account only where it names none', () => {
  const accounts = (pod: object) => accountsPulledAs(of('v1 Pod', {}, { containers: [], ...pod }));
  expect([{}, { serviceAccountName: 'a' }, { imagePullSecrets: [{ name: 'own' }] }].map(accounts)).toEqual([
    ['ServiceAccount/default'],
    ['ServiceAccount/a'],
    [],
  ]);
});

test.each<[type: string, status: object, spec: object, isIdle: boolean]>([
  ['apps/v1 Deployment', two, { replicas: 2 }, false],
  ['apps/v1 Deployment', two, { replicas: 0 }, false],
  ['apps/v1 Deployment', { observedGeneration: 2 }, { replicas: 0 }, true],
  ['batch/v1 CronJob', {}, {}, true],
  ['batch/v1 CronJob', { active: [{}] }, {}, false],
  ['v1 Pod', condition('Ready'), {}, false],
  ['v1 Pod', { phase: 'Succeeded' }, {}, true],
])('a %s with %j and %j has no pods: %s', (type, status, spec, isIdle) => {
  expect(rolloutOf(of(type, status, spec))!.isIdle).toBe(isIdle);
});

test("a workload needs its claim's volume and that one's driver, and nothing in another namespace", () => {
  const at = (kind: string, namespace?: string) => ({
    targetId: 't',
    ref: { apiVersion: 'v1', kind, name: 'a', namespace },
  });
  const usersOf = usersAmong(() => [
    { ...at('Pod', 'shop'), status: { formerUses: ['PersistentVolumeClaim/a'] } },
    {
      ...at('PersistentVolumeClaim', 'shop'),
      status: { needs: needsOf(of('v1 PersistentVolumeClaim', {}, { volumeName: 'a' })) },
    },
    { ...at('PersistentVolume'), status: { needs: needsOf(of('v1 PersistentVolume', {}, { csi: { driver: 'a' } })) } },
  ]);
  const children = [at('PersistentVolume'), at('CSIDriver'), at('PersistentVolumeClaim', 'other'), at('StorageClass')];
  expect(children.map((child) => usersOf(child).length)).toEqual([1, 1, 0, 0]);
});

test('scaling a custom workload without a template replaces no pod, and a new image does', () => {
  const digest = (instances: number, image: string) => {
    const spec = { template: undefined, instances, containers: [{ image }] };
    return templateDigestOf(of('example.test/v1 Database', {}, spec), 'salt');
  };
  expect(digest(3, 'old')).toBe(digest(1, 'old'));
  expect(digest(1, 'new')).not.toBe(digest(1, 'old'));
});
