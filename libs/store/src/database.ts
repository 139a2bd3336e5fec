import { PrismaPg } from '@prisma/adapter-pg';
import { messageOf, type Log } from '@plumbline/model';
import pg from 'pg';
import { isDeadlock } from './failures';
import { PrismaClient } from './generated/client';
import type { Cipher } from './sealing/cipher';
import { queryRows, type Sql } from './sql';

const POOL_SIZE = 20;
const ATTEMPTS = 3;

// Without the timeout, a frozen replica would keep a history head locked and stop that tenant.
const SESSION_SETTINGS = `SET transaction_timeout = '10s'; SET TimeZone = 'UTC'; SET jit = off`;

export class Database implements Sql {
  readonly pool: pg.Pool;
  /** One connection for the renewal of leases, which must not wait behind other work. */
  readonly reserve: pg.Pool;
  readonly prisma: PrismaClient;

  constructor(
    url: string,
    readonly cipher: Cipher,
    log: Log,
  ) {
    this.pool = new pg.Pool({
      connectionString: url,
      application_name: 'plumbline',
      max: POOL_SIZE,
      idleTimeoutMillis: 300_000,
      connectionTimeoutMillis: 5000,
      query_timeout: 12_000, // For a server that has gone silent, and so cannot enforce its own timeout.
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000, // The system's two hours would keep dead connections in the pool after a failover.
      // eslint-disable-next-line @typescript-eslint/no-misused-promises -- the pool awaits it, though its types say void
      onConnect: (client) => {
        // A connection that breaks while checked out would end the process. Its next query reports the failure.
        client.on('error', () => {});
        return client.query(SESSION_SETTINGS);
      },
    });
    let quietUntil = 0;
    this.pool.on('error', (error) => {
      // A restart of Postgres ends them all at once.
      if (Date.now() > quietUntil) log.warn({ error: messageOf(error) }, 'an idle Postgres connection was lost');
      quietUntil = Date.now() + 1000;
    });
    this.reserve = new pg.Pool({ ...this.pool.options, max: 1 }).on('error', () => {});
    this.prisma = new PrismaClient({ adapter: new PrismaPg(this.pool) });
  }

  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return queryRows(this.pool, { text, values });
  }

  /** For statements that run on most calls: each connection plans them once. */
  prepared<Row>(name: string, text: string, values: unknown[]): Promise<Row[]> {
    return queryRows(this.pool, { name, text, values });
  }

  /** `work` may run again after a deadlock. It must use only `tx`: waiting for a second connection can starve the pool. */
  async transaction<T>(work: (tx: Sql) => Promise<T>, attempt = 1): Promise<T> {
    const client = await this.pool.connect();
    try {
      await client.query('BEGIN');
      const result = await work({ query: (text, values) => queryRows(client, { text, values }) });
      await client.query('COMMIT');
      client.release();
      return result;
    } catch (error) {
      await client.query('ROLLBACK').then(
        () => client.release(),
        () => client.release(true),
      );
      if (isDeadlock(error) && attempt < ATTEMPTS) return this.transaction(work, attempt + 1);
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.prisma.$disconnect();
    await Promise.all([this.pool.end(), this.reserve.end()]);
  }
}
