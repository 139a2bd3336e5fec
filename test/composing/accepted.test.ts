// Accepted edits after their acceptance: listed, dropped, expired, and shown in plans.
import { MASK } from '@plumbline/model';
import { definition } from '../api/fixtures';
import { eventually, startReplica, startWorld, viewerIn, type World } from '../support';
import { configMap, deployment } from './objects';
import { Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

async function accept(scene: Scene, object: string, patch: object, terms?: object, type?: 'strategic') {
  const known = new Set((await scene.records()).map(({ id }) => id));
  await scene.edit(object, patch, undefined, type);
  const { id } = await eventually(async () => {
    const [record] = await scene.records();
    expect(known.has(record.id)).toBe(false);
    return record;
  });
  await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'incident', ...terms });
  await scene.condition('Applied', 'True');
}

const dataOf = async (scene: Scene, name = 'app') => (await scene.get(`configmaps/${name}`)).data;
const listed = async ({ route }: Scene) =>
  (await world.api.list(`${route}/accepted`)).map(({ child, path, value }) => [child.name, path, value]);
const fates = ({ accepted }) => accepted.map(({ path, fate }) => `${path} ${fate}`);
const ends = async (scene: Scene) =>
  (await scene.history('type=acceptance.lapsed&type=acceptance.dropped&type=acceptance.expired')).map(
    ({ type, message }) => `${type} ${message}`,
  );

test.concurrent('they are listed, and dropped by path, by child or all at once', async () => {
  const scene = await Scene.start(world, [configMap('app', { a: '1', b: '1', c: '1' }), configMap('two', { a: '1' })]);
  await accept(scene, 'configmaps/app', { data: { a: 'x', b: null, c: 'x' } });
  await accept(scene, 'configmaps/two', { data: { a: 'y' } });
  expect(await listed(scene)).toEqual([
    ['app', '.data.a', 'x'],
    ['app', '.data.b', null],
    ['app', '.data.c', 'x'],
    ['two', '.data.a', 'y'],
  ]);

  const drop = (query = '') => world.api.send('DELETE', `${scene.route}/accepted${query}`);
  expect([(await drop('?path=.data.z')).status, (await drop('?child=Secret/app')).status]).toEqual([404, 404]);
  expect(fates((await drop('?path=.data.a&child=configmap/app')).body)).toEqual([
    '.data.a dropped',
    '.data.b stays',
    '.data.c stays',
    '.data.a stays',
  ]);
  await scene.condition('Applied', 'True');
  expect([await dataOf(scene), await dataOf(scene, 'two')]).toEqual([{ a: '1', c: 'x' }, { a: 'y' }]);

  expect([(await drop()).body.generation, (await drop()).body.generation]).toEqual([5, 5]);
  await scene.condition('Applied', 'True');
  expect([await dataOf(scene), await listed(scene)]).toEqual([{ a: '1', b: '1', c: '1' }, []]);
  expect((await scene.post('rollback', { generation: 4 })).accepted.map(({ returns }) => returns)).toEqual([
    true,
    true,
    true,
  ]);
  expect((await ends(scene)).at(-1)).toBe('acceptance.dropped ConfigMap/app .data.a');
});

test.concurrent('a plan, a rollback and a deploy say what becomes of each, also to a viewer', async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { pin: 'marigold' } };
  const scene = await Scene.start(world, [configMap('app', { a: '1', b: '1' }), secret]);
  await accept(scene, 'configmaps/app', { data: { a: 'x', b: 'x' } });
  const viewer = await viewerIn(world, scene.name);
  for (const api of [world.api, viewer]) {
    const plan = await api.ok('POST', `${scene.route}/rollback/plan`, { generation: 1 });
    expect(fates(plan)).toEqual(['.data.a dropped', '.data.b dropped']);
    expect(plan.items.map(({ child, action }) => `${child.name} ${action}`).sort()).toEqual([
      'app update',
      'db unchanged',
    ]);
    expect(JSON.stringify(plan)).not.toContain(btoa('marigold'));
  }
  expect((await world.api.ok('GET', scene.route)).generation).toBe(2);

  const manifests = [configMap('app', { a: '2', b: '1' }), secret];
  const put = (overrides) =>
    world.api.ok('PUT', `${scene.route}?partial=true&keepAccepted=true`, { manifests, overrides });
  const overrideOf = (data) => ({ target: { name: 'app' }, patch: { data } });
  expect(fates(await put([overrideOf({ c: '1' })]))).toEqual(['.data.a lapses', '.data.b stays']);
  // The edit would otherwise hide the override that was written to replace it.
  expect(fates(await put([overrideOf({ b: 'home' })]))).toEqual(['.data.b lapses']);
  await scene.condition('Applied', 'True');
  expect(await dataOf(scene)).toEqual({ a: '2', b: 'home' });
  expect(await ends(scene)).toEqual([
    'acceptance.lapsed ConfigMap/app .data.b',
    'acceptance.lapsed ConfigMap/app .data.a',
  ]);
});

test.concurrent("the list has no password and no Secret's value, whatever the role", async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { pin: 'one' } };
  const scene = await Scene.start(world, [deployment(), secret], { mode: 'report' });
  await accept(scene, 'secrets/db', { data: { pin: btoa('marigold') } });
  const containers = [{ name: 'api', env: [{ name: 'DB_PASSWORD', value: 'marigold' }] }];
  await accept(scene, 'deployments/api', { spec: { template: { spec: { containers } } } }, {}, 'strategic');
  const viewer = await viewerIn(world, scene.name);
  const plans = [
    await viewer.ok(
      'POST',
      `${scene.route}/plan`,
      [deployment(), secret].map((one) => JSON.stringify(one)).join('\n---\n'),
    ),
    await viewer.ok('POST', `${scene.route}/rollback/plan`, { generation: 3 }),
  ];
  for (const { accepted } of plans)
    expect(accepted.map(({ fate, uncompared }) => [fate, uncompared])).toEqual([
      ['stays', true],
      ['stays', undefined],
    ]);
  expect((await listed(scene)).map(([, , value]) => value)).toEqual([MASK, { name: 'DB_PASSWORD', value: MASK }]);
});

test.concurrent(
  'a value that is set once is not accepted for a while, and does not differ between revisions',
  async () => {
    const setOnce = [{ target: { name: 'app' }, paths: ['.data.a'] }];
    const scene = await Scene.start(world, [configMap('app', { a: 'first', b: '1' })], { setOnce });
    await scene.compose([configMap('app', { a: 'second', b: '2' })], { setOnce });
    expect((await world.api.ok('GET', `${scene.route}/revisions/2/diff?from=1`)).items).toMatchObject([
      { changes: [{ path: '.data.b' }] },
    ]);
    await scene.edit('configmaps/app', { data: { a: 'edited' } });
    const { id } = await scene.record('reverted');
    expect(
      (await world.api.send('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'x', for: '1h' })).status,
    ).toBe(409);
  },
);

test.concurrent("a blueprint's new password ends the accepted edit of its Secret", async () => {
  const scene = await Scene.start(world);
  await world.api.ok('PUT', `${world.tenant}/blueprints/site`, definition());
  const deploy = (password: string) =>
    world.api.compose(`${scene.route}?keepAccepted=true`, {
      namespace: scene.name,
      mode: 'report',
      blueprint: { name: 'site' },
      values: { password },
    });
  await deploy('first');
  await accept(scene, 'secrets/db', { data: { password: btoa('hotfix') } });
  expect([fates(await deploy('first')), fates(await deploy('rotated'))]).toEqual([
    ['.data.password stays'],
    ['.data.password lapses'],
  ]);
  expect((await scene.get('secrets/db')).data).toEqual({ password: btoa('rotated') });
});

test('one that is accepted for a while ends across a restart, and no rollback brings it back', async () => {
  const scene = await Scene.start(world, [configMap('app', { a: '1', b: '1' })]);
  await accept(scene, 'configmaps/app', { data: { a: 'for good' } });
  await scene.post('pause', { reason: 'so that no pass is needed' });
  await scene.edit('configmaps/app', { data: { b: 'brief' } });
  const { id } = await scene.record('open', 'reverted');
  const { override } = await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'x', for: '1s' });
  await world.replica.stop();
  world.replica = await startReplica(world.replica.settings);

  const [expired] = await eventually(async () => {
    const entries = await scene.history('type=acceptance.expired');
    expect(entries).toMatchObject([{ generation: 4, message: 'ConfigMap/app .data.b' }]);
    return entries;
  });
  expect([expired.actor, expired.time >= override.accepted.expiresAt]).toEqual(['(expiry)', true]);
  expect(await dataOf(scene)).toEqual({ a: 'for good', b: 'brief' });
  await scene.post('resume');
  await eventually(async () => expect(await dataOf(scene)).toEqual({ a: 'for good', b: '1' }));
  expect(fates(await scene.post('rollback', { generation: 3 }))).toEqual(['.data.a stays']);
});
