import { randomUUID } from 'node:crypto';
import { canonicalJson, counted, Problem, type Actor } from '@plumbline/model';
import type { Credential, WorkspaceIdentity, WorkspaceStatus } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { wakeFleets } from './fleets';
import { appendHistory } from './history/append';
import { inForce, pauseOf, type Pause } from './pauses';
import type { Range } from './sql';
import { lockTenant, type Tenant } from './tenants';

export interface WorkspaceSettings {
  credential: Credential;
  credentialExpiresAt: Date | null;
  context: string | null;
  path: string | null;
  discover: boolean;
  labels: Record<string, string>;
}

export interface Workspace extends Omit<WorkspaceSettings, 'credential'> {
  id: string;
  tenantId: string;
  name: string;
  version: number;
  server: string;
  /** The name of the workspace through which it was discovered. */
  discoverer: string | null;
  identity: WorkspaceIdentity | null;
  status: WorkspaceStatus;
  pause: Pause | null;
  resumedAt: Date | null;
  lastAuditEventAt: Date | null;
  createdAt: Date;
}

/** A discovered workspace shares the credential of its discoverer `d`. */
const CREDENTIAL_EXPIRY = 'coalesce(d.credential_expires_at, w.credential_expires_at)';

/** SQL, because the database's clock says whether a pause is in force. */
const SELECT_WORKSPACES = `
  SELECT w.id, w.tenant_id, w.name, w.version, w.server, w.context, w.path, w.labels, w.identity, w.status,
    coalesce(d.discover, w.discover) AS discover,
    ${CREDENTIAL_EXPIRY} AS credential_expires_at,
    d.name AS discoverer, ${pauseOf('w')} AS pause, w.resumed_at, w.created_at,
    (SELECT last_event_at FROM audit_feeds WHERE workspace_id = w.id) AS last_audit_event_at
  FROM workspaces w LEFT JOIN workspaces d ON d.id = w.discovered_by`;

export async function findWorkspace(db: Queryable, tenantId: string, name: string): Promise<Workspace | undefined> {
  const text = `${SELECT_WORKSPACES} WHERE w.tenant_id = $tenantId AND w.name = $name`;
  return (await db.query<Workspace>(text, { tenantId, name }))[0];
}

const NEEDS_ATTENTION = `(
  w.status @? '$.conditions[*] ? ((@.type == "Reachable" || @.type == "Discovering") && @.status == "False")'
  OR ${inForce('w')} OR ${CREDENTIAL_EXPIRY} <= now() + interval '14 days'
)`;

export interface WorkspaceFilter {
  /** Part of the name. */
  q?: string;
  attention?: boolean;
}

/** `names` narrows the list, unless it is null. */
export function listWorkspaces(
  db: Database,
  tenantId: string,
  names: string[] | null,
  { after = '', limit }: Range<string>,
  { q = '', attention = false }: WorkspaceFilter = {},
): Promise<Workspace[]> {
  return db.query(
    `${SELECT_WORKSPACES}
     WHERE w.tenant_id = $tenantId AND ($names::text[] IS NULL OR w.name = ANY($names)) AND w.name > $after
       AND strpos(w.name, $q) > 0 AND (NOT $attention OR ${NEEDS_ATTENTION})
     ORDER BY w.name LIMIT $limit`,
    { tenantId, names, after, limit, q: q.toLowerCase(), attention },
  );
}

const contextOf = (workspaceId: string): string => `credential:${workspaceId}`;

export function openCredential(db: Database, workspaceId: string, sealed: Uint8Array): Credential {
  return JSON.parse(db.cipher.open(sealed, contextOf(workspaceId)).toString()) as Credential;
}

async function readSettings(db: Database, tx: Queryable, workspace: Workspace): Promise<WorkspaceSettings> {
  const { id, name, discoverer, credentialExpiresAt, context, path, discover, labels } = workspace;
  const row = await tx.prisma.workspace.findFirst({ select: { credential: true }, where: { id } });
  if (!row?.credential) {
    throw new Problem('Conflict', `workspace "${name}" was discovered through "${discoverer}": change that one`);
  }
  const credential = openCredential(db, id, row.credential);
  return { credential, credentialExpiresAt, context, path, discover, labels };
}

async function checkRoom(tx: Queryable, { id, limits }: Tenant): Promise<void> {
  if (limits.workspaces === undefined) return;
  if ((await tx.prisma.workspace.count({ where: { tenantId: id } })) >= limits.workspaces) {
    throw new Problem('Conflict', `the tenant is at its limit of ${counted(limits.workspaces, 'workspace')}`);
  }
}

function changedSettings(before: WorkspaceSettings | undefined, after: WorkspaceSettings): string[] {
  const names = ['credential', 'context', 'path', 'discover', 'labels'] as const;
  return names.filter((name) => !before || canonicalJson(before[name]) !== canonicalJson(after[name]));
}

/** `settle` gets what is stored, under a lock, and gives the settings to store. Equal ones change nothing. */
export function writeWorkspace(
  db: Database,
  { tenantId, name, ...by }: { tenantId: string; name: string } & Actor,
  settle: (current?: { workspace: Workspace; settings: WorkspaceSettings }) => WorkspaceSettings,
): Promise<{ workspace: Workspace; created: boolean }> {
  return db.transaction(async (tx) => {
    const tenant = await lockTenant(tx, tenantId);
    const workspace = await findWorkspace(tx, tenantId, name);
    const current = workspace && { workspace, settings: await readSettings(db, tx, workspace) };
    const settings = settle(current);
    const changed = changedSettings(current?.settings, settings);
    if (workspace && changed.length === 0) return { workspace, created: false };
    if (!workspace) await checkRoom(tx, tenant);

    const id = workspace?.id ?? randomUUID();
    const { credential, credentialExpiresAt, context, path, discover, labels } = settings;
    const { server } = credential;
    const sealed = db.cipher.seal(Buffer.from(JSON.stringify(credential)), contextOf(id));
    const columns = { credential: sealed, server, credentialExpiresAt, context, path, discover, labels };
    const version = { increment: 1 };
    if (workspace) await tx.prisma.workspace.updateMany({ where: { id }, data: { ...columns, version } });
    else await tx.prisma.workspace.createMany({ data: { ...columns, id, tenantId, name } });
    // The workspaces that were discovered through this one share these two settings.
    if (changed.includes('credential') || changed.includes('discover')) {
      await tx.prisma.workspace.updateMany({ where: { discoveredBy: id }, data: { server, version } });
    }
    if (changed.includes('labels')) await wakeFleets(tx, tenantId);
    const written = await findWorkspace(tx, tenantId, name);
    const entry = workspace
      ? {
          type: 'workspace.updated' as const,
          message: `changed ${changed.join(', ')}; the server is ${server}`,
        }
      : { type: 'workspace.created' as const, message: `the server is ${server}` };
    await appendHistory(tx, tenantId, [{ ...entry, workspace: name, ...by }]);
    return { workspace: written!, created: !workspace };
  });
}
