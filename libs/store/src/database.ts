import { cached, messageOf, type Log } from '@plumbline/model';
import type pg from 'pg';
import { openPool } from './connecting/pool';
import { isDeadlock } from './failures';
import { GatheredReads } from './gathered-reads';
import { PrismaClient, type Prisma } from './generated/client';
import { PrismaAdapter } from './prisma-adapter';
import type { Cipher } from './sealing/cipher';
import {
  numberParameters,
  queryNamed,
  queryRows,
  valuesInOrder,
  type NamedValues,
  type NumberedStatement,
} from './sql';

const POOL_SIZE = 19;
const DEADLOCK_ATTEMPTS = 3;

/**
 * The pool limits the wait for a connection, and Postgres the length of a transaction. Prisma's own limits of 2 s and
 * 5 s would fail calls that only wait their turn for a lock, so they are as long as a timer can be.
 */
const NO_PRISMA_LIMITS = { maxWait: 2 ** 31 - 1, timeout: 2 ** 31 - 1 };

/** The database, or one transaction in it. */
export interface Queryable {
  /**
   * For plain reads and writes. Read one row with `findFirst`: Prisma merges the `findUnique` calls of one tick into one
   * statement, so a value that Postgres refuses would fail the calls of other tenants too.
   */
  readonly prisma: Prisma.TransactionClient;
  /** For what Prisma cannot express. Each `$name` in `text` stands for that field of `values`. */
  query<Row>(text: string, values?: NamedValues): Promise<Row[]>;
}

export class Database implements Queryable {
  readonly pool: pg.Pool;
  /** One connection for the renewal of leases, which must not wait behind other work. */
  readonly reserve: pg.Pool;
  readonly prisma: PrismaClient;
  private readonly reads: GatheredReads;
  private readonly adapter: PrismaAdapter;
  private readonly preparedByName = new Map<string, NumberedStatement>();

  constructor(
    url: string,
    readonly cipher: Cipher,
    log: Log,
  ) {
    let quietUntil = 0;
    this.pool = openPool(url, POOL_SIZE).on('error', (error) => {
      // A restart of Postgres ends all idle connections at once, and one line is enough for them.
      if (Date.now() > quietUntil) log.warn({ error: messageOf(error) }, 'an idle Postgres connection was lost');
      quietUntil = Date.now() + 1000;
    });
    this.reserve = openPool(url, 1).on('error', () => {});
    this.reads = new GatheredReads(openPool(url, 1, { pipeline: true }).on('error', () => {}));
    this.adapter = new PrismaAdapter(this.pool);
    this.prisma = new PrismaClient({
      adapter: this.adapter,
      transactionOptions: NO_PRISMA_LIMITS,
      errorFormat: 'minimal', // The other formats take a stack trace at every call.
    });
  }

  query<Row>(text: string, values: NamedValues = {}): Promise<Row[]> {
    return queryNamed(this.pool, text, values);
  }

  /** For statements that run often: each connection plans them once. A name must always come with the same text. */
  prepared<Row>(name: string, text: string, values: NamedValues, pool = this.pool): Promise<Row[]> {
    return queryRows(pool, this.configOf(name, text, values));
  }

  /** As `prepared`, for a read that takes no lock, returns little, and that many composers make at once as they start. */
  gathered<Row>(name: string, text: string, values: NamedValues): Promise<Row[]> {
    return this.reads.read(this.configOf(name, text, values));
  }

  /** `work` may run again after a deadlock. It must use only `tx`: waiting for a second connection can starve the pool. */
  async transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.prisma.$transaction(async (prisma) => {
          const connection = await this.adapter.connectionOf(prisma);
          return work({ prisma, query: (text, values = {}) => queryNamed(connection, text, values) });
        });
      } catch (error) {
        if (!isDeadlock(error) || attempt === DEADLOCK_ATTEMPTS) throw error;
      }
    }
  }

  async close(): Promise<void> {
    // The pools go first, because they wait for the transactions under way, which Prisma would roll back.
    await Promise.all([this.pool.end(), this.reserve.end(), this.reads.pool.end()]);
    await this.prisma.$disconnect();
  }

  private configOf(name: string, text: string, values: NamedValues): pg.QueryConfig {
    const statement = cached(this.preparedByName, name, () => numberParameters(text));
    return { name, text: statement.text, values: valuesInOrder(statement, values) };
  }
}
