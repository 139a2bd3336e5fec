// What a revision itself changes takes effect, whatever is allowed beside it.
import { eventually, startWorld, type World } from '../support';
import { autoscaler, object, RBAC, rule } from './more-objects';
import { configMap, deployment } from './objects';
import { brief, Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const SYNCED = { drift: { allow: [{ managers: ['sync'] }] } };
const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: 'view' };
// The server gives each its apiGroup, so what is live never equals what is declared.
const groups = (names: string) => [...names].map((name) => ({ kind: 'Group', name }));
const binding = (names: string) =>
  object(`${RBAC}/v1`, 'RoleBinding', { roleRef, subjects: names ? groups(names) : undefined });

test.concurrent(
  "in a list, a revision's additions and removals apply and allowed items stay, until their rule goes",
  async () => {
    const scene = await Scene.start(world, [binding('abc')], SYNCED);
    const subjects = async () => (await scene.get('rolebindings/api')).subjects?.map(({ name }) => name).join('');
    const revise = async (names: string) => (await scene.compose([binding(names)], SYNCED), subjects());
    await scene.edit('rolebindings/api', { subjects: groups('abcx') }, 'sync');
    const [item] = await scene.plan([binding('ab')], SYNCED);
    expect([item.action, brief(item.changes)]).toEqual(['update', ['.subjects changed sync']]);
    expect([await revise('ab'), await revise('bd'), await revise(''), await revise('e')]).toEqual([
      'abx',
      'bxd',
      'x',
      'xe',
    ]);

    await scene.compose([binding('e')]);
    await scene.record('reverted');
    expect(await subjects()).toBe('e');
  },
);

test.concurrent(
  'an item that nothing names is revoked by each revision in turn, in whatever words it was declared',
  async () => {
    const role = (...kinds: string[]) =>
      object(`${RBAC}/v1`, 'Role', { rules: kinds.map((kind) => ({ ...rule(kind), resourceNames: [] })) });
    const scene = await Scene.start(world, [role('pods', 'secrets', 'services')], SYNCED);
    await scene.edit('roles/api', { rules: ['pods', 'secrets', 'services', 'events'].map(rule) }, 'sync');
    await scene.compose([role('pods', 'secrets')], SYNCED);
    await scene.compose([role('pods')], SYNCED);
    expect((await scene.get('roles/api')).rules).toEqual([rule('pods'), rule('events')]);
  },
);

test.concurrent('an allowed value goes where the revision changes, declares or drops its path', async () => {
  const scene = await Scene.start(
    world,
    [configMap('paint', { same: '1', changed: '1', dropped: '1', shared: '1' })],
    SYNCED,
  );
  await scene.edit('configmaps/paint', configMap('paint', { shared: '1' }), 'sync', 'apply');
  await scene.edit(
    'configmaps/paint',
    { data: { same: 'x', changed: 'x', dropped: 'x', declared: 'x', added: 'x' } },
    'sync',
  );
  await scene.compose([configMap('paint', { same: '1', changed: '2', declared: '2' })], SYNCED);
  expect((await scene.get('configmaps/paint')).data).toEqual({ same: 'x', changed: '2', declared: '2', added: 'x' });
  await scene.settle();
  expect(await scene.records()).toEqual([]);
});

test.concurrent('a list that an allowed manager began takes the items that a revision declares', async () => {
  const scene = await Scene.start(world, [deployment()], SYNCED);
  const variables = (values: object) => Object.entries(values).map(([name, value]) => ({ name, value }));
  const containers = [{ name: 'api', env: variables({ MESH: 'on', ZONE: 'x' }) }];
  await scene.edit('deployments/api', { spec: { template: { spec: { containers } } } }, 'sync', 'strategic');
  await scene.compose([deployment({}, { env: variables({ ZONE: 'a', REGION: 'eu' }) })], SYNCED);
  expect((await scene.get('deployments/api')).spec.template.spec.containers[0].env).toEqual(
    variables({ MESH: 'on', ZONE: 'a', REGION: 'eu' }),
  );
});

test.concurrent('an adoption adds the declared items to a list that is allowed', async () => {
  const scene = await Scene.start(world);
  await scene.create('rolebindings', binding('ax'), 'sync');
  await scene.compose([binding('ab')], { ...SYNCED, adopt: true });
  await scene.compose([binding('b')], SYNCED);
  expect((await scene.get('rolebindings/api')).subjects.map(({ name }) => name).sort()).toEqual(['b', 'x']);
});

test.concurrent('a role that stops aggregating loses the rules that it had gathered', async () => {
  const scene = await Scene.start(world);
  const role = (rest: object) => object(`${RBAC}/v1`, 'ClusterRole', rest, { name: scene.name });
  const path = `/apis/${RBAC}/v1/clusterroles/${scene.name}`;
  await scene.compose([role({ aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: 'b' } }] } })]);
  await scene.edit(path, role({ rules: [rule('secrets')] }), 'clusterrole-aggregation-controller', 'apply');
  await scene.compose([role({})]);
  expect((await scene.get(path)).rules).toBeNull();
});

test.concurrent('replicas stay under an autoscaler, the plan says so, and without one they change', async () => {
  const scene = await Scene.start(world, [deployment({ replicas: 2 }), autoscaler(1)]);
  await scene.edit('deployments/api/scale', { spec: { replicas: 7 } }, 'kube-controller-manager');
  const revised = [deployment({ replicas: 3 }), autoscaler(1)];
  expect((await scene.plan(revised)).find(({ child }) => child.kind === 'Deployment')).toMatchObject({
    action: 'unchanged',
    message: expect.stringMatching(/replicas stay at 7.*autoscaler/),
  });
  await scene.compose(revised);
  expect((await scene.get('deployments/api')).spec.replicas).toBe(7);
  await scene.compose([deployment({ replicas: 4 })]);
  expect((await scene.get('deployments/api')).spec.replicas).toBe(4);
});

test.concurrent('replicas that waited for an autoscaler take effect when a later revision drops it', async () => {
  const scene = await Scene.start(world, [deployment({ replicas: 1 }), autoscaler(1)]);
  const scale = (replicas: number) =>
    scene.edit('deployments/api/scale', { spec: { replicas } }, 'kube-controller-manager');
  await scale(4);
  await scene.compose([deployment({ replicas: 2 }), autoscaler(1)]);
  await scale(5);
  await scene.settle();
  expect((await scene.get('deployments/api')).spec.replicas).toBe(5);
  await scene.compose([deployment({ replicas: 2 })]);
  await eventually(async () => expect((await scene.get('deployments/api')).spec.replicas).toBe(2));
});

test.concurrent('an allowed member of a union gives way to the one that a revision declares', async () => {
  const probe = (port: number) => ({ livenessProbe: { httpGet: { port } } });
  const scene = await Scene.start(world, [deployment({}, probe(80))], SYNCED);
  const livenessProbe = { httpGet: null, tcpSocket: { port: 9 }, timeoutSeconds: 7 };
  const containers = [{ name: 'api', env: [{ name: 'X', value: '1' }], livenessProbe }];
  await scene.edit('deployments/api', { spec: { template: { spec: { containers } } } }, 'sync', 'strategic');
  const env = [{ name: 'X', valueFrom: { secretKeyRef: { name: 'x', key: 'x' } } }];
  await scene.compose([deployment({}, { ...probe(81), env })], SYNCED);
  const [live] = (await scene.get('deployments/api')).spec.template.spec.containers;
  expect([live.env, live.livenessProbe]).toMatchObject([env, { httpGet: { port: 81 }, timeoutSeconds: 7 }]);
});

test.concurrent('the first key that a revision declares in a Secret leaves the keys of its controller', async () => {
  const scene = await Scene.start(world, [object('v1', 'Secret', {})]);
  await scene.edit('secrets/api', { data: { crt: 'eA==' } }, 'issuer');
  await scene.compose([object('v1', 'Secret', { data: { ca: 'eQ==' } })]);
  await scene.settle();
  expect((await scene.get('secrets/api')).data).toEqual({ ca: 'eQ==', crt: 'eA==' });
});

test.concurrent('an edit is reverted by a revision that moves to another API version', async () => {
  const scene = await Scene.start(world, [{ ...autoscaler(1), apiVersion: 'autoscaling/v1' }], { mode: 'report' });
  const scaleUp = { selectPolicy: 'Disabled', policies: [{ type: 'Pods', value: 1, periodSeconds: 10 }] };
  await scene.edit('horizontalpodautoscalers/api', { spec: { behavior: { scaleUp } } });
  await scene.record('open');
  await scene.compose([autoscaler(1)]);
  await scene.record('reverted');
  expect((await scene.get('horizontalpodautoscalers/api')).spec.behavior).toBeUndefined();
});

test.concurrent('an edit of a field that a refused revision drops is reverted, and the writes then end', async () => {
  const scene = await Scene.start(world, [configMap('app', { a: '1', z: '1' })]);
  await scene.submit([configMap('app', { z: '1', 'b b': '1' })]);
  await scene.condition('Stalled', 'True');
  const before = scene.writes().length;

  await scene.edit('configmaps/app', { data: { a: 'x' } });
  await scene.record('reverted');
  expect((await scene.get('configmaps/app')).data).toEqual({ a: '1', z: '1' });
  // The claim, the refused apply, the undoing of the claim, and the revert.
  await eventually(() => expect(scene.writes().slice(before)).toHaveLength(4));
});
