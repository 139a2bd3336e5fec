// The composer's side of publications and roots.
import { randomUUID } from 'node:crypto';
import type { HistoryDraft } from '@plumbline/model';
import type { Composition } from '../compositions';
import type { Database } from '../database';
import { fenceOf, type Fence } from '../fence';
import { historyParameter } from '../history/append';
import type { Publication, PublicationStatus } from '../publications';
import { inForce } from '../pauses';
import type { Lease } from './leases';

const HOLDS_LEASE = 'EXISTS (SELECT FROM leases WHERE workspace_id = $1 AND epoch = $2 FOR SHARE)';

export interface PublicationHeader {
  id: string;
  workspaceId: string;
  generation: number;
  /** Changes whenever a pause of its workspace ends, however short it was. */
  pauseMark: string;
}

/** Those of all the workspaces that a replica holds. */
export function publicationHeaders(db: Database, replicaId: string): Promise<PublicationHeader[]> {
  return db.prepared(
    'publication-headers',
    `SELECT p.id, workspace_id, generation, concat(${inForce('w')}, resumed_at) AS pause_mark
     FROM publications p JOIN leases USING (workspace_id) JOIN workspaces w ON w.id = workspace_id WHERE replica_id = $1`,
    [replicaId],
  );
}

export async function readPublication(db: Database, id: string): Promise<Publication | undefined> {
  return (await db.query<Publication>('SELECT * FROM publications WHERE id = $1', [id]))[0];
}

export function publicationFence({ workspaceId, epoch }: Lease, { id, generation }: Publication): Fence {
  const text = `SELECT FROM publications WHERE id = $3 AND generation = $4 AND ${HOLDS_LEASE} FOR SHARE`;
  return fenceOf(text, [workspaceId, epoch, id, generation]);
}

export async function writePublicationStatus(
  db: Database,
  lease: Lease,
  { id, generation }: Publication,
  status: PublicationStatus,
  history: HistoryDraft[],
): Promise<void> {
  await db.query(
    `WITH written AS (UPDATE publications SET status = $5 WHERE id = $3 AND generation = $4 AND ${HOLDS_LEASE} RETURNING workspace_id)
     SELECT append_history(tenant_id, $6) FROM written JOIN workspaces ON id = workspace_id`,
    [lease.workspaceId, lease.epoch, id, generation, status, historyParameter(history)],
  );
}

export async function removePublication(db: Database, { workspaceId, epoch }: Lease, id: string): Promise<void> {
  await db.query(`DELETE FROM publications WHERE id = $3 AND withdrawn AND ${HOLDS_LEASE}`, [workspaceId, epoch, id]);
}

export async function rootCompositionNames(db: Database, workspaceId: string, blueprint: string): Promise<string[]> {
  const rows = await db.query<{ name: string }>(
    `SELECT name FROM compositions WHERE workspace_id = $1 AND blueprint = $2 AND owner ->> 'type' = 'root'`,
    [workspaceId, blueprint],
  );
  return rows.map(({ name }) => name);
}

/** Parts a composition from its deleted root, and leaves its fate to a user. False where the fence does not hold. */
export function letRootGo(db: Database, { id }: Composition, fence: Fence): Promise<boolean> {
  return db.transaction(async (tx) => {
    if (!(await fence(tx))) return false;
    const text = `UPDATE compositions SET owner = owner || '{"isLetGo": true}', wanted = wanted + 1 WHERE id = $1`;
    await tx.query(text, [id]);
    return true;
  });
}

/**
 * Records that a write to a CRD or a root may arrive within `ms`, so that a pause waits for it. Undefined where a pause,
 * a newer publication or a lost lease forbids it.
 */
export async function takePermit(
  db: Database,
  lease: Lease,
  { id, generation }: Publication,
  { compositionId, ms }: { compositionId?: string; ms: number },
): Promise<string | undefined> {
  const [permit] = await db.prepared<{ id: string }>(
    'take-permit',
    `INSERT INTO permits SELECT $5, $1, $6, clock_timestamp() + $7 * interval '1 ms'
     WHERE NOT (SELECT ${inForce('w')} FROM workspaces w WHERE id = $1 FOR SHARE) AND ${HOLDS_LEASE}
       AND EXISTS (SELECT FROM publications WHERE id = $3 AND generation = $4)
       AND (SELECT ${inForce('c')} FROM compositions c WHERE id = $6 FOR SHARE) IS NOT TRUE
     RETURNING id`,
    [lease.workspaceId, lease.epoch, id, generation, randomUUID(), compositionId, ms],
  );
  return permit?.id;
}

export async function returnPermit(db: Database, id: string): Promise<void> {
  await db.prepared('return-permit', 'DELETE FROM permits WHERE id = $1 OR expires_at < now()', [id]);
}
