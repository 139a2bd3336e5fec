import { eventually, startRelay, startReplica, startWorld, plumbline, type Api, type World } from '../support';
import { map, openDatabase, sentTo } from './fixtures';

let world: World;
let scoped: Api;
let namespace: string;

const healths = async (api: Api, query = '') =>
  (await api.list(`${world.tenant}/compositions?pageSize=2&${query}`)).map(
    ({ workspace, name, health }) => `${workspace}/${name} ${health}`,
  );

const ALL = [
  'far/cut unreachable',
  'prod/broken stalled',
  'prod/edited drifted',
  'prod/fine ready',
  'prod/resting paused',
  'prod/slow progressing',
  'prod/split unreachable',
  'prod/watching ready',
];

beforeAll(async () => {
  world = await startWorld();
  const { api, cluster, tenant, workspace, account } = world;
  namespace = await cluster.namespace();
  const relay = await startRelay(cluster.address.access.server);
  const far = await api.register('acme', 'far', account.kubeconfig({ server: relay.url }));
  const route = (name: string) => `${workspace}/compositions/${name}`;
  const spec = (manifests: object[], more?: object) => ({ namespace, manifests, ...more });
  const edit = (name: string, manager: string) =>
    cluster.ok(
      'PATCH',
      `/api/v1/namespaces/${namespace}/configmaps/${name}?fieldManager=${manager}`,
      { data: { a: 'x' } },
      'application/merge-patch+json',
    );
  await Promise.all([
    api.compose(route('fine'), spec([map('fine')], { source: 'commit 1' })),
    api.compose(route('edited'), spec([map('edited'), map('calm')], { mode: 'report' })),
    api.compose(route('resting'), spec([map('resting')])),
    api.compose(route('split'), spec([sentTo('far')], { mode: 'report' })),
    api.compose(`${far}/compositions/cut`, spec([map('cut')])),
    api.ok('PUT', route('broken'), spec([map('broken', { 'not a key': '' })])),
    api.ok('PUT', route('slow'), spec([map('slow')], { dependsOn: [{ composition: 'absent' }] })),
  ]);
  await cluster.ok('POST', `/api/v1/namespaces/${namespace}/configmaps`, map('unowned'));
  await api.ok('PUT', route('watching'), spec([map('unowned')], { mode: 'observe' }));
  await Promise.all([edit('fine', 'kubectl-edit'), edit('edited', 'kubectl-edit'), edit('sent', 'other')]);
  const { id } = await eventually(async () => {
    expect(await api.list(`${tenant}/drift?manager=kubectl-edit&manager=other`)).toHaveLength(3);
    const reverted = await api.list(`${tenant}/drift?state=reverted`);
    expect(reverted).toHaveLength(1);
    return reverted[0];
  });
  await api.ok('POST', `${tenant}/drift/${id}/accept`, { reason: 'x' });
  // What is worse hides a pause.
  await api.condition(route('broken'), 'Stalled', 'True');
  for (const name of ['resting', 'edited', 'broken']) await api.ok('POST', `${route(name)}/pause`, { reason: 'x' });
  relay.cut();
  await api.condition(far, 'Reachable', 'False');
  scoped = api.withToken(
    (await api.ok('POST', `${tenant}/tokens`, { name: 'prod', role: 'viewer', workspaces: ['prod'] })).token,
  );
});

test('each composition has the first health that holds, and the filters narrow the list', async () => {
  await eventually(async () => expect(await healths(world.api)).toEqual(ALL));
  expect(await healths(world.api, 'health=stalled&health=paused')).toEqual([
    'prod/broken stalled',
    'prod/resting paused',
  ]);
  expect([await healths(world.api, 'workspace=far'), await healths(world.api, 'q=%25')]).toEqual([
    ['far/cut unreachable'],
    [],
  ]);
  // An accepted edit is no deploy, so the source stays.
  const [fine, ...others] = await world.api.list(`${world.tenant}/compositions?q=FIN`);
  expect([fine.source, fine.generation, fine.spec, others]).toEqual(['commit 1', 2, undefined, []]);
  const { stdout } = await plumbline('get compositions --unhealthy -o json', { env: world.clientEnv });
  expect(JSON.parse(stdout).items.map(({ name }) => name)).toEqual(['broken', 'edited', 'resting', 'slow', 'split']);
});

test('the order of health has the worst first, and takes no page token of the other', async () => {
  const worstFirst = [
    'prod/broken stalled',
    'far/cut unreachable',
    'prod/split unreachable',
    'prod/edited drifted',
    'prod/resting paused',
    'prod/slow progressing',
    'prod/fine ready',
    'prod/watching ready',
  ];
  expect(await healths(world.api, 'order=health')).toEqual(worstFirst);
  expect(await healths(scoped, 'order=health')).toEqual(worstFirst.filter((line) => !line.endsWith('unreachable')));
  const route = `${world.tenant}/compositions?pageSize=1`;
  for (const [order, other] of [
    ['name', 'health'],
    ['health', 'name'],
  ]) {
    const { nextPageToken } = await world.api.ok('GET', `${route}&order=${order}`);
    expect((await world.api.send('GET', `${route}&order=${other}&pageToken=${nextPageToken}`)).status).toBe(422);
  }
});

test("a composition's overview is its item of the list, with the caller's role", async () => {
  await eventually(async () => {
    for (const item of await world.api.list(`${world.tenant}/compositions`)) {
      const route = `${world.tenant}/workspaces/${item.workspace}/compositions/${item.name}/overview`;
      const paused = item.status.conditions.find(({ reason }) => reason === 'Paused');
      const pause = paused && { reason: paused.message.split(': ')[1], since: paused.lastTransitionTime };
      expect(await world.api.ok('GET', route)).toEqual({ ...item, role: 'owner', pause });
    }
  });
  const overviewOf = (name: string) => scoped.send('GET', `${world.workspace}/compositions/${name}/overview`);
  expect((await overviewOf('fine')).body).toMatchObject({ health: 'ready', source: 'commit 1', role: 'viewer' });
  expect((await overviewOf('split')).status).toBe(404);
});

test('a scoped token counts only what lies wholly within its workspaces', async () => {
  expect(await healths(scoped)).toEqual(ALL.filter((line) => !line.endsWith('unreachable')));
  const compositions = { stalled: 1, unreachable: 2, drifted: 1, paused: 1, progressing: 1, ready: 2 };
  const summaryOf = (api: Api) => api.ok('GET', `${world.tenant}/summary`);
  expect(await summaryOf(world.api)).toEqual({
    compositions,
    workspaces: { reachable: 1, unreachable: 1 },
    openDrift: 2,
  });
  expect(await summaryOf(scoped)).toEqual({
    compositions: { ...compositions, unreachable: 0 },
    workspaces: { reachable: 1, unreachable: 0 },
    openDrift: 1,
  });
});

test('drift is counted by a field or by time', async () => {
  const counts = async (api: Api, query: string) =>
    (await api.ok('GET', `${world.tenant}/drift-counts?${query}`)).items.map(({ key, count }) => `${key} ${count}`);
  expect(await counts(world.api, 'by=manager')).toEqual(['kubectl-edit 2', 'other 1']);
  expect(await counts(scoped, 'by=manager')).toEqual(['kubectl-edit 2']);
  expect(await counts(world.api, 'by=composition&state=open')).toEqual(['edited 1', 'split 1']);
  expect([
    await counts(world.api, 'by=kind'),
    await counts(world.api, 'by=workspace'),
    await counts(world.api, 'by=user'),
  ]).toEqual([['ConfigMap 3'], ['prod 3'], []]);

  const db = openDatabase(world.settings);
  await db.query(`INSERT INTO drift_users (record_id, name, key, groups, certain)
    SELECT id, 'alice', key, '{}', true FROM drift_records, unnest('{direct,impersonated}'::text[]) key`);
  expect(await counts(scoped, 'by=user')).toEqual(['alice 2']);
  await db.query(
    `UPDATE drift_records SET detected_at = CASE name WHEN 'fine' THEN timestamptz '2026-03-01T23:59:59Z' ELSE '2026-03-02T01:30:00+01' END`,
  );
  expect(await counts(world.api, 'by=day')).toEqual(['2026-03-01T00:00:00.000Z 1', '2026-03-02T00:00:00.000Z 2']);
  expect(await counts(world.api, 'by=hour&since=2026-03-02T00:00:00Z')).toEqual(['2026-03-02T00:00:00.000Z 2']);
});

test('attention lists only the children that need it', async () => {
  const namesIn = async (name: string) =>
    (await world.api.list(`${world.workspace}/compositions/${name}/children?attention=true`)).map(
      (child) => child.name,
    );
  expect(await Promise.all(['edited', 'broken', 'slow', 'fine', 'watching'].map(namesIn))).toEqual([
    ['edited'],
    ['broken'],
    ['slow'],
    [],
    [],
  ]);
  const worstFirst = await world.api.list(`${world.workspace}/compositions/edited/children?order=worst`);
  expect(worstFirst.map(({ name, attention }) => [name, attention])).toEqual([
    ['edited', true],
    ['calm', undefined],
  ]);
});

test('a page of large outputs ends early, and the next goes on', async () => {
  await world.replica.stop();
  const outputs = JSON.stringify({ outputs: { text: 'x'.repeat(900_000) } });
  await openDatabase(world.settings).query('UPDATE compositions SET status = status || $outputs', { outputs });
  const { api } = await startReplica(world.settings, ['--role', 'api']);
  expect((await api.ok('GET', `${world.tenant}/compositions`)).items).toHaveLength(2);
  expect(await api.list(`${world.tenant}/compositions`)).toHaveLength(ALL.length);
});
