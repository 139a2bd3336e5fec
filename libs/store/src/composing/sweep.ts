// What Postgres knows to be due, whatever became of the queue.
import type { HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { appendHistory } from '../history/append';

export function unservedCompositions(db: Database, replicaId: string): Promise<{ id: string; workspaceId: string }[]> {
  return db.prepared(
    'unserved',
    'SELECT id, workspace_id FROM compositions JOIN leases USING (workspace_id) WHERE replica_id = $1 AND wanted > served',
    [replicaId],
  );
}

export async function workspaceVersions(db: Database, ids: string[]): Promise<Map<string, number>> {
  const rows = await db.query<{ id: string; version: number }>(
    'SELECT id, version FROM workspaces WHERE id = ANY($1)',
    [ids],
  );
  return new Map(rows.map(({ id, version }) => [id, version]));
}

interface EndedPause {
  id: string;
  tenantId: string;
  workspace: string;
  composition: string | null;
}

const CLEAR = 'SET paused_at = NULL, paused_until = NULL, pause_reason = NULL';

function endPause(db: Database, { id, tenantId, workspace, composition }: EndedPause): Promise<void> {
  return db.transaction(async (tx) => {
    const table = composition === null ? 'workspaces' : 'compositions';
    const ended = await tx.query(`UPDATE ${table} ${CLEAR} WHERE id = $1 AND paused_until <= now() RETURNING 1`, [id]);
    if (!ended.length) return;
    await tx.query(
      `UPDATE compositions c SET wanted = wanted + 1, trace = NULL
       WHERE $1 IN (id, workspace_id) OR id IN (SELECT composition_id FROM children WHERE target_id = $1)
         OR ($3 AND $2 = ANY(targets) AND workspace_id IN (SELECT id FROM workspaces WHERE tenant_id = $4))`,
      [id, workspace, composition === null, tenantId],
    );
    const entry: HistoryDraft = {
      type: 'pause.ended',
      workspace,
      composition: composition ?? undefined,
      message: 'its time ran out',
    };
    await appendHistory(tx, tenantId, [entry]);
  });
}

/** Ends the timed pauses in this replica's workspaces whose time has come. */
export async function endTimedPauses(db: Database, replicaId: string): Promise<void> {
  const pauses = await db.prepared<EndedPause>(
    'ended-pauses',
    `SELECT id, tenant_id, name AS workspace, NULL AS composition FROM workspaces JOIN leases ON workspace_id = id
     WHERE replica_id = $1 AND paused_until <= now()
     UNION ALL
     SELECT c.id, tenant_id, w.name, c.name FROM compositions c JOIN leases USING (workspace_id) JOIN workspaces w ON w.id = workspace_id
     WHERE replica_id = $1 AND c.paused_until <= now()`,
    [replicaId],
  );
  for (const pause of pauses) await endPause(db, pause);
}
