import pg from 'pg';
import { Client, clientOptions } from './client';

const CONNECT_MS = 5000;

// Without the timeout, a frozen replica would keep a history head locked and stop that tenant. The isolation and the
// style of dates are Postgres' defaults, which a server's or a role's own settings may have changed.
const SESSION_SETTINGS = `SET transaction_timeout = '10s'; SET TimeZone = 'UTC'; SET jit = off;
  SET default_transaction_isolation = 'read committed'; SET DateStyle = ISO`;

/**
 * A failover can leave the old primary running read-only, with its connections open. When one connection finds that out,
 * all that are open by then are dropped, so that new ones find the new primary.
 */
function dropWhenReadOnly(pool: pg.Pool): void {
  const open = new Set<pg.PoolClient>();
  const idle = new Set<pg.PoolClient>();
  pool.on('connect', (client) => {
    open.add(client);
    (client as unknown as Client).connection.once('readOnly', () => {
      if (!open.has(client)) return;
      open.clear();
      // The pool drops an idle client that reports an error. One that is in use is dropped when it is given back.
      for (const other of [...idle]) other.emit('error', new Error('the server has become read-only'));
    });
  });
  pool.on('acquire', (client) => idle.delete(client));
  pool.on('release', (error, client) => {
    if (open.has(client)) idle.add(client);
    else if (!error) void client.end();
  });
  pool.on('remove', (client) => {
    open.delete(client);
    idle.delete(client);
  });
}

export function openPool(url: string, max: number, { pipeline = false } = {}): pg.Pool {
  const pool = new pg.Pool({
    ...clientOptions(url, CONNECT_MS),
    // The pool passes these options on to each client, though its types say that a client takes none.
    Client: Client as unknown as pg.PoolConfig['Client'],
    max,
    pipeline,
    idleTimeoutMillis: 300_000,
    query_timeout: 12_000, // For a server that has gone silent, and so cannot enforce its own timeout.
    // eslint-disable-next-line @typescript-eslint/no-misused-promises -- the pool awaits it, though its types say void
    onConnect: (client) => client.query(SESSION_SETTINGS),
  });
  dropWhenReadOnly(pool);
  // Prisma gives a connection back even where its COMMIT or ROLLBACK got no answer. The next caller would then hang on
  // it, or write into a transaction that nobody commits. The pool drops a connection that has been ended.
  return pool.on('release', (error, client) => {
    if (!error && client.getTransactionStatus() !== 'I') void client.end();
  });
}
