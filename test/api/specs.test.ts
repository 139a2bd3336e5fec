import { randomBytes } from 'node:crypto';
import { MASK } from '@plumbline/model';
import { readRevision } from '@plumbline/store';
import { definition, map, maps, secret, sentTo, startApi, type Installation } from './fixtures';

let site: Installation;
let api, T, prod, stage, route;

beforeAll(async () => {
  site = await startApi({ PLUMBLINE_MAX_BODY_BYTES: `${8 * 2 ** 20}` });
  ({ api } = site);
});

beforeEach(async () => {
  ({ T, prod, stage } = await site.newTenant());
  route = `${prod}/compositions/shop`;
});

const statusOf = async (...call) => (await api.send(...call)).status;
const refusal = async (...call) => {
  const { status, body } = await api.send(...call);
  return `${status} ${body.detail}`;
};
const paused = async (path) => (await api.ok('GET', path)).status.conditions.find(({ type }) => type === 'Paused');

describe('revisions', () => {
  test('an equal spec makes none, however it is written', async () => {
    expect(await statusOf('PUT', route, { manifests: [map('a')] })).toBe(201);
    const yaml = 'data: {a: "1"}\nmetadata: {name: a, uid: x}\nkind: ConfigMap\napiVersion: v1\n';
    const list = { apiVersion: 'v1', kind: 'List', items: [map('a')] };
    for (const body of [yaml, list, { manifests: yaml, mode: 'revert', adopt: false, overrides: [] }]) {
      expect(await api.send('PUT', route, body)).toMatchObject({ status: 200, body: { generation: 1 } });
    }
    expect(await api.list(`${T}/history?composition=shop`)).toHaveLength(1);
  });

  test('a body of objects keeps the rest, but adopt and source last one revision', async () => {
    const rest = {
      mode: 'report',
      namespace: 'shop',
      overrides: [{ target: { name: 'a' }, patch: { data: { b: '2' } } }],
    };
    await api.ok('PUT', route, { manifests: [map('a')], adopt: true, source: 'first', ...rest });
    const manifests = [map('a', { a: '2' })];
    expect((await api.ok('PUT', route, manifests[0])).spec).toEqual({ manifests, adopt: false, ...rest });
    const { spec } = await api.ok('PUT', `${route}?mode=observe&source=third`, manifests[0]);
    expect(spec).toMatchObject({ ...rest, mode: 'observe', source: 'third' });
    expect(await refusal('PUT', `${route}?mode=report`, { manifests, mode: 'revert' })).toMatch(/^422 .mode/);
  });

  test('PATCH merges, and a rollback restores', async () => {
    expect(await statusOf('PATCH', route, { mode: 'report' })).toBe(404);
    const first = await api.ok('PUT', route, { manifests: [secret('one')], source: 's', drift: { additions: 'keep' } });
    expect((await api.ok('PATCH', route, {})).generation).toBe(1);
    const patched = await api.ok('PATCH', route, { mode: 'report', drift: { additions: null, allowHold: false } });
    expect(patched.spec).toEqual({ ...first.spec, source: undefined, mode: 'report', drift: { allowHold: false } });
    expect((await readRevision(site.db, first.uid, 2)).spec.manifests[0].data).toEqual({ password: btoa('one') });
    expect(await refusal('PATCH', route, { manifests: null })).toMatch(/^422 .*delete the composition/);
    expect(await api.ok('POST', `${route}/rollback`, { generation: 1 })).toMatchObject({
      generation: 3,
      spec: { ...first.spec, mode: 'report' },
    });
    expect(await statusOf('POST', `${route}/rollback`, { generation: 9 })).toBe(404);
    expect((await api.list(`${route}/revisions?pageSize=2`)).map(({ generation }) => generation)).toEqual([3, 2, 1]);
  });

  test('a rollback brings back neither the mode nor `adopt`', async () => {
    await api.ok('PUT', route, { manifests: [map('old')], mode: 'observe', adopt: true });
    await api.ok('PUT', route, { manifests: [map('new')] });
    const rollBack = async (more?) => (await api.ok('POST', `${route}/rollback`, { generation: 1, ...more })).spec;
    expect(await rollBack()).toMatchObject({ manifests: [map('old')], mode: 'revert', adopt: false });
    expect(await rollBack({ adopt: true })).toMatchObject({ mode: 'revert', adopt: true });
  });

  test('the ETag follows the spec alone', async () => {
    expect(await statusOf('PUT', route, map('a'), { 'if-match': '*' })).toBe(412);
    const etag = (await api.send('PUT', route, map('a'))).headers.get('etag');
    await api.ok('POST', `${route}/pause`, { reason: 'x' });
    expect(await statusOf('PUT', route, map('b'), { 'if-match': etag })).toBe(200);
    expect(await statusOf('DELETE', route, undefined, { 'if-match': etag })).toBe(412);
  });

  test('a large prune needs confirming, also through another namespace or a rollback', async () => {
    await api.ok('PUT', route, { manifests: maps(1) });
    await api.ok('PUT', route, { manifests: maps(8) });
    expect(await refusal('PUT', route, { manifests: maps(3) })).toMatch(/^409 this drops 5 of the 8 children/);
    expect(await statusOf('PATCH', route, { namespace: 'other' })).toBe(409);
    expect(await statusOf('POST', `${route}/rollback`, { generation: 1 })).toBe(409);
    expect(await statusOf('POST', `${route}/rollback?confirmPrune=true`, { generation: 1 })).toBe(200);
    await api.ok('PUT', route, { manifests: maps(8) });
    expect(await statusOf('PUT', route, { manifests: maps(4) })).toBe(200);
  });

  test('Secrets are masked, and the mask cannot be sent back', async () => {
    const overrides = [{ target: { name: 'db' }, patch: { stringData: { user: 'hidden-user' } } }];
    const reply = await api.send('PUT', route, { manifests: [secret('hidden-word')], overrides });
    expect(reply.body.spec.manifests[0].data).toEqual({ password: MASK });
    expect(reply.text).not.toMatch(/hidden/);
    expect((await api.ok('GET', `${route}/revisions/1`)).spec).toEqual(reply.body.spec);
    expect(await statusOf('PUT', route, reply.body.spec)).toBe(422);
    expect(await statusOf('PATCH', route, { overrides: reply.body.spec.overrides })).toBe(422);
  });

  test('one that is being deleted takes no spec, and one of a fleet only a pause', async () => {
    const { uid } = await api.ok('PUT', route, map('a'));
    await site.db.prisma.composition.update({ where: { id: uid }, data: { owner: { type: 'fleet', name: 'base' } } });
    expect(await refusal('PUT', route, map('b'))).toMatch(/^409 .*the fleet "base"/);
    expect(await statusOf('DELETE', route)).toBe(409);
    expect(await statusOf('POST', `${route}/pause`, { reason: 'x' })).toBe(200);

    await api.ok('PUT', `${route}2`, map('a'));
    expect(await api.send('DELETE', `${route}2?children=orphan`)).toMatchObject({
      status: 202,
      body: { deletion: 'orphan' },
    });
    expect(await statusOf('PUT', `${route}2`, map('a'))).toBe(409);
    expect(await statusOf('DELETE', `${route}2`)).toBe(409);
  });
});

describe('bodies', () => {
  const json = { 'content-type': 'application/json' };
  const big = (name, bytes) => map(name, { a: 'é'.repeat(bytes / 2) });

  test.each([
    [
      'a form',
      'a=1',
      { 'content-type': 'application/x-www-form-urlencoded' },
      /^415 .*Content-Type: application\/yaml/,
    ],
    ['a malformed type', 'a=1', { 'content-type': 'yaml' }, /^415 /],
    ['YAML called JSON', 'mode: report', json, /^400 .*not JSON/],
    ['a duplicate key', '{"mode": "report", "mode": "revert"}', json, /^400 .*duplicate key "mode"/],
    ['an inexact number', '{"values": {"a": 9007199254740993}}', json, /^422 .*too large/],
    ['an unknown field', { manifests: [map('a')], mdoe: 'report' }, {}, /^422 .*mdoe/],
    ['no children', { manifests: [] }, {}, /^422 .*delete the composition/],
    [
      'an override with no child',
      { manifests: maps(900), overrides: [{ target: { name: 'z' }, patch: {} }] },
      {},
      /^422 .*"z"/,
    ],
    ['an unknown target', { manifests: [sentTo('nowhere')] }, {}, /^422 .*"nowhere" does not exist/],
    ['one huge object', big('huge', 4 * 2 ** 20), {}, /^413 ConfigMap\/huge .*3 MiB/],
    ['a huge body', 'x'.repeat(9 * 2 ** 20), {}, /^413 .*8 MiB/],
  ])('%s is refused, and nothing is stored', async (_, body, headers, expected) => {
    expect(await refusal('PUT', route, body, headers)).toMatch(expected);
    expect(await statusOf('GET', route)).toBe(404);
  });

  test('one of unknown length is cut off at the limit', async () => {
    const body = new Blob(['x'.repeat(9 * 2 ** 20)]).stream();
    const headers = { ...json, authorization: `Bearer ${api.token}` };
    expect((await fetch(api.url + route, { method: 'PUT', headers, body, duplex: 'half' })).status).toBe(413);
  });

  test('a large one comes back whole', async () => {
    const noise = (name) => map(name, { a: randomBytes(700_000).toString('base64') });
    const manifests = [
      noise('a'),
      noise('b'),
      big('c', 2 ** 20),
      JSON.parse(JSON.stringify(map('d')).replace('"a"', '"__proto__"')),
    ];
    await api.ok('PUT', route, { manifests });
    expect(JSON.stringify((await api.ok('GET', route)).spec.manifests.map(({ data }) => data))).toBe(
      JSON.stringify(manifests.map(({ data }) => data)),
    );
  });

  test('other faults of a request are problems too', async () => {
    expect(await refusal('GET', '/v1/nothing')).toMatch(/^404 .*no such route/);
    expect(await refusal('GET', `${T}/workspaces/%ff`)).toMatch(/^400 /);
    expect(await refusal('GET', `${prod}?workspace=stage`)).toMatch(/^422 /);
    expect(await refusal('GET', `${T}/workspaces?pageSize=1001`)).toMatch(/^422 .pageSize.*1000/);
    expect(await refusal('PUT', `${prod}/compositions/a.b`, map('a'))).toMatch(/^422 .*DNS label/);
  });
});

describe('workspaces', () => {
  test('PATCH keeps the credential, and only a change counts as one', async () => {
    const first = await api.ok('GET', prod);
    expect(JSON.stringify(first)).not.toContain(site.account.access.token);
    expect(Date.parse(first.status.credentialExpiresAt)).toBeGreaterThan(Date.now());
    expect((await api.ok('PUT', prod, { kubeconfig: site.kubeconfig })).etag).toBe(first.etag);
    await api.ok('PATCH', prod, { labels: { a: '1', b: '2' }, path: 'root:team' });
    const patched = await api.ok('PATCH', prod, { labels: { a: null } });
    expect([patched.labels, patched.path, patched.status]).toEqual([{ b: '2' }, 'root:team', first.status]);
    expect(await statusOf('PATCH', prod, { labels: null }, { 'if-match': first.etag })).toBe(412);
    expect(await statusOf('PATCH', prod, { path: '../x' })).toBe(422);
    expect(await statusOf('PATCH', prod, { kubeconfig: null })).toBe(422);
  });

  test('a discovered one follows its parent, and is not written itself', async () => {
    const [parent, child] = [await api.ok('GET', prod), await api.ok('GET', stage)];
    await site.db.prisma.workspace.update({
      where: { id: child.uid },
      data: { credential: null, discoveredBy: parent.uid },
    });
    expect(await refusal('PUT', stage, { kubeconfig: site.kubeconfig })).toMatch(/^409 .*discovered through "prod"/);
    await api.ok('PATCH', prod, { kubeconfig: site.account.kubeconfig({ token: 'rotated' }) });
    expect((await api.ok('GET', stage)).etag).not.toBe(child.etag);

    await api.ok('PUT', `${stage}/compositions/a`, map('a'));
    expect(await statusOf('DELETE', prod)).toBe(409);
    expect(await statusOf('DELETE', T)).toBe(409);
    await api.ok('DELETE', `${prod}?forget=true`);
    expect(await api.list(`${T}/workspaces`)).toEqual([]);
    await api.ok('DELETE', T);
    await api.ok('PUT', T, {});
    expect((await api.list(`${T}/history`)).map(({ type }) => type)).toEqual(['tenant.created']);
  });

  test("a target's pause shows on, and wakes, the compositions that reach into it", async () => {
    const { uid } = await api.ok('PUT', route, sentTo('stage'));
    await api.ok('POST', `${stage}/pause`, { reason: 'incident', for: '1h' });
    expect(await paused(route)).toMatchObject({
      status: 'True',
      message: expect.stringMatching(/^workspace stage .*incident$/),
    });
    await api.ok('POST', `${stage}/resume`);
    await api.ok('POST', `${stage}/resume`);
    expect((await paused(route)).status).toBe('False');
    expect((await site.db.prisma.composition.findUnique({ where: { id: uid } })).wanted).toBe(3);
    expect(await api.list(`${T}/history?type=pause.started&type=pause.ended`)).toHaveLength(2);
  });

  test('a pause returns only once earlier intents have expired', async () => {
    const [{ uid }, home] = [await api.ok('PUT', route, map('a')), await api.ok('GET', prod)];
    const intentUntil = new Date(Date.now() + 500);
    const ref = { apiGroup: '', apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default', name: 'a' };
    await site.db.prisma.child.create({
      data: { id: uid, compositionId: uid, targetId: home.uid, ...ref, status: {}, intentUntil },
    });
    const ends = [route, prod].map((path) => api.ok('POST', `${path}/pause`, { reason: 'x' }).then(() => Date.now()));
    expect(Math.min(...(await Promise.all(ends)))).toBeGreaterThanOrEqual(intentUntil.getTime());
  });
});

describe('blueprints', () => {
  test('a changed body makes a version, which a composition pins', async () => {
    const B = `${T}/blueprints/site`;
    expect(await api.send('PUT', B, definition())).toMatchObject({ status: 201, body: { version: 1 } });
    expect(await api.send('PUT', B, definition())).toMatchObject({ status: 200, body: { version: 1 } });
    const { spec } = await api.ok('PUT', route, { blueprint: { name: 'site' }, values: { password: 'hidden' } });
    expect(spec).toMatchObject({ blueprint: { version: 1 }, values: { password: MASK, size: 2 } });
    await api.ok('PUT', B, definition(3));
    expect((await api.ok('PATCH', route, { mode: 'report' })).spec.blueprint.version).toBe(1);
    expect((await api.list(`${B}/versions`)).map(({ version }) => version)).toEqual([2, 1]);
    expect(await statusOf('PATCH', route, { values: { size: 'large' } })).toBe(422);
    expect(await statusOf('PATCH', route, { blueprint: { version: 7 } })).toBe(422);

    expect(await refusal('DELETE', B)).toMatch(/^409 .*prod\/shop/);
    await api.ok('PUT', route, map('a'));
    await api.ok('DELETE', B);
    expect(await statusOf('POST', `${route}/rollback`, { generation: 1 })).toBe(422);
    expect((await api.send('GET', `${route}/revisions/1`)).text).not.toMatch(/hidden/);
    expect(await api.send('PUT', B, definition())).toMatchObject({ status: 201, body: { version: 3 } });
  });

  test('their children count for the prune guard and the limit', async () => {
    await api.ok('PUT', `${T}/blueprints/site`, definition());
    await api.ok('PUT', T, { limits: { children: 9 } });
    const put = (pages) => refusal('PUT', route, { blueprint: { name: 'site' }, values: { pages: [...pages] } });
    expect(await put('abcdefghi')).toMatch(/^409 .*10 children/);
    expect(await put('abcdefgh')).toMatch(/^201/);
    expect(await put('a')).toMatch(/^409 this drops 7 of the 9/);
  });
});
