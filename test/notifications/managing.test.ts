// Subscriptions through REST and the client. No composer runs, so nothing is sent but samples.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startApi, type Installation } from '../api/fixtures';
import { plumbline, scratchDir } from '../support';
import { HIDDEN, startReceiver, type Receiver } from './receiver';
import { newTenant } from './tenant';

let site: Installation;
let receiver: Receiver;
let tenant: Awaited<ReturnType<typeof newTenant>>;

beforeAll(async () => void (site = await startApi()));
beforeEach(async () => {
  [receiver, tenant] = await Promise.all([startReceiver(), newTenant(site.api, site.db)]);
});

test('only the reply that creates it has the secret, and it can be read and sent back', async () => {
  const { api } = site;
  const made = await api.send('PUT', tenant.S, `url: ${receiver.url}\nfilter: { workspace: [prod] }`);
  expect([made.status, made.body.url, made.body.format]).toEqual([201, receiver.origin, 'cloudevents']);
  const { secret, ...shown } = made.body;
  expect(await api.list(`${tenant.T}/subscriptions`)).toEqual([shown]);
  expect(await api.ok('PUT', tenant.S, made.body)).toEqual(shown);
  expect(await api.ok('PUT', tenant.S, { ...shown, filter: {} })).not.toHaveProperty('secret');
  expect((await api.send('PUT', tenant.S, shown, { 'if-match': shown.etag })).status).toBe(412);
  expect((await api.send('DELETE', tenant.S, undefined, { 'if-match': shown.etag })).status).toBe(412);

  receiver.secret = secret;
  receiver.answering = 418;
  expect(await api.ok('POST', `${tenant.S}/test`)).toEqual({ status: 418 });
  expect(receiver.calls[0].path).toContain(HIDDEN);
  expect(receiver.eventOf(receiver.calls[0])).toMatchObject({
    type: 'dev.plumbline.subscription.test',
    data: { seq: 0 },
  });
  receiver.answering = (_, response) => void response.destroy();
  expect(await api.ok('POST', `${tenant.S}/test`)).toEqual({ error: 'other side closed' });
  const mistaken = await newTenant(api, site.db);
  await api.ok('PUT', mistaken.S, { url: receiver.url.replace('http:', 'https:') });
  expect((await api.ok('POST', `${mistaken.S}/test`)).error).toMatch(/^TLS has failed: [a-z ]+$/);

  await api.ok('DELETE', tenant.S);
  const history = await api.list(`${tenant.T}/history`);
  expect(history.map(({ type }) => type)).toEqual([
    'subscription.deleted',
    'subscription.updated',
    'subscription.created',
    'tenant.created',
  ]);
  expect(history[2].message).toBe(
    `subscription hook (${shown.id}): cloudevents to ${receiver.origin}; after entry 1; filter {"workspace":["prod"]}`,
  );
});

test.each([
  [{ url: undefined }, '.url: is required'],
  [{ url: `ftp://127.0.0.1/${HIDDEN}` }, '.url: must be an https URL'],
  [{ url: `http://127.0.0.1/${HIDDEN}\nhttp://127.0.0.1/` }, '.url: must be an https URL'],
  [{ url: 'http://127.0.0.1:1', id: 'as-it-was-read' }, '.url: is only an origin'],
  [{ workspaces: ['prod'] }, ".workspaces: are its maker's"],
  [{ expiresAt: '2099-01-01T00:00:00Z' }, ".expiresAt: is its maker's"],
  [{ secret: 'whsec_mine' }, '.secret: is made by the service'],
  [{ format: 'teams' }, '.format'],
  [{ after: 2 }, '.after: is beyond the newest entry, which is 1'],
  [{ filter: { type: ['drift.revert'] } }, '.filter.type[0]: is no type of history entry'],
  [{ filter: { workspace: 'prod' } }, '.filter.workspace'],
  [{ filter: { workspace: [] } }, '.filter.workspace'],
  [{ filter: { workspaces: ['prod'] } }, 'workspaces'],
  [{ filter: { path: ['[['] } }, '.filter.path[0]'],
])('%j is refused', async (terms, cause) => {
  const { status, body, text } = await site.api.send('PUT', tenant.S, { url: receiver.url, ...terms });
  expect([status, body.detail]).toEqual([422, expect.stringContaining(cause)]);
  expect(text).not.toContain(HIDDEN);
});

test('the origin with a slash after it does not replace the stored URL', async () => {
  const { api } = site;
  const stored = await tenant.subscribe();
  const { status, body } = await api.send('PUT', tenant.S, { url: `${stored.origin}/` });
  expect([status, body.detail]).toEqual([422, expect.stringContaining('.url: may mean the stored URL or the root')]);
  await api.ok('POST', `${tenant.S}/test`);
  expect(stored.calls[0].path).toContain(HIDDEN);

  // Where the root is what is stored, or the origin is another, only one thing can be meant.
  for (const format of ['cloudevents', 'slack']) await api.ok('PUT', tenant.S, { url: `${receiver.origin}/`, format });
  await api.ok('POST', `${tenant.S}/test`);
  expect(receiver.calls[0].path).toBe('/');
});

test('an owner of some workspaces can neither read nor replace a wider one', async () => {
  await tenant.subscribe();
  const owner = await tenant.owner({ workspaces: ['prod'] });
  expect(await owner.list(`${tenant.T}/subscriptions`)).toEqual([]);
  expect((await owner.send('PUT', tenant.S, { url: receiver.url })).status).toBe(409);
});

test('a tenant has a limit of them, and they go with it', async () => {
  await tenant.subscribe();
  await site.db.query(
    `INSERT INTO subscriptions (id, tenant_id, name, endpoint, format, scope, console_url, delivered_seq, progress)
     SELECT gen_random_uuid(), tenant_id, 's' || n, endpoint, format, scope, console_url, 0, progress
     FROM subscriptions, generate_series(2, 1000) n WHERE tenant_id = $id`,
    { id: tenant.id },
  );
  const { body } = await site.api.send('PUT', `${tenant.T}/subscriptions/more`, { url: receiver.url });
  expect(body.detail).toContain('the limit of 1000 subscriptions');
  await site.api.ok('DELETE', tenant.T);
  expect(await site.db.prisma.subscription.count({ where: { tenantId: tenant.id } })).toBe(0);
});

test('the client adds, lists, tests and deletes', async () => {
  const env = {
    PLUMBLINE_URL: site.api.url,
    PLUMBLINE_TOKEN: site.api.token,
    PLUMBLINE_TENANT: tenant.name,
    PLUMBLINE_WORKSPACE: 'prod',
  };
  const run = (args: string, stdin?: string) => plumbline(args, { env, stdin });
  const file = join(scratchDir(), 'subscription.yaml');
  writeFileSync(file, Buffer.from(`\ufeffurl: ${receiver.url}\r\nformat: slack\r\n`, 'utf16le'));
  const [added, chat, all, ...refused] = await Promise.all([
    run('subscription add hook - --filter kind=A --filter kind=B --attention', `\ufeff${receiver.url}\r\n`),
    run(`subscription add chat -f ${file}`),
    run(`subscription add all ${receiver.url} --everything --after 0`),
    run(`subscription add x --url ${receiver.url}`),
    run(`subscription add x ${receiver.url} -w prod`),
    run(`subscription add x ${receiver.url} --filter attention=true`),
  ]);
  expect([added.code, chat.code, chat.stdout, all.code]).toEqual([0, 0, expect.stringMatching(/^whsec_/), 0]);
  expect(refused.map(({ code, stderr }) => [code, stderr])).toEqual([
    [2, expect.stringContaining("--url is the service's address")],
    [2, expect.stringContaining('--filter workspace=NAME')],
    [2, expect.stringContaining('Give --attention')],
  ]);
  receiver.secret = added.stdout.trim();
  const [tested, listed] = await Promise.all([run('subscription test hook'), run('get subscriptions -o csv')]);
  expect([tested.code, receiver.entries().length, receiver.calls[0].path]).toEqual([
    0,
    1,
    `/hooks/${HIDDEN}?key=${HIDDEN}`,
  ]);
  expect(listed.stdout.match(/^\w+,active,.*?(?=,\d+,0,)/gm)).toEqual([
    `all,active,cloudevents,${receiver.origin},*`,
    `chat,active,slack,${receiver.origin},attention`,
    `hook,active,cloudevents,${receiver.origin},"kind=A|B,attention"`,
  ]);
  receiver.answering = 404;
  const [failed, deleted] = await Promise.all([run('subscription test chat'), run('subscription delete hook')]);
  expect([failed.code, failed.stderr, deleted.code]).toEqual([1, expect.stringContaining('answers 404'), 0]);
  expect((await site.api.send('GET', tenant.S)).status).toBe(404);
});
