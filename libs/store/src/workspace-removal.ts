import { Problem, reachesWorkspace, type ChildRef, type HistoryDraft, type Actor, type Scope } from '@plumbline/model';
import { childRefOf, type ChildColumns } from './children';
import { isCompositionIn } from './compositions';
import type { Database, Queryable } from './database';
import { appendHistory } from './history/append';
import { lockTenant } from './tenants';
import { valuesOf, type View } from './views';
import { compositionsTouching, wakeCompositions, type Woken } from './wakes';
import type { Workspace } from './workspaces';

export interface Removal extends Actor {
  forget: boolean;
  /** The caller's. */
  scope: Scope;
}

interface Named {
  id: string;
  name: string;
}

/** A composition that lives in a workspace which is to be deleted, or that targets one. */
type Dependent = Named & { workspaceId: string; workspace: string; inScope: boolean };

async function lockDependents(tx: Queryable, workspaceIds: string[], view: View): Promise<Dependent[]> {
  const ids = await compositionsTouching(tx, workspaceIds);
  return tx.query(
    `SELECT c.id, c.name, c.workspace_id, w.name AS workspace, ${isCompositionIn(view)} AS in_scope
     FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
     WHERE c.id = ANY($ids) ORDER BY c.id FOR UPDATE OF c`,
    { ...valuesOf(view), ids },
  );
}

function checkRemoval(name: string, workspaces: Named[], dependents: Dependent[], { forget, scope }: Removal): void {
  if (dependents.length > 0 && !forget) {
    const visible = dependents.find(({ inScope }) => inScope);
    const example = visible ? `, such as ${visible.workspace}/${visible.name}` : '';
    throw new Problem(
      'Conflict',
      `workspace "${name}" is used by compositions${example}: delete them first, or pass forget=true to leave their children as they are`,
    );
  }
  const isOutOfScope = (workspace: Named): boolean => !reachesWorkspace(scope, workspace.name);
  if (dependents.some(({ inScope }) => !inScope) || workspaces.some(isOutOfScope)) {
    throw new Problem('Forbidden', `deleting workspace "${name}" affects workspaces that the caller does not reach`);
  }
}

/**
 * Forgets the children in these workspaces and those of these compositions, closes their drift records, and returns the
 * ones that were owned. SQL, because Prisma cannot return the rows that it deletes, and these may be very many.
 */
async function forgetChildren(tx: Queryable, workspaceIds: string[], compositionIds: string[]): Promise<ChildRef[]> {
  const rows = await tx.query<ChildColumns>(
    `WITH dropped AS (
       DELETE FROM children WHERE target_id = ANY($workspaceIds) OR composition_id = ANY($compositionIds) RETURNING *
     ), closed AS (
       UPDATE drift_records
       SET state = 'resolved', closed_at = now(), exact = NULL, message = 'its workspace was deleted'
       WHERE closed_at IS NULL AND (
         composition_id = ANY($compositionIds) OR (composition_id, child_id) IN (SELECT composition_id, id FROM dropped)
       )
     )
     SELECT w.name AS target, d.api_version, d.kind, d.namespace, d.name, d.uid
     FROM dropped d JOIN workspaces w ON w.id = d.target_id
     WHERE (d.uid IS NOT NULL OR d.intent IS NOT NULL) AND d.status -> 'observed' IS DISTINCT FROM 'true'
     ORDER BY w.name, d.kind, d.namespace, d.name`,
    { workspaceIds, compositionIds },
  );
  return rows.map(childRefOf);
}

/** The Jobs and Pods of hooks that stay in these workspaces, or of these compositions. Their rows go with either. */
async function remainsOfHooks(tx: Queryable, workspaceIds: string[], compositionIds: string[]): Promise<ChildRef[]> {
  const rows = await tx.prisma.hookRun.findMany({
    include: { target: { select: { name: true } } },
    where: {
      remains: { not: null },
      OR: [{ targetId: { in: workspaceIds } }, { compositionId: { in: compositionIds } }],
    },
    orderBy: { seq: 'asc' },
  });
  return rows.map((row) => childRefOf({ ...row, target: row.target.name }));
}

const idsOf = (rows: Named[]): string[] => rows.map(({ id }) => id);

/** Removes a workspace and those discovered through it. `check` may refuse the version that it finds under the lock. */
export function deleteWorkspace(
  db: Database,
  { tenantId, id, name }: Workspace,
  removal: Removal,
  check: (current: Named & { version: number }) => void,
): Promise<{ leftBehind: ChildRef[]; woken: Woken[] }> {
  const { actor, actorId } = removal;
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const workspaces = await tx.query<Named & { version: number }>(
      'SELECT id, name, version FROM workspaces WHERE id = $id OR discovered_by = $id ORDER BY id FOR UPDATE',
      { id },
    );
    const current = workspaces.find((one) => one.id === id);
    if (current) check(current);
    const workspaceIds = idsOf(workspaces);
    const dependents = await lockDependents(tx, workspaceIds, { tenantId, scopes: [removal.scope] });
    checkRemoval(name, workspaces, dependents, removal);

    // The compositions that live in these workspaces go with them. The others lose a target, and get a pass.
    const forgotten = dependents.filter(({ workspaceId }) => workspaceIds.includes(workspaceId));
    const leftBehind = [
      ...(await forgetChildren(tx, workspaceIds, idsOf(forgotten))),
      ...(await remainsOfHooks(tx, workspaceIds, idsOf(forgotten))),
    ];
    await tx.prisma.workspace.deleteMany({ where: { OR: [{ id }, { discoveredBy: id }] } });
    const woken = await wakeCompositions(tx, idsOf(dependents));
    await appendHistory(tx, tenantId, [
      ...forgotten.map(({ workspace, name }): HistoryDraft => ({
        type: 'composition.forgotten',
        workspace,
        composition: name,
        actor,
        actorId,
      })),
      ...workspaces.map(({ name }): HistoryDraft => ({ type: 'workspace.deleted', workspace: name, actor, actorId })),
    ]);
    return { leftBehind, woken };
  });
}
