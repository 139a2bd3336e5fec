// Keeps the workspaces that were discovered directly below one workspace in step with kcp's list of them.
import { randomUUID } from 'node:crypto';
import { dottedNameSchema, jsonEqual, type HistoryDraft, type Labels, type WorkspaceIdentity } from '@plumbline/model';
import type { Database, Queryable } from '../database';
import { wakeFleets } from '../fleets';
import { appendHistory } from '../history/append';
import { jsonColumn } from '../json-columns';
import { copyNamespacesOfWorkspace } from '../namespaces/records';
import { lockTenant } from '../tenants';
import { compositionsTouching } from '../wakes';
import { markGone } from './gone';
import type { Lease } from './leases';
import type { RegisteredWorkspace } from './registered';

/** The limit on workspaces for a tenant that has none of its own, since a server may list any number. */
export const MAX_DISCOVERED = 10_000;
/** This keeps a transaction short, since it has the tenant locked. */
const CHANGES_AT_ONCE = 100;

/** A workspace that kcp lists, and is not deleting. */
export interface Listed {
  /** The name that it has here: `parent.child`. */
  name: string;
  path: string;
  identity: Required<WorkspaceIdentity>;
  labels: Labels;
  isReady: boolean;
}

export interface Followed {
  /** The listed workspaces that could not be registered. */
  refused: { name: string; reason: 'NameTaken' | 'NameTooLong' | 'LimitReached' }[];
  /** Whether changes are left for another call. */
  hasMore: boolean;
}

/** A stored workspace whose name puts it directly below the parent. */
interface Known {
  id: string;
  name: string;
  /** The id of its logical cluster. */
  cluster: string | null;
  labels: Labels;
  gone: boolean;
  /** It was discovered with the same credential, and not registered by someone. */
  isOurs: boolean;
}

/** Frees the name of a workspace that is gone. While anything still refers to it, it is kept under another. */
async function retire(tx: Queryable, { id, name }: Known): Promise<HistoryDraft & { isKept: boolean }> {
  await tx.query('SELECT FROM workspaces WHERE id = $id FOR UPDATE', { id });
  if (!(await compositionsTouching(tx, [id])).length) {
    await tx.prisma.workspace.deleteMany({ where: { id } });
    return { type: 'workspace.deleted', workspace: name, message: 'a new workspace has its name', isKept: false };
  }
  const other = `${name.slice(0, 380)}-gone-${id.slice(0, 8)}`;
  await copyNamespacesOfWorkspace(tx, id, other);
  await tx.prisma.workspace.updateMany({ where: { id }, data: { name: other, version: { increment: 1 } } });
  const message = `a new workspace has its name; with its compositions, it is now ${other}`;
  return { type: 'workspace.renamed', workspace: name, message, isKept: true };
}

/** What a discovered workspace takes from its parent. At any depth, `discoveredBy` is the workspace that has the credential. */
interface Inherited {
  tenantId: string;
  server: string;
  discoveredBy: string;
}

async function inheritedFrom(tx: Queryable, parentId: string): Promise<Inherited> {
  const select = { tenantId: true, server: true, discoveredBy: true };
  const parent = await tx.prisma.workspace.findFirstOrThrow({ select, where: { id: parentId } });
  return { ...parent, discoveredBy: parent.discoveredBy ?? parentId };
}

async function register(
  tx: Queryable,
  inherited: Inherited,
  { name, path, identity, labels }: Listed,
): Promise<HistoryDraft> {
  await tx.prisma.workspace.createMany({
    data: { ...inherited, id: randomUUID(), name, path, discover: true, labels, identity: jsonColumn(identity) },
  });
  return { type: 'workspace.discovered', workspace: name, message: `${path}, logical cluster ${identity.id}` };
}

async function relabel(tx: Queryable, { id, name }: Known, labels: Labels): Promise<HistoryDraft> {
  await tx.prisma.workspace.updateMany({ where: { id }, data: { labels, version: { increment: 1 } } });
  return { type: 'workspace.updated', workspace: name, message: 'changed labels' };
}

/** SQL, because Prisma cannot ask for names with no further dot, and would read the whole tree below the parent. */
function listKnown(tx: Queryable, parentId: string): Promise<Known[]> {
  return tx.query(
    `SELECT w.id, w.name, w.identity ->> 'id' AS cluster, w.labels, w.gone,
       w.discovered_by IS NOT DISTINCT FROM coalesce(p.discovered_by, p.id) AS is_ours
     FROM workspaces p JOIN workspaces w USING (tenant_id)
     WHERE p.id = $parentId AND starts_with(w.name, p.name || '.')
       AND strpos(substr(w.name, length(p.name) + 2), '.') = 0`,
    { parentId },
  );
}

/** `room` is how many more workspaces the tenant may have. */
async function follow(
  tx: Queryable,
  parent: RegisteredWorkspace,
  listed: Listed[],
  room: number,
): Promise<[Followed, HistoryDraft[]]> {
  const rows = await listKnown(tx, parent.id);
  const inherited = await inheritedFrom(tx, parent.id);
  const known = new Map(rows.map((row) => [row.name, row]));
  const clusters = new Map(listed.map(({ name, identity }) => [name, identity.id]));
  const refused: Followed['refused'] = [];
  const history: HistoryDraft[] = [];

  const unlisted = rows.filter(({ isOurs, gone, name, cluster }) => isOurs && !gone && clusters.get(name) !== cluster);
  for (const row of unlisted) {
    if (history.length >= CHANGES_AT_ONCE) return [{ refused, hasMore: true }, history];
    history.push(...(await markGone(tx, row.id, `${parent.name} no longer has it`)));
    row.gone = true;
  }
  for (const one of listed) {
    if (history.length >= CHANGES_AT_ONCE) return [{ refused, hasMore: true }, history];
    const { name, labels } = one;
    const row = known.get(name);
    if (row && !row.isOurs) {
      // Someone may have registered this very workspace themselves.
      if (row.cluster !== one.identity.id) refused.push({ name, reason: 'NameTaken' });
    } else if (row?.cluster === one.identity.id) {
      if (!row.gone && !jsonEqual(row.labels, labels)) history.push(await relabel(tx, row, labels));
    } else if (!dottedNameSchema.safeParse(name).success) {
      refused.push({ name, reason: 'NameTooLong' });
    } else if (one.isReady) {
      if (row) {
        const { isKept, ...entry } = await retire(tx, row);
        history.push(entry);
        if (!isKept) room++;
      }
      if (room-- > 0) history.push(await register(tx, inherited, one));
      else refused.push({ name, reason: 'LimitReached' });
    }
  }
  return [{ refused, hasMore: false }, history];
}

/**
 * `listed` must be all that the parent has, since a workspace that it lacks is marked as gone. Returns undefined where the
 * lease or the parent has changed.
 */
export function followDiscovered(
  db: Database,
  lease: Lease,
  parent: RegisteredWorkspace,
  listed: Listed[],
): Promise<Followed | undefined> {
  return db.transaction(async (tx) => {
    const { limits } = await lockTenant(tx, parent.tenantId);
    const [isCurrent] = await tx.query(
      `SELECT FROM workspaces w JOIN leases l ON l.workspace_id = w.id
       WHERE w.id = $id AND w.version = $version AND l.epoch = $epoch FOR SHARE OF l`,
      { id: parent.id, version: parent.version, epoch: lease.epoch },
    );
    if (!isCurrent) return undefined;
    const used = await tx.prisma.workspace.count({ where: { tenantId: parent.tenantId } });
    const [followed, history] = await follow(tx, parent, listed, (limits.workspaces ?? MAX_DISCOVERED) - used);
    if (history.length) await wakeFleets(tx, parent.tenantId);
    await appendHistory(tx, parent.tenantId, history);
    return followed;
  });
}
