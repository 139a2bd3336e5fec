// Keeps the workspaces that were discovered directly below one workspace in step with kcp's list of them.
import { randomUUID } from 'node:crypto';
import { dottedNameSchema, jsonEqual, type HistoryDraft, type Labels, type WorkspaceIdentity } from '@plumbline/model';
import type { Database } from '../database';
import { wakeFleets } from '../fleets';
import { appendHistory } from '../history/append';
import type { Sql } from '../sql';
import { lockTenant } from '../tenants';
import { compositionsTouching } from '../triggers';
import { markGone } from './gone';
import type { Lease } from './leases';
import type { WorkspaceSite } from './sites';

/** Where the tenant has no limit of its own: a workspace's server is not trusted. */
export const MAX_DISCOVERED = 10_000;
/** One transaction holds the tenant's lock, so it stays short. */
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
  /** Those that could not be registered. */
  refused: { name: string; reason: 'NameTaken' | 'NameTooLong' | 'LimitReached' }[];
  hasMore: boolean;
}

interface Known {
  id: string;
  name: string;
  cluster: string | null;
  labels: Labels;
  gone: boolean;
  /** It was discovered with the same credential, and not registered by someone. */
  isOurs: boolean;
}

/** Frees the name of a workspace that is gone. While anything still refers to it, it is kept under another. */
async function retire(tx: Sql, { id, name }: Known): Promise<HistoryDraft & { kept: boolean }> {
  await tx.query('SELECT FROM workspaces WHERE id = $1 FOR UPDATE', [id]);
  if (!(await compositionsTouching(tx, [id])).length) {
    await tx.query('DELETE FROM workspaces WHERE id = $1', [id]);
    return { type: 'workspace.deleted', workspace: name, message: 'a new workspace has its name', kept: false };
  }
  const other = `${name.slice(0, 380)}-gone-${id.slice(0, 8)}`;
  await tx.query('UPDATE workspaces SET name = $2, version = version + 1 WHERE id = $1', [id, other]);
  const message = `a new workspace has its name; with its compositions, it is now ${other}`;
  return { type: 'workspace.renamed', workspace: name, message, kept: true };
}

async function register(
  tx: Sql,
  parent: WorkspaceSite,
  { name, path, identity, labels }: Listed,
): Promise<HistoryDraft> {
  await tx.query(
    `INSERT INTO workspaces (id, tenant_id, name, discovered_by, server, path, discover, labels, identity)
     SELECT $2, tenant_id, $3, coalesce(discovered_by, id), server, $4, true, $5, $6 FROM workspaces WHERE id = $1`,
    [parent.id, randomUUID(), name, path, labels, identity],
  );
  return { type: 'workspace.discovered', workspace: name, message: `${path}, logical cluster ${identity.id}` };
}

async function relabel(tx: Sql, { id, name }: Known, labels: Labels): Promise<HistoryDraft> {
  await tx.query('UPDATE workspaces SET labels = $2, version = version + 1 WHERE id = $1', [id, labels]);
  return { type: 'workspace.updated', workspace: name, message: 'changed labels' };
}

async function follow(
  tx: Sql,
  parent: WorkspaceSite,
  listed: Listed[],
  room: number,
): Promise<[Followed, HistoryDraft[]]> {
  const rows = await tx.query<Known>(
    `SELECT w.id, w.name, w.identity ->> 'id' AS cluster, w.labels, w.gone,
       w.discovered_by IS NOT DISTINCT FROM coalesce(p.discovered_by, p.id) AS is_ours
     FROM workspaces p JOIN workspaces w USING (tenant_id)
     WHERE p.id = $1 AND starts_with(w.name, p.name || '.') AND strpos(substr(w.name, length(p.name) + 2), '.') = 0`,
    [parent.id],
  );
  const known = new Map(rows.map((row) => [row.name, row]));
  const clusters = new Map(listed.map(({ name, identity }) => [name, identity.id]));
  const refused: Followed['refused'] = [];
  const history: HistoryDraft[] = [];

  for (const row of rows.filter(
    ({ isOurs, gone, name, cluster }) => isOurs && !gone && clusters.get(name) !== cluster,
  )) {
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
        const { kept, ...entry } = await retire(tx, row);
        history.push(entry);
        room += Number(!kept);
      }
      if (room-- > 0) history.push(await register(tx, parent, one));
      else refused.push({ name, reason: 'LimitReached' });
    }
  }
  return [{ refused, hasMore: false }, history];
}

/** `listed` is all that the parent has, so what it lacks is gone. Undefined where the lease or the parent has changed. */
export function followDiscovered(
  db: Database,
  lease: Lease,
  parent: WorkspaceSite,
  listed: Listed[],
): Promise<Followed | undefined> {
  return db.transaction(async (tx) => {
    const { limits } = await lockTenant(tx, parent.tenantId);
    const [held] = await tx.query<{ used: number }>(
      `SELECT (SELECT count(*)::int FROM workspaces WHERE tenant_id = w.tenant_id) AS used
       FROM workspaces w JOIN leases l ON workspace_id = id WHERE id = $1 AND epoch = $2 AND version = $3 FOR SHARE OF l`,
      [parent.id, lease.epoch, parent.version],
    );
    if (!held) return undefined;
    const [followed, history] = await follow(tx, parent, listed, (limits.workspaces ?? MAX_DISCOVERED) - held.used);
    if (history.length) await wakeFleets(tx, parent.tenantId);
    await appendHistory(tx, parent.tenantId, history);
    return followed;
  });
}
