import { operations } from '@plumbline/control';
import fc from 'fast-check';
import { inputFieldsOf } from '../../apps/server/src/rest/requests';
import { routes } from '../../apps/server/src/rest/routes';
import { eventually, startReplica } from '../support';
import { definition, follow, map, maps, sentTo, startApi, type Installation } from './fixtures';

let site: Installation;
let second;

beforeAll(async () => {
  site = await startApi({ PLUMBLINE_MAX_STREAMS: '3' });
  second = await startReplica(site.settings, ['--role', 'api']);
});

/** Each way to reach an operation: a route, and the Accept header that picks site. */
const ways = routes.flatMap((route) => [
  { ...route, accept: '*/*' },
  ...(route.stream?.formats.map(({ type }) => ({ ...route, operation: route.stream!.operation, accept: type })) ?? []),
]);

const NAMES = { workspace: 'prod', composition: 'shop', blueprint: 'site', generation: '1', version: '1', id: 'x' };
const fill = (path, names) => path.replace(/\{(\w+)\}/g, (_, name) => ({ ...NAMES, ...names })[name] ?? 'x');
const statusOf = async (api, ...call) => (await api.send(...call)).status;

describe('every operation', () => {
  let tenant, viewer, stranger, scoped;
  const send = (api, { method, path, accept }, names = {}) =>
    api.send(method, fill(path, { tenant: tenant.name, ...names }), method === 'GET' ? undefined : {}, { accept });

  beforeAll(async () => {
    tenant = await site.newTenant();
    await site.api.ok('PUT', `${tenant.prod}/compositions/shop`, { manifests: [map('shop')] });
    await site.api.ok('PUT', `${tenant.T}/blueprints/site`, definition());
    viewer = await tenant.issue('viewer');
    scoped = await tenant.issue('owner', { name: 'scoped', workspaces: ['stage'] });
    stranger = await (await site.newTenant()).issue('owner');
  });

  test('has a route, and is listed under its own name', () => {
    expect(new Set(ways.map(({ operation }) => operation))).toEqual(new Set(Object.values(operations)));
    expect(Object.values(operations).map(({ name }) => name)).toEqual(Object.keys(operations));
  });

  test('that changes something of a tenant is marked so, and is closed to viewers', () => {
    const changing = ways
      .filter(({ operation }) => operation.role !== 'none' && operation.role !== 'any')
      .filter(({ method, operation }) => method !== 'GET' && !operation.name.startsWith('plan'));
    expect(ways.filter(({ operation }) => operation.writes)).toEqual(changing);
    expect(changing.filter(({ operation }) => operation.role === 'viewer')).toEqual([]);
  });

  test.each(ways.filter(({ path }) => path.includes('{tenant}')))(
    "$operation.name ($accept) answers for another's things as for absent ones",
    async (way) => {
      const isOpen = way.operation.role === 'none';
      expect((await send(site.api.withToken('wrong'), way)).status).toBe(401);
      for (const [name, caller] of [
        ['tenant', stranger],
        ['workspace', scoped],
      ] as const) {
        if (!way.path.includes(`{${name}}`)) continue;
        const [foreign, absent] = [await send(caller, way), await send(caller, way, { [name]: 'absent' })];
        expect([foreign.status, foreign.text]).toEqual([isOpen ? 401 : 404, absent.text]);
      }
    },
  );

  test('of a tenant lists only that tenant', async () => {
    expect((await viewer.list('/v1/tenants')).map(({ name }) => name)).toEqual([tenant.name]);
  });
});

test('generated requests never get a 500', async () => {
  const tenant = await site.newTenant();
  const odd = [
    '',
    '\0',
    '\ud800',
    '__proto__',
    'constructor',
    '.',
    '.a[*]',
    '.a["\\u0000"]',
    '1h',
    'x'.repeat(3000),
    "'",
    '-1',
  ];
  const times = ['0000-01-01T00:00:00Z', '9999-12-31T23:59:59.999999-23:59', '2030-01-01T00:00:00Z'];
  const pageTokens = ['"\\u0000"', '1e99', '9007199254740991', '"a"', '1'].map((text) =>
    Buffer.from(text).toString('base64url'),
  );
  const text = fc.oneof(
    fc.constantFrom(...odd, ...times, ...pageTokens, 'true', '1', '2147483648', 'open', 'prod'),
    fc.string(),
  );
  const key = fc.constantFrom(...odd, 'name', 'kind', 'metadata', '$patch', 'data', 'target', 'patch', 'children');
  const json = fc.anything({
    key,
    maxDepth: 3,
    values: [text, fc.boolean(), fc.integer(), fc.constantFrom(null, 0, 1, 2 ** 53, 1e300)],
  });

  // Sound bodies, to be spoiled in one place, get further than random ones.
  const spec = {
    manifests: [
      map('shop', { a: '1' }, { namespace: 'n', annotations: { 'plumbline.dev/target-workspace': 'stage' } }),
    ],
    overrides: [{ target: { name: 's*' }, patch: { data: { a: '2' } }, accepted: { reason: 'r', paths: ['.data.a'] } }],
    ...{ source: 's', keys: { '.a': ['b'] }, drift: { allow: [{ paths: ['.data'] }] } },
  };
  const specs = [spec, map('shop'), { blueprint: { name: 'site', version: 1 }, values: { pages: ['a'] } }];
  const workspace = [{ kubeconfig: site.kubeconfig, path: 'root:a', discover: false, labels: { a: 'b' } }];
  const pause = [{ for: '1h', reason: 'r' }];
  const sound = {
    ...{
      putComposition: specs,
      patchComposition: specs,
      planComposition: specs,
      rollbackComposition: [{ generation: 1 }],
    },
    ...{ putWorkspace: workspace, patchWorkspace: workspace, pauseWorkspace: pause, pauseComposition: pause },
    putTenant: [{ limits: { workspaces: 100, children: 100 } }],
    createToken: [{ name: 'n', role: 'viewer', workspaces: ['prod'], namespaces: ['n*'], expiresAt: times[2] }],
    putGrant: [{ match: { sub: ['a*'], '/a/b': 'c' }, role: 'viewer', namespaces: ['n'], expiresAt: times[2] }],
    exchangeToken: [{ jwt: 'a.b.c' }],
    finishDeviceSignIn: [{ flow: 'f' }],
    putBlueprint: [definition()],
    acceptDrift: [{ paths: ['.a'], reason: 'r' }],
  };
  const spoiled = (value) => {
    if (typeof value !== 'object') return fc.oneof(text, json);
    const inOnePlace = Object.keys(value).map((name) =>
      spoiled(value[name]).map((inner) => Object.assign(structuredClone(value), { [name]: inner })),
    );
    return fc.oneof({ arbitrary: json, weight: 1 }, ...inOnePlace.map((arbitrary) => ({ arbitrary, weight: 4 })));
  };

  const seen = new Set();
  for (const { method, path, operation, accept } of ways) {
    for (const name of ['prod', 'stage']) await site.api.register(tenant.name, name, site.kubeconfig);
    await site.api.ok('PUT', `${tenant.T}/blueprints/site`, definition());
    await site.api.send('PUT', `${tenant.prod}/compositions/${operation.name.toLowerCase()}`, spec);
    const names = { ...NAMES, tenant: tenant.name, composition: operation.name.toLowerCase() };
    const fields = Object.keys(inputFieldsOf(operation));
    const bodies = fc.oneof(...(sound[operation.name] ?? [{}]).map(spoiled));
    const request = fc.record({
      changed: fc.oneof(
        fc.constant([]),
        fc.array(fc.tuple(fc.constantFrom('other', ...fields), text), { maxLength: 2 }),
      ),
      body: operation.body
        ? fc.oneof({ arbitrary: bodies, weight: 9 }, { arbitrary: text, weight: 1 })
        : fc.constant(undefined),
    });
    const property = fc.asyncProperty(request, async ({ changed, body }) => {
      const escape = (value) => encodeURIComponent(value.toWellFormed());
      const inPath = Object.fromEntries(changed.map(([name, value]) => [name, escape(value)]));
      const query = new URLSearchParams(changed.filter(([name]) => !path.includes(`{${name}}`)));
      const response = await site.api.open(method, `${fill(path, { ...names, ...inPath })}?${query}`, body, { accept });
      await (operation === operations.watchHistory ? response.body?.cancel() : response.text());
      seen.add(response.status);
      expect(response.status).toBeLessThan(500);
    });
    await fc.assert(property, {
      seed: 5,
      numRuns: (operation.body ? 50 : 20) * Number(process.env.FUZZ_FACTOR ?? 1),
      endOnFailure: true,
    });
  }
  expect([...seen]).toEqual(expect.arrayContaining([200, 202, 400, 404, 409, 422]));
  expect(site.replica.log().filter(({ level }) => level === 'error')).toEqual([]);
});

describe('tokens', () => {
  test('make none that is wider than themselves', async () => {
    const { T, issue } = await site.newTenant();
    const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
    const owner = await issue('owner', { workspaces: ['stage'], expiresAt });
    const make = (more) => statusOf(owner, 'POST', `${T}/tokens`, { name: 'made', role: 'viewer', ...more });
    expect(await make({ expiresAt })).toBe(403);
    expect(await make({ expiresAt, workspaces: ['stage', 'prod'] })).toBe(403);
    expect(await make({ workspaces: ['stage'] })).toBe(403);
    expect(await make({ expiresAt, workspaces: ['stage'], name: 'admin' })).toBe(422);
    expect(await make({ expiresAt, workspaces: ['stage'] })).toBe(201);
    expect(await make({ expiresAt, workspaces: ['stage'] })).toBe(409);

    const wide = await issue('viewer');
    expect((await owner.list(`${T}/tokens`)).map(({ name }) => name)).toEqual(['made', 'owner']);
    expect(await statusOf(owner, 'DELETE', `${T}/tokens/${wide.id}`)).toBe(404);
    expect(await statusOf(owner, 'PUT', `${T}/blueprints/site`, definition())).toBe(403);
    expect(await statusOf(owner, 'PUT', `${T}/workspaces/stage`, { inCluster: true })).toBe(403);
  });

  test('end with their streams, on every replica, when revoked or expired', async () => {
    const { T, issue } = await site.newTenant();
    const revoked = await issue('editor');
    // On a slow machine a token may expire before its stream is open, so each try gets a longer life.
    let lifeMs = 750;
    const expiring = await eventually(async () => {
      lifeMs *= 2;
      const expiresAt = new Date(Date.now() + lifeMs).toISOString();
      const { token } = await issue('viewer', { name: `for-${lifeMs}`, expiresAt });
      const stream = await follow(second.api.withToken(token), `${T}/history/stream`);
      expect(stream.status).toBe(200);
      return { token, stream };
    });
    const elsewhere = [revoked, expiring].map(({ token }) => second.api.withToken(token));
    const streams = [await follow(elsewhere[0], `${T}/history/stream`), expiring.stream];
    expect(streams.map(({ status }) => status)).toEqual([200, 200]);
    await site.api.ok('DELETE', `${T}/tokens/${revoked.id}`);
    expect(await statusOf(elsewhere[0], 'GET', T)).toBe(401);
    await Promise.all(streams.map(({ ended }) => ended));
    expect(streams[0].entries()).toEqual([]);
    expect(await statusOf(elsewhere[1], 'GET', T)).toBe(401);
  });

  test('need their role in every workspace that a composition touches', async () => {
    const { T, prod, stage, issue } = await site.newTenant();
    const scoped = await issue('owner', { workspaces: ['stage'] });
    const route = `${stage}/compositions/wide`;
    const refusal = async (spec) => (await scoped.send('PUT', route, spec)).body.detail;
    expect(await refusal({ manifests: [sentTo('prod')] })).toMatch(/"prod" does not exist/);
    const overrides = [{ target: {}, patch: { metadata: { annotations: sentTo('prod').metadata.annotations } } }];
    expect(await statusOf(scoped, 'PUT', route, { manifests: [map('a')], overrides })).toBe(422);

    await site.api.ok('PUT', route, { manifests: [sentTo('prod')] });
    expect(await scoped.list(`${stage}/compositions`)).toEqual([]);
    expect(await statusOf(scoped, 'GET', route)).toBe(404);
    expect(await statusOf(scoped, 'PUT', route, { manifests: [map('a')] })).toBe(404);
    expect(await statusOf(scoped, 'DELETE', `${stage}?forget=true`)).toBe(403);
    expect(await statusOf(site.api, 'DELETE', prod)).toBe(409);

    await site.api.ok('PUT', route, { manifests: [map('a')] });
    expect(await statusOf(scoped, 'GET', `${route}/revisions/2`)).toBe(200);
    expect(await statusOf(scoped, 'GET', `${route}/revisions/1`)).toBe(404);
    expect(await statusOf(scoped, 'POST', `${route}/rollback`, { generation: 1 })).toBe(404);
    expect(await statusOf(scoped, 'GET', `${route}/revisions/2/diff?from=1`)).toBe(404);
    expect(new Set((await scoped.list(`${T}/history`)).map(({ workspace }) => workspace))).toEqual(new Set(['stage']));
  });

  test('leave their refused writes in the history, at a bounded rate', async () => {
    const { T, prod, issue } = await site.newTenant();
    const viewer = await issue('viewer');
    await Promise.all(Array.from({ length: 40 }, () => viewer.send('DELETE', `${prod}/compositions/shop`)));
    const entries = await site.api.list(`${T}/history?type=write.refused`);
    expect(entries).toHaveLength(10);
    expect(entries[0]).toMatchObject({ actor: 'viewer', workspace: 'prod', composition: 'shop' });
    expect(entries[0].message).toMatch(/^deleteComposition: this needs the role editor/);
  });
});

describe('limits hold across replicas and under concurrent calls', () => {
  const race = async (count, call) => {
    const replies = await Promise.all(Array.from({ length: count }, (_, i) => call(i % 2 ? second.api : site.api, i)));
    return Object.fromEntries(replies.map(({ status }) => [status, replies.filter((r) => r.status === status).length]));
  };

  test('workspaces', async () => {
    const { T } = await site.newTenant({ workspaces: 5 });
    const put = (api, i) => api.send('PUT', `${T}/workspaces/w${i}`, { kubeconfig: site.kubeconfig });
    expect(await race(12, put)).toEqual({ 201: 3, 409: 9 });
  });

  test('children, and a tenant over a lowered limit can still shrink', async () => {
    const { T, prod } = await site.newTenant({ children: 10 });
    const put = (api, i) => api.send('PUT', `${prod}/compositions/c${i}`, { manifests: maps(3) });
    expect(await race(12, put)).toEqual({ 201: 3, 409: 9 });
    await site.api.ok('PUT', T, { limits: { children: 1 } });
    const route = `${prod}/compositions/${(await site.api.list(`${prod}/compositions`))[0].name}`;
    expect((await site.api.send('PUT', route, { manifests: maps(4) })).body.detail).toMatch(/limit is 1 child$/);
    expect(await statusOf(site.api, 'PUT', route, { manifests: maps(2) })).toBe(200);
  });

  test('the request rate', async () => {
    const { T, issue } = await site.newTenant({ requestsPerSecond: 5 });
    const { token } = await issue('viewer');
    const started = Date.now();
    const counts = await race(40, (api) => api.withToken(token).send('GET', T));
    expect(counts[200]).toBeLessThanOrEqual(5 * Math.ceil((Date.now() - started) / 1000));
    expect(counts[200] + counts[429]).toBe(40);
    await eventually(async () => {
      const burst = await Promise.all(Array.from({ length: 12 }, () => site.api.withToken(token).send('GET', T)));
      expect(burst.map(({ headers }) => headers.get('retry-after'))).toContain('1');
    });
    expect(await statusOf(site.api, 'GET', T)).toBe(200);
  });

  test('If-Match lets one of many through, and without it none is lost', async () => {
    const route = `${(await site.newTenant()).prod}/compositions/shop`;
    expect(await race(6, (api) => api.send('PUT', route, { manifests: maps(1) }))).toEqual({ 201: 1, 200: 5 });
    const { etag } = await site.api.ok('GET', route);
    const patch = (api, i, headers?) => api.send('PATCH', route, { keys: { [`.k${i}`]: ['name'] } }, headers);
    expect(await race(8, (api, i) => patch(api, i + 100, { 'if-match': etag }))).toEqual({ 200: 1, 412: 7 });
    expect(await race(8, patch)).toEqual({ 200: 8 });
    expect(Object.keys((await site.api.ok('GET', route)).spec.keys)).toHaveLength(9);
  });

  test("a session's streams have a limit of their own, and its exports have not", async () => {
    const { T, issue } = await site.newTenant();
    const { headers } = await (await issue('viewer')).send('POST', '/auth/session');
    const cookie = headers.getSetCookie()[0].split(';')[0];
    const inTab = (path: string) => site.api.withToken().open('GET', `${T}/history${path}`, undefined, { cookie });
    const tabs = await Promise.all([1, 2, 3].map(() => inTab('/stream')));
    const refused = await inTab('/stream');
    expect([...tabs, refused].map(({ status }) => status)).toEqual([200, 200, 200, 429]);
    expect((await refused.json()).detail).toBe('the tenant is at the limit of 3 streams of browsers at once');

    const streams = await Promise.all([1, 2, 3].map(() => follow(site.api, `${T}/history/stream`)));
    expect(streams.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect([(await inTab('?format=csv')).status, (await inTab('/verify')).status]).toEqual([429, 429]);
    await tabs.pop().body.cancel();
    await eventually(async () => {
      const tab = await inTab('/stream');
      await tab.body.cancel();
      expect(tab.status).toBe(200);
    });
    // Beside a bearer token, a cookie counts for nothing.
    expect(await statusOf(site.api, 'GET', `${T}/history/stream`, undefined, { cookie })).toBe(429);
    await Promise.all([...tabs.map(({ body }) => body.cancel()), ...streams.map(({ close }) => close())]);
  });

  test('open streams, for each tenant', async () => {
    const [{ T }, other] = [await site.newTenant(), await site.newTenant()];
    const streams = await Promise.all([1, 2, 3].map(() => follow(site.api, `${T}/history/stream`)));
    expect(await statusOf(site.api, 'GET', `${T}/history/stream`)).toBe(429);
    expect(await statusOf(site.api, 'GET', `${other.T}/history/verify`)).toBe(200);
    await Promise.all(streams.map(({ close }) => close()));
    await eventually(async () => expect(await statusOf(site.api, 'GET', `${T}/history/verify`)).toBe(200));
  });
});
