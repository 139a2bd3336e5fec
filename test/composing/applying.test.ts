import { eventually, startWorld, type World } from '../support';
import { configMap, deployment, job, service, version, widget, widgets } from './objects';
import { brief, Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const text = { type: 'string' };
const autoscaler = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  metadata: { name: 'api' },
  spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' } },
};

test('an untouched composition causes no request and no history row', async () => {
  const scene = await Scene.start(world, [
    deployment({}, { resources: { requests: { cpu: 0.25 } } }),
    service(),
    configMap('paint'),
  ]);
  await scene.condition('ComponentDrift', 'False/NoDrift');
  const requests = () =>
    world.account.requests().filter(({ name, verb }) => name !== 'kube-system' && verb !== 'watch');
  const history = async () => (await scene.history()).filter(({ type }) => !type.includes('reconcile'));
  await scene.settle();
  const before = [requests(), await history()];
  await scene.settle();
  expect([requests(), await history()]).toEqual(before);
});

test.concurrent('one submission converges, whatever the order of its namespace, CRD and objects', async () => {
  const scene = await Scene.start(world);
  const namespace = `${scene.name}-more`;
  const manifests = [
    widget(`${scene.group}/v1`, { colour: 'green' }, { namespace }),
    widgets(scene.group, [version('v1', { colour: text })]),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
  ];
  const planned = (await scene.plan(manifests)).map(({ action, unvalidated }) => [action, unvalidated]);
  expect(planned).toEqual([
    ['create', undefined],
    ['create', undefined],
    ['create', true],
  ]);
  await scene.compose(manifests);
  await scene.condition('Ready', 'True');
  expect((await scene.get(`/apis/${scene.group}/v1/namespaces/${namespace}/widgets/one`)).metadata).toMatchObject({
    annotations: { 'plumbline.dev/owner': `acme/prod/${scene.name}` },
    managedFields: [{ manager: 'plumbline', operation: 'Apply' }],
  });
  expect(
    (await scene.history('type=condition.changed')).filter(({ message }) => message.startsWith('Stalled is True')),
  ).toEqual([]);
});

test.concurrent('a refused child stalls, stops no other, is not tried again, and holds back the prune', async () => {
  const scene = await Scene.start(world, [configMap('old')]);
  await scene.submit([service({ ports: [{ port: 0 }] }), { ...configMap('typo'), dat: {} }, configMap('fine')]);
  expect((await scene.condition('Stalled', 'True/Invalid')).message).toMatch(
    /ConfigMap\/typo: .*dat.*; Service\/api: .*port/,
  );
  await scene.condition('Applied', 'False/Invalid');
  await scene.edit('configmaps/old', { data: { colour: 'red' } });
  await scene.record('reverted');
  expect(scene.writes().filter((write) => /services|typo/.test(write))).toHaveLength(2);

  await scene.compose([configMap('fine')]);
  expect(await scene.get('configmaps/old')).toBeUndefined();
  await scene.condition('Stalled', 'False');
});

test.concurrent('a missing namespace and a missing kind are named, and end when they come', async () => {
  const scene = await Scene.start(world);
  await scene.submit([configMap('paint', {}, { namespace: `${scene.name}-late` })]);
  await scene.condition('Applied', 'False/NamespaceNotFound');
  await world.cluster.ok('POST', '/api/v1/namespaces', { metadata: { name: `${scene.name}-late` } });
  await scene.condition('Applied', 'True');

  await scene.submit([widget(`${scene.group}/v1`, {})]);
  await scene.condition('Applied', 'False/KindNotFound');
  await scene.create(
    '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
    widgets(scene.group, [version('v1', {})]),
  );
  await scene.condition('Applied', 'True');
});

test.concurrent('a cluster-scoped child keeps its identity whatever namespace it is given', async () => {
  const scene = await Scene.start(world);
  const crd = widgets(scene.group, [version('v1', {})], 'Cluster');
  const uid = async () => (await scene.get(`/apis/${scene.group}/v1/widgets/one`)).metadata.uid;
  await scene.compose([crd, widget(`${scene.group}/v1`, {}, { namespace: 'left' })]);
  const first = await uid();
  await scene.compose([crd, widget(`${scene.group}/v1`, {}, { namespace: 'right' })]);
  expect(await uid()).toBe(first);
});

test.concurrent(
  "a CRD's new defaults are no drift, also inside a list, and its new version keeps the child",
  async () => {
    const scene = await Scene.start(world);
    const parts = (properties: object) => ({
      type: 'array',
      items: { type: 'object', properties: { id: text, ...properties } },
    });
    const grown = { parts: parts({ grade: { ...text, default: 'a' } }), finish: { ...text, default: 'matt' } };
    const one = widget(`${scene.group}/v1`, { parts: [{ id: 'x' }] });
    await scene.compose([widgets(scene.group, [version('v1', { parts: parts({}) })]), one]);
    await scene.compose([widgets(scene.group, [version('v1', grown)]), one]);
    await eventually(async () => expect((await scene.get('widgets/one')).spec.finish).toBe('matt'));
    const { metadata } = await scene.edit('widgets/one', { metadata: { labels: { seen: 'yes' } } }, 'operator');
    await scene.settle();

    const both = [
      version('v1', grown, { storage: false }),
      version('v2', { ...grown, size: { type: 'integer', default: 1 } }),
    ];
    await scene.compose([widgets(scene.group, both), widget(`${scene.group}/v2`, { parts: [{ id: 'y' }] })]);
    await scene.settle();
    expect(await scene.get('widgets/one')).toMatchObject({
      metadata: { uid: metadata.uid },
      spec: { parts: [{ id: 'y' }] },
    });
    expect(await scene.records()).toEqual([]);
  },
);

test.concurrent('a plan judges a custom resource by the live CRD only where that stays', async () => {
  const scene = await Scene.start(world);
  const sized = (sizes: string[], spec: object) => [
    widgets(scene.group, [version('v1', { size: { ...text, enum: sizes } })]),
    widget(`${scene.group}/v1`, spec),
  ];
  await scene.compose(sized(['small'], { size: 'small' }));
  const plans = [sized(['small', 'large'], { size: 'large' }), sized(['small'], { syze: 'small' })];
  expect(await Promise.all(plans.map((manifests) => scene.plan(manifests)))).toMatchObject([
    [{ action: 'update' }, { action: 'unknown' }],
    [{ action: 'unchanged' }, { action: 'invalid', message: expect.stringContaining('syze') }],
  ]);
});

test.concurrent('a dropped field goes, even after someone edited it and back', async () => {
  const scene = await Scene.start(world, [configMap('paint', { colour: 'green', coats: '1' })], { mode: 'report' });
  for (const coats of ['2', '1']) await scene.edit('configmaps/paint', { data: { coats } });
  await scene.compose([configMap('paint')]);
  expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'green' });
  expect((await scene.history('type=child.updated'))[0]).toMatchObject({
    actor: 'admin',
    changes: [{ path: '.data.coats', change: 'removed', found: '1' }],
  });
});

test.concurrent('a revision may forbid a default that nobody owns, and its plan says what it does', async () => {
  const scene = await Scene.start(world, [deployment()]);
  const next = [deployment({ strategy: { type: 'Recreate' } })];
  const [item] = await scene.plan(next);
  expect([item.action, item.restartsPods, brief(item.changes)]).toEqual([
    'update',
    false,
    ['.spec.strategy.rollingUpdate removed null', '.spec.strategy.type changed null'],
  ]);
  await scene.compose(next);
  expect((await scene.get('deployments/api')).spec.strategy).toEqual({ type: 'Recreate' });
  expect(await scene.plan([deployment({ strategy: { type: 'Recreate' } }, { image: 'api:2' })])).toMatchObject([
    { restartsPods: true },
  ]);
});

test.concurrent("a dropped probe takes another manager's allowed field with it", async () => {
  const spec = { drift: { allow: [{ managers: ['tuner'] }] } };
  const scene = await Scene.start(world, [deployment({}, { livenessProbe: { tcpSocket: { port: 1 } } })], spec);
  const tuned = {
    spec: { template: { spec: { containers: [{ name: 'api', livenessProbe: { periodSeconds: 3 } }] } } },
  };
  await scene.edit('deployments/api', tuned, 'tuner', 'strategic');
  await scene.compose([deployment()], spec);
  expect((await scene.get('deployments/api')).spec.template.spec.containers[0].livenessProbe).toBeUndefined();
});

test.concurrent(
  'dropped replicas stay under an autoscaler, and declared ones count again once it is gone',
  async () => {
    const scene = await Scene.start(world, [deployment({ replicas: 4 })]);
    const replicas = async () => (await scene.get('deployments/api')).spec.replicas;
    await scene.compose([deployment(), autoscaler]);
    await scene.compose([deployment({}, { image: 'api:2' }), autoscaler]);
    expect(await replicas()).toBe(4);

    await scene.edit('deployments/api/scale', { spec: { replicas: 8 } }, 'kube-controller-manager');
    await scene.compose([deployment({ replicas: 4 }), autoscaler]);
    expect(await replicas()).toBe(8);
    await scene.compose([deployment({ replicas: 2 })]);
    expect(await replicas()).toBe(2);
  },
);

test.concurrent(
  'an immutable change is reported, and recreates only on request and only into a valid object',
  async () => {
    const scene = await Scene.start(world, [job('seed:1')]);
    const uid = async () => (await scene.get('jobs/seed')).metadata.uid;
    const first = await uid();
    const recreate = { 'plumbline.dev/recreate': 'true' };
    await scene.submit([job('seed:2')]);
    expect((await scene.condition('Applied', 'False/Invalid')).message).toContain('immutable');
    await scene.submit([job('seed:2', { backoffLimit: -1 }, recreate)]);
    await scene.condition('Applied', 'False/Invalid');
    expect(await uid()).toBe(first);

    expect(await scene.plan([job('seed:2', {}, recreate)])).toMatchObject([
      { action: 'update', message: expect.stringContaining('anew') },
    ]);
    await scene.compose([job('seed:2', {}, recreate)]);
    expect(await uid()).not.toBe(first);
    expect(await scene.records()).toEqual([]);
  },
);

test.concurrent('a successor that is blocked by the child that it replaces says so', async () => {
  const ports = { type: 'NodePort', ports: [{ port: 80, nodePort: 30011 }] };
  const scene = await Scene.start(world, [service(ports, 'before')]);
  await scene.submit([service(ports, 'after')]);
  expect((await scene.condition('Applied', 'False/Invalid')).message).toMatch(
    /Service\/after: .*held by Service\/before/,
  );
});

test.concurrent('Ready follows the status, and a missed deadline stalls', async () => {
  const scene = await Scene.start(world, [deployment({ replicas: 2 })]);
  const report = (status: object) =>
    scene.edit('deployments/api/status', { status: { observedGeneration: 1, ...status } });
  await report({ replicas: 2, updatedReplicas: 2, readyReplicas: 1, availableReplicas: 1 });
  await eventually(async () =>
    expect((await scene.condition('Ready', 'False')).message).toBe('Deployment/api: 1 of 2 pods is available'),
  );
  await report({ conditions: [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }] });
  await scene.condition('Stalled', 'True/ChildFailed');
  await report({ readyReplicas: 2, availableReplicas: 2, conditions: null });
  await scene.condition('Ready', 'True');
  expect(scene.writes()).toEqual(['patch deployments/api']);
});

test.concurrent("the server's words about a Secret leave without its values", async () => {
  const scene = await Scene.start(world);
  const policies = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['secrets'] }];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': scene.name } };
  const validations = [{ expression: 'false', messageExpression: '"weak: " + string(object.data.pin)' }];
  await scene.create(`${policies}ies`, {
    metadata: { name: scene.name },
    spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
  });
  await scene.create(`${policies}ybindings`, {
    metadata: { name: scene.name },
    spec: { policyName: scene.name, validationActions: ['Deny'] },
  });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData: { pin: 'tangerine' } };
  await eventually(async () =>
    expect((await scene.plan([secret]))[0].message).toMatch(/weak: \[redacted by plumbline]$/),
  );
  await scene.submit([secret]);
  expect((await scene.condition('Applied', 'False/Invalid')).message).toMatch(/weak: \[redacted by plumbline]$/);
});
