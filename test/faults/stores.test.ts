// Redis and Postgres fail under one replica, which has servers of its own.
import { Redis } from 'ioredis';
import { eventually, freshDatabase, ownPostgres, ownRedis, startKubeRelay, startRelay, startWorld } from '../support';
import type { Relay, Trap, World } from '../support';
import { connect, query } from './database';
import { Sample } from './sample';

let world: World;
let postgres: Awaited<ReturnType<typeof ownPostgres>>;
let redis: Awaited<ReturnType<typeof ownRedis>>;
let relays: { postgres: Relay; redis: Relay };
/** Settings that pass by the relays. */
let direct: { PLUMBLINE_DATABASE_URL: string };

const logged = (text: RegExp) => world.replica.log().filter(({ msg }) => text.test(msg)).length;

async function doesItsWork(sample: Sample): Promise<void> {
  await sample.edit('a');
  await sample.revertsOnce('a');
  await sample.compose({ a: '2', b: '1' });
}

/** Holds the head of each tenant's history, as a frozen replica would, so that every commit with an entry waits. */
async function lockHistory() {
  const client = await connect(direct);
  await client.query('BEGIN; SELECT FROM chain_heads FOR UPDATE');
  return { unlock: () => client.end() };
}

const waiting = () => query(direct, `SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'`);

/** Lets a trapped write end, and leaves the commit of its outcome waiting in Postgres. */
async function stallOutcome(trap: Trap) {
  await eventually(() => expect(trap.caught).toHaveLength(1));
  const lock = await lockHistory();
  await trap.release();
  await eventually(async () => expect(await waiting()).toHaveLength(1));
  return lock;
}

beforeAll(async () => {
  [postgres, redis] = await Promise.all([ownPostgres(), ownRedis()]);
  direct = { PLUMBLINE_DATABASE_URL: await freshDatabase(postgres.url) };
  relays = { postgres: await startRelay(direct.PLUMBLINE_DATABASE_URL), redis: await startRelay(redis.url) };
  world = await startWorld({
    settings: { PLUMBLINE_DATABASE_URL: relays.postgres.url, PLUMBLINE_REDIS_URL: relays.redis.url },
  });
  // A tenant with a rate limit needs Redis for every call.
  await world.api.ok('PUT', world.tenant, { limits: { requestsPerSecond: 10_000 } });
});

afterEach(() => Object.values(relays).forEach((relay) => relay.mend()));

describe('Redis', () => {
  test('while it is down, work goes on, and the log says so once', async () => {
    const sample = await Sample.create(world, { a: '1' });
    await redis.stop();
    await doesItsWork(sample);
    await redis.start();
    await eventually(() => expect([logged(/Redis is unreachable/), logged(/Redis answers again/)]).toEqual([1, 1]));
  });

  test('an outage that ends before the first retry is logged too', async () => {
    const counts = () => [logged(/Redis is unreachable/), logged(/Redis answers again/)];
    const before = counts();
    relays.redis.cut();
    relays.redis.mend();
    await eventually(() => expect(counts()).toEqual(before.map((count) => count + 1)));
  });

  test('while it is silent, calls are answered and work goes on', async () => {
    const sample = await Sample.create(world, { a: '1' });
    const before = logged(/Redis is unreachable/);
    relays.redis.hang();
    await doesItsWork(sample);
    await eventually(() => expect(logged(/Redis is unreachable/)).toBe(before + 1));
    relays.redis.mend();
    await eventually(() => expect(logged(/Redis answers again/)).toBe(before + 1));
  });

  test('jobs that it loses are done all the same', async () => {
    const samples = await Promise.all(Array.from({ length: 12 }, () => Sample.create(world)));
    const client = new Redis(redis.url);
    const emptying = setInterval(() => void client.flushall(), 2);
    try {
      await Promise.all(samples.map((sample) => sample.compose({ a: '1' }).then(() => doesItsWork(sample))));
    } finally {
      clearInterval(emptying);
      await client.quit();
    }
  });
});

describe('Postgres', () => {
  test('while it is down nothing is written, and after its restart nothing is missing', async () => {
    const sample = await Sample.create(world, { a: '1' });
    await postgres.stop();
    await sample.edit('a');
    await eventually(() => expect(logged(/until Postgres answers/)).toBe(1));
    const { connections } = relays.postgres;
    await eventually(() => expect(relays.postgres.connections).toBeGreaterThan(connections + 5));
    const statusOf = async (path: string) => (await world.api.send('GET', path)).status;
    expect(await Promise.all([sample.route, '/readyz', '/healthz'].map(statusOf))).toEqual([503, 503, 200]);
    expect(await sample.live()).toEqual({ a: 'edited+stray' });

    await postgres.start();
    await sample.revertsOnce('a');
    expect([logged(/until Postgres answers/), logged(/a pass failed/)]).toEqual([1, 0]);
  });

  test('a commit that ends after its connection was lost is not made twice', async () => {
    const kube = await startKubeRelay(world.cluster);
    const workspace = await world.api.register('acme', 'relayed', world.account.kubeconfig({ server: kube.url }));
    const sample = await Sample.create({ ...world, workspace }, { a: '1' });
    const trap = kube.trap(sample.request('apply', 'a'), 'hold reply');
    await sample.edit('a');
    const { unlock } = await stallOutcome(trap);

    relays.postgres.cut();
    relays.postgres.mend();
    await eventually(async () => expect(await waiting()).toHaveLength(2));
    await unlock();
    await sample.compose({ a: '2' });
    await sample.revertsOnce('a');
  });

  test('an event that lags behind a revert is not recorded again after a failed pass', async () => {
    const kube = await startKubeRelay(world.cluster);
    const workspace = await world.api.register('acme', 'lagging', world.account.kubeconfig({ server: kube.url }));
    const sample = await Sample.create({ ...world, workspace }, { a: '1' });
    const passEventsUpTo = kube.delayWatches();
    await sample.edit('a');
    await sample.compose({ a: '2' });
    await sample.compose({ a: '1' }); // So that it is again as the watch last showed it.

    const trap = kube.trap(sample.request('apply', 'b'), 'hold reply');
    await sample.submit({ a: '1', b: '1' });
    const { unlock } = await stallOutcome(trap);
    await query(direct, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'`);
    await unlock();
    await sample.settles({ a: '1', b: '1' });

    const before = kube.requests.length;
    passEventsUpTo(/edited/);
    await eventually(() => expect(kube.requests.slice(before).some(sample.request('get', 'a'))).toBe(true));
    await sample.revertsOnce('a');
  });

  test('leases are renewed while calls that wait hold every connection', async () => {
    const tenants = ['a', 'b', 'c'].map((name) => `/v1/tenants/${name}`);
    for (const tenant of tenants) await world.api.ok('PUT', tenant, {});
    const { unlock } = await lockHistory();
    const mint = (i: number) => world.api.send('POST', `${tenants[i % 3]}/tokens`, { name: `t${i}`, role: 'viewer' });
    const calls = Array.from({ length: 25 }, (_, i) => mint(i));
    await eventually(async () => expect((await waiting()).length).toBeGreaterThanOrEqual(19));
    const expiry = () => query(direct, 'SELECT max(expires_at) FROM replicas');
    const before = await expiry();
    await eventually(async () => expect(await expiry()).not.toEqual(before), 6000).finally(unlock);
    await Promise.all(calls);
  });
});
