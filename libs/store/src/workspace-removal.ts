import { Problem, type ChildRef, type HistoryDraft } from '@plumbline/model';
import { childRefOf, touchesOnly, type ChildColumns } from './compositions';
import type { Database } from './database';
import { appendHistory } from './history/append';
import type { Sql } from './sql';
import { lockTenant } from './tenants';
import { compositionsTouching, triggerCompositions, type Triggered } from './triggers';
import type { Workspace } from './workspaces';

export interface Removal {
  forget: boolean;
  actor: string;
  /** The names of the workspaces that the caller may touch; null for all. */
  scope: string[] | null;
}

interface Named {
  id: string;
  name: string;
}

type User = Named & { workspaceId: string; workspace: string; inScope: boolean };

async function findUsers(tx: Sql, workspaceIds: string[], scope: string[] | null): Promise<User[]> {
  return tx.query(
    `SELECT c.id, c.name, c.workspace_id, w.name AS workspace, ${touchesOnly('$2')} AS in_scope
     FROM compositions c JOIN workspaces w ON w.id = c.workspace_id WHERE c.id = ANY($1) ORDER BY c.id FOR UPDATE OF c`,
    [await compositionsTouching(tx, workspaceIds), scope],
  );
}

function guard(name: string, doomed: Named[], users: User[], { forget, scope }: Removal): void {
  if (users.length > 0 && !forget) {
    const named = users.filter((user) => user.inScope).map((user) => `${user.workspace}/${user.name}`);
    const example = named[0] ? `, such as ${named[0]}` : '';
    throw new Problem(
      'Conflict',
      `workspace "${name}" is used by compositions${example}: delete them first, or pass forget=true to leave their children as they are`,
    );
  }
  if (users.some((user) => !user.inScope) || doomed.some((one) => scope && !scope.includes(one.name))) {
    throw new Problem('Forbidden', `deleting workspace "${name}" affects workspaces that this token does not reach`);
  }
}

/** Drops the inventory in and of these workspaces, closes its drift records, and returns the children that were owned. */
async function forgetChildren(tx: Sql, workspaceIds: string[], compositionIds: string[]): Promise<ChildRef[]> {
  const rows = await tx.query<ChildColumns>(
    `WITH dropped AS (
       DELETE FROM children WHERE target_id = ANY($1) OR composition_id = ANY($2) RETURNING *
     ), closed AS (
       UPDATE drift_records r SET state = 'resolved', closed_at = now(), exact = NULL, message = 'its workspace was deleted'
       WHERE closed_at IS NULL
         AND (composition_id = ANY($2) OR (composition_id, child_id) IN (SELECT composition_id, id FROM dropped))
     )
     SELECT w.name AS target, d.api_version, d.kind, d.namespace, d.name, d.uid
     FROM dropped d JOIN workspaces w ON w.id = d.target_id
     WHERE (d.uid IS NOT NULL OR d.intent IS NOT NULL) AND d.status -> 'observed' IS DISTINCT FROM 'true'
     ORDER BY 1, 3, 4, 5`,
    [workspaceIds, compositionIds],
  );
  return rows.map(childRefOf);
}

/** Removes a workspace and those discovered through it. `check` may refuse the version that it finds under the lock. */
export function deleteWorkspace(
  db: Database,
  { tenantId, id, name }: Workspace,
  removal: Removal,
  check: (current: Named & { version: number }) => void,
): Promise<{ leftBehind: ChildRef[]; triggered: Triggered[] }> {
  const { actor } = removal;
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const doomed = await tx.query<Named & { version: number }>(
      'SELECT id, name, version FROM workspaces WHERE id = $1 OR discovered_by = $1 ORDER BY id FOR UPDATE',
      [id],
    );
    doomed.filter((one) => one.id === id).forEach(check);
    const ids = doomed.map((one) => one.id);
    const users = await findUsers(tx, ids, removal.scope);
    guard(name, doomed, users, removal);

    const residents = users.filter((user) => ids.includes(user.workspaceId));
    const leftBehind = await forgetChildren(
      tx,
      ids,
      residents.map((one) => one.id),
    );
    await tx.query('DELETE FROM workspaces WHERE id = ANY($1)', [ids]);
    const triggered = await triggerCompositions(
      tx,
      users.map((user) => user.id),
    );
    const drafts: HistoryDraft[] = [
      ...residents.map((one): HistoryDraft => ({
        type: 'composition.forgotten',
        workspace: one.workspace,
        composition: one.name,
      })),
      ...doomed.map((one): HistoryDraft => ({ type: 'workspace.deleted', workspace: one.name })),
    ];
    await appendHistory(
      tx,
      tenantId,
      drafts.map((draft) => ({ ...draft, actor })),
    );
    return { leftBehind, triggered };
  });
}
