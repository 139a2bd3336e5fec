import { PrismaPg } from '@prisma/adapter-pg';
import type pg from 'pg';
import type { Prisma } from './generated/client';

/** The adapter answers this statement itself, with a ticket for the transaction's connection. */
const WHICH_CONNECTION = '-- which connection';

/**
 * Prisma's adapter for pg, which can also tell on which connection a transaction runs. The transaction's SQL then goes
 * straight to the driver. Prisma's raw queries would decode rows in another way, and copy bytes through base64 and JSON,
 * which stalls the event loop for about 10 ms for each megabyte of a spec.
 */
export class PrismaAdapter extends PrismaPg {
  private readonly connections = new Map<number, pg.PoolClient>();
  private lastTicket = 0;

  override async connect(): ReturnType<PrismaPg['connect']> {
    const adapter = await super.connect();
    const startTransaction = adapter.startTransaction.bind(adapter);
    adapter.startTransaction = async (isolationLevel) => {
      const transaction = await startTransaction(isolationLevel);
      // The adapter's types hide this field. If a version of it drops the field, every transaction fails at its start.
      const { client } = transaction as typeof transaction & { client: pg.PoolClient };
      const executeRaw = transaction.executeRaw.bind(transaction);
      transaction.executeRaw = (query) => {
        if (query.sql !== WHICH_CONNECTION) return executeRaw(query);
        this.connections.set(++this.lastTicket, client);
        return Promise.resolve(this.lastTicket);
      };
      return transaction;
    };
    return adapter;
  }

  /** This costs no round trip. The connection is the caller's only until the transaction ends. */
  async connectionOf(tx: Prisma.TransactionClient): Promise<pg.PoolClient> {
    const ticket = await tx.$executeRawUnsafe(WHICH_CONNECTION);
    const connection = this.connections.get(ticket);
    this.connections.delete(ticket);
    if (!connection) throw new Error("Prisma's adapter did not show the connection of a transaction");
    return connection;
  }
}
