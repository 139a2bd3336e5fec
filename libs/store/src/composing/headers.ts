// The part of a composition that a pass reads first.
import type { CompositionStatus, Deletion, HistoryDraft, SpecOwner } from '@plumbline/model';
import type { Database } from '../database';
import { historyParameter } from '../history/append';
import { inForce } from '../pauses';
import { lockTenant } from '../tenants';
import type { Lease } from './leases';

export interface CompositionHeader {
  id: string;
  name: string;
  generation: number;
  /** Of that generation's spec. */
  hash: string;
  wanted: number;
  served: number;
  trace: string | null;
  owner: SpecOwner | null;
  deletion: Deletion | null;
  childCount: number;
  paused: boolean;
  /** Those of the workspaces asked about that are paused. */
  pausedWorkspaces: string[];
}

export async function readHeader(
  db: Database,
  homeId: string,
  id: string,
  workspaceIds: string[],
): Promise<CompositionHeader | undefined> {
  const [header] = await db.prepared<CompositionHeader>(
    'composition-header',
    `SELECT id, name, generation, wanted, served, trace, owner, deletion, child_count, ${inForce('c')} AS paused,
       (SELECT hash FROM revisions WHERE composition_id = c.id AND generation = c.generation),
       ARRAY(SELECT id::text FROM workspaces w WHERE id = ANY($3) AND ${inForce('w')}) AS paused_workspaces
     FROM compositions c WHERE id = $2 AND workspace_id = $1`,
    [homeId, id, workspaceIds],
  );
  return header;
}

export async function findCompositionOwner(
  db: Database,
  workspaceId: string,
  name: string,
): Promise<Pick<CompositionHeader, 'id' | 'owner'> | undefined> {
  const [row] = await db.query<CompositionHeader>(
    'SELECT id, owner FROM compositions WHERE workspace_id = $1 AND name = $2',
    [workspaceId, name],
  );
  return row;
}

/** One reading of a composition into memory. Commits that build on an older one are refused. */
export interface Load {
  readonly number: number;
}

/**
 * Call before reading the inventory. A commit whose connection broke may still be running, or on its way: this waits
 * for the first kind and has the second refused. Undefined where the lease is lost.
 */
export async function beginLoad(
  db: Database,
  lease: Lease,
  id: string,
): Promise<{ load: Load; status: CompositionStatus } | undefined> {
  const [row] = await db.prepared<{ loads: number; status: CompositionStatus }>(
    'begin-load',
    `UPDATE compositions SET loads = loads + 1
     WHERE id = $3 AND EXISTS (SELECT FROM leases WHERE workspace_id = $1 AND epoch = $2)
     RETURNING loads, status`,
    [lease.workspaceId, lease.epoch, id],
  );
  return row && { load: { number: row.loads }, status: row.status };
}

/** Counts what a blueprint rendered against its tenant's limit. Past that, returns the limit and changes nothing. */
export function reserveChildren(
  db: Database,
  tenantId: string,
  id: string,
  count: number,
): Promise<number | undefined> {
  return db.transaction(async (tx) => {
    const { children: limit } = (await lockTenant(tx, tenantId)).limits;
    const updated = await tx.query(
      `UPDATE compositions SET child_count = $3 WHERE id = $2 AND ($4::bigint IS NULL OR $3 <= child_count OR $3 + (
         SELECT coalesce(sum(child_count), 0) FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
         WHERE tenant_id = $1 AND c.id <> $2) <= $4) RETURNING 1`,
      [tenantId, id, count, limit],
    );
    return updated.length ? undefined : limit;
  });
}

/**
 * Only a render tells which workspaces a blueprint reaches, and their pauses and delete guards go by this list. A change
 * asks for another pass, because a resume may have come just before it.
 */
export async function recordTargets(
  db: Database,
  { id, generation }: CompositionHeader,
  names: string[],
): Promise<void> {
  await db.query(
    'UPDATE compositions SET targets = $3, wanted = wanted + 1 WHERE id = $1 AND generation = $2 AND targets <> $3',
    [id, generation, names],
  );
}

/** Ends a deletion. False unless the lease holds and the inventory is empty. */
export async function removeComposition(
  db: Database,
  lease: Lease,
  id: string,
  history: HistoryDraft[],
): Promise<boolean> {
  const rows = await db.query(
    `WITH removed AS (
       DELETE FROM compositions WHERE id = $3 AND deletion IS NOT NULL
         AND EXISTS (SELECT FROM leases WHERE workspace_id = $1 AND epoch = $2 FOR SHARE)
         AND NOT EXISTS (SELECT FROM children WHERE composition_id = $3)
       RETURNING workspace_id
     ) SELECT append_history(tenant_id, $4) FROM removed JOIN workspaces ON id = workspace_id`,
    [lease.workspaceId, lease.epoch, id, historyParameter(history)],
  );
  return rows.length > 0;
}
