import { once } from 'node:events';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SignJWT } from 'jose';
import { follow, map, startApi, type Installation } from '../api/fixtures';
import { CLI, eventually, onCleanUp, plumbline, scratchDir, startReplica } from '../support';
import { environment } from '../support/commands';
import { Browser, newKey, startProvider } from './provider';

let site: Installation;
let provider: Awaited<ReturnType<typeof startProvider>>;
let url: string;

beforeAll(async () => {
  provider = await startProvider();
  site = await startApi(provider.settings);
  url = site.api.url;
});

async function signedIn(subject: string, query = '') {
  const browser = new Browser();
  const callback = await browser.request(await browser.signIn(`${url}/auth/login${query}`, subject));
  const headers = { cookie: browser.cookiesFor(url), origin: url };
  const send = (method, path, body?, more?) => site.api.withToken().send(method, path, body, { ...headers, ...more });
  return { callback, headers, send, whoami: async () => (await send('GET', '/v1/whoami')).body };
}

async function tenantWith(grants: Record<string, object>) {
  const tenant = await site.newTenant();
  for (const [name, terms] of Object.entries(grants)) await site.api.ok('PUT', `${tenant.T}/grants/${name}`, terms);
  return tenant;
}

const accessIn = ({ name }, { access }) =>
  access.filter(({ tenant }) => tenant === name).map(({ tenant, ...rest }) => rest);

test('a provider that is down stops no start and no token, and is used once it is up', async () => {
  expect(await site.api.send('GET', '/auth/login')).toMatchObject({
    status: 503,
    body: { detail: expect.stringContaining('provider') },
  });
  expect(await site.api.ok('GET', '/v1/whoami')).toEqual({ name: 'admin', admin: true, access: [] });
  provider.allow(url);
  expect((await new Browser().request(`${url}/auth/login`)).status).toBe(302);
});

test('anyone learns that there is a provider, and a sign-in ends at / unless it says otherwise', async () => {
  expect(await site.api.withToken().ok('GET', '/auth/methods')).toEqual({ provider: true });
  expect((await signedIn('developer')).callback.headers.get('location')).toBe('/');
});

test('a person whom no grant matches has no access and is told so, until one is made', async () => {
  const { T, name } = await site.newTenant();
  const person = await signedIn('developer');
  expect(await person.whoami()).toMatchObject({
    name: 'user:developer@example.test',
    admin: false,
    access: [],
    message: expect.stringContaining('no grant matches'),
  });
  const refusals = [await person.send('GET', T), await person.send('GET', '/v1/tenants/absent')];
  expect(refusals.map(({ status, text }) => [status, text])).toEqual([0, 1].map(() => [403, refusals[0].text]));

  await site.api.ok('PUT', `${T}/grants/shop`, { match: { groups: 'shop' }, role: 'editor', namespaces: ['shop'] });
  expect((await person.whoami()).access).toEqual([{ tenant: name, role: 'editor', namespaces: ['shop'] }]);
  await site.api.ok('DELETE', `${T}/grants/shop`);
  expect((await person.whoami()).access).toEqual([]);
});

test('a session is a hashed random value in a cookie, for 12 hours, and names its person in the history', async () => {
  const { T, prod } = await tenantWith({ shop: { match: { groups: 'shop' }, role: 'editor' } });
  const person = await signedIn('developer', '?returnTo=/t/acme%3Fq%3D1');
  expect([person.callback.status, person.callback.headers.get('location')]).toEqual([302, '/t/acme?q=1']);
  expect(person.callback.headers.getSetCookie().at(-1)).toMatch(
    /^plumbline-session=plc_[\w-]{43}; Max-Age=43\d{3}; Path=\/; HttpOnly; SameSite=Lax$/,
  );
  const secret = person.headers.cookie.split('=')[1];
  expect(JSON.stringify(await site.db.query('SELECT * FROM sessions'))).not.toContain(secret);
  expect((await site.api.withToken(secret).send('GET', '/v1/whoami')).status).toBe(401);

  expect((await person.send('PUT', `${prod}/compositions/app`, { manifests: [map('app')] })).status).toBe(201);
  expect(await site.api.list(`${T}/history?composition=app`)).toMatchObject([
    { actor: 'user:developer@example.test', actorId: 'developer' },
  ]);
});

test('logging out ends the session on every replica, and on its open streams', async () => {
  const { T } = await tenantWith({ all: { match: { groups: 'everyone' }, role: 'viewer' } });
  const second = await startReplica(site.settings, ['--role', 'api']);
  const person = await signedIn('developer');
  const stream = await second.api.withToken().open('GET', `${T}/history/stream`, undefined, person.headers);
  expect(stream.status).toBe(200);
  expect((await person.send('POST', '/auth/logout', undefined, { origin: 'http://other.test' })).status).toBe(403);
  expect((await person.send('POST', '/auth/logout')).body).toEqual({ ended: true });
  expect((await second.api.withToken().send('GET', T, undefined, person.headers)).status).toBe(401);
  await site.api.ok('PUT', T, { limits: { children: 7 } });
  expect(await stream.text()).not.toContain('tenant.updated');
  await second.stop();
});

test("a person's session finds a new grant after it has stopped reading those of others", async () => {
  const tenant = await tenantWith({
    others: { match: { groups: 'others' }, role: 'owner' },
    own: { match: { sub: 'lead' }, role: 'viewer' },
  });
  await site.db.query(`UPDATE grants SET updated_at = now() - interval '1 hour'`);
  const person = await signedIn('lead');
  for (let call = 0; call < 2; call++) expect(accessIn(tenant, await person.whoami())).toEqual([{ role: 'viewer' }]);
  await site.api.ok('PUT', `${tenant.T}/grants/others`, { match: { groups: 'bank' }, role: 'owner' });
  expect(accessIn(tenant, await person.whoami())).toEqual([{ role: 'owner' }, { role: 'viewer' }]);
});

test("what an owner makes outlasts the session, but not the owner's grant", async () => {
  const expiresAt = new Date(Date.now() + 30 * 86_400_000).toISOString();
  const { T } = await tenantWith({ owners: { match: { groups: 'owners' }, role: 'owner', expiresAt } });
  const person = await signedIn('lead');
  expect(
    (await person.send('PUT', `${T}/grants/made`, { match: { groups: 'x' }, role: 'viewer' })).body.expiresAt,
  ).toBe(expiresAt);
  expect((await person.send('POST', `${T}/tokens`, { name: 'made', role: 'viewer' })).status).toBe(403);
});

describe('the flaws that peers have shipped', () => {
  test('a guessable state (GHSA-2m7h-86qq-fp4v): it is random, and works once, in the browser that started', async () => {
    const [victim, other] = [new Browser(), new Browser()];
    const starts = await Promise.all([victim, victim].map((browser) => browser.request(`${url}/auth/login`)));
    const [first, second] = starts.map(({ headers }) => new URL(headers.get('location')!).searchParams);
    for (const name of ['state', 'nonce', 'code_challenge']) {
      expect(first.get(name)).toMatch(/^[\w-]{43}$/);
      expect(first.get(name)).not.toBe(second.get(name));
    }

    const foreign = new URL(await other.signIn(`${url}/auth/login`, 'lead'));
    expect((await victim.request(foreign.href)).status).toBe(401);
    // With the victim's own state, the code still fails, for the other's PKCE verifier.
    const swapped = new URL(foreign);
    swapped.searchParams.set('state', first.get('state')!);
    expect((await victim.request(swapped.href)).status).toBe(401);
    expect(victim.cookiesFor(url)).not.toContain('session');

    const callback = await other.signIn(`${url}/auth/login`, 'lead');
    const cookie = other.cookiesFor(url);
    expect((await other.request(callback)).status).toBe(302);
    expect((await new Browser().request(callback, { headers: { cookie } })).status).toBe(401);
  });

  test("an unchecked audience (GHSA-q9hr-j4rf-8fjc): the provider's token for another client gives nothing", async () => {
    const { T } = await tenantWith({ shop: { match: { groups: 'shop' }, role: 'viewer' } });
    const exchange = async (aud) => {
      const jwt = await new SignJWT({ iss: provider.url, sub: 'developer', groups: ['shop'], aud })
        .setProtectedHeader({ alg: 'RS256', kid: 'provider' })
        .setExpirationTime('5m')
        .sign(provider.key);
      return (await site.api.send('POST', `${T}/token-exchange`, { jwt })).status;
    };
    expect(await Promise.all(['other-client', 'plumbline', undefined, 'plumbline-client'].map(exchange))).toEqual([
      401, 401, 401, 200,
    ]);
  });

  test('empty claims (CVE-2026-23990): they match nothing, and nor does an address that is not verified', async () => {
    const tenant = await tenantWith({
      groups: { match: { groups: '*' }, role: 'viewer' },
      email: { match: { email: '*' }, role: 'owner' },
    });
    const [blank, unverified] = [
      await (await signedIn('blank')).whoami(),
      await (await signedIn('unverified')).whoami(),
    ];
    expect([blank.name, accessIn(tenant, blank)]).toEqual(['user:blank', []]);
    expect([unverified.name, accessIn(tenant, unverified)]).toEqual(['user:unverified', [{ role: 'viewer' }]]);
  });

  test.each(['https://other.test/', '//other.test', '/\\other.test', '/.//other.test'])(
    'an open redirect, to %s',
    async (target) => {
      const { callback } = await signedIn('developer', `?returnTo=${encodeURIComponent(target)}`);
      expect(callback.headers.get('location')).toBe('/');
    },
  );
});

test("a provider's new key counts at once", async () => {
  expect((await signedIn('developer')).callback.status).toBe(302);
  Object.assign(provider, { key: newKey(), kid: 'next' }).allow(url);
  expect((await signedIn('developer')).callback.status).toBe(302);
});

describe('a session from a token', () => {
  async function sessionOf(api) {
    const opened = await api.send('POST', '/auth/session');
    expect(Object.keys(opened.body)).toEqual(['expiresAt']);
    const [header] = opened.headers.getSetCookie();
    const cookie = header.split(';')[0];
    return {
      ...opened.body,
      header,
      cookie,
      send: (method, path, body?, headers?) => api.withToken().send(method, path, body, { cookie, ...headers }),
    };
  }

  test('writes only from our own origin, and cannot renew itself', async () => {
    const { prod, issue } = await site.newTenant();
    const session = await sessionOf(await issue('editor'));
    const resume = async (headers) => (await session.send('POST', `${prod}/resume`, undefined, headers)).status;
    const foreign = [
      {},
      { origin: 'null' },
      { origin: 'http://127.0.0.1:1' },
      { origin: `${url}.other.test` },
      { 'sec-fetch-site': 'same-site' },
      { origin: url, 'sec-fetch-site': 'cross-site' },
      { origin: 'http://other.test', 'sec-fetch-site': 'same-origin' },
    ];
    for (const headers of foreign) expect([headers, await resume(headers)]).toEqual([headers, 403]);
    for (const headers of [{ origin: url }, { 'sec-fetch-site': 'same-origin' }])
      expect(await resume(headers)).toBe(200);
    expect((await session.send('POST', '/auth/session', undefined, { origin: url })).status).toBe(401);
  });

  test('ends with its token, and after 12 hours', async () => {
    const { T, issue } = await site.newTenant();
    const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
    const token = await issue('viewer', { expiresAt });
    const [short, long] = [await sessionOf(token), await sessionOf(await issue('editor'))];
    expect(short.expiresAt).toBe(expiresAt);
    expect(Math.round((Date.parse(long.expiresAt) - Date.now()) / 3_600_000)).toBe(12);
    await site.api.ok('DELETE', `${T}/tokens/${token.id}`);
    expect([(await short.send('GET', T)).status, (await long.send('GET', T)).status]).toEqual([401, 200]);
    await site.db.query(`UPDATE sessions SET expires_at = now() - interval '1 s'`);
    expect((await long.send('GET', T)).status).toBe(401);
    await sessionOf(site.api);
    expect(await site.db.prisma.session.count()).toBe(1);
  });

  test('has a cookie for HTTPS alone behind a proxy that ends it, with no setting', async () => {
    const proxied = { 'x-forwarded-proto': 'https' };
    const opened = await fetch(`${url}/auth/session`, {
      method: 'POST',
      headers: { ...proxied, authorization: `Bearer ${site.api.token}` },
    });
    const [header] = opened.headers.getSetCookie();
    expect(header).toMatch(/^__Host-plumbline-session=.*; Secure/);
    const headers = { ...proxied, cookie: header.split(';')[0], origin: url.replace('http:', 'https:') };
    expect((await site.api.withToken().send('POST', '/auth/logout', undefined, headers)).body).toEqual({ ended: true });
  });

  test('of the admin ends with that token, and behind HTTPS has a cookie that only this host can set', async () => {
    const origin = 'https://plumbline.example.test';
    const other = await startReplica(
      { ...site.settings, PLUMBLINE_ADMIN_TOKEN: 'another-admin-token', PLUMBLINE_PUBLIC_URL: origin },
      ['--role', 'api'],
    );
    const [before, after] = [await sessionOf(site.api), await sessionOf(other.api)];
    expect(after.header).toMatch(/^__Host-plumbline-session=.*; Secure/);
    const whoami = (cookie) => other.api.withToken().send('GET', '/v1/whoami', undefined, { cookie });
    expect([(await whoami(`__Host-${before.cookie}`)).status, (await whoami(after.cookie)).body.admin]).toEqual([
      401,
      true,
    ]);
    const put = async (from) => (await after.send('PUT', '/v1/tenants/by-cookie', {}, { origin: from })).status;
    expect([await put(other.api.url), await put(origin)]).toEqual([403, 201]);
    await other.stop();
  });
});

describe('plumbline login', () => {
  function startLogin(service: string) {
    const env = { XDG_CONFIG_HOME: scratchDir() };
    const child = spawn(process.execPath, [CLI, 'login', '--url', service], { env: environment(env) });
    onCleanUp(() => child.kill('SIGKILL'));
    let said = '';
    child.stderr.on('data', (part) => (said += part));
    const ended = once(child, 'close');
    return { env, child, said: () => said, ended, link: eventually(() => /Open (\S+) in a browser/.exec(said)![1]) };
  }

  test('signs a person in by a browser elsewhere, and logout ends that', async () => {
    const { T, name } = await tenantWith({ shop: { match: { groups: 'shop' }, role: 'viewer' } });
    const login = startLogin(url);
    await new Browser().signIn(await login.link, 'developer');
    expect([await login.ended, login.said()]).toEqual([
      [0, null],
      expect.stringContaining('You are user:developer@example.test'),
    ]);
    const { env } = login;
    expect((await plumbline(`--tenant ${name} get workspaces`, { env })).stdout).toMatch(/^prod /m);
    expect(JSON.parse((await plumbline('whoami --claims', { env })).stdout)).toMatchObject({
      groups: ['shop', 'everyone'],
    });

    const { token } = JSON.parse(readFileSync(join(env.XDG_CONFIG_HOME, 'plumbline/login.json'), 'utf8'));
    const stream = await follow(site.api.withToken(token), `${T}/history/stream`);
    expect(await plumbline('logout', { env })).toMatchObject({ code: 0, stderr: 'You are logged out.\n' });
    await site.api.ok('PUT', T, { limits: { children: 7 } });
    await stream.ended;
    expect([stream.entries(), (await site.api.withToken(token).send('GET', T)).status]).toEqual([[], 401]);
  });

  test('says what has failed where the provider breaks after the approval', async () => {
    provider.failing.add('/me');
    const login = startLogin(url);
    await new Browser().signIn(await login.link, 'developer');
    const [code] = await login.ended;
    provider.failing.clear();
    expect([code, login.said()]).toEqual([
      5,
      expect.stringContaining('was approved, but the provider does not answer'),
    ]);
  });

  test('takes a pasted token where the provider has no device flow', async () => {
    const plain = await startProvider({ deviceFlow: false });
    const replica = await startReplica({ ...site.settings, ...plain.settings }, ['--role', 'api']);
    plain.allow(replica.api.url);
    const before = await signedIn('lead');
    // Subjects and groups mean nothing at another provider.
    expect((await replica.api.withToken().send('GET', '/v1/whoami', undefined, before.headers)).status).toBe(401);

    const login = startLogin(replica.api.url);
    const browser = new Browser();
    const page = await browser.request(await browser.signIn(await login.link, 'lead'));
    expect(browser.cookiesFor(replica.api.url)).toBe('');
    login.child.stdin.write(`${/pls_\S+/.exec(await page.text())![0]}\n`);
    expect([await login.ended, login.said()]).toEqual([
      [0, null],
      expect.stringContaining('You are user:lead@example.test'),
    ]);
    await replica.stop();
  });
});
