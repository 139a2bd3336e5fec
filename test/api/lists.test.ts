// The filters and orders of lists, and the caller's role. No composer runs here, so what it would have stored is put in.
import { randomUUID } from 'node:crypto';
import { Issuer } from '../access/issuer';
import { plumbline, type Api } from '../support';
import { definition, map, sentTo, startApi, type Installation } from './fixtures';

let site: Installation;

beforeAll(async () => {
  site = await startApi();
});

const namesIn = async (api: Api, path: string): Promise<string[]> => (await api.list(path)).map(({ name }) => name);
const statusOf = async (api: Api, path: string): Promise<number> => (await api.send('GET', path)).status;

describe('children', () => {
  interface Stored {
    name: string;
    kind?: string;
    namespace?: string;
    wave?: number;
    trouble?: 'failed' | 'drifted' | 'unready' | 'held';
  }

  const STATUS = {
    failed: { failure: { reason: 'Invalid', message: 'refused', stalls: true, attempts: 1 } },
    unready: { unready: { message: 'waiting', failed: false } },
    held: { hold: { until: Date.now() + 3_600_000 } },
  };

  /** Returns the route of their list. */
  async function inventoryOf(children: Stored[]): Promise<string> {
    const { id: tenantId, prod } = await site.newTenant();
    const { uid: targetId } = await site.api.ok('GET', prod);
    const { uid: compositionId } = await site.api.ok('PUT', `${prod}/compositions/app`, { manifests: [map('app')] });
    const rows = children.map(({ name, kind = 'ConfigMap', namespace = 'shop', wave, trouble }) => ({
      ...{ id: randomUUID(), compositionId, targetId, apiGroup: '', apiVersion: 'v1', kind, namespace, name },
      ...{ uid: randomUUID(), appliedHash: 'hash', status: { place: { wave }, ...STATUS[trouble] } },
    }));
    await site.db.prisma.child.createMany({ data: rows });
    await site.db.prisma.driftRecord.createMany({
      data: rows
        .filter((_, index) => children[index].trouble === 'drifted')
        .map(({ id: childId, apiVersion, kind, namespace, name }) => ({
          ...{ id: randomUUID(), tenantId, compositionId, childId, apiVersion, kind, namespace, name },
          ...{ workspace: 'prod', composition: 'app', target: 'prod' },
          ...{ state: 'open', changes: [], facets: [], detectedAt: new Date() },
        })),
    });
    return `${prod}/compositions/app/children`;
  }

  test('the worst come first: by attention, by wave, and then failed, drifted and other', async () => {
    const route = await inventoryOf([
      { name: 'a', wave: 10 },
      { name: 'b', wave: 2 },
      { name: 'c' },
      { name: 'd', wave: -(2 ** 31 - 1) },
      { name: 'e', wave: 1, trouble: 'failed' },
      { name: 'f', trouble: 'unready' },
      { name: 'g', wave: 0, trouble: 'held' },
      { name: 'h', trouble: 'drifted' },
      { name: 'i', wave: 0, trouble: 'failed' },
      { name: 'j', wave: -1, trouble: 'unready' },
    ]);
    expect((await namesIn(site.api, `${route}?order=worst&pageSize=1`)).join('')).toBe('jihfgedcba');
    expect((await namesIn(site.api, `${route}?order=worst&attention=true`)).join('')).toBe('jihfge');
    expect((await site.api.list(`${route}?pageSize=3`)).map(({ name, attention }) => [name, attention])).toEqual([
      ...[...'abcd'].map((name) => [name, undefined]),
      ...[...'efghij'].map((name) => [name, true]),
    ]);
    for (const [order, other] of [
      ['name', 'worst'],
      ['worst', 'name'],
    ]) {
      const { nextPageToken } = await site.api.ok('GET', `${route}?order=${order}&pageSize=1`);
      expect(await statusOf(site.api, `${route}?order=${other}&pageToken=${nextPageToken}`)).toBe(422);
    }
  });

  test('q is part of Kind/name or of the namespace, in any letter case', async () => {
    const route = await inventoryOf([
      { name: 'web' },
      { name: 'web-login', kind: 'Secret', namespace: 'bank' },
      { name: 'system:Reader', kind: 'ClusterRole', namespace: '' },
    ]);
    const found = (q: string): Promise<string[]> => namesIn(site.api, `${route}?q=${encodeURIComponent(q)}`);
    expect(await Promise.all(['WEB', 'secret/W', 'BAN', 'reader', '%', 'shop web'].map(found))).toEqual([
      ['web', 'web-login'],
      ['web-login'],
      ['web-login'],
      ['system:Reader'],
      [],
      [],
    ]);
  });

  test('the pages of 5,000 have each once, in order', async () => {
    const troubles = ['failed', 'drifted', 'unready', undefined] as const;
    const children = Array.from({ length: 5000 }, (_, i) => ({
      name: `m${String(i).padStart(4, '0')}`,
      wave: (i % 13) - 2,
      trouble: troubles[i % 4],
    }));
    const wanted = children.toSorted(
      (a, b) =>
        Number(!a.trouble) - Number(!b.trouble) ||
        a.wave - b.wave ||
        troubles.indexOf(a.trouble) - troubles.indexOf(b.trouble),
    );
    const route = await inventoryOf(children);
    expect(await namesIn(site.api, `${route}?order=worst&pageSize=333`)).toEqual(wanted.map(({ name }) => name));
  });
});

test("a composition's role is the strongest that reaches it, and says whether a pause is allowed", async () => {
  const { T, prod, stage, issue } = await site.newTenant();
  const specs = {
    [`${prod}/compositions/shop`]: { namespace: 'shop', manifests: [map('a')] },
    [`${prod}/compositions/bank`]: { namespace: 'bank', manifests: [map('a')] },
    [`${prod}/compositions/both`]: { namespace: 'shop', manifests: [map('b'), map('b', {}, { namespace: 'till' })] },
    [`${stage}/compositions/shop`]: { namespace: 'shop', manifests: [map('a')] },
    [`${stage}/compositions/wide`]: { namespace: 'bank', manifests: [sentTo('prod')] },
  };
  for (const [route, spec] of Object.entries(specs)) await site.api.ok('PUT', route, spec);
  const issuer = new Issuer();
  const grants = [
    { role: 'viewer' },
    { role: 'editor', namespaces: ['shop'] },
    { role: 'editor', namespaces: ['till'] },
    { role: 'owner', workspaces: ['stage'] },
    { role: 'reporter' },
  ];
  for (const [index, grant] of grants.entries()) await site.api.ok('PUT', `${T}/grants/g${index}`, issuer.grant(grant));

  const answersTo = async (api: Api): Promise<string[]> => {
    const answers = [];
    for (const route of Object.keys(specs)) {
      const { body, status } = await api.send('GET', `${route}/overview`);
      const pause = await api.send('POST', `${route}/pause`, { reason: 'test' });
      answers.push(`${body.role ?? status} ${pause.status}`);
    }
    return answers;
  };
  const several = await issuer.login(site.api, T);
  expect(await answersTo(several)).toEqual(['editor 200', 'viewer 403', 'viewer 403', 'owner 200', 'viewer 403']);
  const team = await issue('editor', { namespaces: ['shop'] });
  expect(await answersTo(team)).toEqual(['editor 200', '404 404', '404 404', 'editor 200', '404 404']);
  expect(await answersTo(site.api)).toEqual(Array(5).fill('owner 200'));

  const [beyond, absent] = await Promise.all(
    ['bank', 'absent'].map((name) => team.send('GET', `${prod}/compositions/${name}/overview`)),
  );
  expect(beyond.text).toBe(absent.text);
});

test('blueprint lists the compositions of its roots that the caller sees, and no other that uses it', async () => {
  const { id: tenantId, T, prod, stage, issue } = await site.newTenant();
  for (const name of ['site', 'blog']) await site.api.ok('PUT', `${T}/blueprints/${name}`, definition());
  const put = (route: string, name: string): Promise<unknown> => site.api.ok('PUT', route, { blueprint: { name } });
  await put(`${prod}/compositions/root-a`, 'site');
  await put(`${stage}/compositions/root-b`, 'site');
  await put(`${prod}/compositions/root-c`, 'blog');
  await put(`${prod}/compositions/plain`, 'site');
  await site.db.prisma.composition.updateMany({
    where: { workspace: { tenantId }, name: { startsWith: 'root-' } },
    data: { owner: { type: 'root', name: 'one' } },
  });
  const route = `${T}/compositions?blueprint=site`;
  expect(await namesIn(site.api, `${route}&pageSize=1`)).toEqual(['root-a', 'root-b']);
  expect(await namesIn(await issue('viewer', { workspaces: ['stage'] }), route)).toEqual(['root-b']);
  expect(await namesIn(await issue('editor', { namespaces: ['bank'] }), route)).toEqual([]);
  expect(await namesIn(site.api, `${T}/compositions?blueprint=absent`)).toEqual([]);
});

test('workspaces are found by a part of the name, and by their need of attention', async () => {
  const { id: tenantId, name: tenant, T, issue } = await site.newTenant();
  const inDays = (days: number): Date => new Date(Date.now() + days * 86_400_000);
  const conditions = (statuses: Record<string, string>): object => ({
    status: { conditions: Object.entries(statuses).map(([type, status]) => ({ type, status, reason: type })) },
  });
  const stored = {
    blind: conditions({ Reachable: 'True', Discovering: 'False' }),
    cut: conditions({ Reachable: 'False' }),
    expired: { credentialExpiresAt: inDays(-1) },
    expiring: { credentialExpiresAt: inDays(13.9) },
    fine: { ...conditions({ Reachable: 'True', Discovering: 'True' }), credentialExpiresAt: inDays(14.1) },
    paused: {},
    resumed: {},
  };
  for (const [name, data] of Object.entries(stored)) {
    await site.api.register(tenant, name, site.kubeconfig);
    await site.db.prisma.workspace.updateMany({ where: { tenantId, name }, data });
  }
  await site.api.ok('POST', `${T}/workspaces/paused/pause`, { reason: 'test' });
  await site.api.ok('POST', `${T}/workspaces/resumed/pause`, { reason: 'test', for: '1h' });
  await site.db.prisma.workspace.updateMany({
    where: { tenantId, name: 'resumed' },
    data: { pausedUntil: inDays(-1) },
  });

  const route = `${T}/workspaces`;
  const needy = ['blind', 'cut', 'expired', 'expiring', 'paused'];
  expect(await namesIn(site.api, `${route}?attention=true&pageSize=2`)).toEqual(needy);
  expect(await namesIn(site.api, `${route}?attention=false`)).toHaveLength(9);
  expect(await namesIn(site.api, `${route}?q=IN`)).toEqual(['blind', 'expiring', 'fine']);
  expect(await namesIn(site.api, `${route}?q=in&attention=true`)).toEqual(['blind', 'expiring']);
  const scoped = await issue('viewer', { workspaces: ['cut', 'fine'] });
  expect([await namesIn(scoped, `${route}?attention=true`), await namesIn(scoped, `${route}?q=in`)]).toEqual([
    ['cut'],
    ['fine'],
  ]);
  const env = { PLUMBLINE_URL: site.api.url, PLUMBLINE_TOKEN: site.api.token, PLUMBLINE_TENANT: tenant };
  const { stdout } = await plumbline('get workspaces --unhealthy -o json', { env });
  expect(JSON.parse(stdout).items.map(({ name }) => name)).toEqual(needy);
});

test("a blueprint's publications are those that the lists of its workspaces show the caller", async () => {
  const [{ name: tenant, T, prod, stage, issue }, other] = [await site.newTenant(), await site.newTenant()];
  const [dev, old] = [
    await site.api.register(tenant, 'dev', site.kubeconfig),
    await site.api.register(tenant, 'old', site.kubeconfig),
  ];
  for (const route of [`${T}/blueprints/site`, `${T}/blueprints/unused`, `${other.T}/blueprints/site`])
    await site.api.ok('PUT', route, definition());
  await site.api.ok('PUT', `${stage}/publications/site`, { targets: ['prod'] });
  for (const workspace of [prod, dev, old, other.prod]) await site.api.ok('PUT', `${workspace}/publications/site`, {});
  await site.api.ok('DELETE', `${old}/publications/site`);

  const route = `${T}/blueprints/site/publications?pageSize=1`;
  expect(await site.api.list(route)).toEqual(
    await Promise.all([dev, prod, stage].map((workspace) => site.api.ok('GET', `${workspace}/publications/site`))),
  );
  const seenFrom = async (...workspaces: string[]): Promise<string[]> => {
    const api = await issue('viewer', { name: workspaces.join('-'), workspaces });
    return (await api.list(route)).map(({ workspace }) => workspace);
  };
  expect([await seenFrom('dev', 'stage'), await seenFrom('prod', 'stage')]).toEqual([['dev'], ['prod', 'stage']]);
  expect(await site.api.ok('GET', `${T}/blueprints/unused/publications`)).toEqual({ items: [] });
  expect(await statusOf(site.api, `${T}/blueprints/absent/publications`)).toBe(404);
});

test('fleets are filtered by the state that the caller is shown', async () => {
  const { T, prod, stage, issue } = await site.newTenant();
  for (const workspace of [prod, stage]) await site.api.ok('PATCH', workspace, { labels: { tier: 'web' } });
  const put = (name: string, tier: string): Promise<unknown> =>
    site.api.ok('PUT', `${T}/fleets/${name}`, {
      selector: { matchLabels: { tier } },
      composition: { manifests: [map(name)] },
    });
  for (const name of ['going', 'rolling', 'stuck']) await put(name, 'web');
  await put('empty', 'none');
  await site.api.ok('DELETE', `${T}/fleets/going`);
  const { id: fleetId } = await site.db.prisma.fleet.findFirstOrThrow({ where: { name: 'stuck' } });
  const { uid: workspaceId } = await site.api.ok('GET', prod);
  await site.db.prisma.delivery.create({ data: { fleetId, workspaceId, variant: '1', passed: false, refusal: 'no' } });

  const states = ['progressing', 'halted', 'complete', 'deleting', 'halted&state=complete'];
  const byState = (api: Api): Promise<string[][]> =>
    Promise.all(states.map((state) => namesIn(api, `${T}/fleets?pageSize=1&state=${state}`)));
  expect(await byState(site.api)).toEqual([['rolling'], ['stuck'], ['empty'], ['going'], ['empty', 'stuck']]);
  const scoped = await issue('viewer', { workspaces: ['stage'] });
  expect(await byState(scoped)).toEqual([['rolling', 'stuck'], [], [], ['going'], []]);
  expect(await byState(await issue('editor', { namespaces: ['default'] }))).toEqual([[], [], [], [], []]);
  expect(await statusOf(site.api, `${T}/fleets?state=ready`)).toBe(422);
});

test("the history's format does what Accept does, and wins over it", async () => {
  const { T, prod, issue } = await site.newTenant();
  await site.api.ok('PUT', `${prod}/compositions/app`, { manifests: [map('app')] });
  const scoped = await issue('viewer', { workspaces: ['stage'] });
  const read = async (api: Api, query: string, accept: string): Promise<[string | null, string]> => {
    const { headers, text } = await api.send('GET', `${T}/history${query}`, undefined, { accept });
    return [headers.get('content-type'), text];
  };
  for (const [format, type, other] of [
    ['csv', 'text/csv', 'application/x-ndjson'],
    ['ndjson', 'application/x-ndjson', 'application/json'],
  ]) {
    const named = await read(site.api, `?format=${format}&workspace=prod`, other);
    expect(named).toEqual([expect.stringContaining(type), expect.stringContaining('composition.created')]);
    expect(named).toEqual(await read(site.api, '?workspace=prod', type));
    const [, limited] = await read(scoped, `?format=${format}`, 'text/html');
    expect([limited.includes('stage'), limited.includes('prod')]).toEqual([true, false]);
  }
  for (const query of ['format=json', 'format=', 'format=csv&format=csv']) {
    const { status, body } = await site.api.send('GET', `${T}/history?${query}`);
    expect([status, body.errors]).toEqual([422, [{ path: '.format', message: 'must be ndjson or csv' }]]);
  }
  expect(await statusOf(site.api, `${T}/drift?format=csv`)).toBe(422);
});

test('without a provider, the methods of signing in say so', async () => {
  const stranger = site.api.withToken();
  expect(await stranger.ok('GET', '/auth/methods')).toEqual({ provider: false });
  expect(await statusOf(stranger, '/auth/login')).toBe(404);
});
