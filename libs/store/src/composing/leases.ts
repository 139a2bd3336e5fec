// Replicas share workspaces through leases. A lease lives as long as its replica's row, by the database's clock,
// which is why these statements are SQL.
import type { Database } from '../database';
import type { NamedValues } from '../sql';
import { isLongGap } from './replicas';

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
     INSERT INTO gaps SELECT w.id, coalesce(renewed_at, w.created_at)
     FROM taken JOIN workspaces w ON w.id = workspace_id LEFT JOIN leases l USING (workspace_id)
       LEFT JOIN replicas r ON r.id = l.replica_id
     WHERE r.id IS NOT NULL OR l.epoch IS NULL ON CONFLICT DO NOTHING`,
    { replicaId, most },
  );
}

/** The live replica that holds each of these workspaces, where there is one. */
export async function holdersOf(db: Database, workspaceIds: string[]): Promise<Map<string, string>> {
  const rows = await db.prepared<{ workspaceId: string; replicaId: string }>(
    'holders',
    `SELECT workspace_id, replica_id FROM leases JOIN replicas ON id = replica_id
     WHERE workspace_id = ANY($workspaceIds) AND expires_at > now()`,
    { workspaceIds },
  );
  return new Map(rows.map(({ workspaceId, replicaId }) => [workspaceId, replicaId]));
}

/** SQL for whether a row of `leases` is one of those given to `leaseValues`, at the same epoch. */
export const IS_GIVEN_LEASE = `(workspace_id, epoch) IN (SELECT * FROM unnest($workspaceIds::uuid[], $epochs::integer[]))`;

export const leaseValues = (leases: Lease[]): NamedValues => ({
  workspaceIds: leases.map(({ workspaceId }) => workspaceId),
  epochs: leases.map(({ epoch }) => epoch),
});

export async function giveUpLeases(db: Database, leases: Lease[]): Promise<void> {
  if (!leases.length) return;
  await db.query(`UPDATE leases SET replica_id = NULL, epoch = epoch + 1 WHERE ${IS_GIVEN_LEASE}`, leaseValues(leases));
}
