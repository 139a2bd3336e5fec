// The plan of a deletion, held against what the deletion then does.
import type { Plan, PlanItem } from '@plumbline/model';
import { eventually, startRelay, startWorld, viewerIn, type World } from '../support';
import { configMap, widget } from './objects';
import { Scene } from './scene';
import { helm, jobNamed, mapNamed, Workloads } from './workloads';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const ACTIONS: Record<string, string> = {
  'child.pruned': 'prune',
  'child.released': 'release',
  'hook.started': 'hook',
};

const lines = (items: Pick<PlanItem, 'action' | 'child'>[]): string[] =>
  items.map(({ action, child }) => `${action} ${child.kind}/${child.name}`);

const planOf = (scene: Scene, query = ''): Promise<Plan> => scene.post(`delete/plan${query}`);

/** What the history says was done, oldest first, in the words of a plan. */
async function done(scene: Scene): Promise<string[]> {
  const entries = (await scene.history('pageSize=1000')).filter(({ type }) => type in ACTIONS);
  return lines(entries.sort((a, b) => a.seq - b.seq).map(({ type, child }) => ({ action: ACTIONS[type], child })));
}

const namespaceNamed = (name: string, annotations?: object): object => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, annotations },
});

async function startShop(): Promise<Scene> {
  const scene = await Scene.start(world);
  await scene.compose([
    namespaceNamed(`${scene.name}-more`),
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    },
    mapNamed('plain', 1),
    mapNamed('kept', 1, { 'plumbline.dev/prune': 'never' }),
    jobNamed('backup', helm('pre-delete')),
  ]);
  return scene;
}

test.concurrent('it says what the deletion then does, and changes nothing itself', async () => {
  const scene = await startShop();
  await scene.settle();
  const before = [await scene.history(), scene.writes()];
  const plan = await planOf(scene);
  const planned = lines(plan.items);
  const etag = expect.stringMatching(/^"[0-9a-f-]{36}\.1\+[0-9a-f]{32}"$/);
  expect(plan).toEqual({ items: plan.items, etag, needsConfirmPrune: false, accepted: [] });
  expect([planned[0], planned.slice(1, 3).sort(), ...planned.slice(3)]).toEqual([
    'hook Job/backup',
    ['prune ConfigMap/plain', 'release ConfigMap/kept'],
    'release PersistentVolumeClaim/data',
    `release Namespace/${scene.name}-more`,
  ]);
  expect(plan.items[0]!.message).toBe('pre-delete hook');
  expect([await scene.history(), scene.writes()]).toEqual(before);

  await world.api.ok('DELETE', scene.route);
  await new Workloads(scene).end('backup');
  await scene.gone();
  expect((await done(scene)).sort()).toEqual(planned.sort());
});

test.concurrent('orphaning releases every child, and runs no hook', async () => {
  const scene = await startShop();
  const planned = lines((await planOf(scene, '?children=orphan')).items).sort();
  expect(planned).toEqual([
    'release ConfigMap/kept',
    'release ConfigMap/plain',
    `release Namespace/${scene.name}-more`,
    'release PersistentVolumeClaim/data',
  ]);
  await scene.remove('?children=orphan');
  expect((await done(scene)).sort()).toEqual(planned);
});

test.concurrent("it lists the Jobs that a revision's hooks have left", async () => {
  const scene = await Scene.start(world);
  const work = new Workloads(scene);
  await scene.submit([
    jobNamed('migrate', helm('pre-install', 1)),
    jobNamed('report', { ...helm('pre-install', 2), 'plumbline.dev/prune': 'never' }),
    jobNamed('brief', helm('pre-install', 3, 'hook-succeeded')),
    mapNamed('plain', 1),
  ]);
  for (const name of ['migrate', 'report', 'brief']) await work.end(name);
  await scene.condition('Applied', 'True');
  await eventually(async () => expect(await work.names('jobs')).toEqual(['migrate', 'report']));
  expect(lines((await planOf(scene)).items)).toEqual([
    'prune Job/migrate',
    'release Job/report',
    'prune ConfigMap/plain',
  ]);
  expect(lines((await planOf(scene, '?children=orphan')).items)).toEqual([
    'release Job/migrate',
    'release Job/report',
    'release ConfigMap/plain',
  ]);
  await scene.remove();
  expect(await work.names('jobs')).toEqual(['report']);
});

test.concurrent('a release names its cause, and a Namespace goes after the last hook', async () => {
  const scene = await Scene.start(world);
  const name = `${scene.name}-more`;
  await scene.compose([
    namespaceNamed(name, { 'plumbline.dev/prune': 'always' }),
    mapNamed('plain', 1),
    jobNamed('sweep', helm('post-delete')),
  ]);
  const theirs = configMap('theirs', {}, { annotations: { 'plumbline.dev/prune': 'never' } });
  await scene.create(`/api/v1/namespaces/${name}/configmaps`, theirs);
  const { items } = await planOf(scene);
  expect(lines(items)).toEqual(['prune ConfigMap/plain', 'hook Job/sweep', `release Namespace/${name}`]);
  expect(items[2]!.message).toBe('it holds ConfigMap/theirs, which is to stay');

  await world.api.ok('DELETE', scene.route);
  await new Workloads(scene).end('sweep');
  await scene.gone();
  expect(await done(scene)).toEqual(lines(items));
});

test.concurrent('of a deletion that has begun, it shows what is left', async () => {
  const hooks = [jobNamed('first', helm('pre-delete', 1)), jobNamed('second', helm('pre-delete', 2))];
  const scene = await Scene.start(world, [mapNamed('plain', 1), ...hooks]);
  const work = new Workloads(scene);
  await world.api.ok('DELETE', scene.route);
  await work.end('first');
  await work.end('second', 'Failed');
  await scene.condition('Stalled', 'True/HookFailed');
  const { items } = await planOf(scene);
  expect(lines(items)).toEqual(['hook Job/second', 'prune ConfigMap/plain']);
  expect(items[0]!.message).toContain('it has failed, and holds the deletion');
  expect(lines((await planOf(scene, '?children=orphan')).items)).toEqual([
    'release Job/first',
    'release Job/second',
    'release ConfigMap/plain',
  ]);
});

test.concurrent('a Job that is marked to stay is shown as pruned where a delete hook replaces it', async () => {
  const both = jobNamed('both', { ...helm('pre-install,pre-delete'), 'helm.sh/resource-policy': 'keep' });
  const scene = await Scene.start(world);
  const work = new Workloads(scene);
  await scene.submit([both, mapNamed('plain', 1)]);
  const { metadata } = await work.running('both');
  await work.end('both');
  await scene.condition('Applied', 'True');
  expect(lines((await planOf(scene)).items)).toEqual(['prune Job/both', 'hook Job/both', 'prune ConfigMap/plain']);
  await world.api.ok('DELETE', scene.route);
  await eventually(async () => expect((await work.running('both')).metadata.uid).not.toBe(metadata.uid));
});

test.concurrent('a spec that does not render matters only where that is a delete hook', async () => {
  const scene = await Scene.start(world, [mapNamed('plain', 1)]);
  const unknown = (metadata?: object): object => widget(`${scene.group}/v1`, {}, metadata);
  await scene.submit([unknown(), jobNamed('backup', helm('pre-delete'))]);
  await scene.condition('Stalled', 'True/KindNotFound');
  expect(lines((await planOf(scene)).items)).toEqual(['hook Job/backup', 'prune ConfigMap/plain']);

  await scene.compose([mapNamed('plain', 1), unknown({ annotations: helm('pre-delete') })]);
  const { items } = await planOf(scene);
  expect(lines(items)).toEqual(['invalid Widget/one', 'prune ConfigMap/plain']);
  expect(items[0]!.message).toMatch(/^it would hold the deletion/);
  await world.api.ok('DELETE', scene.route);
  await scene.condition('Stalled', 'True/HookFailed');
});

test.concurrent("a hook whose name is someone else's is a conflict", async () => {
  const scene = await Scene.start(world, [mapNamed('plain', 1), jobNamed('backup', helm('pre-delete'))]);
  await scene.create('jobs', jobNamed('backup'));
  expect(lines((await planOf(scene)).items)).toEqual(['conflict Job/backup', 'prune ConfigMap/plain']);
});

test.concurrent('observe mode removes nothing, and runs no hook', async () => {
  const scene = await Scene.start(world);
  await scene.create('configmaps', mapNamed('plain', 1));
  await scene.submit([mapNamed('plain', 1), jobNamed('backup', helm('pre-delete'))], { mode: 'observe' });
  await scene.condition('ComponentDrift', 'False');
  expect(lines((await planOf(scene)).items)).toEqual(['skip ConfigMap/plain']);
  await scene.remove();
  expect(await done(scene)).toEqual([]);
});

test.concurrent('in a workspace that does not answer, all is unknown', async () => {
  const relay = await startRelay(world.cluster.address.access.server);
  const workspace = await world.api.register('acme', 'far', world.account.kubeconfig({ server: relay.url }));
  const maps = Array.from({ length: 40 }, (_, index) => mapNamed(`m${index}`, 1));
  const scene = await Scene.start({ ...world, workspace }, [...maps, jobNamed('backup', helm('pre-delete'))]);
  const isUnknown = async (): Promise<void> => {
    const { items } = await planOf(scene);
    expect(items.map(({ child }) => child.kind)).toEqual(['Composition', ...maps.map(() => 'ConfigMap')]);
    for (const item of items)
      expect(item).toMatchObject({ action: 'unknown', message: expect.stringContaining('far is unreachable') });
  };
  // First before its composer has noticed, and then after.
  relay.hang();
  await isUnknown();
  relay.cut();
  await world.api.condition(workspace, 'Reachable', 'False');
  await isUnknown();
});

test.concurrent('it names a pause, and refuses as the deletion does, with no entry', async () => {
  const scene = await Scene.start(world, [mapNamed('plain', 1)]);
  const route = `${scene.route}/delete/plan`;
  const { etag } = await scene.post('pause', { reason: 'audit' });
  expect((await world.api.ok('POST', route, {}, { 'if-match': etag })).paused).toBe('paused until resumed: audit');
  expect((await world.api.send('POST', route, {}, { 'if-match': '"other.1"' })).status).toBe(412);
  expect((await (await viewerIn(world)).send('POST', route, {})).status).toBe(403);
  expect(await scene.history('type=write.refused')).toEqual([]);

  await world.api.ok('DELETE', `${scene.route}?children=orphan`);
  const [planned, real] = [await world.api.send('POST', route, {}), await world.api.send('DELETE', scene.route)];
  expect([planned.status, planned.body.detail]).toEqual([409, real.body.detail]);
});

test.concurrent('one child that is still to go is counted in the singular', async () => {
  const scene = await Scene.start(world, [mapNamed('plain', 1)]);
  await scene.post('pause', { reason: 'audit' });
  await world.api.ok('DELETE', scene.route);
  await eventually(async () =>
    expect((await scene.condition('Applied', 'False/Deleting')).message).toBe('1 child is still to go'),
  );
});
