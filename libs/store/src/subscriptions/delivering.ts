// Subscriptions, as the replicas that deliver them take, read and advance them. One has a holder for as long as that
// replica's row lives.
import type { Progress } from '@plumbline/model';
import type { Database } from '../database';
import { appendHistory } from '../history/append';
import { opened, SUBSCRIPTION_COLUMNS, type Sealed, type Subscription } from './subscriptions';

export interface Holding {
  id: string;
  /** It rises with each new holder and each change, and every write of a delivery checks it. */
  epoch: number;
}

/** With the ends of its tenant's history. */
export interface OwnSubscription extends Holding {
  tenantId: string;
  head: number;
  checkpoint: number;
}

const HAS_NO_HOLDER = 'NOT EXISTS (SELECT FROM replicas r WHERE r.id = s.replica_id AND r.expires_at > now())';

/** Takes those that no live replica has, and returns them with the ones that it had. */
export function holdSubscriptions(db: Database, replicaId: string): Promise<OwnSubscription[]> {
  return db.prepared(
    'hold-subscriptions',
    `WITH free AS (
       SELECT id FROM subscriptions s
       WHERE ${HAS_NO_HOLDER} AND EXISTS (SELECT FROM replicas WHERE id = $replicaId AND expires_at > now())
       FOR NO KEY UPDATE SKIP LOCKED
     ), taken AS (
       UPDATE subscriptions SET replica_id = $replicaId, epoch = epoch + 1 WHERE id IN (SELECT id FROM free)
       RETURNING id, epoch, tenant_id
     )
     SELECT id, epoch, tenant_id, seq::float8 AS head, checkpoint_seq::float8 AS checkpoint
     FROM (TABLE taken UNION ALL SELECT id, epoch, tenant_id FROM subscriptions WHERE replica_id = $replicaId) own
     JOIN chain_heads USING (tenant_id)`,
    { replicaId },
  );
}

export interface HeldSubscription extends Subscription, Holding {
  tenant: string;
  /** How long nothing may be sent yet. */
  waitMs: number;
}

/** Undefined once it has been changed, deleted or taken. */
export async function readHeld(db: Database, { id, epoch }: Holding): Promise<HeldSubscription | undefined> {
  const [row] = await db.query<Sealed<HeldSubscription>>(
    `SELECT ${SUBSCRIPTION_COLUMNS}, epoch, t.name AS tenant, extract(epoch FROM next_at - now())::float8 * 1000 AS wait_ms
     FROM subscriptions s JOIN tenants t ON t.id = s.tenant_id WHERE s.id = $id AND epoch = $epoch`,
    { id, epoch },
  );
  return row && opened(db.cipher, row);
}

/** One move of a cursor, or a failed try. */
export interface Advance extends Holding {
  /** After a failover, the stored cursor may be behind the one in memory, and its entries be others. */
  fromSeq: number;
  deliveredSeq: number;
  progress: Progress;
  waitMs: number;
}

const ADVANCE = `
  UPDATE subscriptions s SET delivered_seq = "deliveredSeq", progress = a.progress, next_at = now() + "waitMs" * interval '1 ms'
  FROM jsonb_to_recordset($advances) a (id uuid, epoch int, "fromSeq" bigint, "deliveredSeq" bigint, progress jsonb, "waitMs" float8)
  WHERE (s.id, s.epoch, s.delivered_seq) = (a.id, a.epoch, "fromSeq") RETURNING s.id`;

/** Returns the ids of those that were stored. */
export async function storeAdvances(db: Database, advances: Advance[]): Promise<Set<string>> {
  const rows = await db.prepared<{ id: string }>('advance', ADVANCE, { advances: JSON.stringify(advances) });
  return new Set(rows.map(({ id }) => id));
}

/** Stores the advance that disables a subscription, with its entry in the history. Returns whether it did. */
export function storeDisabling(db: Database, { tenantId, name }: Subscription, advance: Advance): Promise<boolean> {
  return db.transaction(async (tx) => {
    if (!(await tx.query(ADVANCE, { advances: JSON.stringify([advance]) })).length) return false;
    const message = `subscription ${name} (${advance.id}): ${advance.progress.failure?.cause}`;
    await appendHistory(tx, tenantId, [{ type: 'subscription.disabled', message }]);
    return true;
  });
}
