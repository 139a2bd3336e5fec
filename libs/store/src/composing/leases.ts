// Replicas share workspaces through leases. A lease lives as long as its replica's row, by the database's clock,
// which is why these statements are SQL.
import type { Database } from '../database';

export const LEASE_MS = 15_000;
const LEASE = `interval '${LEASE_MS} ms'`;
/** SQL for a replica's last sign of life. */
export const RENEWED_AT = `(expires_at - ${LEASE})`;

const TOLERATED_GAP = `interval '5 s'`;

/** SQL for whether a gap between composers that began at `since` is too long to go unrecorded. */
export const isLongGap = (since: string): string => `(${since} < clock_timestamp() - ${TOLERATED_GAP})`;

export interface Lease {
  workspaceId: string;
  /** The epoch rises whenever the lease changes hands, and every write of a composer checks it. */
  epoch: number;
}

/**
 * SQL for whether the lease with `$workspaceId` and `$epoch` is still the writer's. Without the lock, another replica
 * could take the lease and load the workspace between this check and the commit.
 */
export const OWNS_LEASE = 'EXISTS (SELECT FROM leases WHERE workspace_id = $workspaceId AND epoch = $epoch FOR SHARE)';

/**
 * SQL for a hash of a status. A composer writes one only where it differs from what it believes to be stored. That belief
 * can be wrong: a write that seemed to fail may have landed, and so may the last of a composer that has been replaced. So
 * a write that builds on another status is refused, each tick reads the hash, and a status is read again when that has changed.
 */
export const statusHashOf = (row: string): string => `jsonb_hash_extended(${row}.status, 0)::text`;

export interface OwnLease extends Lease {
  /** The version of the workspace. */
  version: number;
  statusHash: string;
  tenantId: string;
  /** Whether the history has the workspace's open gap. This is null unless there is one that is long enough. */
  gap: 'unrecorded' | 'recorded' | null;
}

/** A lapsed replica's row stays while it has a lease, because it tells when that workspace's gap began. */
export async function joinReplicas(db: Database, replicaId: string): Promise<void> {
  await db.query(
    `WITH lapsed AS (
       DELETE FROM replicas r
       WHERE expires_at < now() - interval '1 hour' AND NOT EXISTS (SELECT FROM leases WHERE replica_id = r.id)
     ) INSERT INTO replicas VALUES ($replicaId, now() + ${LEASE}) ON CONFLICT DO NOTHING`,
    { replicaId },
  );
}

/**
 * Returns false once the replica has lapsed, since others may have its workspaces by now. A late renewal shows that the
 * replica was frozen or without Postgres, so it opens a gap for each of its workspaces.
 */
export async function renewReplica(db: Database, replicaId: string): Promise<boolean> {
  const rows = await db.prepared(
    'renew-replica',
    `WITH missed AS (
       INSERT INTO gaps SELECT workspace_id, ${RENEWED_AT} FROM replicas JOIN leases ON replica_id = $replicaId
       WHERE id = $replicaId AND ${isLongGap(RENEWED_AT)} ON CONFLICT DO NOTHING
     )
     UPDATE replicas SET expires_at = clock_timestamp() + ${LEASE}
     WHERE id = $replicaId AND expires_at > clock_timestamp() RETURNING 1`,
    { replicaId },
    db.reserve,
  );
  return rows.length > 0;
}

/** Opens a gap for each of the replica's workspaces: from now, or from its last renewal if that is long ago. */
export async function leaveReplicas(db: Database, replicaId: string): Promise<void> {
  await db.query(
    `WITH gone AS (DELETE FROM replicas WHERE id = $replicaId RETURNING ${RENEWED_AT} AS renewed_at)
     INSERT INTO gaps SELECT workspace_id, CASE WHEN ${isLongGap('renewed_at')} THEN renewed_at ELSE now() END
     FROM gone JOIN leases ON replica_id = $replicaId ON CONFLICT DO NOTHING`,
    { replicaId },
  );
}

/** How many workspaces this replica should have. The shares of all live replicas differ by at most one. */
export async function fairShare(db: Database, replicaId: string): Promise<number> {
  // Adding the number of replicas with a higher id before dividing gives the remainder to those with the lowest ids.
  const [row] = await db.prepared<{ share: number }>(
    'fair-share',
    `SELECT (((SELECT count(*) FROM workspaces) + count(*) FILTER (WHERE id > $replicaId)) / greatest(count(*), 1))::int
       AS share
     FROM replicas WHERE expires_at > now()`,
    { replicaId },
  );
  return row?.share ?? 0;
}

export function ownLeases(db: Database, replicaId: string): Promise<OwnLease[]> {
  return db.prepared(
    'own-leases',
    `SELECT workspace_id, epoch, version, ${statusHashOf('w')} AS status_hash, tenant_id,
       CASE WHEN recorded THEN 'recorded' WHEN ${isLongGap('since')} THEN 'unrecorded' END AS gap
     FROM leases LEFT JOIN gaps USING (workspace_id) JOIN workspaces w ON id = workspace_id WHERE replica_id = $replicaId`,
    { replicaId },
  );
}

/** Takes up to `most` workspaces that no live replica has. Of two replicas that try at once, the epoch lets one win. */
export async function takeLeases(db: Database, replicaId: string, most: number): Promise<void> {
  await db.prepared(
    'take-leases',
    `WITH taken AS (
       INSERT INTO leases
       SELECT w.id, $replicaId, coalesce(l.epoch, 0) + 1 FROM workspaces w LEFT JOIN leases l ON l.workspace_id = w.id
       WHERE NOT EXISTS (SELECT FROM replicas r WHERE r.id = l.replica_id AND r.expires_at > now())
         AND EXISTS (SELECT FROM replicas WHERE id = $replicaId AND expires_at > now())
       ORDER BY w.id LIMIT $most FOR KEY SHARE OF w SKIP LOCKED
       ON CONFLICT (workspace_id) DO UPDATE SET replica_id = excluded.replica_id, epoch = excluded.epoch
       WHERE leases.epoch = excluded.epoch - 1 RETURNING workspace_id
     )
     -- This part sees the leases as they were before. A gap began at the last renewal of a replica that has lapsed, or at
     -- the creation of a workspace that never had a lease.
     INSERT INTO gaps SELECT w.id, coalesce(${RENEWED_AT}, w.created_at)
     FROM taken JOIN workspaces w ON w.id = workspace_id LEFT JOIN leases l USING (workspace_id)
       LEFT JOIN replicas r ON r.id = l.replica_id
     WHERE r.id IS NOT NULL OR l.epoch IS NULL ON CONFLICT DO NOTHING`,
    { replicaId, most },
  );
}

export async function giveUpLease(db: Database, { workspaceId, epoch }: Lease): Promise<void> {
  await db.prisma.lease.updateMany({
    where: { workspaceId, epoch },
    data: { replicaId: null, epoch: { increment: 1 } },
  });
}
