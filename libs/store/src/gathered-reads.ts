// Sends the small reads of many callers in one packet. A replica that starts thousands of composers would otherwise spend
// more on the round trips than on their statements.
import { setImmediate } from 'node:timers/promises';
import type pg from 'pg';
import { queryRows } from './sql';

interface Read {
  query: pg.QueryConfig;
  resolve(rows: unknown[]): void;
  reject(error: unknown): void;
}

export class GatheredReads {
  private waiting: Read[] = [];

  /** `pool` has one connection, in pipeline mode. What comes while that is busy goes into the next packet. */
  constructor(readonly pool: pg.Pool) {}

  /** Only for a statement that takes no lock and returns little, since those behind it wait for it. */
  read<Row>(query: pg.QueryConfig): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      if (this.waiting.push({ query, resolve: resolve as Read['resolve'], reject }) === 1) void this.send();
    });
  }

  private async send(): Promise<void> {
    await setImmediate();
    let client: pg.PoolClient;
    try {
      client = await this.pool.connect();
    } catch (error) {
      for (const read of this.waiting.splice(0)) read.reject(error);
      return;
    }
    const { stream } = (client as unknown as pg.Client).connection;
    let hasFailed = false;
    stream.cork();
    const answers = this.waiting.splice(0).map(({ query, resolve, reject }) =>
      queryRows(client, query).then(resolve, (error: unknown) => {
        hasFailed = true;
        reject(error);
      }),
    );
    stream.uncork();
    await Promise.all(answers);
    // As after any query of a pool, a connection that has had an error is dropped.
    client.release(hasFailed);
  }
}
