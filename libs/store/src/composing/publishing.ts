// The composer's side of publications and roots. Its writes are SQL, because they lock the lease or read the clock.
import { randomUUID } from 'node:crypto';
import type { HistoryDraft } from '@plumbline/model';
import type { Composition } from '../compositions';
import type { Database } from '../database';
import { fenceOf, type Fence } from '../fence';
import { historyParameter } from '../history/append';
import { publicationOf, rootCompositionsOf, type Publication, type PublicationStatus } from '../publications';
import { inForce } from '../pauses';
import { jsonParameter } from '../sql';
import { OWNS_LEASE, statusHashOf, type Lease } from './leases';

export interface PublicationHeader {
  id: string;
  workspaceId: string;
  generation: number;
  /** This changes whenever a pause of its workspace ends, however short it was. */
  pauseMark: string;
  statusHash: string;
}

/** The publications in all of a replica's workspaces. Prepared SQL, because the sweep reads them, with their pauses. */
export function publicationHeaders(db: Database, replicaId: string): Promise<PublicationHeader[]> {
  return db.prepared(
    'publication-headers',
    `SELECT p.id, workspace_id, generation, concat(${inForce('w')}, resumed_at) AS pause_mark,
       ${statusHashOf('p')} AS status_hash
     FROM publications p JOIN leases USING (workspace_id) JOIN workspaces w ON w.id = workspace_id
     WHERE replica_id = $replicaId`,
    { replicaId },
  );
}

export async function readPublication(db: Database, id: string): Promise<Publication | undefined> {
  const row = await db.prisma.publication.findFirst({ where: { id } });
  return row ? publicationOf(row) : undefined;
}

export function publicationFence(lease: Lease, { id, generation }: Publication): Fence {
  const text = `SELECT FROM publications WHERE id = $id AND generation = $generation AND ${OWNS_LEASE} FOR SHARE`;
  return fenceOf(text, { ...lease, id, generation });
}

/** Returns false, with nothing stored, after a newer generation, without the lease, or where the status is no longer `from`. */
export async function writePublicationStatus(
  db: Database,
  lease: Lease,
  { id, generation }: Publication,
  { from, to }: { from: PublicationStatus; to: PublicationStatus },
  history: HistoryDraft[],
): Promise<boolean> {
  const rows = await db.query(
    `WITH written AS (
       UPDATE publications SET status = $to
       WHERE id = $id AND generation = $generation AND status = $from AND ${OWNS_LEASE}
       RETURNING workspace_id
     ) SELECT append_entries(tenant_id, $history) FROM written JOIN workspaces ON id = workspace_id`,
    { ...lease, id, generation, from: jsonParameter(from), to: jsonParameter(to), history: historyParameter(history) },
  );
  return rows.length > 0;
}

export async function removePublication(db: Database, lease: Lease, id: string): Promise<void> {
  await db.query(`DELETE FROM publications WHERE id = $id AND withdrawn AND ${OWNS_LEASE}`, { ...lease, id });
}

export async function rootCompositionNames(db: Database, workspaceId: string, blueprint: string): Promise<string[]> {
  const where = rootCompositionsOf(workspaceId, blueprint);
  const rows = await db.prisma.composition.findMany({ select: { name: true }, where });
  return rows.map(({ name }) => name);
}

/** Parts a composition from its deleted root, and leaves its fate to a user. Returns false where the fence refuses. */
export function letRootGo(db: Database, { id }: Composition, fence: Fence): Promise<boolean> {
  return db.transaction(async (tx) => {
    if (!(await fence(tx))) return false;
    // SQL, because Prisma can only replace a JSON value whole.
    const text = `UPDATE compositions SET owner = owner || '{"isLetGo": true}', wanted = wanted + 1 WHERE id = $id`;
    await tx.query(text, { id });
    return true;
  });
}

/**
 * Records that a write to a CRD, a root or a hold annotation may arrive within `ms`, so that a pause waits for it. Returns undefined
 * where a pause, a newer publication or a lost lease forbids the write.
 */
export async function takePermit(
  db: Database,
  lease: Lease,
  {
    targetId,
    compositionId,
    publication,
    ms,
  }: { targetId: string; compositionId?: string; publication?: Publication; ms: number },
): Promise<string | undefined> {
  const [permit] = await db.prepared<{ id: string }>(
    'take-permit',
    `INSERT INTO permits (id, workspace_id, composition_id, expires_at)
     SELECT $permitId, $targetId, $compositionId, clock_timestamp() + $ms * interval '1 ms'
     WHERE NOT (SELECT bool_or(paused) FROM (
         SELECT ${inForce('w')} AS paused FROM workspaces w WHERE id IN ($workspaceId, $targetId) FOR SHARE
       ) AS locked)
       AND ${OWNS_LEASE}
       AND ($publicationId::uuid IS NULL
         OR EXISTS (SELECT FROM publications WHERE id = $publicationId AND generation = $generation))
       AND (SELECT ${inForce('c')} FROM compositions c WHERE id = $compositionId FOR SHARE) IS NOT TRUE
     RETURNING id`,
    {
      ...lease,
      permitId: randomUUID(),
      targetId,
      publicationId: publication?.id,
      generation: publication?.generation,
      compositionId,
      ms,
    },
  );
  return permit?.id;
}

/** This also clears the expired permits that a crash has left. */
export async function returnPermit(db: Database, id: string): Promise<void> {
  await db.prepared('return-permit', 'DELETE FROM permits WHERE id = $id OR expires_at < now()', { id });
}
