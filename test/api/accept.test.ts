import { MASK } from '@plumbline/model';
import { eventually, startWorld, type World } from '../support';
import { map, secret } from './fixtures';

let world: World;
let api, namespace, route;

beforeAll(async () => {
  world = await startWorld();
  ({ api } = world);
});

beforeEach(async () => {
  namespace = await world.cluster.namespace();
  route = `${world.workspace}/compositions/${namespace}`;
});

const live = (object) => `/api/v1/namespaces/${namespace}/${object}`;
const edit = (object, data) => world.cluster.ok('PATCH', live(object), { data }, 'application/merge-patch+json');
const records = (query) => api.list(`${world.tenant}/drift?namespace=${namespace}&${query}`);
const record = (state) =>
  eventually(async () => {
    const [found] = await records(`state=${state}`);
    return `${world.tenant}/drift/${found.id}`;
  });

test('accepting part of a reverted edit brings that part back, until the manifest changes it', async () => {
  await api.compose(route, { namespace, manifests: [map('app', { a: '1', b: '1' })] });
  await edit('configmaps/app', { a: 'hotfix', b: 'slip' });
  const reverted = await record('reverted');
  expect(await records('path=.data.b&manager=tester&kind=ConfigMap')).toEqual([await api.ok('GET', reverted)]);
  expect([await records('path=.spec'), await records('until=2020-01-01T00:00:00Z')]).toEqual([[], []]);

  const accept = (paths) => api.send('POST', `${reverted}/accept`, { paths, reason: 'incident' });
  expect((await accept(['.spec'])).status).toBe(422);
  expect((await accept(['.data.a'])).body).toMatchObject({
    generation: 2,
    override: { patch: { data: { a: 'hotfix' } } },
  });
  expect((await accept(['.data.a'])).body.generation).toBe(2);
  await api.condition(route, 'Applied', 'True');
  expect((await world.cluster.get(live('configmaps/app'))).data).toEqual({ a: 'hotfix', b: '1' });
  expect(await api.list(`${world.tenant}/history?type=drift.accepted&path=.data.a`)).toMatchObject([
    { message: 'incident' },
  ]);

  expect((await api.compose(route, map('app', { a: '1', b: '2' }))).spec.overrides).toHaveLength(1);
  expect((await api.compose(route, map('app', { a: '2', b: '2' }))).spec.overrides).toBeUndefined();
});

test('an accept replaces the earlier one at its paths, and is refused where the spec could not be sent back', async () => {
  const names = ['one', 'two', 'three', 'four'];
  await api.compose(route, { namespace, mode: 'report', manifests: names.map((name) => map(name, { a: '1' })) });
  const accept = async (name, data) => {
    await eventually(async () => expect(await records('state=open')).toEqual([]));
    await edit(`configmaps/${name}`, data);
    const reply = await api.send('POST', `${await record('open')}/accept`, { reason: 'x' });
    await api.condition(route, 'Applied', 'True');
    return reply;
  };
  await accept('one', { a: '2', b: '2' });
  await accept('one', { a: '3' });
  await accept('one', { a: '4' });
  expect((await api.ok('GET', route)).spec.overrides.map(({ patch }) => patch.data)).toEqual([{ b: '2' }, { a: '4' }]);

  const large = { a: 'x'.repeat(950_000) };
  for (const name of names.slice(0, 3)) expect((await accept(name, large)).status).toBe(200);
  expect(await accept('four', large)).toMatchObject({
    status: 413,
    body: { detail: expect.stringContaining('the spec would become one that a PUT refuses') },
  });
  const { spec, generation } = await api.ok('GET', route);
  expect((await api.ok('PUT', route, spec)).generation).toBe(generation);
  expect((await api.send('PATCH', route, { source: 'small' })).status).toBe(200);
});

test("a Secret's edit can be accepted only while its value is live", async () => {
  await api.compose(route, { namespace, manifests: [secret('first')] });
  await edit('secrets/db', { password: btoa('gone') });
  expect((await api.send('POST', `${await record('reverted')}/accept`, { reason: 'x' })).status).toBe(409);

  await api.ok('POST', `${route}/pause`, { reason: 'rotating' });
  await edit('secrets/db', { password: btoa('rotated') });
  const open = await record('open');
  expect((await api.ok('POST', `${open}/accept`, { reason: 'x' })).override.patch).toEqual({
    data: { password: MASK },
  });
  await api.ok('POST', `${route}/resume`);
  await api.condition(route, 'Applied', 'True');
  expect((await world.cluster.get(live('secrets/db'))).data).toEqual({ password: btoa('rotated') });
});

test('forgetting a workspace lists its children, touches none, and closes their records', async () => {
  const workspace = await api.register('acme', 'brief', world.account.kubeconfig());
  await api.compose(`${workspace}/compositions/app`, { namespace, mode: 'report', manifests: [map('app')] });
  const { uid } = (await edit('configmaps/app', { a: 'edited' })).metadata;
  const open = await record('open');
  const child = { workspace: 'brief', apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'app', uid };
  expect(await api.list(`${workspace}/compositions/app/children`)).toEqual([
    { ...child, state: 'applied', ready: true, attention: true, drift: open.split('/').at(-1) },
  ]);
  expect(await api.ok('DELETE', `${workspace}?forget=true`)).toEqual({ leftBehind: [child] });
  expect((await api.ok('GET', open)).state).toBe('resolved');
  expect((await world.cluster.get(live('configmaps/app'))).data).toEqual({ a: 'edited' });
});
