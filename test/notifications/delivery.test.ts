// What a receiver gets, and what each of its answers leads to.
import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import { IRREVERSIBLE } from '@plumbline/model';
import { trimHistory, type Database } from '@plumbline/store';
import { openDatabase } from '../api/fixtures';
import { serveHttps } from '../clusters/https-server';
import { eventually, freshSettings, sharedCluster, startReplica, type Replica, type TestCluster } from '../support';
import { HIDDEN, Receiver, startReceiver } from './receiver';
import { FAILED, newTenant, numbered } from './tenant';

let replica: Replica;
let db: Database;
let cluster: TestCluster;

const started = (async () => {
  cluster = await sharedCluster();
  const NODE_EXTRA_CA_CERTS = join(dirname(cluster.address.kubeconfig), 'certs', 'apiserver.crt');
  replica = await startReplica(await freshSettings({ NODE_EXTRA_CA_CERTS }));
  db = openDatabase(replica.settings);
})();
const tenantOf = () => started.then(() => newTenant(replica.api, db));

const metricOf = async (name: string, tenant: string) =>
  Number(
    new RegExp(`^${name}{tenant="${tenant}",subscription="hook"} (\\d+)`, 'm').exec(
      await (await fetch(replica.metricsUrl)).text(),
    )?.[1],
  );

test.concurrent('each entry is a signed CloudEvent, with the entry as the history gives it', async () => {
  const tenant = await tenantOf();
  await tenant.append('before');
  const receiver = await tenant.subscribe();
  await tenant.append('größe 🙂 "quoted"\n', { type: 'child.created' }, 'second');
  await receiver.gets('größe 🙂 "quoted"\n', 'second');
  const [second, first] = await replica.api.list(`${tenant.T}/history?type=hook.failed`);
  expect(receiver.entries()).toEqual([first, second]);
  expect(receiver.calls[0]).toMatchObject({
    path: `/hooks/${HIDDEN}?key=${HIDDEN}`,
    headers: { 'content-type': 'application/cloudevents+json', 'webhook-id': `msg_${first.hash}` },
  });
  expect({ ...receiver.eventOf(receiver.calls[0]) }).toMatchObject({
    ...{ type: 'dev.plumbline.hook.failed', source: tenant.T, subject: 'prod/shop', time: first.time },
    sequence: '00000000000000000004',
  });
  expect(await tenant.status({ deliveredSeq: 6 })).toEqual({ state: 'active', deliveredSeq: 6, skipped: 0, missed: 0 });
});

test.concurrent(
  'a replay goes over many stretches of the history, and a filter picks as the history does',
  async () => {
    const tenant = await tenantOf();
    const entries = Array.from({ length: 1300 }, (_, i) => ({
      ...FAILED,
      workspace: i % 50 === 0 && (i < 100 || i > 1150) ? 'stage' : 'prod',
      child: { workspace: 'prod', apiVersion: 'v1', kind: i % 100 ? 'Secret' : 'ConfigMap', name: 'a' },
      message: `m${i}`,
    }));
    await tenant.append(...entries);
    const receiver = await tenant.subscribe(204, { after: 0, filter: { workspace: ['stage'], kind: ['configmap'] } });
    await receiver.gets('m0', 'm1200');
    await tenant.status({ deliveredSeq: 1302 });
    await replica.api.ok('PUT', tenant.S, { url: receiver.origin, after: 1000, filter: { workspace: ['stage'] } });
    await receiver.gets('m0', 'm1200', 'm1200', 'm1250');
    expect(receiver.calls[2].headers['webhook-id']).toBe(receiver.calls[1].headers['webhook-id']);
  },
);

test.concurrent.each([307, 401, 403, 404, 408, 429, 500])('after %i the same entry comes again', async (status) => {
  const [tenant, beyond] = [await tenantOf(), await startReceiver()];
  const receiver = await tenant.subscribe((_, response) => {
    response.setHeader('location', beyond.url).setHeader('retry-after', '1');
    return receiver.calls.length > 4 ? 200 : status;
  });
  await tenant.append('a', 'b');
  await tenant.status({ state: 'failing', lastError: expect.stringContaining(`the receiver answers ${status}`) });
  await receiver.gets('a', 'b');
  const tries = receiver.calls.slice(0, 5);
  expect(new Set(tries.map((call) => receiver.eventOf(call).id)).size).toBe(1);
  expect(new Set(tries.map(({ headers }) => headers['webhook-signature'])).size).toBeGreaterThan(1);
  expect(await tenant.status({ state: 'active', skipped: 0 })).not.toHaveProperty('lastError');
  expect(beyond.calls).toEqual([]);
});

test.concurrent.each([
  ['seconds', () => '3'],
  ['a date', () => new Date(Date.now() + 4000).toUTCString()],
])('no new entry cuts short a Retry-After in %s', async (_, header) => {
  const tenant = await tenantOf();
  const receiver = await tenant.subscribe((_, response) => {
    response.setHeader('retry-after', header());
    return receiver.calls.length > 1 ? 200 : 429;
  });
  await tenant.append('a');
  await receiver.called(1);
  await tenant.append('b');
  await receiver.gets('a', 'b');
  expect(receiver.calls[1].at - receiver.calls[0].at).toBeGreaterThan(2900);
});

test.concurrent('an entry that is refused three times is passed over, and counted', async () => {
  const tenant = await tenantOf();
  const receiver = await tenant.subscribe(({ body }) => (body.includes('poison') ? 400 : 200));
  await tenant.append('a', 'poison', 'b');
  await receiver.gets('a', 'b');
  expect(receiver.calls.map(({ status }) => status)).toEqual([200, 400, 400, 400, 200]);
  await tenant.status({
    ...{ state: 'active', skipped: 1, missed: 0 },
    lastError: 'entry 4 was passed over after 3 tries: the receiver answers 400',
  });
  expect(await metricOf('plumbline_subscription_skipped_total', tenant.name)).toBe(1);
  receiver.answering = 200;
  await replica.api.ok('PUT', tenant.S, { url: receiver.origin, after: 3 });
  await receiver.gets('a', 'b', 'poison', 'b');
  expect(await tenant.status({ skipped: 1 })).not.toHaveProperty('lastError');
});

test.concurrent('an entry that is too large for the receiver comes abridged, and the next one whole', async () => {
  const tenant = await tenantOf();
  const receiver = await tenant.subscribe(({ body }) => (body.length > 5000 ? 413 : 200));
  const edit = (message: string, found: string) => ({
    ...{ ...FAILED, message },
    changes: [{ path: '.data.a', change: 'changed' as const, expected: '', found, manager: null, operation: null }],
  });
  await tenant.append(edit('large', 'x '.repeat(4000)), edit('small', 'x'));
  await receiver.gets('large', 'small');
  const [whole, abridged, next] = receiver.calls.map((call) => receiver.eventOf(call));
  expect([abridged.id, abridged.abridged, abridged.data.omittedChanges]).toEqual([whole.id, true, 1]);
  expect([next.abridged, next.data.changes.length]).toEqual([undefined, 1]);
});

test.concurrent('410 disables until the next PUT, which loses nothing', async () => {
  const tenant = await tenantOf();
  const receiver = await tenant.subscribe(410);
  await tenant.append('a');
  await tenant.status({ state: 'disabled', lastError: 'the receiver answers 410' });
  await tenant.append('b');
  await eventually(async () =>
    expect(await metricOf('plumbline_subscription_lag_seconds', tenant.name)).toBeGreaterThan(3),
  );
  expect(receiver.calls).toHaveLength(1);
  expect(await replica.api.list(`${tenant.T}/history?type=subscription.disabled`)).toHaveLength(1);
  receiver.answering = 200;
  expect((await replica.api.ok('PUT', tenant.S, { url: receiver.url })).status.state).toBe('active');
  await receiver.gets('a', 'b');
  await eventually(async () => expect(await metricOf('plumbline_subscription_lag_seconds', tenant.name)).toBe(0));
});

test.concurrent('a receiver that is silent, cuts off or never ends its body holds up no other', async () => {
  const tenant = await tenantOf();
  const silent = await tenant.subscribe(() => undefined);
  await tenant.subscribe((_, response) => void response.destroy(), { name: 'cut' });
  const endless = await tenant.subscribe((_, response) => void response.writeHead(200).write('x'), { name: 'endless' });
  const healthy = await tenant.subscribe(200, { name: 'healthy' });
  await tenant.append(...numbered(3));
  await healthy.gets(...numbered(3));
  await endless.called(3);
  expect(endless.calls.map((call) => endless.eventOf(call).data.message)).toEqual(numbered(3));
  await tenant.status({ state: 'failing', lastError: 'no answer within 15 s' });
  silent.answering = 200;
  await silent.gets(...numbered(3));
});

test.concurrent('an edit that cannot be undone is told, and one that is resolved at once is not', async () => {
  const tenant = await tenantOf();
  const receiver = await tenant.subscribe();
  const resolved = (name: string, message: string, record = randomUUID()) => [
    { type: 'drift.detected' as const, record, message: name },
    { type: 'drift.resolved' as const, record, message },
  ];
  await tenant.append(...resolved('gone', 'it was undone'), ...resolved('stays', IRREVERSIBLE));
  await receiver.gets('stays');
});

test.concurrent('over https, a login in the URL is sent as basic authentication', async () => {
  const [tenant, receiver] = [await tenantOf(), new Receiver()];
  const origin = await serveHttps(cluster, receiver.listener);
  const reply = await replica.api.ok('PUT', tenant.S, { url: `${origin.replace('//', '//me:p%40ss@')}/in` });
  expect(reply.url).toBe(origin);
  receiver.secret = reply.secret;
  await tenant.append('a');
  await receiver.gets('a');
  expect(receiver.calls[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});

test.concurrent("it sees only its maker's workspaces, and ends with its maker's access", async () => {
  const tenant = await tenantOf();
  const owner = await tenant.owner({ workspaces: ['prod'], expiresAt: new Date(Date.now() + 3_600_000) });
  const receiver = await tenant.subscribe(200, { as: owner, filter: {} });
  // The admin does not know the URL, and so must not lend it a wider reach.
  const kept = await replica.api.ok('PUT', tenant.S, { url: receiver.origin, filter: {}, after: 0 });
  expect(kept).toMatchObject({ workspaces: ['prod'], expiresAt: expect.any(String) });
  await tenant.append({ ...FAILED, workspace: 'stage' }, { ...FAILED, concerns: ['stage'] }, 'own');
  await receiver.gets('own');

  await db.query('UPDATE subscriptions SET expires_at = now(), epoch = epoch + 1 WHERE id = $id', { id: kept.id });
  await tenant.append('late');
  await eventually(async () =>
    expect(await metricOf('plumbline_subscription_lag_seconds', tenant.name)).toBeGreaterThan(2),
  );
  await tenant.status({ state: 'disabled', lastError: expect.stringContaining("its maker's access ended") });
  expect(receiver.calls).toHaveLength(1);
  expect((await replica.api.send('PUT', tenant.S, { url: receiver.origin })).status).toBe(422);
  await replica.api.ok('PUT', tenant.S, { url: receiver.url });
  await receiver.gets('own', 'late');
});

test.concurrent('a chat gets the first entry at once, and one message for all that came in the next 10 s', async () => {
  const tenant = await tenantOf();
  const receiver = await tenant.subscribe(() => (receiver.calls.length === 1 ? 500 : 200), { format: 'slack' });
  await tenant.append('first');
  await receiver.called(1);
  await tenant.append(...numbered(1200), { type: 'fleet.halted', workspace: 'stage', composition: 'base' });
  await receiver.called(3);
  const [failed, first, digest] = receiver.calls;
  expect([first.body, first.headers['webhook-id']]).toEqual([failed.body, failed.headers['webhook-id']]);
  expect(JSON.parse(first.body).blocks).toMatchObject([
    { text: { type: 'plain_text', text: 'Hook failed: prod/shop\nfirst' } },
    {
      elements: [
        {
          text: expect.stringMatching(
            `^<${replica.api.url}/t/${tenant.name}/w/prod/c/shop[|].*> · [-\\d]{10} [:\\d]{8} UTC$`,
          ),
        },
      ],
    },
  ]);
  expect(digest.at - first.at).toBeGreaterThan(9900);
  expect(JSON.parse(digest.body).blocks[0].text.text).toBe(
    '1201 entries: Hook failed (1200), Fleet halted (1)\nIn prod/shop (1200), stage/base (1)',
  );
  await tenant.status({ deliveredSeq: 1204 });
});

test('where retention overtakes a cursor, it says how many entries it missed, and goes on', async () => {
  const [behind, idle] = [await tenantOf(), await tenantOf()];
  const receiver = await behind.subscribe(410);
  await idle.subscribe();
  await behind.append(...numbered(7));
  await idle.append({ type: 'child.created' });
  await Promise.all([behind.status({ state: 'disabled' }), idle.status({ deliveredSeq: 3 })]);
  await trimHistory(db, 0);
  // The seven, and the entry of its own disabling.
  await behind.status({ state: 'disabled', skipped: 8, missed: 8 });
  receiver.answering = 200;
  await behind.append('after');
  await replica.api.ok('PUT', behind.S, { url: receiver.origin });
  await receiver.gets('after');
  await behind.status({
    state: 'active',
    lastError: 'it has missed 8 entries that retention removed, the last being 10',
  });
  await idle.status({ skipped: 0 });
});

test('after all that, no URL and no body of a reply is in the log, the metrics or the database', async () => {
  const rows = await db.query('SELECT s::text FROM subscriptions s UNION ALL SELECT h::text FROM history h');
  const all = JSON.stringify(rows) + replica.output() + (await (await fetch(replica.metricsUrl)).text());
  expect(all).toContain('a subscription is failing');
  expect(all).not.toMatch(new RegExp(`${HIDDEN}|${Buffer.from(HIDDEN).toString('hex')}|whsec_|p%40ss`));
  expect(replica.log().filter(({ level }) => level === 'error')).toEqual([]);
});
