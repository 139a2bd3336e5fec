// The drift rules on the built-in kinds whose fields the API server defaults, allocates or ties together.
import { startWorld, type World } from '../support';
import { autoscaler, cronJob, daemonSet, disruptionBudget, object, pod, RBAC, rule, secret } from './more-objects';
import { statefulSet, webhooks } from './more-objects';
import { configMap, deployment, job, service } from './objects';
import { brief, Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const content = ({ metadata: { labels, annotations }, status, ...rest }) => ({
  ...rest,
  labels,
  annotations: { ...annotations, 'deprecated.daemonset.template.generation': undefined },
});
const pathOf = ({ kind, metadata }) =>
  `${kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s/${metadata.name}`;
const kubectl = (scene: Scene, args: string, stdin?: object) =>
  world.cluster.kubectl(`-n ${scene.name} ${args}`, { stdin: JSON.stringify(stdin) });

const backend = (name: string) => ({ service: { name, port: { number: 80 } } });
const ingress = object('networking.k8s.io/v1', 'Ingress', {
  spec: { rules: [{ host: 'a.test', http: { paths: [{ path: '/', pathType: 'Prefix', backend: backend('api') }] } }] },
});
const denyAll = object('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {} } });
const binding = (subjects?: object[]) =>
  object(`${RBAC}/v1`, 'RoleBinding', { roleRef: { kind: 'Role', name: 'api' }, subjects });
const external = service({ type: 'ExternalName', externalName: 'db.example.test', selector: undefined });
const balanced = service({ type: 'LoadBalancer', externalTrafficPolicy: 'Local' });
const anyone = { kind: 'Group', name: 'system:authenticated' };

async function expectUndone(manifest, edit: (scene: Scene, path: string) => Promise<unknown>) {
  const scene = await Scene.start(world, [manifest]);
  const before = await scene.get(pathOf(manifest));
  await edit(scene, pathOf(manifest));
  await scene.record('reverted');
  await scene.settle();
  expect(content(await scene.get(pathOf(manifest)))).toEqual(content(before));
  await scene.record('reverted');
}

test.concurrent.each([
  ['a Service is made a NodePort', service(), { spec: { type: 'NodePort' } }],
  ['a Service is made a LoadBalancer', service(), { spec: { type: 'LoadBalancer', externalTrafficPolicy: 'Local' } }],
  ['a Service is pointed outside', service(), { spec: { type: 'ExternalName', externalName: 'evil.test' } }],
  ['a headless one is', service({ clusterIP: 'None' }), { spec: { type: 'ExternalName', externalName: 'evil.test' } }],
  ['an ExternalName is made a ClusterIP', external, { spec: { type: 'ClusterIP', externalName: null } }],
  ['a LoadBalancer is made a ClusterIP', balanced, { spec: { type: 'ClusterIP', externalTrafficPolicy: null } }],
  ['a NodePort is made a ClusterIP', service({ type: 'NodePort' }), { spec: { type: 'ClusterIP' } }],
  ['a LoadBalancer loses its health check', balanced, { spec: { externalTrafficPolicy: 'Cluster' } }],
  ['a Service asks for two stacks', service(), { spec: { ipFamilyPolicy: 'PreferDualStack' } }],
  ['a Service gets an affinity', service(), { spec: { sessionAffinity: 'ClientIP' } }],
  ['a Service gets an external address', service(), { spec: { externalIPs: ['192.0.2.1'] } }],
  ['a selector gets a label', service(), { spec: { selector: { colour: 'blue' } } }],
  ['a StatefulSet gets a partition', statefulSet(), { spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } }],
  ['it stops rolling', statefulSet(), { spec: { updateStrategy: { type: 'OnDelete', rollingUpdate: null } } }],
  [
    'it would delete data',
    statefulSet(),
    { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } } },
  ],
  ['a DaemonSet is drained', daemonSet(), { spec: { template: { spec: { nodeSelector: { none: 'true' } } } } }],
  ['a DaemonSet stops rolling', daemonSet(), { spec: { updateStrategy: { type: 'OnDelete' } } }],
  ['a Deployment is paused', deployment(), { spec: { paused: true } }],
  ['its pods get an account', deployment(), { spec: { template: { spec: { serviceAccountName: 'root' } } } }],
  [
    'its pods get another account',
    deployment({}, {}, { serviceAccountName: 'api' }),
    { spec: { template: { spec: { serviceAccountName: 'root' } } } },
  ],
  [
    "its pods get the host's network",
    deployment({}, { ports: [{ containerPort: 80 }] }),
    { spec: { template: { spec: { hostNetwork: true } } } },
  ],
  ['its pods run as root', deployment(), { spec: { template: { spec: { securityContext: { runAsUser: 0 } } } } }],
  ['a CronJob is suspended', cronJob(), { spec: { suspend: true, timeZone: 'Etc/UTC' } }],
  ['a Job is suspended', job('registry.test/seed:1'), { spec: { suspend: true } }],
  ['an Ingress gets a default', ingress, { spec: { defaultBackend: backend('other') } }],
  ['an Ingress loses its rules', ingress, { spec: { rules: null, defaultBackend: backend('other') } }],
  ['a policy lets all in', denyAll, { spec: { ingress: [{}] } }],
  ['a policy selects no pod', denyAll, { spec: { podSelector: { matchLabels: { none: 'true' } } } }],
  ['a Role is widened', object(`${RBAC}/v1`, 'Role', { rules: [rule('pods')] }), { rules: [rule('*')] }],
  ['an empty Role is filled', object(`${RBAC}/v1`, 'Role', { rules: [] }), { rules: [rule('*')] }],
  ['a binding gets other subjects', binding([{ kind: 'User', name: 'ci' }]), { subjects: [anyone] }],
  ['an empty binding gets one', binding(), { subjects: [anyone] }],
  ['a budget is turned round', disruptionBudget(), { spec: { minAvailable: null, maxUnavailable: '100%' } }],
  ['an autoscaler gets a behaviour', autoscaler(2), { spec: { behavior: { scaleUp: { selectPolicy: 'Disabled' } } } }],
  [
    'a TLS key is swapped',
    secret('kubernetes.io/tls', { 'tls.crt': '', 'tls.key': '' }),
    { data: { 'tls.key': 'eA==' } },
  ],
  ['a ConfigMap key turns binary', configMap('api'), { data: null, binaryData: { colour: 'eA==' } }],
  ['a blank address stays as allocated', service({ clusterIP: '' }), { spec: { sessionAffinity: 'ClientIP' } }],
  [
    'a zero node port stays as allocated',
    service({ type: 'NodePort', ports: [{ port: 80, nodePort: 0 }] }),
    { spec: { type: 'ClusterIP' } },
  ],
  [
    'one of two protocols on a port goes',
    service({
      type: 'NodePort',
      ports: ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol })),
    }),
    { spec: { ports: [{ name: 'tcp', port: 53 }] } },
  ],
  [
    "a volume becomes the host's",
    deployment({}, {}, { volumes: [{ name: 'tmp' }] }),
    { spec: { template: { spec: { volumes: [{ name: 'tmp', hostPath: { path: '/' } }] } } } },
  ],
  [
    'a limit range is raised',
    object('v1', 'LimitRange', { spec: { limits: [{ type: 'Container', max: { cpu: '1000m' } }] } }),
    { spec: { limits: [{ type: 'Container', max: { cpu: '8' } }] } },
  ],
  ['an account gets a pull secret', object('v1', 'ServiceAccount', {}), { imagePullSecrets: [{ name: 'mine' }] }],
  ['a Pod gets a label', pod(), { metadata: { labels: { debug: 'on' } } }],
])('undone in full: %s', (_title, manifest, patch) => expectUndone(manifest, (scene, path) => scene.edit(path, patch)));

test.concurrent.each([
  ['replace', deployment({ replicas: 2 }), 'replace -f -', deployment({ replicas: 3 }, { args: ['x'] })],
  ['replace of a Service', service(), 'replace -f -', service({ ports: [{ name: 'web', port: 80 }] })],
  ['set resources', statefulSet(), 'set resources statefulset/api --limits=cpu=1', undefined],
  ['set serviceaccount', cronJob(), 'set serviceaccount cronjob/api root', undefined],
])('undone in full: kubectl %s', (_title, manifest, args, stdin) =>
  expectUndone(manifest, (scene) => kubectl(scene, args, stdin)),
);

test.concurrent('an autoscaler that is edited through its older version is undone in full', () =>
  expectUndone(autoscaler(2), (scene) =>
    scene.edit(`/apis/autoscaling/v1/namespaces/${scene.name}/horizontalpodautoscalers/api`, {
      spec: { minReplicas: 1, targetCPUUtilizationPercentage: 10 },
    }),
  ),
);

test.concurrent('a node port that another Service has taken meanwhile does not block the revert', async () => {
  const scene = await Scene.start(world, [service({ type: 'NodePort' })]);
  const { ports } = (await scene.get('services/api')).spec;
  await scene.post('pause', { reason: 'editing' });
  await scene.edit('services/api', { spec: { type: 'ClusterIP' } });
  await scene.create('services', service({ type: 'NodePort', ports }, 'rival'));
  await scene.post('resume');
  await scene.record('reverted');
  expect((await scene.get('services/api')).spec.type).toBe('NodePort');
});

test.concurrent(
  'an address and a port that were written back stay through a revision, and go with their type',
  async () => {
    const scene = await Scene.start(world, [service({ type: 'NodePort' })]);
    const { spec } = await scene.get('services/api');
    await scene.edit('services/api', { spec: { type: 'ExternalName', externalName: 'evil.test' } });
    await scene.record('reverted');
    await scene.compose([service({ type: 'NodePort', publishNotReadyAddresses: true })]);
    expect((await scene.get('services/api')).spec).toMatchObject(spec);
    await scene.compose([external]);
  },
);

test.concurrent("a DaemonSet's count of its templates is in no record and no plan", async () => {
  const scene = await Scene.start(world, [daemonSet()]);
  const changed = daemonSet();
  changed.spec.template.spec.containers[0].image = 'registry.test/api:2';
  await scene.edit('daemonsets/api', [{ op: 'replace', path: '', value: changed }], 'kubectl-replace', 'json');
  const [{ changes }] = await scene.record('reverted').then(() => scene.plan([changed]));
  expect(changes).toHaveLength(1);
  expect(JSON.stringify(await scene.records())).not.toContain('deprecated');
});

test.concurrent("a canary controller's allowed label in a selector outlasts a revert and a revision", async () => {
  const drift = { allow: [{ managers: ['canary'], paths: ['.spec.selector.hash'] }] };
  const scene = await Scene.start(world, [service()], { drift });
  await scene.edit('services/api', { spec: { selector: { hash: 'a1' } } }, 'canary');
  await scene.settle();
  await scene.edit('services/api', { spec: { selector: { role: 'other' } } });
  await scene.record('reverted');
  expect((await scene.get('services/api')).spec.selector).toEqual({ role: 'api', hash: 'a1' });
  await scene.compose([service({ selector: { role: 'next' } })], { drift });
  expect((await scene.get('services/api')).spec.selector).toEqual({ role: 'next', hash: 'a1' });
});

test.concurrent('an evicted Pod comes back, for any node to take', async () => {
  const scene = await Scene.start(world, [pod()]);
  await scene.create('pods/api/binding', { metadata: { name: 'api' }, target: { name: 'one' } });
  await scene.settle();
  const eviction = object('policy/v1', 'Eviction', { deleteOptions: { gracePeriodSeconds: 0 } });
  await scene.create('pods/api/eviction', eviction);
  await scene.record('reverted');
  expect((await scene.get('pods/api')).spec.nodeName).toBeUndefined();
});

test.concurrent('a Pod that is bound to a node has not drifted, and is still guarded', async () => {
  const scene = await Scene.start(world, [pod()]);
  await scene.create('pods/api/binding', { metadata: { name: 'api' }, target: { name: 'one' } }, 'kube-scheduler');
  await scene.settle();
  expect(await scene.records()).toEqual([]);
  await scene.edit('pods/api', { spec: { containers: [{ name: 'api', image: 'other' }] } }, 'kubectl-set', 'strategic');
  expect(brief((await scene.record('reverted')).changes)).toEqual([
    '.spec.containers[name="api"].image changed kubectl-set',
  ]);
});

test.concurrent('an injected caBundle outlasts a revert beside it and a revision', async () => {
  const scene = await Scene.start(world);
  const path = `/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/${scene.name}`;
  const edit = (webhook: object, manager?: string) =>
    scene.edit(path, { webhooks: [{ name: 'gate.example.test', ...webhook }] }, manager, 'strategic');
  const clientConfig = { service: { namespace: scene.name, name: 'gate' }, caBundle: 'Cg==' };
  await scene.compose([webhooks('Validating', scene.name, { clientConfig })]);
  await edit({ clientConfig: { caBundle: 'cmVhbA==' } }, 'cainjector');
  await edit({ failurePolicy: 'Ignore' });
  await scene.record('reverted');
  await scene.compose([webhooks('Validating', scene.name, { clientConfig, timeoutSeconds: 3 })]);
  expect((await scene.get(path)).webhooks).toMatchObject([
    { failurePolicy: 'Fail', timeoutSeconds: 3, clientConfig: { caBundle: 'cmVhbA==' } },
  ]);
  await scene.remove();
});

test.concurrent.each([
  ['a NodePort to a ClusterIP', service({ type: 'NodePort' }), service()],
  ['a LoadBalancer to a ClusterIP', balanced, service()],
  ['a ClusterIP to an ExternalName', service(), external],
  ['an ExternalName to a headless Service', external, service({ clusterIP: 'None' })],
  ['an affinity to none', service({ sessionAffinity: 'ClientIP' }), service()],
  ['a rolling StatefulSet to OnDelete', statefulSet(), statefulSet({ updateStrategy: { type: 'OnDelete' } })],
  [
    'a default volume to a claim',
    ...[{}, { persistentVolumeClaim: { claimName: 'data' } }].map((source) =>
      deployment({}, {}, { volumes: [{ name: 'data', ...source }] }),
    ),
  ],
  [
    'a DaemonSet that surges to OnDelete',
    daemonSet({ updateStrategy: { rollingUpdate: { maxUnavailable: 2 } } }),
    daemonSet({ updateStrategy: { type: 'OnDelete' } }),
  ],
  ['a blank address to another port', service({ clusterIP: '' }), service({ clusterIP: '', ports: [{ port: 80 }] })],
  ['an account to none', deployment({}, {}, { serviceAccountName: 'api' }), deployment()],
  [
    'an account to another, by its old field',
    ...['a', 'b'].map((serviceAccount) => deployment({}, {}, { serviceAccount })),
  ],
])('a revision from %s gives what a new object would be', async (_title, first, second) => {
  const [scene, fresh] = await Promise.all([Scene.start(world, [first]), Scene.start(world, [second])]);
  expect(await scene.plan([second])).toMatchObject([{ action: 'update' }]);
  await scene.compose([second]);
  const specIn = async (one: Scene) => ({ ...(await one.get(pathOf(second))).spec, clusterIP: 0, clusterIPs: 0 });
  expect(await specIn(scene)).toEqual(await specIn(fresh));
  await scene.settle();
  expect(await scene.records()).toEqual([]);
});
