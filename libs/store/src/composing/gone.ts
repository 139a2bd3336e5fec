// A kcp workspace that is proven to be deleted. That is final: its logical cluster never comes back.
import type { HistoryDraft } from '@plumbline/model';
import type { Database, Queryable } from '../database';
import { wakeFleets } from '../fleets';
import { Prisma } from '../generated/client';
import { appendHistory } from '../history/append';
import { lockTenant } from '../tenants';
import type { RegisteredWorkspace } from './registered';

/** Finds the compositions that a fleet or a root owns, but for those that a deleted root has left to a user. */
const IS_OWNED: Prisma.CompositionWhereInput = {
  AND: [{ owner: { not: Prisma.DbNull } }, { owner: { path: ['isLetGo'], equals: Prisma.DbNull } }],
};

/**
 * Marks a workspace and those discovered below it as gone, and returns the entries for the history. Its roots went with
 * it and its fleets have left it, so their compositions are deleted. Those that users wrote stay until they delete them.
 * The roots of its exports live on in their consumers, so their compositions are left to a user.
 * Call it with the tenant locked.
 */
export async function markGone(tx: Queryable, id: string, cause: string): Promise<HistoryDraft[]> {
  const { prisma } = tx;
  const top = await prisma.workspace.findFirstOrThrow({ select: { name: true, discoveredBy: true }, where: { id } });
  const isBelow = { discoveredBy: top.discoveredBy ?? id, name: { startsWith: `${top.name}.` } };
  const gone = await prisma.workspace.updateManyAndReturn({
    select: { id: true, name: true },
    where: { gone: false, OR: [{ id }, isBelow] },
    data: { gone: true, version: { increment: 1 } },
  });
  const names = new Map(gone.map((one) => [one.id, one.name]));
  await tx.query(
    `UPDATE compositions SET owner = owner || '{"isLetGo": true}', wanted = wanted + 1
     WHERE workspace_id = ANY($ids) AND owner ? 'consumer' AND deletion IS NULL`,
    { ids: [...names.keys()] },
  );
  const deleting = await prisma.composition.updateManyAndReturn({
    select: { workspaceId: true, name: true, generation: true },
    where: { ...IS_OWNED, workspaceId: { in: [...names.keys()] }, deletion: null },
    data: { deletion: 'delete', wanted: { increment: 1 }, trace: null },
  });
  return [
    ...gone.map(({ name }): HistoryDraft => ({ type: 'workspace.gone', workspace: name, message: cause })),
    ...deleting.map(({ workspaceId, name, generation }): HistoryDraft => ({
      type: 'composition.deleting',
      workspace: names.get(workspaceId),
      composition: name,
      generation,
      message: 'its workspace is gone',
    })),
  ];
}

/** Marks a workspace that has itself said that it is being deleted, unless it has changed since it was read. */
export function recordGone(db: Database, { id, tenantId, version }: RegisteredWorkspace): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    if ((await tx.prisma.workspace.count({ where: { id, version } })) === 0) return;
    const history = await markGone(tx, id, 'it is being deleted');
    await wakeFleets(tx, tenantId);
    await appendHistory(tx, tenantId, history);
  });
}
