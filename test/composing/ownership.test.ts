import { eventually, startWorld, type World } from '../support';
import { configMap, deployment, job, version, widget, widgets } from './objects';
import { brief, Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

test.concurrent.each([
  ['kubectl-client-side-apply', 'merge', undefined, {}],
  ['kubectl', 'apply', undefined, {}],
  ['argocd-controller', 'apply', 'Argo CD', { annotations: { 'argocd.argoproj.io/tracking-id': 'x' } }],
  ['kustomize-controller', 'apply', 'Flux', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'x' } }],
] as const)(
  'adopting from %s drops what only it set, as planned, and restarts no pod',
  async (manager, type, tool, marks) => {
    const scene = await Scene.start(world);
    const theirs = { ...deployment({ replicas: 2, minReadySeconds: 5 }), metadata: { name: 'api', ...marks } };
    await (type === 'apply'
      ? scene.edit('deployments/api', theirs, manager, type)
      : scene.create('deployments', theirs, manager));
    await scene.edit('deployments/api/scale', { spec: { replicas: 6 } }, 'kube-controller-manager');
    const before = await scene.edit(
      'deployments/api',
      { metadata: { labels: { audited: 'yes' } } },
      'kube-controller-manager',
    );
    const ours = [deployment({ replicas: 2 })];

    expect(await scene.plan(ours)).toMatchObject([{ action: 'conflict' }]);
    const [item] = await scene.plan(ours, { adopt: true });
    expect([item.action, item.restartsPods, item.message]).toEqual([
      'adopt',
      false,
      expect.stringMatching(`^${tool ? `it bears the tracking marks of ${tool}.*; ` : ''}replicas stay at 6`),
    ]);
    await scene.compose(ours, { adopt: true });

    const after = await scene.get('deployments/api');
    const { minReadySeconds, ...spec } = before.spec;
    expect([after.metadata.uid, after.spec, after.metadata.labels.audited]).toEqual([before.metadata.uid, spec, 'yes']);
    expect(brief(item.changes)).toContain(`.spec.minReadySeconds removed ${manager}`);
    expect((await scene.history('type=child.adopted'))[0].changes).toEqual(item.changes);
  },
);

test.concurrent('an object has one composition, until that releases it', async () => {
  const first = await Scene.start(world, [configMap('paint')]);
  const second = await Scene.start(world);
  const { uid } = (await first.get('configmaps/paint')).metadata;
  await second.submit([configMap('paint', { colour: 'red' }, { namespace: first.name })], { adopt: true });
  expect((await second.condition('Applied', 'False/OwnedElsewhere')).message).toContain(first.name);
  expect((await first.get('configmaps/paint')).data).toEqual({ colour: 'green' });

  await first.remove('?children=orphan');
  await second.condition('Applied', 'True');
  expect(await first.get('configmaps/paint')).toMatchObject({ metadata: { uid }, data: { colour: 'red' } });
});

test.concurrent('an object that only bears copies of our marks is no child', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  const { labels, annotations } = (await scene.get('configmaps/paint')).metadata;
  await scene.create('configmaps', configMap('copy', { colour: 'red' }, { labels, annotations }), 'operator');
  await scene.submit([configMap('paint'), configMap('copy')]);
  await scene.condition('Applied', 'False/AlreadyExists');
  await scene.remove();
  expect([await scene.get('configmaps/paint'), (await scene.get('configmaps/copy')).data]).toEqual([
    undefined,
    { colour: 'red' },
  ]);
});

test.concurrent("a prune spares someone else's object of the same name", async () => {
  const scene = await Scene.start(world, [configMap('paint'), configMap('other')], { mode: 'report' });
  await scene.delete('configmaps/paint');
  await scene.create('configmaps', configMap('paint', { colour: 'theirs' }));
  await scene.compose([configMap('other')]);
  expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'theirs' });
});

test.concurrent('a child that moves to another name of its workspace is not pruned', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  await world.api.register('acme', 'alias', world.account.kubeconfig());
  const { uid } = (await scene.get('configmaps/paint')).metadata;
  await scene.compose([configMap('paint', undefined, { annotations: { 'plumbline.dev/target-workspace': 'alias' } })]);
  expect((await scene.get('configmaps/paint')).metadata.uid).toBe(uid);
  expect(await scene.children()).toMatchObject([{ workspace: 'alias' }]);
});

test.concurrent('what holds data, or asks to stay, is released with nothing but our marks taken off', async () => {
  const claim = (name: string, annotations?: object) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, annotations },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  });
  const marks = [
    { 'plumbline.dev/prune': 'never' },
    { 'helm.sh/resource-policy': 'keep' },
    { 'argocd.argoproj.io/sync-options': 'Replace=true, Prune=false' },
  ];
  const staying = marks.map((annotations, i) => configMap(`stays-${i}`, undefined, { annotations }));
  const scene = await Scene.start(world, [
    ...staying,
    claim('data'),
    claim('cache', { 'plumbline.dev/prune': 'always' }),
    job('seed:1'),
  ]);
  const plan = await scene.plan([configMap('last')]);
  expect(
    plan
      .filter(({ action }) => action === 'prune')
      .map(({ child }) => child.name)
      .sort(),
  ).toEqual(['cache', 'seed']);

  await scene.submit([configMap('last')]);
  await eventually(async () =>
    expect((await scene.get('persistentvolumeclaims/cache')).metadata.deletionTimestamp).toBeDefined(),
  );
  await scene.edit('persistentvolumeclaims/cache', { metadata: { finalizers: null } });
  await scene.condition('Applied', 'True');
  expect(await scene.get('jobs/seed')).toBeUndefined();
  expect((await scene.get('persistentvolumeclaims/data')).metadata).toEqual(
    expect.not.objectContaining({ labels: expect.anything() }),
  );
  const left = (await scene.get('configmaps')).items.filter(({ metadata }) => metadata.name !== 'last');
  expect(left.map(({ metadata, data }) => [metadata.labels, metadata.annotations, data])).toEqual(
    marks.map((mark) => [undefined, mark, { colour: 'green' }]),
  );
});

test.concurrent('a manifest that asks to stay counts even if it was never applied', async () => {
  const scene = await Scene.start(world, [job('seed:1')]);
  await scene.submit([job('seed:2', {}, { 'plumbline.dev/prune': 'never' })]);
  await scene.condition('Applied', 'False/Invalid');
  expect(await scene.plan([configMap('last')])).toMatchObject([{ action: 'create' }, { action: 'release' }]);
  await scene.remove();
  expect(await scene.get('jobs/seed')).toBeDefined();
});

test.concurrent('a plan says what becomes of a held or terminating child, and what it waits for', async () => {
  const kept = configMap('kept', undefined, { annotations: { 'plumbline.dev/prune': 'never' } });
  const scene = await Scene.start(world, [configMap('held'), kept, configMap('ending')]);
  const annotations = { 'plumbline.dev/hold-until': new Date(Date.now() + 3_600_000).toISOString() };
  for (const name of ['held', 'kept']) await scene.edit(`configmaps/${name}`, { metadata: { annotations } });
  await scene.edit('configmaps/ending', { metadata: { finalizers: ['a.test/drain'] } });
  await scene.delete('configmaps/ending');
  const items = await scene.plan([configMap('ending', { colour: 'red' })]);
  expect(items.map(({ child, action, message }) => `${child.name} ${action}: ${message}`).sort()).toEqual([
    expect.stringMatching(/^ending create: .*a\.test\/drain/),
    expect.stringMatching(/^held prune: it is held/),
    expect.stringMatching(/^kept release: it is held/),
  ]);
});

test.concurrent('a deletion takes custom resources first, and says what it waits for', async () => {
  const scene = await Scene.start(world);
  await scene.compose([deployment(), widgets(scene.group, [version('v1', {})]), widget(`${scene.group}/v1`, {})]);
  await scene.edit('widgets/one', { metadata: { finalizers: ['a.test/drain'] } }, 'operator');
  await world.api.ok('DELETE', scene.route);
  await eventually(async () =>
    expect((await scene.condition('Applied', 'False/Deleting')).message).toMatch(/Widget\/one: .*a\.test\/drain/),
  );
  expect(await scene.get('deployments/api')).toBeDefined();

  await scene.edit('widgets/one', { metadata: { finalizers: null } }, 'operator');
  await scene.gone();
  expect([await scene.get('deployments/api'), await scene.get(`${CRDS}/widgets.${scene.group}`)]).toEqual([
    undefined,
    expect.anything(),
  ]);
});

test.concurrent('a child whose CRD is gone is proven absent, but not one whose CRD only stops serving it', async () => {
  const scene = await Scene.start(world);
  const crd = `${CRDS}/widgets.${scene.group}`;
  await scene.create(CRDS, widgets(scene.group, [version('v1', {})]));
  await eventually(async () => expect(await scene.get('widgets')).toBeDefined());
  await scene.compose([widget(`${scene.group}/v1`, {}), configMap('paint')]);
  await scene.edit(crd, [{ op: 'replace', path: '/spec/versions/0/served', value: false }], 'tester', 'json');
  await scene.condition('ComponentDrift', 'Unknown/NotChecked');
  await scene.submit([configMap('paint')]);
  await scene.condition('Applied', 'False/KindNotFound');

  await scene.edit(crd, [{ op: 'replace', path: '/spec/versions/0/served', value: true }], 'tester', 'json');
  await scene.post('pause', { reason: 'deleting the CRD' });
  await scene.delete(crd);
  await eventually(async () => expect(await scene.get(crd)).toBeUndefined());
  await scene.post('resume');
  await scene.condition('Applied', 'True');
  await scene.condition('ComponentDrift', 'False/NoDrift');
});
