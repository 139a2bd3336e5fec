import { generateKeyPairSync } from 'node:crypto';
import { request } from 'node:http';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SignJWT, UnsecuredJWT } from 'jose';
import { definitionOf } from '../workspaces/fixtures';
import { follow, map, sentTo, startApi, type Installation } from '../api/fixtures';
import { eventually, plumbline, program, run, scratchDir, sharedCluster, startReplica } from '../support';
import { Issuer, newKey, serve, servedIssuer } from './issuer';

const issuer = new Issuer();
let site: Installation;
let second;

beforeAll(async () => {
  site = await startApi({ PLUMBLINE_ALLOWED_TARGETS: '127.0.0.1' });
  second = await startReplica(site.settings, ['--role', 'api']);
});

const statusOf = async (api, ...call) => (await api.send(...call)).status;
const exchange = (T, jwt, api = site.api) => api.withToken().send('POST', `${T}/token-exchange`, { jwt });
const inNamespace = (namespace, name = namespace) => ({ namespace, manifests: [map(name)] });

async function tenantWith(grants: Record<string, object>) {
  const tenant = await site.newTenant();
  const put = (name, more) => site.api.ok('PUT', `${tenant.T}/grants/${name}`, issuer.grant(more));
  for (const [name, more] of Object.entries(grants)) await put(name, more);
  return { ...tenant, put };
}

describe('a grant', () => {
  test('is read back, goes into the history, and changes nothing when it is sent again', async () => {
    const { T, put } = await tenantWith({ ci: {} });
    const { etag } = await put('ci', {});
    await put('ci', { role: 'editor', namespaces: ['shop'] });
    expect(await site.api.list(`${T}/grants`)).toMatchObject([
      { name: 'ci', audience: 'plumbline', jwks: issuer.jwks, namespaces: ['shop'] },
    ]);
    expect(await statusOf(site.api, 'DELETE', `${T}/grants/ci`, undefined, { 'if-match': etag })).toBe(412);
    await site.api.ok('DELETE', `${T}/grants/ci`);
    const entries = await site.api.list(`${T}/history?type=grant.created&type=grant.updated&type=grant.deleted`);
    expect(entries.map(({ type }) => type)).toEqual(['grant.deleted', 'grant.updated', 'grant.created']);
    expect(entries[1].message).toMatch(
      /editor of all workspaces, in the namespaces shop; for JWTs of https:.*match \{"project":"shop"\}/,
    );
  });

  test('in YAML keeps its values as they are spelled, and can be read and sent back', async () => {
    const { T } = await site.newTenant();
    const yaml = 'role: viewer\nmatch: {id: 0123, v: 1.10, land: NO, long: 12345678901234567890123, n: 4711, on: True}';
    const grant = await site.api.ok('PUT', `${T}/grants/ci`, yaml, { 'content-type': 'application/yaml' });
    expect(grant.match).toEqual({
      id: '0123',
      v: '1.10',
      land: 'NO',
      long: '12345678901234567890123',
      n: 4711,
      on: true,
    });
    expect(await site.api.ok('PUT', `${T}/grants/ci`, grant)).toEqual(grant);
    const nested = { role: 'viewer', match: { 'kubernetes.io': { namespace: 'shop' } } };
    expect((await site.api.send('PUT', `${T}/grants/ci`, nested)).body.detail).toContain('/outer/inner');
  });

  const rsa = (modulusLength) => generateKeyPairSync('rsa', { modulusLength });
  test.each([
    ['.namespaces', { role: 'owner', namespaces: ['shop'] }],
    ['.namespaces', { namespaces: [] }],
    ['.namespaces[0]', { namespaces: ['shop_%'] }],
    ['.match', { match: {} }],
    ['.jwks', { issuer: undefined }],
    ['.jwks.keys[0].kty', { jwks: { keys: [{ kty: 'oct' }] } }],
    ['.jwks.keys[0].d', { jwks: { keys: [newKey().privateKey.export({ format: 'jwk' })] } }],
    ['.jwks.keys[0]', { jwks: { keys: [rsa(1024).publicKey.export({ format: 'jwk' })] } }],
    ['.jwks.keys[0]', { jwks: { keys: [{ kty: 'EC', crv: 'P-256' }] } }],
    ['.issuer', { jwks: undefined, issuer: 'http://ci.example.test' }],
    ['.issuer', { jwks: undefined, issuer: 'ci.example.test' }],
    ['.issuer', { jwks: undefined, issuer: 'https://127.0.0.2' }],
    ['.expiresAt', { expiresAt: '2001-01-01T00:00:00Z' }],
  ])('is refused for its %s (%#)', async (path, more) => {
    const { T } = await site.newTenant();
    expect((await site.api.send('PUT', `${T}/grants/ci`, issuer.grant(more))).body).toMatchObject({
      status: 422,
      errors: [{ path }],
    });
  });

  test("cannot have the name that would give its JWTs a person's", async () => {
    expect(await statusOf(site.api, 'PUT', `${(await site.newTenant()).T}/grants/user`, issuer.grant({}))).toBe(422);
  });

  test('is no wider than its maker, and ends no later', async () => {
    const { T, issue } = await tenantWith({ wide: {} });
    const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000).toISOString();
    const expiresAt = inMinutes(10);
    const owner = await issue('owner', { workspaces: ['stage'], expiresAt });
    const put = (name, more) =>
      owner.send('PUT', `${T}/grants/${name}`, issuer.grant({ workspaces: ['stage'], ...more }));
    for (const more of [{ workspaces: undefined }, { workspaces: ['stage', 'prod'] }, { expiresAt: inMinutes(11) }])
      expect((await put('made', more)).status).toBe(403);
    expect((await put('wide', {})).status).toBe(409);
    expect((await put('made', { match: { sub: 'made' } })).body.expiresAt).toBe(expiresAt);
    expect((await exchange(T, await issuer.jwt({ sub: 'made', project: 'none' }))).body.expiresAt).toBe(expiresAt);
  });

  test("gives an owner's pipeline no way to a lasting token", async () => {
    const { T } = await tenantWith({ ci: { role: 'owner' } });
    const pipeline = await issuer.login(site.api, T);
    const { expiresAt } = await pipeline.ok('GET', '/v1/whoami');
    expect(Date.parse(expiresAt) - Date.now()).toBeLessThanOrEqual(3_600_000);
    expect(await statusOf(pipeline, 'POST', `${T}/tokens`, { name: 'kept', role: 'owner' })).toBe(403);
    expect((await pipeline.ok('PUT', `${T}/grants/kept`, issuer.grant({}))).expiresAt).toBe(expiresAt);
  });
});

describe('several grants', () => {
  test('allow a call if one of them does, and lists have what any of them reaches', async () => {
    const { T, prod, stage } = await tenantWith({
      shop: { role: 'editor', namespaces: ['shop'] },
      bank: { role: 'editor', namespaces: ['bank'], workspaces: ['prod'] },
      look: { namespaces: ['mail'] },
    });
    for (const namespace of ['mail', 'vault'])
      await site.api.ok('PUT', `${prod}/compositions/${namespace}`, inNamespace(namespace));
    await site.api.ok('PUT', `${prod}/compositions/both`, {
      manifests: ['shop', 'bank'].map((namespace) => map('a', {}, { namespace })),
    });
    const caller = await issuer.login(site.api, T);
    const put = (workspace, name, spec) => statusOf(caller, 'PUT', `${workspace}/compositions/${name}`, spec);
    expect([await put(prod, 'shop', inNamespace('shop')), await put(prod, 'bank', inNamespace('bank'))]).toEqual([
      201, 201,
    ]);
    expect(await put(prod, 'shop', inNamespace('shop', 'again'))).toBe(200);
    expect(
      (await site.api.list(`${T}/history?type=composition.created&actor=bank:job&actor=shop:job`)).map(
        ({ actor }) => actor,
      ),
    ).toEqual(['bank:job', 'shop:job']);

    // None of these does one grant allow.
    expect(await put(stage, 'bank', inNamespace('bank'))).toBe(403);
    expect(
      await put(prod, 'mixed', { manifests: ['shop', 'bank'].map((namespace) => map('a', {}, { namespace })) }),
    ).toBe(403);
    expect(await put(prod, 'shop', inNamespace('bank'))).toBe(403);
    expect(await put(prod, 'away', { namespace: 'bank', manifests: [sentTo('stage')] })).toBeGreaterThanOrEqual(403);
    expect(await statusOf(caller, 'DELETE', `${prod}/compositions/mail`)).toBe(403);
    expect(await statusOf(caller, 'DELETE', `${prod}/compositions/vault`)).toBe(404);

    expect((await caller.list(`${T}/compositions`)).map(({ name }) => name)).toEqual(['bank', 'mail', 'shop']);
    expect(new Set((await caller.list(`${T}/history`)).map(({ composition }) => composition))).toEqual(
      new Set(['bank', 'mail', 'shop']),
    );
    for (const name of ['bank', 'mail', 'shop'])
      expect(await statusOf(caller, 'GET', `${prod}/compositions/${name}`)).toBe(200);
  });

  test("store a blueprint's revision with the limit of the one that reaches its children", async () => {
    const { T, prod } = await tenantWith({
      bank: { role: 'editor', namespaces: ['bank'] },
      shop: { role: 'editor', namespaces: ['shop'] },
    });
    const template = map('a', {}, { namespace: '${schema.spec.place}' });
    await site.api.ok(
      'PUT',
      `${T}/blueprints/site`,
      definitionOf({ spec: { place: 'string' } }, [{ id: 'a', template }]),
    );
    const caller = await issuer.login(site.api, T);
    for (const place of ['shop', 'bank']) {
      await caller.ok('PUT', `${prod}/compositions/${place}`, { blueprint: { name: 'site' }, values: { place } });
      expect(await caller.list(`${prod}/compositions/${place}/revisions`)).toMatchObject([{ actor: `${place}:job` }]);
    }
  });

  test('store it with the widest that reaches what it reads, and never guess', async () => {
    const { T, prod } = await tenantWith({
      bank: { role: 'editor', namespaces: ['bank'] },
      narrow: { role: 'editor', namespaces: ['shop'] },
      shop: { role: 'editor', namespaces: ['shop', 'shop-*'] },
    });
    const externalRef = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'a', namespace: '${schema.spec.place}' },
    };
    const template = map('b', { a: '${source.data.a}' }, { namespace: '${schema.spec.place}' });
    const upload = (name, resources) =>
      site.api.ok('PUT', `${T}/blueprints/${name}`, definitionOf({ spec: { place: 'string' } }, resources));
    await upload('copy', [
      { id: 'source', externalRef },
      { id: 'b', template },
    ]);
    await upload('later', [{ id: 'b', template: map('b'), includeWhen: ['${schema.spec.place == ""}'] }]);
    const caller = await issuer.login(site.api, T);
    const put = (name, blueprint, place, namespace?) =>
      caller.send('PUT', `${prod}/compositions/${name}`, {
        blueprint: { name: blueprint },
        values: { place },
        namespace,
      });

    await put('read', 'copy', 'shop');
    await put('named', 'later', 'any', 'shop');
    for (const name of ['read', 'named'])
      expect(await caller.list(`${prod}/compositions/${name}/revisions`)).toMatchObject([{ actor: 'shop:job' }]);
    expect((await put('open', 'later', 'any')).body).toMatchObject({ status: 422, errors: [{ path: '.namespace' }] });
    expect((await put('beyond', 'copy', 'vault', 'shop')).status).toBe(403);
    expect((await caller.send('PUT', `${prod}/compositions/read`, inNamespace('bank'))).body.detail).toContain(
      'no one grant',
    );
  });

  test('show, however many they are, just what each would alone', async () => {
    const scopes = Array.from({ length: 40 }, (_, at) => ({
      namespaces: at % 13 === 12 ? undefined : [`team${at}`, ...(at % 2 ? [`team${at}-*`] : [])],
      workspaces: at % 13 === 12 ? ['stage'] : [undefined, ['prod'], ['prod', 'stage']][at % 3],
    }));
    const grants = scopes.map((scope, at) => [
      `g${at}`,
      { ...scope, role: 'editor', match: { project: ['shop', `p${at}`] } },
    ]);
    const { T, prod, stage } = await tenantWith(Object.fromEntries(grants));
    const layouts = [['team1'], ['team2', 'team2-a'], ['team3', 'team3-a'], ['team4', 'team5'], ['team39'], ['vault']];
    for (const [at, namespaces] of layouts.entries()) {
      const manifests = namespaces.map((namespace) => map('a', {}, { namespace }));
      for (const workspace of [prod, stage])
        await site.api.ok('PUT', `${workspace}/compositions/c${at}`, { manifests });
    }
    await site.api.ok('PUT', `${prod}/compositions/away`, { namespace: 'team1', manifests: [sentTo('stage')] });

    const seenBy = async (api) => [
      ...(await api.list(`${T}/compositions`)).map(({ workspace, name }) => `${workspace}/${name}`),
      ...(await api.list(`${T}/history?type=composition.created`)).map(({ seq }) => `entry ${seq}`),
    ];
    const alone = new Set();
    for (const at of scopes.keys())
      for (const one of await seenBy(await issuer.login(site.api, T, { project: `p${at}` }))) alone.add(one);
    const caller = await issuer.login(site.api, T);
    expect(new Set(await seenBy(caller))).toEqual(alone);
    const found = [];
    for (const name of ['c0', 'c1', 'c2', 'c3', 'c4', 'c5', 'away', 'absent'])
      found.push(await statusOf(caller, 'PATCH', `${prod}/compositions/${name}`, { mode: 'report' }));
    expect(found).toEqual([200, 404, 200, 404, 200, 404, 404, 404]);
  });

  test('with one issuer and other keys are kept apart', async () => {
    const other = new Issuer();
    const { T, put } = await tenantWith({ ours: {}, theirs: { role: 'owner', jwks: other.jwks } });
    const caller = await issuer.login(site.api, T);
    const roles = async () => (await caller.ok('GET', '/v1/whoami')).access.map(({ role }) => role);
    expect(await roles()).toEqual(['viewer']);
    await put('ours', { jwks: { keys: [other.key.jwk, issuer.key.jwk] } });
    expect(await roles()).toEqual(['viewer']);
    await put('ours', { jwks: other.jwks });
    expect(await statusOf(caller, 'GET', '/v1/whoami')).toBe(401);
  });
});

describe('a grant that is deleted or narrowed', () => {
  test.each([
    ['to other workspaces', { workspaces: ['stage'] }, 404],
    ['to namespaces', { namespaces: ['bank'] }, 404],
    ['to other claims', { match: { project: 'other' } }, 401],
    ['to another audience', { audience: 'other' }, 401],
    ['to another role', { role: 'reporter' }, 403],
    ['or deleted', undefined, 401],
  ])('%s holds at once on another replica, also on an open stream', async (_, more, status) => {
    const { T, prod, put } = await tenantWith({ ci: {} });
    const caller = await issuer.login(second.api, T);
    const stream = await follow(caller, `${T}/history/stream`);
    await site.api.ok('PUT', `${prod}/compositions/before`, inNamespace('shop'));
    await eventually(() => expect(stream.entries()).toHaveLength(1));
    await (more ? put('ci', more) : site.api.ok('DELETE', `${T}/grants/ci`));
    expect(await statusOf(caller, 'GET', `${prod}/compositions/before`)).toBe(status);
    await site.api.ok('PUT', `${prod}/compositions/after`, inNamespace('shop'));
    await stream.ended;
    expect(stream.entries().map(({ composition }) => composition)).toEqual(['before']);
  });

  test('holds for a call whose body was still on its way', async () => {
    const { T, prod } = await tenantWith({ ci: { role: 'editor' } });
    const { token } = await issuer.login(site.api, T);
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const slow = request(`${site.api.url}${prod}/compositions/late`, { method: 'PUT', headers });
    const answered = new Promise((resolve) => slow.on('response', (response) => resolve(response.resume().statusCode)));
    const startedAt = performance.now();
    slow.write(' ');
    await eventually(() => expect(performance.now() - startedAt).toBeGreaterThan(1000));
    await site.api.ok('DELETE', `${T}/grants/ci`);
    slow.end(JSON.stringify(inNamespace('shop')));
    expect([await answered, await site.api.list(`${T}/compositions`)]).toEqual([401, []]);
  });

  test('ends the session that its token has opened', async () => {
    const { T } = await tenantWith({ ci: {} });
    const opened = await (await issuer.login(site.api, T)).send('POST', '/auth/session');
    const read = () =>
      statusOf(site.api.withToken(), 'GET', T, undefined, { cookie: opened.headers.getSetCookie()[0].split(';')[0] });
    expect(await read()).toBe(200);
    await site.api.ok('DELETE', `${T}/grants/ci`);
    expect(await read()).toBe(401);
  });
});

describe('the exchange', () => {
  test('gives the same 401 for all that is wrong, and has the cause in the log', async () => {
    const { T } = await tenantWith({ ci: {} });
    const now = Math.floor(Date.now() / 1000);
    const claims = { iss: issuer.url, aud: 'plumbline', sub: 'job', exp: now + 600, project: 'shop' };
    const forger = Object.assign(new Issuer(), { key: { ...newKey(), kid: issuer.key.kid } });
    const changes = [
      ...[
        { aud: 'other' },
        { aud: undefined },
        { aud: [] },
        { iss: `${issuer.url}/` },
        { project: 'shop2' },
        { project: undefined },
      ],
      ...[
        { exp: now - 1 },
        { exp: undefined },
        { nbf: now + 300 },
        { sub: '' },
        { sub: undefined },
        { sub: 'a\0' },
        { iss: '\0' },
      ],
    ];
    const wrong = [
      ...(await Promise.all(changes.map((change) => issuer.jwt(change)))),
      await forger.jwt(),
      await new SignJWT(claims)
        .setProtectedHeader({ alg: 'HS256', kid: issuer.key.kid })
        .sign(Buffer.from(JSON.stringify(issuer.key.jwk))),
      await new SignJWT(claims).setProtectedHeader({ alg: 'ES256', jwk: forger.key.jwk }).sign(forger.key.privateKey),
      new UnsecuredJWT(claims).encode(),
      ...['', 'a.b.c', 7, undefined],
    ];
    const right = await issuer.jwt();
    const replies = [
      await exchange('/v1/tenants/absent', right, second.api),
      await exchange('/v1/tenants/%00', right, second.api),
    ];
    for (const jwt of wrong) replies.push(await exchange(T, jwt, second.api));
    expect(replies.map(({ status, text }) => [status, text])).toEqual(replies.map(() => [401, replies[0].text]));
    expect((await exchange(T, await issuer.jwt({ aud: ['other', 'plumbline'], nbf: now + 10 }))).status).toBe(200);
    await eventually(() => expect(second.output()).toContain('signature verification failed'));
    expect(second.output()).not.toContain(right.split('.')[2]);
  });

  test('limits a flood of wrong JWTs, which locks out no right one', async () => {
    const { T } = await tenantWith({ ci: {} });
    const replies = await Promise.all(Array.from({ length: 100 }, () => exchange(T, 'wrong', second.api)));
    expect(replies.filter(({ status }) => status === 429).length).toBeGreaterThanOrEqual(20);
    expect(replies.find(({ status }) => status === 429).headers.get('retry-after')).toMatch(/^\d+$/);
    expect((await exchange(T, await issuer.jwt(), second.api)).status).toBe(200);
    expect((await exchange(T, 'x'.repeat(70_000), second.api)).status).toBe(413);
  });

  test("discovers an issuer's keys once, and follows their rotation", async () => {
    const served = await servedIssuer();
    const { T } = await tenantWith({ ci: { issuer: served.url, jwks: undefined } });
    await Promise.all([1, 2, 3].map(() => served.login(site.api, T)));
    expect(served.asked).toEqual(['/.well-known/openid-configuration', '/keys']);
    const old = await served.jwt();
    served.key = newKey();
    await eventually(() => served.login(site.api, T));
    expect((await exchange(T, old)).status).not.toBe(200);
  });

  test('reaches nothing beyond the allowed targets, whatever an issuer answers', async () => {
    const beyond = await servedIssuer({}, '127.0.0.2');
    const pointing = await servedIssuer({ jwks_uri: `${beyond.url}/keys` });
    const redirecting = await serve((_, response) => response.writeHead(302, { location: `${beyond.url}/keys` }).end());
    const posing = await servedIssuer({ issuer: 'https://other.example.test' });
    const endless = await serve((_, response) => response.end(`{"issuer": "${' '.repeat(2 ** 21)}"}`));
    for (const { url } of [pointing, redirecting, posing, endless]) {
      const { T } = await tenantWith({ ci: { issuer: url, jwks: undefined } });
      const signer = Object.assign(new Issuer(url), { key: url === posing.url ? posing.key : beyond.key });
      await eventually(async () => expect((await exchange(T, await signer.jwt())).status).toBe(401));
    }
    expect(beyond.asked).toEqual([]);

    // The list was wider when this grant was made.
    const { T, id } = await tenantWith({ ci: { issuer: pointing.url, jwks: undefined } });
    await site.db.query(`UPDATE grants SET terms = terms || $terms WHERE tenant_id = $id`, {
      id,
      terms: JSON.stringify({ issuer: beyond.url }),
    });
    await eventually(async () => expect((await exchange(T, await beyond.jwt())).status).toBe(401));
    expect(beyond.asked).toEqual([]);
  });

  test('gives a token that gRPC takes, with the same limits', async () => {
    const { T, name, prod } = await tenantWith({ ci: { namespaces: ['shop'] } });
    for (const namespace of ['shop', 'bank'])
      await site.api.ok('PUT', `${prod}/compositions/${namespace}`, inNamespace(namespace));
    const { token } = await issuer.login(site.api, T);
    const call = async (method, request) =>
      run(await program('grpcurl'), [
        ...[
          '-plaintext',
          '-H',
          `authorization: Bearer ${token}`,
          '-d',
          JSON.stringify({ tenant: name, workspace: 'prod', ...request }),
        ],
        ...[site.replica.grpc, `plumbline.v1.CompositionService/${method}`],
      ]);
    expect(JSON.parse((await call('ListCompositions', {})).stdout).items).toMatchObject([{ name: 'shop' }]);
    expect((await call('GetComposition', { composition: 'bank' })).stderr).toContain('NotFound');
    expect((await call('DeleteComposition', { composition: 'shop' })).stderr).toContain('PermissionDenied');
  }, 300_000);
});

describe('the client', () => {
  const ownerIn = ({ name }) => ({
    PLUMBLINE_URL: site.api.url,
    PLUMBLINE_TOKEN: site.api.token,
    PLUMBLINE_TENANT: name,
  });

  test("exchanges a ServiceAccount's token from a real cluster, and keeps the login for its owner alone", async () => {
    const [tenant, cluster, dir] = [await site.newTenant(), await sharedCluster(), scratchDir()];
    const namespace = await cluster.namespace();
    await cluster.kubectl(`-n ${namespace} create serviceaccount deployer`);
    const jwks = await cluster.kubectl('get --raw /openid/v1/jwks');
    const flags = `--issuer https://kubernetes.default.svc --jwks-file - --match /kubernetes.io/namespace=${namespace} --role editor --namespace shop`;
    expect(await plumbline(`grant create pods ${flags}`, { env: ownerIn(tenant), stdin: jwks })).toMatchObject({
      code: 0,
    });
    expect((await plumbline('get grants', { env: ownerIn(tenant) })).stdout).toMatch(
      /^pods +https:\S+ +\/kubernetes.io\S+ +editor +\* +shop /m,
    );

    const env = { XDG_CONFIG_HOME: dir };
    const login = async (more) => {
      writeFileSync(
        join(dir, 'jwt'),
        `\ufeff${await cluster.kubectl(`-n ${namespace} create token deployer${more}`)}\r\n`,
      );
      return plumbline(`login --url ${site.api.url} --tenant ${tenant.name} --jwt-file ${join(dir, 'jwt')}`, { env });
    };
    expect(await login('')).toMatchObject({
      code: 5,
      stderr: expect.stringContaining('"aud":["https://kubernetes.default.svc"]'),
    });
    const file = join(dir, 'plumbline/login.json');
    mkdirSync(join(dir, 'plumbline'));
    writeFileSync(file, '', { mode: 0o644 });
    expect(await login(' --audience plumbline')).toMatchObject({ code: 0 });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const actor = `pods:system:serviceaccount:${namespace}:deployer`;
    expect((await plumbline('whoami', { env })).stdout).toMatch(
      new RegExp(`^${actor} +${tenant.name} +editor +\\* +shop `, 'm'),
    );
    expect(await plumbline('apply app -w prod -n shop -f -', { env, stdin: JSON.stringify(map('app')) })).toMatchObject(
      { code: 0 },
    );
    expect(await site.api.list(`${tenant.T}/history?composition=app`)).toMatchObject([{ actor }]);

    // The environment wins, and the login's token goes to no other address.
    expect((await plumbline('whoami', { env: { ...env, PLUMBLINE_TOKEN: site.api.token } })).stdout).toMatch(
      /^admin /m,
    );
    const other = await serve((_, response) => response.end());
    expect(await plumbline('whoami', { env: { ...env, PLUMBLINE_URL: other.url } })).toMatchObject({ code: 5 });
    expect(other.asked).toEqual([]);
    expect(await plumbline('whoami', { env: { ...env, PLUMBLINE_URL: `${site.api.url}/` } })).toMatchObject({
      code: 0,
    });

    const { token } = JSON.parse(readFileSync(file, 'utf8'));
    expect(await plumbline('logout', { env })).toMatchObject({ code: 0 });
    expect([
      statSync(file, { throwIfNoEntry: false }),
      await statusOf(site.api.withToken(token), 'GET', tenant.T),
    ]).toEqual([undefined, 401]);
  });

  test("in GitHub Actions, fetches the job's own JWT", async () => {
    const tenant = await site.newTenant();
    const stdin = `issuer: ${issuer.url}\njwks: ${JSON.stringify(issuer.jwks)}\nmatch: {repository_id: 4711}\nrole: viewer\n`;
    expect(await plumbline('grant create ci -f -', { env: ownerIn(tenant), stdin })).toMatchObject({ code: 0 });
    const runner = await serve(async ({ url, headers }, response) => {
      if (headers.authorization !== 'Bearer of-the-job') return response.writeHead(403).end();
      response.end(
        JSON.stringify({
          value: await issuer.jwt({
            aud: new URL(url, runner.url).searchParams.get('audience'),
            repository_id: '4711',
          }),
        }),
      );
    });
    const job = {
      ...ownerIn(tenant),
      PLUMBLINE_TOKEN: undefined,
      XDG_CONFIG_HOME: scratchDir(),
      CI: 'true',
      GITHUB_ACTIONS: 'true',
      RUNNER_TEMP: scratchDir(),
    };
    expect(await plumbline('login', { env: job })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('id-token: write'),
    });
    const env = {
      ...job,
      ACTIONS_ID_TOKEN_REQUEST_URL: `${runner.url}/token?api-version=2.0`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'of-the-job',
    };
    expect(await plumbline('login', { env })).toMatchObject({
      code: 0,
      stdout: '',
      stderr: expect.stringContaining('You are ci:job'),
    });
    expect(runner.asked).toEqual(['/token?api-version=2.0&audience=plumbline']);
    expect(await plumbline('get workspaces', { env })).toMatchObject({ code: 0 });
    // The runner's next job has the same home.
    const next = await plumbline('get workspaces', { env: { ...env, RUNNER_TEMP: scratchDir() } });
    expect(next).toMatchObject({ code: 5, stderr: expect.stringContaining('PLUMBLINE_TOKEN is not set') });
    expect(await plumbline('grant delete ci', { env: ownerIn(tenant) })).toMatchObject({ code: 0 });
    expect(await plumbline('get workspaces', { env })).toMatchObject({ code: 5 });
  });

  test('says that a damaged JWT is none, and does not blame the grant', async () => {
    const { PLUMBLINE_TOKEN: _, ...chosen } = ownerIn(await tenantWith({ ci: {} }));
    const jwt = await issuer.jwt();
    for (const stdin of [`Bearer ${jwt}`, `${jwt.slice(0, 20)}\n${jwt.slice(20)}`, JSON.stringify({ value: jwt })]) {
      const { stderr } = await plumbline('login --jwt-file -', {
        env: { ...chosen, XDG_CONFIG_HOME: scratchDir() },
        stdin,
      });
      expect(stderr).toContain('What was given is no JWT');
    }
  });

  test('makes a token for some namespaces', async () => {
    const env = ownerIn(await site.newTenant());
    const { stdout } = await plumbline('token create team --role editor --namespace shop --namespace shop-*', { env });
    expect((await site.api.withToken(stdout.trim()).ok('GET', '/v1/whoami')).access).toMatchObject([
      { namespaces: ['shop', 'shop-*'] },
    ]);
  });
});
