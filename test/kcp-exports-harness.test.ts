// Holds the stand-in's exports to kcp's. With PLUMBLINE_TEST_KCP set, the same expectations run against the real program.
// The tests follow one export through its life, so each builds on those before it.
import { eventually } from './support';
import { API_BINDINGS, API_EXPORTS, API_SCHEMAS, ENDPOINT_SLICES, IS_REAL_KCP } from './support/kcp';
import { startKcp, Watcher, type Kcp } from './support/kcp';

const NAME = 'sites.example.com';
const ALL_SITES = '/apis/example.com/v1/sites';
const SITES = '/apis/example.com/v1/namespaces/default/sites';
const ALL_SECRETS = '/api/v1/secrets';
const SECRETS = '/api/v1/namespaces/default/secrets';
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const BINDING = `${API_BINDINGS}/${NAME}`;
const APPLY = 'application/apply-patch+yaml';
const JSON_PATCH = 'application/json-patch+json';
const HELD = { finalizers: ['example.com/hold'] };
const RELEASE = { metadata: { finalizers: null } };
const OURS = { 'example.com/ours': 'yes' };
const PROVIDER = 'root:provider';

let kcp: Kcp;
let endpoint: string;
let providerId: string;
/** The ids of the consumers. That the root is one spares the stand-in an API server. */
const a = 'root';
let b: string;
/** Opened before the first binding. */
let early: Watcher;

type Client = ReturnType<Kcp['in']>;

const provider = () => kcp.in(PROVIDER, 'limited');
const virtual = (id?: string) => kcp.through(endpoint, id);
const statusOf = async (client: Client, path: string) => (await client.request('GET', path)).status;

const apply = (client: Client, collection: string, object: { metadata: { name: string } }, query = '&force=true') =>
  client.request('PATCH', `${collection}/${object.metadata.name}?fieldManager=provider${query}`, object, APPLY);

/** Each item as `<cluster id> <name>`. */
async function listed(path: string, client = virtual()): Promise<string[]> {
  const { items } = await client.ok('GET', path);
  return items.map(({ metadata }) => `${metadata.annotations['kcp.io/cluster']} ${metadata.name}`).sort();
}

function schema(prefix: string, fields: string[]) {
  const spec = { type: 'object', properties: Object.fromEntries(fields.map((name) => [name, { type: 'string' }])) };
  const version = { name: 'v1', served: true, storage: true, subresources: { status: {} } };
  return {
    apiVersion: 'apis.kcp.io/v1alpha1',
    kind: 'APIResourceSchema',
    metadata: { name: `${prefix}.${NAME}` },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Site', listKind: 'SiteList', plural: 'sites', singular: 'site' },
      versions: [{ ...version, schema: { type: 'object', properties: { spec, status: spec } } }],
    },
  };
}

const exportOf = (prefix: string) => ({
  apiVersion: 'apis.kcp.io/v1alpha2',
  kind: 'APIExport',
  metadata: { name: NAME },
  spec: {
    resources: [{ group: 'example.com', name: 'sites', schema: `${prefix}.${NAME}`, storage: { crd: {} } }],
    permissionClaims: ['configmaps', 'secrets'].map((resource) => ({ group: '', resource, verbs: ['*'] })),
  },
});

const claims = (state = 'Accepted', selector: object = { matchLabels: OURS }) => [
  { group: '', resource: 'secrets', verbs: ['*'], state, selector },
];

const site = (name: string, metadata = {}) => ({
  apiVersion: 'example.com/v1',
  kind: 'Site',
  metadata: { name, ...metadata },
  spec: { host: 'one' },
});

const secret = (name: string, data = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, ...metadata },
  data,
});

const grant = (contentVerbs: string[]) =>
  kcp.grant(PROVIDER, [
    { apiGroups: ['apis.kcp.io'], resources: ['apiresourceschemas', 'apiexports'], verbs: ['*'] },
    { apiGroups: ['apis.kcp.io'], resources: ['apiexportendpointslices'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: ['apis.kcp.io'], resources: ['apiexports/content'], resourceNames: [NAME], verbs: contentVerbs },
  ]);

beforeAll(async () => {
  kcp = await startKcp();
  [providerId, b] = await Promise.all([kcp.createWorkspace(PROVIDER), kcp.createWorkspace('root:b')]);
  // The stand-in starts a workspace's API server at the first request, and two start faster side by side.
  await Promise.all([grant(['get', 'list', 'watch', 'create', 'patch', 'delete']), statusOf(kcp.in(b), '/api')]);
  endpoint = `${kcp.installation.server}/services/apiexport/${providerId}/${NAME}`;
}, 180_000);

test('a schema is checked, and cannot be changed', async () => {
  await eventually(async () =>
    expect((await apply(provider(), API_SCHEMAS, schema('one', ['host']))).status).toBe(201),
  );
  expect((await apply(provider(), API_SCHEMAS, schema('one', ['host']))).status).toBe(200);
  expect(await apply(provider(), API_SCHEMAS, schema('one', ['host', 'port']))).toMatchObject({
    status: 403,
    body: { reason: 'Forbidden', message: expect.stringContaining('is immutable') },
  });
  expect((await apply(provider(), API_SCHEMAS, schema('1st', ['host']))).status).toBe(403);
  const terse = schema('terse', ['host']);
  Object.assign(terse.spec.names, { listKind: undefined });
  expect((await apply(provider(), API_SCHEMAS, terse)).status).toBe(403);
});

test('an export gets an identity, and a slice without endpoints', async () => {
  expect((await apply(provider(), API_EXPORTS, exportOf('one'))).status).toBe(201);
  await eventually(async () =>
    expect(await provider().get(`${API_EXPORTS}/${NAME}`)).toMatchObject({
      metadata: { generation: 2 },
      spec: { identity: { secretRef: { name: NAME } }, permissionClaims: [{ identityHash: '' }, { identityHash: '' }] },
      status: {
        identityHash: expect.stringMatching(/^[0-9a-f]{64}$/),
        conditions: [{ type: 'IdentityValid', status: 'True' }],
      },
    }),
  );
  expect(await kcp.untilEndpoints(PROVIDER, NAME, 0)).toEqual([]);
  expect(await eventually(() => virtual().ok('GET', ALL_SITES))).toEqual({
    apiVersion: 'example.com/v1',
    kind: 'SiteList',
    items: [],
  });
  early = await Watcher.open(virtual(), ALL_SITES);
});

test('a binding serves the kind without a CRD, and brings the endpoint', async () => {
  const bindings = await Watcher.open(virtual(), API_BINDINGS);
  await kcp.bind(a, PROVIDER, NAME, claims());
  await bindings.until(`ADDED ${a} ${NAME}`);
  expect(await kcp.untilEndpoints(PROVIDER, NAME)).toEqual([endpoint]);
  const { uid, name } = (await provider().get(`${API_SCHEMAS}/one.${NAME}`)).metadata;
  expect((await virtual().get(API_BINDINGS)).items).toMatchObject([
    {
      metadata: { annotations: { 'kcp.io/cluster': a, 'kcp.io/path': 'root' } },
      status: {
        phase: 'Bound',
        apiExportClusterName: providerId,
        boundResources: [{ group: 'example.com', resource: 'sites', schema: { name, UID: uid } }],
      },
    },
  ]);
  expect((await kcp.in(a).get(CRDS)).items).toEqual([]);
  expect(await statusOf(kcp.in(a), `${CRDS}/${NAME}`)).toBe(404);
});

test('the virtual workspace has what is exported or claimed, for those who may', async () => {
  for (const client of [virtual(), virtual(a)]) {
    const namesAt = async (path: string) => (await client.get(path)).resources.map(({ name }) => name).sort();
    expect(await namesAt('/api/v1')).toEqual(['configmaps', 'secrets']);
    expect(await namesAt('/apis/example.com/v1')).toEqual(['sites', 'sites/status']);
    expect(await namesAt('/apis/apis.kcp.io/v1alpha2')).toContain('apibindings');
    expect(await statusOf(client, '/apis/apps/v1')).toBe(404);
  }
  expect({
    bound: await statusOf(virtual(a), SITES),
    unbound: await statusOf(virtual(b), SITES),
    byPath: await statusOf(virtual('root:b'), SITES),
    direct: await statusOf(kcp.in(a, 'limited'), SITES),
    notAccepted: await statusOf(virtual(a), '/api/v1/configmaps'),
    notClaimed: await statusOf(virtual(a), '/api/v1/events'),
    allNotClaimed: await statusOf(virtual(), '/api/v1/events'),
    allInNamespace: await statusOf(virtual(), SITES),
    verbNotGranted: (await virtual(a).request('PUT', `${SITES}/any`, site('any'))).status,
    bindingWritten: (await virtual(a).request('DELETE', BINDING)).status,
  }).toEqual({
    bound: 200,
    unbound: 403,
    byPath: 403,
    direct: 403,
    notAccepted: 403,
    notClaimed: 403,
    allNotClaimed: 404,
    allInNamespace: 400,
    verbNotGranted: 403,
    bindingWritten: 403,
  });
});

test('one watch spans the consumers, also one that binds later, and resumes without a loss', async () => {
  const first = await Watcher.open(virtual(), ALL_SITES);
  await kcp.in(a).ok('POST', SITES, site('shop', HELD));
  await kcp.bind('root:b', providerId, NAME, claims('Accepted', { matchAll: true }));
  expect((await virtual(b).get(BINDING)).metadata.annotations['kcp.io/path']).toBe('root:b');
  await kcp.in(b).ok('POST', SITES, site('shop', HELD));
  await first.until(`ADDED ${b} shop`);
  expect(first.events).toEqual([`ADDED ${a} shop`, `ADDED ${b} shop`]);
  expect(await listed(ALL_SITES)).toEqual([`${a} shop`, `${b} shop`].sort());
  expect(early).toMatchObject({ isOpen: true, events: [] });
  first.close();

  await kcp.in(a).ok('PATCH', `${SITES}/shop`, { metadata: { labels: OURS } });
  await kcp.in(b).ok('POST', SITES, site('brief'));
  await kcp.in(b).ok('DELETE', `${SITES}/brief`);
  const second = await Watcher.open(virtual(), ALL_SITES, { resourceVersion: first.version, timeoutSeconds: '2' });
  await second.untilEnded();
  expect(second.events.toSorted()).toEqual([`ADDED ${b} brief`, `DELETED ${b} brief`, `MODIFIED ${a} shop`]);
  expect(await listed(`${ALL_SITES}?labelSelector=example.com/ours`)).toEqual([`${a} shop`]);
});

test('an object of the exported kind is patched, replaced and deleted', async () => {
  const shop = `${SITES}/shop`;
  const replace = (path: string, value: object) =>
    virtual(a).request('PATCH', path, [{ op: 'replace', path: '', value }], JSON_PATCH);
  const patched = await virtual(a).ok('PATCH', `${shop}/status`, { status: { host: 'up' } });
  expect(patched).toEqual(await kcp.in(a).get(shop));
  expect((await replace(`${shop}/status`, { ...patched, status: { host: 'down' } })).status).toBe(200);
  expect((await replace(shop, { ...patched, spec: {} })).status).toBe(409);
  expect((await kcp.in(a).get(shop)).status).toEqual({ host: 'down' });
  expect((await kcp.in(b).get(shop)).status).toBeUndefined();

  await virtual(a).ok('POST', `${SITES}?dryRun=All`, site('blog'));
  const { uid } = (await virtual(a).ok('POST', SITES, site('blog'))).metadata;
  const remove = (uid: string) => virtual(a).request('DELETE', `${SITES}/blog`, { preconditions: { uid } });
  expect([(await remove('another')).status, (await remove(uid)).status]).toEqual([409, 200]);
});

test('an apply is a create or an update, and so removes no key', async () => {
  const keys = secret('keys', { one: 'MQ==', two: 'Mg==' });
  expect((await apply(virtual(a), SECRETS, secret('keys', {}, { resourceVersion: '1' }))).status).toBe(500);
  expect((await apply(virtual(a), SECRETS, keys, '&dryRun=All')).status).toBe(200);
  expect(await statusOf(kcp.in(a), `${SECRETS}/keys`)).toBe(404);
  const created = await apply(virtual(a), SECRETS, keys);
  expect(created.status).toBe(200);
  expect(Object.keys(created.body.metadata.labels)).toEqual([
    expect.stringMatching(/^claimed\.internal\.apis\.kcp\.io\//),
    'example.com/ours',
  ]);

  const changed = secret('keys', { one: 'Mw==' });
  expect((await apply(virtual(a), SECRETS, changed, '')).body.message).toContain('conflict with "provider"');
  expect((await apply(virtual(a), SECRETS, changed)).body.data).toEqual({ one: 'Mw==', two: 'Mg==' });
  expect((await apply(virtual(a), SECRETS, secret('keys', {}, { resourceVersion: '1' }))).status).toBe(409);
  const replaced = await virtual(a).ok(
    'PATCH',
    `${SECRETS}/keys`,
    [{ op: 'replace', path: '', value: changed }],
    JSON_PATCH,
  );
  expect([replaced.data, replaced.metadata.labels]).toEqual([changed.data, created.body.metadata.labels]);
  const relabel = { metadata: { labels: { 'example.com/ours': 'no' } } };
  expect((await virtual(a).request('PATCH', `${SECRETS}/keys`, relabel)).status).toBe(403);
});

test('a claim reaches what its selector matches, for as long as it is accepted', async () => {
  const watch = await Watcher.open(virtual(), ALL_SECRETS);
  await kcp.in(b).ok('POST', SECRETS, secret('any'));
  await kcp.in(a).ok('POST', SECRETS, secret('lent', {}, { labels: OURS }));
  await Promise.all([watch.until(`ADDED ${b} any`), watch.until(`ADDED ${a} lent`)]);

  await kcp.in(a).ok('PATCH', `${SECRETS}/lent`, { metadata: { labels: { 'example.com/ours': null } } });
  expect({
    get: await statusOf(virtual(a), `${SECRETS}/lent`),
    patch: (await virtual(a).request('PATCH', `${SECRETS}/lent`, { data: {} })).status,
    create: (await virtual(a).request('POST', SECRETS, secret('lent'))).status,
    apply: (await apply(virtual(a), SECRETS, secret('lent'))).status,
    delete: (await virtual(a).request('DELETE', `${SECRETS}/lent`)).status,
  }).toEqual({ get: 404, patch: 404, create: 409, apply: 409, delete: 403 });
  expect(await listed(SECRETS, virtual(a))).toEqual([`${a} keys`]);
  await watch.until(`DELETED ${a} lent`);
  expect(watch.events).not.toContain(`MODIFIED ${a} lent`);

  await kcp.in(a).ok('PATCH', BINDING, { spec: { permissionClaims: claims('Rejected') } });
  await watch.until(`DELETED ${a} keys`);
  await eventually(async () => expect(await statusOf(virtual(a), `${SECRETS}/keys`)).toBe(403));
  expect(await listed(ALL_SECRETS)).not.toContain(`${a} keys`);
  await kcp.in(a).ok('PATCH', BINDING, { spec: { permissionClaims: claims() } });
  await watch.until(`ADDED ${a} keys`);
});

test.each([
  ['Background', 404],
  ['Orphan', 200],
])('after a deletion with the policy %s, what the object owned gives %d', async (propagationPolicy, status) => {
  const name = propagationPolicy.toLowerCase();
  const { apiVersion, kind, metadata } = await kcp.in(a).ok('POST', SITES, site(name));
  const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid }];
  await eventually(() => virtual(a).ok('POST', SECRETS, secret(name, {}, { ownerReferences })));
  // The collector orphans only what it has seen. It has seen that secret when it has collected a later one.
  const unowned = { ownerReferences: [{ apiVersion, kind, name: 'nobody', uid: 'nobody' }] };
  await kcp.in(a).ok('POST', SECRETS, secret('later', {}, unowned));
  await eventually(async () => expect(await statusOf(kcp.in(a), `${SECRETS}/later`)).toBe(404));

  await kcp.in(a).ok('DELETE', `${SITES}/${name}`, { propagationPolicy });
  await eventually(async () => {
    expect(await statusOf(kcp.in(a), `${SITES}/${name}`)).toBe(404);
    const owned = await kcp.in(a).request('GET', `${SECRETS}/${name}`);
    expect([owned.status, owned.body.metadata.ownerReferences]).toEqual([status, undefined]);
  });
});

test('consumers follow the export to another schema', async () => {
  const watch = await Watcher.open(virtual(), ALL_SITES);
  await apply(provider(), API_SCHEMAS, schema('two', ['host', 'port']));
  await apply(provider(), API_EXPORTS, exportOf('two'));
  await watch.untilEnded();
  await eventually(async () => {
    expect((await kcp.in(b).get(BINDING)).status.boundResources[0].schema.name).toBe(`two.${NAME}`);
    const { spec } = await virtual(b).ok('PATCH', `${SITES}/shop`, { spec: { port: '80' } });
    expect(spec).toEqual({ host: 'one', port: '80' });
  });
});

test('without its schema, the kind is served in the consumers alone', async () => {
  const watch = await Watcher.open(virtual(), ALL_SITES);
  await provider().ok('DELETE', `${API_SCHEMAS}/two.${NAME}`);
  await watch.untilEnded();
  await eventually(async () =>
    expect([await statusOf(virtual(), ALL_SITES), await statusOf(virtual(a), SITES)]).toEqual([404, 404]),
  );
  expect(await statusOf(kcp.in(a), `${SITES}/shop`)).toBe(200);

  const { uid } = (await apply(provider(), API_SCHEMAS, schema('two', ['host', 'port']))).body.metadata;
  await eventually(async () => {
    for (const id of [a, b]) expect((await kcp.in(id).get(BINDING)).status.boundResources[0].schema.UID).toBe(uid);
    expect(await listed(ALL_SITES)).toEqual([`${a} shop`, `${b} shop`].sort());
  });
});

test('without the export, requests fail and open watches go on', async () => {
  const { identityHash } = (await provider().get(`${API_EXPORTS}/${NAME}`)).status;
  const watch = await Watcher.open(virtual(), ALL_SECRETS);
  await provider().ok('DELETE', `${API_EXPORTS}/${NAME}`);
  await eventually(async () => {
    expect(await statusOf(provider(), `${ENDPOINT_SLICES}/${NAME}`)).toBe(404);
    expect([await statusOf(virtual(), ALL_SITES), await statusOf(virtual(a), SITES)]).toEqual([500, 500]);
  });
  expect(await statusOf(kcp.in(a), `${SITES}/shop`)).toBe(200);
  await kcp.in(a).ok('DELETE', `${SECRETS}/orphan`);
  await watch.until(`DELETED ${a} orphan`);

  await apply(provider(), API_EXPORTS, exportOf('two'));
  expect(await kcp.untilEndpoints(PROVIDER, NAME)).toEqual([endpoint]);
  await eventually(async () => {
    expect((await provider().get(`${API_EXPORTS}/${NAME}`)).status.identityHash).toBe(identityHash);
    expect(await listed(ALL_SITES)).toEqual([`${a} shop`, `${b} shop`].sort());
  });
});

test('a binding that is deleted waits for the objects of its kind, and leaves what was claimed', async () => {
  await kcp.in(a).ok('DELETE', BINDING);
  await eventually(async () =>
    expect((await virtual(a).get(`${SITES}/shop`)).metadata.deletionTimestamp).toBeDefined(),
  );
  expect((await virtual(a).get(BINDING)).metadata.deletionTimestamp).toBeDefined();
  await eventually(async () =>
    expect(await virtual(a).request('POST', `${SITES}?dryRun=All`, site('late'))).toMatchObject({
      status: 403,
      body: { message: expect.stringContaining('custom resource definition is terminating') },
    }),
  );

  const [sites, bindings] = [await Watcher.open(virtual(), ALL_SITES), await Watcher.open(virtual(), API_BINDINGS)];
  await virtual(a).ok('PATCH', `${SITES}/shop`, RELEASE);
  await Promise.all([sites.until(`DELETED ${a} shop`), bindings.until(`DELETED ${a} ${NAME}`)]);
  await eventually(async () =>
    expect([await statusOf(kcp.in(a), SITES), await statusOf(virtual(a), SECRETS)]).toEqual([404, 403]),
  );
  expect(await listed(ALL_SECRETS)).toContain(`${a} keys`);
});

(IS_REAL_KCP ? describe.skip : describe)('the stand-in', () => {
  let second: string;

  afterEach(() => kcp.standIn!.forceEndpoint(1, undefined));
  afterAll(() => kcp.in(a).ok('DELETE', BINDING));

  test('can put a consumer on another endpoint', async () => {
    kcp.standIn!.place('root', 1);
    await kcp.bind(a, PROVIDER, NAME);
    await kcp.in(a).ok('POST', SITES, site('far'));
    second = (await kcp.untilEndpoints(PROVIDER, NAME, 2))[1]!;
    expect(await listed(ALL_SITES, kcp.through(second))).toEqual([`${a} far`]);
    expect(await listed(ALL_SITES)).toEqual([`${b} shop`]);
    expect([await statusOf(kcp.through(second, a), SITES), await statusOf(virtual(a), SITES)]).toEqual([200, 403]);
  });

  test("lets a watch expire that resumes from an object's version", async () => {
    const { resourceVersion } = (await kcp.in(b).get(`${SITES}/shop`)).metadata;
    const watch = await Watcher.open(virtual(), ALL_SITES, { resourceVersion });
    await watch.untilEnded();
    expect(watch.events).toEqual(['ERROR 410']);
  });

  test('can have an endpoint down', async () => {
    const watch = await Watcher.open(kcp.through(second), ALL_SITES);
    kcp.standIn!.forceEndpoint(1, 'down');
    await watch.untilEnded();
    expect([await statusOf(kcp.through(second), ALL_SITES), await statusOf(virtual(), ALL_SITES)]).toEqual([503, 200]);
  });

  test('can leave an endpoint out of the slice', async () => {
    kcp.standIn!.forceEndpoint(1, 'unlisted');
    expect(await kcp.untilEndpoints(PROVIDER, NAME)).toEqual([endpoint]);
    expect(await listed(ALL_SITES, kcp.through(second))).toEqual([`${a} far`]);
  });

  test('can have an endpoint show nothing', async () => {
    const before = await Watcher.open(kcp.through(second), ALL_SITES);
    kcp.standIn!.forceEndpoint(1, 'empty');
    await before.until('ERROR 410');
    expect(await kcp.through(second).get(ALL_SITES)).toEqual({
      apiVersion: 'example.com/v1',
      kind: 'SiteList',
      items: [],
    });
    const silent = await Watcher.open(kcp.through(second), ALL_SITES, { timeoutSeconds: '1' });
    await silent.untilEnded();
    expect(silent.events).toEqual([]);
  });
});

test('a workspace that is deleted empties its namespaces first, and then loses its binding', async () => {
  await kcp.beginDeletion('root:b');
  await eventually(async () => {
    expect((await virtual(b).get(`${SITES}/shop`)).metadata.deletionTimestamp).toBeDefined();
    expect(await statusOf(virtual(b), `${SECRETS}/any`)).toBe(404);
  });
  const refused = { status: 403, body: { details: { causes: [{ reason: 'NamespaceTerminating' }] } } };
  expect(await virtual(b).request('POST', `${SITES}?dryRun=All`, site('shop'))).toMatchObject(refused);
  expect(await apply(virtual(b), SECRETS, secret('late'))).toMatchObject(refused);
  expect((await virtual(b).get(BINDING)).metadata.deletionTimestamp).toBeUndefined();

  const [sites, bindings] = [await Watcher.open(virtual(), ALL_SITES), await Watcher.open(virtual(), API_BINDINGS)];
  await virtual(b).ok('PATCH', `${SITES}/shop`, RELEASE);
  await Promise.all([sites.until(`DELETED ${b} shop`), bindings.until(`DELETED ${b} ${NAME}`)]);
  await kcp.untilGone('root:b');
  await kcp.untilEndpoints(PROVIDER, NAME, 0);
  expect(await virtual().get(API_BINDINGS)).toMatchObject({
    items: [],
    metadata: { resourceVersion: expect.any(String) },
  });
  expect(await statusOf(virtual(b), SITES)).toBe(403);
});
