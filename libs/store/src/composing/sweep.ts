// What Postgres knows to be due, whatever became of the queue. Each replica asks twice a second, even when idle, so
// the standing questions are prepared SQL: Prisma takes three times the CPU.
import type { HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { appendHistory } from '../history/append';
import { wakeAffected } from '../pauses';

export function unservedCompositions(db: Database, replicaId: string): Promise<{ id: string; workspaceId: string }[]> {
  return db.prepared(
    'unserved',
    `SELECT id, workspace_id FROM compositions JOIN leases USING (workspace_id)
     WHERE replica_id = $replicaId AND wanted > served`,
    { replicaId },
  );
}

export async function workspaceVersions(db: Database, ids: string[]): Promise<Map<string, number>> {
  const text = 'SELECT id, version FROM workspaces WHERE id = ANY($ids)';
  const rows = await db.prepared<{ id: string; version: number }>('workspace-versions', text, { ids });
  return new Map(rows.map(({ id, version }) => [id, version]));
}

export interface ExpiringComposition {
  tenantId: string;
  workspace: string;
  name: string;
  /** By the database's clock. */
  now: Date;
}

/** The compositions in this replica's workspaces with an accepted edit whose time has come. */
export function withExpiredAcceptances(db: Database, replicaId: string): Promise<ExpiringComposition[]> {
  return db.prepared(
    'expired-acceptances',
    `SELECT tenant_id, w.name AS workspace, c.name, now()::timestamptz(3)
     FROM compositions c JOIN leases USING (workspace_id) JOIN workspaces w ON w.id = workspace_id
     WHERE replica_id = $replicaId AND accepted_until <= now() AND deletion IS NULL`,
    { replicaId },
  );
}

interface EndedPause {
  id: string;
  tenantId: string;
  workspace: string;
  composition: string | null;
}

function endPause(db: Database, { id, tenantId, workspace, composition }: EndedPause): Promise<void> {
  return db.transaction(async (tx) => {
    // The database's clock is asked again, since someone may have extended the pause meanwhile.
    const ended = await tx.query(
      `UPDATE ${composition === null ? 'workspaces' : 'compositions'}
       SET paused_at = NULL, paused_until = NULL, pause_reason = NULL
       WHERE id = $id AND paused_until <= now() RETURNING 1`,
      { id },
    );
    if (!ended.length) return;
    const subject = { workspace, composition: composition ?? undefined };
    await wakeAffected(tx, { ...subject, id, tenantId });
    const entry: HistoryDraft = { ...subject, type: 'pause.ended', message: 'its time ran out' };
    await appendHistory(tx, tenantId, [entry]);
  });
}

/** Ends the timed pauses in this replica's workspaces whose time has come. */
export async function endTimedPauses(db: Database, replicaId: string): Promise<void> {
  const pauses = await db.prepared<EndedPause>(
    'ended-pauses',
    `SELECT id, tenant_id, name AS workspace, NULL AS composition FROM workspaces JOIN leases ON workspace_id = id
     WHERE replica_id = $replicaId AND paused_until <= now()
     UNION ALL
     SELECT c.id, tenant_id, w.name, c.name
     FROM compositions c JOIN leases USING (workspace_id) JOIN workspaces w ON w.id = workspace_id
     WHERE replica_id = $replicaId AND c.paused_until <= now()`,
    { replicaId },
  );
  for (const pause of pauses) await endPause(db, pause);
}
