// Replicas share workspaces through leases. A lease lives as long as its replica's row, by the database's clock.
import type { Database } from '../database';
import { isLong } from './gaps';

export const LEASE_MS = 15_000;
const LEASE = `interval '${LEASE_MS} ms'`;
/** SQL for a replica's last sign of life. */
const RENEWED_AT = `(expires_at - ${LEASE})`;

export interface Lease {
  workspaceId: string;
  /** Raised at each change of hands, and checked in every composer transaction. */
  epoch: number;
}

export interface OwnLease extends Lease {
  version: number;
  tenantId: string;
  /** Of a gap that is long enough for the history. */
  gap: 'unrecorded' | 'recorded' | null;
}

/** A lapsed replica's row stays while it has a lease, because it tells when that workspace's gap began. */
export async function joinReplicas(db: Database, replicaId: string): Promise<void> {
  await db.query(
    `WITH lapsed AS (
       DELETE FROM replicas r WHERE expires_at < now() - interval '1 hour' AND NOT EXISTS (SELECT FROM leases WHERE replica_id = r.id)
     ) INSERT INTO replicas VALUES ($1, now() + ${LEASE}) ON CONFLICT DO NOTHING`,
    [replicaId],
  );
}

/**
 * False once the replica has lapsed: others may hold its workspaces by now. A renewal that comes late shows that it was
 * frozen or without Postgres, which is a gap for each of them.
 */
export async function renewReplica(db: Database, replicaId: string): Promise<boolean> {
  const { rows } = await db.reserve.query({
    name: 'renew-replica',
    text: `WITH missed AS (
         INSERT INTO gaps SELECT workspace_id, ${RENEWED_AT} FROM replicas JOIN leases ON replica_id = $1
         WHERE id = $1 AND ${isLong(RENEWED_AT)} ON CONFLICT DO NOTHING
       ) UPDATE replicas SET expires_at = clock_timestamp() + ${LEASE} WHERE id = $1 AND expires_at > clock_timestamp() RETURNING 1`,
    values: [replicaId],
  });
  return rows.length > 0;
}

export async function leaveReplicas(db: Database, replicaId: string): Promise<void> {
  await db.query(
    `WITH gone AS (DELETE FROM replicas WHERE id = $1 RETURNING ${RENEWED_AT} AS renewed_at)
     INSERT INTO gaps SELECT workspace_id, CASE WHEN ${isLong('renewed_at')} THEN renewed_at ELSE now() END
     FROM gone JOIN leases ON replica_id = $1 ON CONFLICT DO NOTHING`,
    [replicaId],
  );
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

export function ownLeases(db: Database, replicaId: string): Promise<OwnLease[]> {
  return db.prepared(
    'held-leases',
    `SELECT workspace_id, epoch, version, tenant_id,
       CASE WHEN recorded THEN 'recorded' WHEN ${isLong('since')} THEN 'unrecorded' END AS gap
     FROM leases LEFT JOIN gaps USING (workspace_id) JOIN workspaces ON id = workspace_id WHERE replica_id = $1`,
    [replicaId],
  );
}

/** Takes up to `most` workspaces that no live replica holds. Of two that try at once, the epoch lets one win. */
export async function takeLeases(db: Database, replicaId: string, most: number): Promise<void> {
  await db.prepared(
    'take-leases',
    `WITH taken AS (
       INSERT INTO leases
       SELECT w.id, $1, coalesce(l.epoch, 0) + 1 FROM workspaces w LEFT JOIN leases l ON l.workspace_id = w.id
       WHERE NOT EXISTS (SELECT FROM replicas r WHERE r.id = l.replica_id AND r.expires_at > now())
         AND EXISTS (SELECT FROM replicas WHERE id = $1 AND expires_at > now())
       ORDER BY w.id LIMIT $2 FOR KEY SHARE OF w SKIP LOCKED
       ON CONFLICT (workspace_id) DO UPDATE SET replica_id = excluded.replica_id, epoch = excluded.epoch
       WHERE leases.epoch = excluded.epoch - 1 RETURNING workspace_id
     )
     -- This part sees the leases as they were, and so finds the replica that has lapsed, or that there never was one.
     INSERT INTO gaps SELECT w.id, coalesce(${RENEWED_AT}, w.created_at)
     FROM taken JOIN workspaces w ON w.id = workspace_id LEFT JOIN leases l USING (workspace_id)
       LEFT JOIN replicas r ON r.id = l.replica_id
     WHERE r.id IS NOT NULL OR l.epoch IS NULL ON CONFLICT DO NOTHING`,
    [replicaId, most],
  );
}

export async function giveUpLease(db: Database, { workspaceId, epoch }: Lease): Promise<void> {
  await db.query('UPDATE leases SET replica_id = NULL, epoch = epoch + 1 WHERE workspace_id = $1 AND epoch = $2', [
    workspaceId,
    epoch,
  ]);
}
