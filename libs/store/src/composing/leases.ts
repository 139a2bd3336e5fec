// Replicas share workspaces through leases. A lease lives as long as its replica's row, by the database's clock.
import type { Database } from '../database';

export interface Lease {
  workspaceId: string;
  /** Raised at each change of hands, and checked in every composer transaction. */
  epoch: number;
}

export interface HeldLease extends Lease {
  version: number;
}

export async function joinReplicas(db: Database, replicaId: string, leaseMs: number): Promise<void> {
  await db.query(
    `WITH lapsed AS (DELETE FROM replicas WHERE expires_at < now() - interval '1 hour')
     INSERT INTO replicas VALUES ($1, now() + $2 * interval '1 ms') ON CONFLICT DO NOTHING`,
    [replicaId, leaseMs],
  );
}

/** False once the replica has lapsed: others may hold its workspaces by now. */
export async function renewReplica(db: Database, replicaId: string, leaseMs: number): Promise<boolean> {
  const { rows } = await db.reserve.query(
    `UPDATE replicas SET expires_at = clock_timestamp() + $2 * interval '1 ms'
     WHERE id = $1 AND expires_at > clock_timestamp() RETURNING 1`,
    [replicaId, leaseMs],
  );
  return rows.length > 0;
}

export async function leaveReplicas(db: Database, replicaId: string): Promise<void> {
  await db.query('DELETE FROM replicas WHERE id = $1', [replicaId]);
}

/** How many workspaces this replica should hold. The shares of all live replicas differ by at most one. */
export async function fairShare(db: Database, replicaId: string): Promise<number> {
  const [row] = await db.prepared<{ share: number }>(
    'fair-share',
    `SELECT (((SELECT count(*) FROM workspaces) + count(*) FILTER (WHERE id > $1)) / greatest(count(*), 1))::int AS share
     FROM replicas WHERE expires_at > now()`,
    [replicaId],
  );
  return row?.share ?? 0;
}

export function heldLeases(db: Database, replicaId: string): Promise<HeldLease[]> {
  return db.prepared(
    'held-leases',
    'SELECT workspace_id, epoch, version FROM leases JOIN workspaces ON id = workspace_id WHERE replica_id = $1',
    [replicaId],
  );
}

/** Takes up to `most` workspaces that no live replica holds. Of two that try at once, the epoch lets one win. */
export async function takeLeases(db: Database, replicaId: string, most: number): Promise<void> {
  await db.prepared(
    'take-leases',
    `INSERT INTO leases
     SELECT w.id, $1, coalesce(l.epoch, 0) + 1 FROM workspaces w LEFT JOIN leases l ON l.workspace_id = w.id
     WHERE NOT EXISTS (SELECT FROM replicas r WHERE r.id = l.replica_id AND r.expires_at > now())
       AND EXISTS (SELECT FROM replicas WHERE id = $1 AND expires_at > now())
     ORDER BY w.id LIMIT $2 FOR KEY SHARE OF w SKIP LOCKED
     ON CONFLICT (workspace_id) DO UPDATE SET replica_id = excluded.replica_id, epoch = excluded.epoch
     WHERE leases.epoch = excluded.epoch - 1`,
    [replicaId, most],
  );
}

export async function releaseLease(db: Database, { workspaceId, epoch }: Lease): Promise<void> {
  await db.query('UPDATE leases SET replica_id = NULL, epoch = epoch + 1 WHERE workspace_id = $1 AND epoch = $2', [
    workspaceId,
    epoch,
  ]);
}
