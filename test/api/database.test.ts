// What the store needs of Prisma's transactions, errors and columns.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Database, findDrift, isUnavailable, migrate } from '@plumbline/store';
import { eventually, freshSettings, ROOT, startRelay, type Settings } from '../support';
import { openDatabase } from './fixtures';

type Transaction = Parameters<Parameters<Database['transaction']>[0]>[0];

let settings: Settings;
let db: Database;

beforeAll(async () => {
  settings = await freshSettings();
  await migrate(settings.PLUMBLINE_DATABASE_URL, join(ROOT, 'prisma/migrations'));
  db = openDatabase(settings);
});

const newTenant = (on: Transaction = db) => on.prisma.tenant.create({ data: { id: randomUUID(), name: randomUUID() } });

const failureOf = (call: Promise<unknown>) =>
  call.then(
    () => expect('it succeeded').toBe('it failed'),
    (error: unknown) => error,
  );

async function openRelayed() {
  const relay = await startRelay(settings.PLUMBLINE_DATABASE_URL);
  return { relay, relayed: openDatabase({ ...settings, PLUMBLINE_DATABASE_URL: relay.url }) };
}

/** The two ways in which a transaction locks a tenant's row. Prisma wraps the errors of its own. */
const LOCKS: [string, (tx: Transaction, id: string) => Promise<unknown>][] = [
  ['Prisma', (tx, id) => tx.prisma.tenant.updateMany({ where: { id }, data: { limits: {} } })],
  ['SQL', (tx, id) => tx.query('SELECT FROM tenants WHERE id = $id FOR UPDATE', { id })],
];

describe.each(LOCKS)('a statement in %s', (_, lock) => {
  test('that loses a deadlock has its transaction run again', async () => {
    const [a, b] = [await newTenant(), await newTenant()];
    let firstLocks = 0;
    const lockBoth = (first: string, second: string) =>
      db.transaction(async (tx) => {
        await lock(tx, first);
        firstLocks++;
        await eventually(() => expect(firstLocks).toBeGreaterThanOrEqual(2));
        await lock(tx, second);
      });
    await Promise.all([lockBoth(a.id, b.id), lockBoth(b.id, a.id)]);
    expect(firstLocks).toBe(3);
  });

  test('that is refused is no outage, and rolls its transaction back', async () => {
    const before = await db.prisma.tenant.count();
    const error = await failureOf(db.transaction((tx) => newTenant(tx).then(() => lock(tx, 'no uuid'))));
    expect([isUnavailable(error), await db.prisma.tenant.count()]).toEqual([false, before]);
  });

  test('that Postgres ends, or that loses its connection, is an outage', async () => {
    const { id } = await newTenant();
    const { relay, relayed } = await openRelayed();
    const waiting = `FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()`;
    for (const interrupt of [() => db.query(`SELECT pg_terminate_backend(pid) ${waiting}`), () => relay.cut()]) {
      await db.transaction(async (blocker) => {
        await lock(blocker, id);
        const failing = failureOf(relayed.transaction((tx) => lock(tx, id)));
        await eventually(async () => expect(await db.query(`SELECT ${waiting}`)).toHaveLength(1));
        await interrupt();
        expect(isUnavailable(await failing)).toBe(true);
      });
    }
    expect(isUnavailable(await failureOf(relayed.transaction((tx) => lock(tx, id))))).toBe(true);
    expect(isUnavailable(await failureOf(lock(relayed, id)))).toBe(true);
  });
});

test("a transaction may outlast Prisma's default limits, in its wait for a connection and in its work", async () => {
  const sleep = (seconds: number) =>
    db.transaction((tx) => tx.query('SELECT FROM pg_sleep($seconds)', { seconds }).then(() => newTenant(tx)));
  const others = Array.from({ length: db.pool.options.max - 1 }, () => sleep(2.5));
  await expect(Promise.all([sleep(5.5), ...others, sleep(0)])).resolves.toHaveLength(db.pool.options.max + 1);
});

test('a connection whose rollback got no answer is not used again', async () => {
  const { relay, relayed } = await openRelayed();
  relayed.pool.options.query_timeout = 2000;
  const failing = relayed.transaction(async (tx) => {
    relay.hang();
    await newTenant(tx);
  });
  expect(isUnavailable(await failureOf(failing))).toBe(true);
  expect(relayed.pool.totalCount).toBe(0);
});

test('closing waits for a transaction that is under way', async () => {
  const closed = new Database(settings.PLUMBLINE_DATABASE_URL, db.cipher, { info() {}, warn() {}, error() {} });
  let closing: Promise<void>;
  const { id } = await closed.transaction(async (tx) => {
    closing = closed.close();
    await tx.query('SELECT 1');
    return newTenant(tx);
  });
  await closing;
  expect(await db.prisma.tenant.count({ where: { id } })).toBe(1);
  expect(isUnavailable(await failureOf(newTenant(closed)))).toBe(true);
});

test('SQL and Prisma share each transaction, however many run at once', async () => {
  const seesOwnRow = () =>
    db.transaction(async (tx) => {
      const { id } = await newTenant(tx);
      return (await tx.query('SELECT FROM tenants WHERE id = $id', { id })).length;
    });
  expect(await Promise.all(Array.from({ length: 60 }, seesOwnRow))).toEqual(Array(60).fill(1));
});

test("a new row's times come from the database's clock", async () => {
  await db.transaction(async (tx) => {
    const [{ now }] = await tx.query<{ now: Date }>('SELECT now()::timestamptz(3) AS now FROM pg_sleep(0.01)');
    expect((await newTenant(tx)).createdAt).toEqual(now);
  });
});

test("a drift record's changes keep the order of their keys, a NUL and a lone surrogate", async () => {
  const id = randomUUID();
  const changes = JSON.stringify([{ path: '.data', found: { zz: '\0', a: '\ud800', $type: 'DateTime', value: 'x' } }]);
  await db.query(
    `INSERT INTO drift_records (id, tenant_id, composition_id, child_id, workspace, composition, target, api_version, kind,
       name, state, changes, facets, detected_at)
     VALUES ($id, $id, $id, $id, 'prod', 'web', 'stage', 'v1', 'ConfigMap', 'a', 'open', $changes, '{}', now())`,
    { id, changes },
  );
  const find = (workspaces: string[] | null) =>
    findDrift(db, { tenantId: id, scopes: [{ workspaces, namespaces: null }] }, id);
  for (const scope of [null, ['prod', 'stage']])
    expect(JSON.stringify((await find(scope)).record.changes)).toBe(changes);
  for (const scope of [[], ['prod'], ['stage']]) expect(await find(scope)).toBeUndefined();
});
