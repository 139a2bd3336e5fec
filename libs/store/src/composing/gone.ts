// A kcp workspace that is proven to be deleted. That is final: its logical cluster never comes back.
import type { HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { wakeFleets } from '../fleets';
import { appendHistory } from '../history/append';
import type { Sql } from '../sql';
import { lockTenant } from '../tenants';
import type { WorkspaceSite } from './sites';

/**
 * Marks a workspace and those discovered below it, and returns the history of that. Its roots went with it and its
 * fleets have left it, so their compositions are deleted. Those that users wrote stay until they delete them.
 */
export async function markGone(tx: Sql, id: string, cause: string): Promise<HistoryDraft[]> {
  const gone = await tx.query<{ id: string; name: string }>(
    `UPDATE workspaces w SET gone = true, version = w.version + 1 FROM workspaces top
     WHERE top.id = $1 AND NOT w.gone
       AND (w.id = top.id OR (w.discovered_by = coalesce(top.discovered_by, top.id) AND starts_with(w.name, top.name || '.')))
     RETURNING w.id, w.name`,
    [id],
  );
  const ended = await tx.query<HistoryDraft>(
    `UPDATE compositions c SET deletion = 'delete', wanted = wanted + 1, trace = NULL FROM workspaces w
     WHERE w.id = c.workspace_id AND w.id = ANY($1) AND owner IS NOT NULL AND deletion IS NULL
       AND NOT owner ? 'isLetGo'
     RETURNING 'composition.deleting' AS type, w.name AS workspace, c.name AS composition, generation, 'its workspace is gone' AS message`,
    [gone.map((one) => one.id)],
  );
  return [
    ...gone.map(({ name }): HistoryDraft => ({ type: 'workspace.gone', workspace: name, message: cause })),
    ...ended,
  ];
}

/** For a workspace that has itself said that it is being deleted. */
export function recordGone(db: Database, { id, tenantId, version }: WorkspaceSite): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    if (!(await tx.query('SELECT FROM workspaces WHERE id = $1 AND version = $2', [id, version])).length) return;
    const history = await markGone(tx, id, 'it is being deleted');
    await wakeFleets(tx, tenantId);
    await appendHistory(tx, tenantId, history);
  });
}
