// Holds the stand-in to what kcp does. With PLUMBLINE_TEST_KCP set, the same expectations run against the real program.
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { eventually } from './support';
import { IS_REAL_KCP, LOGICAL_CLUSTER, startKcp, WORKSPACES, type Kcp, type Mode, type Situation } from './support/kcp';

const MAPS = '/api/v1/namespaces/default/configmaps';
const SITES = '/apis/example.com/v1/namespaces/default/sites';
const HOLD = ['example.com/hold'];

let kcp: Kcp;
let id: string;

const statusOf = async (cluster: string, path = MAPS) => (await kcp.in(cluster).request('GET', path)).status;

beforeAll(async () => {
  kcp = await startKcp();
  id = await kcp.createWorkspace('root:team', { tier: 'prod' });
}, 180_000);

test('a workspace is reached by path and by id, and marks what is stored in it', async () => {
  const { spec, metadata } = await kcp.workspaceObject('root:team');
  expect(spec).toMatchObject({
    cluster: expect.stringMatching(/^[a-z0-9]{16}$/),
    URL: `${kcp.installation.server}/clusters/root:team`,
  });
  expect(metadata.labels).toEqual({ tier: 'prod', 'tenancy.kcp.io/phase': 'Ready' });
  expect((await kcp.in(id).get(LOGICAL_CLUSTER)).metadata.annotations).toMatchObject({
    'kcp.io/cluster': id,
    'kcp.io/path': 'root:team',
  });

  const create = (query: string) =>
    kcp.in('root:team').ok('POST', MAPS + query, { metadata: { name: 'one' }, data: { a: '0' } });
  expect((await create('?dryRun=All')).metadata.annotations).toBeUndefined();
  const one = await create('');
  expect(one.metadata.annotations).toEqual({ 'kcp.io/cluster': id });
  const written = await kcp.in(id).ok('PUT', `${MAPS}/one`, { ...one, data: { a: '1' } });
  expect(JSON.stringify(written.metadata.managedFields)).not.toContain('kcp.io');
  expect(await kcp.in('root:team').kubectl('get configmap one -o jsonpath={.data.a}')).toBe('1');
  expect(await statusOf('root', `${MAPS}/one`)).toBe(404);
});

test('workloads are absent from discovery and from requests', async () => {
  const team = kcp.in('root:team');
  const core = (await team.get('/api/v1')).resources.map(({ name }) => name).filter((name) => !name.includes('/'));
  expect(core).toEqual(['configmaps', 'events', 'namespaces', 'resourcequotas', 'secrets', 'serviceaccounts']);
  expect((await team.get('/apis')).groups.map(({ name }) => name)).not.toContain('apps');
  expect(JSON.stringify(await team.get('/openapi/v3'))).not.toContain('apis/apps');
  for (const group of ['apps', 'nowhere.example.com'])
    expect((await team.get(`/apis/${group}/v1`)).resources).toEqual([]);
  expect(await team.request('GET', '/apis/apps/v1/deployments')).toEqual({ status: 404, body: '404 page not found\n' });
  expect(await team.request('GET', '/api/v1/pods')).toMatchObject({
    status: 404,
    body: { reason: 'NotFound', details: {} },
  });
});

test.each([
  ['Not_A:path', 400, 'invalid cluster: "Not_A:path" does not match the regex'],
  ['root:nobody', 404, 'workspaces.tenancy.kcp.io "root:nobody" not found'],
  [
    '0123456789abcdef',
    403,
    'configmaps is forbidden: User "test-admin" cannot list resource "configmaps" in API group "" in the namespace "default": access denied',
  ],
])('%s is answered with %d', async (cluster, status, message) => {
  expect(await kcp.in(cluster).request('GET', MAPS)).toMatchObject({ status, body: { message } });
});

test('the limited user has what is granted, where it is granted', async () => {
  const get = (cluster: string, path: string) => kcp.in(cluster, 'limited').request('GET', path);
  const denied = {
    status: 403,
    body: { message: expect.stringMatching(/^\S+( "cluster")? is forbidden: User "test-limited" .*: access denied$/) },
  };
  expect(await get('root:team', MAPS)).toMatchObject(denied);
  await kcp.grant('root:team', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }]);
  expect((await get('root:team', MAPS)).status).toBe(200);
  expect(await get('root:team', LOGICAL_CLUSTER)).toMatchObject(denied);
  expect(await get('root', MAPS)).toMatchObject(denied);
  await kcp.withhold('root:team');
  expect(await get('root:team', MAPS)).toMatchObject(denied);
});

test('an object whose owner is not there is collected', async () => {
  const uid = randomUUID();
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid }];
  await kcp.in(id).ok('POST', MAPS, { metadata: { name: 'owned', ownerReferences } });
  await eventually(async () => expect(await statusOf(id, `${MAPS}/owned`)).toBe(404));
});

(IS_REAL_KCP ? describe.skip : describe)('the stand-in', () => {
  afterEach(() => {
    kcp.standIn!.mode = 'shard';
    kcp.standIn!.force('root:team', undefined);
  });

  test.each<[Situation, Mode, number, number, string]>([
    ['unknown', 'shard', 404, 403, 'not found'],
    ['unknown', 'front-proxy', 403, 403, 'workspace access not permitted'],
    ['forbidden', 'shard', 403, 403, 'access denied'],
    ['unavailable', 'front-proxy', 503, 200, 'Not available.'],
    ['inactive', 'shard', 403, 403, 'marked inactive'],
    ['migrating', 'shard', 503, 503, 'being migrated'],
    ['otherShard', 'shard', 429, 429, 'Not found on this shard'],
    ['otherShard', 'front-proxy', 200, 200, 'ConfigMapList'],
  ])('can be %s as a %s', async (situation, mode, byPath, byId, text) => {
    kcp.standIn!.mode = mode;
    kcp.standIn!.force('root:team', situation);
    const { status, body } = await kcp.in('root:team').request('GET', MAPS);
    expect([status, await statusOf(id)]).toEqual([byPath, byId]);
    expect(JSON.stringify(body)).toContain(text);
  });

  test('shows an unavailable workspace in its parent', async () => {
    kcp.standIn!.force('root:team', 'unavailable');
    await eventually(async () => expect((await kcp.workspaceObject('root:team')).status.phase).toBe('Unavailable'));
    kcp.standIn!.force('root:team', undefined);
    expect(await kcp.untilReady('root:team')).toBe(id);
  });

  test('can keep a new workspace in a phase', async () => {
    kcp.standIn!.force('root:slow', 'initializing');
    await kcp.beginCreation('root:slow');
    await eventually(async () => expect((await kcp.workspaceObject('root:slow')).status?.phase).toBe('Initializing'));
    expect((await kcp.in('root:slow').request('POST', MAPS, { metadata: { name: 'early' } })).body.details.kind).toBe(
      'namespaces',
    );
    kcp.standIn!.force('root:slow', undefined);
    await kcp.untilReady('root:slow');
  });
});

test('deletion ends watches, drops CRDs at once, waits for other finalizers, and frees the name', async () => {
  const team = kcp.in(id);
  const nested = await kcp.createWorkspace(`${id}:nested`);
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  await team.ok('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'sites.example.com' },
    spec: { group: 'example.com', scope: 'Namespaced', names: { kind: 'Site', plural: 'sites' }, versions },
  });
  await eventually(() =>
    team.ok('POST', SITES, {
      apiVersion: 'example.com/v1',
      kind: 'Site',
      metadata: { name: 'held', finalizers: HOLD },
    }),
  );
  expect(await statusOf('root', SITES)).toBe(404);
  const held = await team.ok('POST', MAPS, { metadata: { name: 'held', finalizers: HOLD } });
  const watch = await team.api.open('GET', `${MAPS}?watch=1&resourceVersion=${held.metadata.resourceVersion}`);
  await team.ok('PATCH', `${MAPS}/held`, { data: { a: '1' } });
  const events = [];
  for await (const line of createInterface({ input: watch })) {
    if (events.push(JSON.parse(line)) === 1) await kcp.beginDeletion('root:team');
  }
  expect(events).toMatchObject([{ type: 'MODIFIED', object: { metadata: { annotations: { 'kcp.io/cluster': id } } } }]);

  await eventually(async () => expect((await team.get(`${MAPS}/held`)).metadata.deletionTimestamp).toBeDefined());
  await eventually(async () => expect(await statusOf(id, `${SITES}/held`)).toBe(404));
  expect(await team.get(LOGICAL_CLUSTER)).toMatchObject({
    metadata: { deletionTimestamp: expect.any(String) },
    status: { phase: 'Deleting' },
  });
  expect((await team.request('POST', MAPS, { metadata: { name: 'late' } })).body.details.causes[0].reason).toBe(
    'NamespaceTerminating',
  );
  expect((await kcp.workspaceObject('root:team')).status.phase).toBe('Deleting');

  await team.ok('PATCH', `${MAPS}/held`, { metadata: { finalizers: null } });
  await kcp.untilGone('root:team');
  await eventually(async () =>
    expect([await statusOf('root:team'), await statusOf(id), await statusOf(nested)]).toEqual([404, 403, 403]),
  );
  expect(await kcp.createWorkspace('root:team')).not.toBe(id);
  expect(await statusOf('root:team', `${MAPS}/one`)).toBe(404);
  expect((await kcp.in('root:team').get(WORKSPACES)).items).toEqual([]);
}, 180_000);
