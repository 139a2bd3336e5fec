// The part of a composition that a pass reads first.
import type { CompositionStatus, Deletion, HistoryDraft, SpecOwner } from '@plumbline/model';
import { countChildren } from '../compositions';
import type { Database } from '../database';
import { historyParameter } from '../history/append';
import { narrowed } from '../json-columns';
import { inForce } from '../pauses';
import { lockTenant } from '../tenants';
import { OWNS_LEASE, type Lease } from './leases';

export interface CompositionHeader {
  id: string;
  name: string;
  generation: number;
  /** The hash of that generation's spec. */
  hash: string;
  /** Each call that needs a pass raises this, the column `wanted`. A pass stores what it has read of it as `served`. */
  requested: number;
  served: number;
  trace: string | null;
  owner: SpecOwner | null;
  deletion: Deletion | null;
  childCount: number;
  /** The names of the other workspaces that its spec sends children to. */
  targets: string[];
  paused: boolean;
  /** The ids of the paused workspaces, among those that `readHeader` was asked about. */
  pausedWorkspaces: string[];
}

/** Prepared SQL, because most passes wait for it, and the database's clock says whether a pause is in force. */
export async function readHeader(
  db: Database,
  homeId: string,
  id: string,
  workspaceIds: string[],
): Promise<CompositionHeader | undefined> {
  const [header] = await db.gathered<CompositionHeader>(
    'composition-header',
    `SELECT id, name, generation, wanted AS requested, served, trace, owner, deletion, child_count, targets,
       ${inForce('c')} AS paused,
       (SELECT hash FROM revisions WHERE composition_id = c.id AND generation = c.generation),
       ARRAY(SELECT id::text FROM workspaces w WHERE id = ANY($workspaceIds) AND ${inForce('w')}) AS paused_workspaces
     FROM compositions c WHERE id = $id AND workspace_id = $homeId`,
    { homeId, id, workspaceIds },
  );
  return header;
}

export async function findCompositionOwner(
  db: Database,
  workspaceId: string,
  name: string,
): Promise<Pick<CompositionHeader, 'id' | 'owner'> | undefined> {
  const row = await db.prisma.composition.findFirst({
    select: { id: true, owner: true },
    where: { workspaceId, name },
  });
  return row ? narrowed<Pick<CompositionHeader, 'id' | 'owner'>, 'owner'>(row) : undefined;
}

/** One reading of a composition into memory. Once there is a newer load, the commits of an older one are refused. */
export interface Load {
  readonly number: number;
}

/**
 * Call this before reading the inventory. Without it, a commit whose connection broke could take effect after the read,
 * and its work would be done twice. If that commit is running, this waits for its lock on the row. If it is still on its
 * way, the new number has it refused. Returns undefined where the lease is lost. Prepared SQL, because a replica that
 * starts calls it for every composition.
 */
export async function beginLoad(
  db: Database,
  lease: Lease,
  id: string,
): Promise<{ load: Load; status: CompositionStatus; hasRound: boolean } | undefined> {
  const [row] = await db.prepared<{ loads: number; status: CompositionStatus; hasRound: boolean }>(
    'begin-load',
    `UPDATE compositions SET loads = loads + 1
     WHERE id = $id AND EXISTS (SELECT FROM leases WHERE workspace_id = $workspaceId AND epoch = $epoch)
     RETURNING loads, status, has_round`,
    { ...lease, id },
  );
  return row && { load: { number: row.loads }, status: row.status, hasRound: row.hasRound };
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
    const others = { workspace: { tenantId }, id: { not: id } };
    const fits = limit === undefined || (await countChildren(tx, others)) + count <= limit;
    // A composition that does not fit may still keep its size or shrink.
    const where = fits ? { id } : { id, childCount: { gte: count } };
    const updated = await tx.prisma.composition.updateMany({ where, data: { childCount: count } });
    return updated.count > 0 ? undefined : limit;
  });
}

/**
 * Stores the targets of a blueprint, which only a render can tell. Pausing, resuming or deleting a workspace finds its
 * compositions by this list. A change also wakes the composition: a new target may have been resumed after the pass saw
 * it paused and before this write, and that resume woke nothing.
 */
export async function recordTargets(
  db: Database,
  { id, generation }: CompositionHeader,
  names: string[],
): Promise<void> {
  await db.prisma.composition.updateMany({
    where: { id, generation, NOT: { targets: { equals: names } } },
    data: { targets: names, wanted: { increment: 1 } },
  });
}

/** Ends a deletion. Returns false where the lease is lost or a child or a hook remains. SQL, for the lease's lock. */
export async function removeComposition(
  db: Database,
  lease: Lease,
  id: string,
  history: HistoryDraft[],
): Promise<boolean> {
  const rows = await db.query(
    `WITH removed AS (
       DELETE FROM compositions WHERE id = $id AND deletion IS NOT NULL AND ${OWNS_LEASE}
         AND NOT EXISTS (SELECT FROM children WHERE composition_id = $id)
         AND NOT EXISTS (SELECT FROM hook_runs WHERE composition_id = $id AND remains IS NOT NULL)
       RETURNING workspace_id
     ) SELECT append_entries(tenant_id, $history) FROM removed JOIN workspaces ON id = workspace_id`,
    { ...lease, id, history: historyParameter(history) },
  );
  return rows.length > 0;
}
