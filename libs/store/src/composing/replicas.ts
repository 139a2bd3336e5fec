// The replicas that run composers. Each has a row that it renews, and its leases and subscriptions last as long as that
// row. The statements are SQL, because they go by the database's clock.
import type { Database } from '../database';

/** How long a row lasts after a renewal. */
export const LEASE_MS = 15_000;
/** How long it lasts if the session that renews it has ended, as when the replica is killed. */
export const SHORT_LEASE_MS = 3000;
/** A restart of Postgres ends every session, and a replica that lives gets this long to open another. */
const RECONNECT_MS = 2000;
/** A gap between composers that is longer goes into the history. */
export const TOLERATED_GAP_MS = 5000;

const interval = (ms: number): string => `interval '${ms} ms'`;

/** SQL for whether a gap between composers that began at `since` is too long to go unrecorded. */
export const isLongGap = (since: string): string => `(${since} < clock_timestamp() - ${interval(TOLERATED_GAP_MS)})`;

/** SQL for the key of the advisory lock that a replica's session holds. */
const SESSION_LOCK = 'hashtextextended(id::text, 0)';

/**
 * Returns the ids of the replicas that it has forgotten, an hour after they lapsed. One with a lease stays, because it tells
 * when that workspace's gap began.
 */
export async function joinReplicas(db: Database, replicaId: string): Promise<string[]> {
  const forgotten = await db.query<{ id: string }>(
    `WITH joined AS (
       INSERT INTO replicas (id, renewed_at, expires_at) VALUES ($replicaId, now(), now() + ${interval(LEASE_MS)})
       ON CONFLICT DO NOTHING
     )
     DELETE FROM replicas r
     WHERE expires_at < now() - interval '1 hour' AND NOT EXISTS (SELECT FROM leases WHERE replica_id = r.id) RETURNING id`,
    { replicaId },
  );
  return forgotten.map(({ id }) => id);
}

/**
 * Returns false once the replica has lapsed, since others may have its workspaces by now. A late renewal shows that the
 * replica was frozen or without Postgres, so it opens a gap for each of its workspaces. Each renewal takes the session's
 * lock, since the session may be a new one, and shares it, since the server may not know yet that the last has ended.
 */
export async function renewReplica(db: Database, replicaId: string): Promise<boolean> {
  const rows = await db.prepared(
    'renew-replica',
    `WITH missed AS (
       INSERT INTO gaps SELECT workspace_id, renewed_at FROM replicas JOIN leases ON replica_id = $replicaId
       WHERE id = $replicaId AND ${isLongGap('renewed_at')} ON CONFLICT DO NOTHING
     )
     UPDATE replicas SET renewed_at = clock_timestamp(), expires_at = clock_timestamp() + ${interval(LEASE_MS)}
     WHERE id = $replicaId AND expires_at > clock_timestamp() RETURNING pg_advisory_lock_shared(${SESSION_LOCK})`,
    { replicaId },
    db.reserve,
  );
  return rows.length > 0;
}

/**
 * Brings forward the expiry of each other replica whose session has ended. One that still lives undoes that with its next
 * renewal. A frozen one keeps its session, and so its whole lease.
 */
export async function shortenAbandoned(db: Database, replicaId: string): Promise<void> {
  const shortened = `greatest(renewed_at + ${interval(SHORT_LEASE_MS)}, now() + ${interval(RECONNECT_MS)})`;
  await db.prepared(
    'shorten-abandoned',
    `UPDATE replicas SET expires_at = ${shortened} WHERE id IN (
       SELECT id FROM replicas WHERE id <> $replicaId AND expires_at > ${shortened} AND pg_try_advisory_xact_lock(${SESSION_LOCK})
       FOR NO KEY UPDATE SKIP LOCKED
     )`,
    { replicaId },
  );
}

/** Opens a gap for each of the replica's workspaces: from now, or from its last renewal if that is long ago. */
export async function leaveReplicas(db: Database, replicaId: string): Promise<void> {
  await db.query(
    `WITH gone AS (DELETE FROM replicas WHERE id = $replicaId RETURNING renewed_at)
     INSERT INTO gaps SELECT workspace_id, CASE WHEN ${isLongGap('renewed_at')} THEN renewed_at ELSE now() END
     FROM gone JOIN leases ON replica_id = $replicaId ON CONFLICT DO NOTHING`,
    { replicaId },
  );
}
