import { randomUUID } from 'node:crypto';
import { canonicalJson, Problem } from '@plumbline/model';
import type { Credential, WorkspaceIdentity, WorkspaceStatus } from '@plumbline/model';
import type { Database } from './database';
import { wakeFleets } from './fleets';
import { appendHistory } from './history/append';
import { pauseOf, type Pause } from './pauses';
import type { Range, Sql } from './sql';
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
  createdAt: Date;
}

const SELECT_WORKSPACES = `
  SELECT w.id, w.tenant_id, w.name, w.version, w.server, w.context, w.path, w.labels, w.identity, w.status,
    coalesce(d.discover, w.discover) AS discover,
    coalesce(d.credential_expires_at, w.credential_expires_at) AS credential_expires_at,
    d.name AS discoverer, ${pauseOf('w')} AS pause, w.resumed_at, w.created_at
  FROM workspaces w LEFT JOIN workspaces d ON d.id = w.discovered_by`;

export async function findWorkspace(sql: Sql, tenantId: string, name: string): Promise<Workspace | undefined> {
  const text = `${SELECT_WORKSPACES} WHERE w.tenant_id = $1 AND w.name = $2`;
  return (await sql.query<Workspace>(text, [tenantId, name]))[0];
}

/** `names` narrows the list, unless it is null. */
export function listWorkspaces(
  db: Database,
  tenantId: string,
  names: string[] | null,
  { after = '', limit }: Range<string>,
): Promise<Workspace[]> {
  return db.query(
    `${SELECT_WORKSPACES} WHERE w.tenant_id = $1 AND ($2::text[] IS NULL OR w.name = ANY($2)) AND w.name > $3
     ORDER BY w.name LIMIT $4`,
    [tenantId, names, after, limit],
  );
}

async function readSettings(db: Database, tx: Sql, workspace: Workspace): Promise<WorkspaceSettings> {
  const { id, name, discoverer, credentialExpiresAt, context, path, discover, labels } = workspace;
  const [row] = await tx.query<{ credential: Buffer | null }>('SELECT credential FROM workspaces WHERE id = $1', [id]);
  if (!row?.credential) {
    throw new Problem('Conflict', `workspace "${name}" was discovered through "${discoverer}": change that one`);
  }
  const credential = JSON.parse(db.cipher.open(row.credential, `credential:${id}`).toString()) as Credential;
  return { credential, credentialExpiresAt, context, path, discover, labels };
}

async function checkRoom(tx: Sql, { id, limits }: Tenant): Promise<void> {
  if (limits.workspaces === undefined) return;
  const [row] = await tx.query<{ count: number }>('SELECT count(*)::int FROM workspaces WHERE tenant_id = $1', [id]);
  if (row!.count >= limits.workspaces) {
    throw new Problem('Conflict', `the tenant is at its limit of ${limits.workspaces} workspaces`);
  }
}

function changedSettings(before: WorkspaceSettings | undefined, after: WorkspaceSettings): string[] {
  const names = ['credential', 'context', 'path', 'discover', 'labels'] as const;
  return names.filter((name) => !before || canonicalJson(before[name]) !== canonicalJson(after[name]));
}

/** `settle` gets what is stored, under a lock, and gives the settings to store. Equal ones change nothing. */
export function writeWorkspace(
  db: Database,
  { tenantId, name, actor }: { tenantId: string; name: string; actor: string },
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
    const sealed = db.cipher.seal(Buffer.from(JSON.stringify(credential)), `credential:${id}`);
    await tx.query(
      `INSERT INTO workspaces AS w (id, tenant_id, name, credential, server, credential_expires_at, context, path, discover, labels)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
       ON CONFLICT (id) DO UPDATE SET version = w.version + 1, credential = $4, server = $5, credential_expires_at = $6,
         context = $7, path = $8, discover = $9, labels = $10`,
      [
        id,
        tenantId,
        name,
        sealed,
        credential.server,
        credentialExpiresAt,
        context,
        path,
        discover,
        JSON.stringify(labels),
      ],
    );
    if (changed.includes('credential') || changed.includes('discover')) {
      const text = 'UPDATE workspaces SET version = version + 1, server = $2 WHERE discovered_by = $1';
      await tx.query(text, [id, credential.server]);
    }
    if (changed.includes('labels')) await wakeFleets(tx, tenantId);
    const written = await findWorkspace(tx, tenantId, name);
    const entry = workspace
      ? {
          type: 'workspace.updated' as const,
          message: `changed ${changed.join(', ')}; the server is ${credential.server}`,
        }
      : { type: 'workspace.created' as const, message: `the server is ${credential.server}` };
    await appendHistory(tx, tenantId, [{ ...entry, workspace: name, actor }]);
    return { workspace: written!, created: !workspace };
  });
}
