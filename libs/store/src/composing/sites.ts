// A workspace as the planner and the composer need it.
import type { Credential, HistoryDraft, Labels, WorkspaceIdentity, WorkspaceStatus } from '@plumbline/model';
import type { Database } from '../database';
import { historyParameter } from '../history/append';
import { hashKeyOf } from '../sealing/hash-key';
import type { Lease } from './leases';

export interface WorkspaceSite {
  id: string;
  tenantId: string;
  tenant: string;
  name: string;
  version: number;
  credential: Credential;
  credentialExpiresAt: Date | null;
  path: string | null;
  labels: Labels;
  /** Whether the kcp workspaces below it are followed. */
  discover: boolean;
  discovered: boolean;
  /** kcp has shown that it is deleted. */
  gone: boolean;
  identity: WorkspaceIdentity | null;
  status: WorkspaceStatus;
}

async function selectSite(db: Database, where: string, values: unknown[]): Promise<WorkspaceSite | undefined> {
  const [row] = await db.query<Omit<WorkspaceSite, 'credential'> & { sealed: Buffer; holderId: string }>(
    `SELECT w.id, w.tenant_id, t.name AS tenant, w.name, w.version, w.path, w.identity, w.status,
       w.labels, holder.discover, holder.id <> w.id AS discovered, w.gone,
       holder.id AS holder_id, holder.credential AS sealed, holder.credential_expires_at
     FROM workspaces w JOIN tenants t ON t.id = w.tenant_id JOIN workspaces holder ON holder.id = coalesce(w.discovered_by, w.id)
     WHERE ${where}`,
    values,
  );
  if (!row) return undefined;
  const { sealed, holderId, ...site } = row;
  return { ...site, credential: JSON.parse(db.cipher.open(sealed, `credential:${holderId}`).toString()) as Credential };
}

export function readSite(db: Database, id: string): Promise<WorkspaceSite | undefined> {
  return selectSite(db, 'w.id = $1', [id]);
}

export function findSite(db: Database, tenantId: string, name: string): Promise<WorkspaceSite | undefined> {
  return selectSite(db, 'w.tenant_id = $1 AND w.name = $2', [tenantId, name]);
}

/** False where the workspace has changed since `site` was read, or someone has pinned another identity. */
export async function pinIdentity(db: Database, site: WorkspaceSite, identity: WorkspaceIdentity): Promise<boolean> {
  const rows = await db.query(
    `UPDATE workspaces SET identity = $3 WHERE id = $1 AND version = $2
     AND (identity ->> 'id' IS NULL OR identity ->> 'id' = $3::jsonb ->> 'id') RETURNING 1`,
    [site.id, site.version, identity],
  );
  return rows.length > 0;
}

export async function writeSiteStatus(
  db: Database,
  lease: Lease,
  status: WorkspaceStatus,
  history: HistoryDraft[],
): Promise<void> {
  await db.query(
    `WITH written AS (
       UPDATE workspaces SET status = $3
       WHERE id = $1 AND EXISTS (SELECT FROM leases WHERE workspace_id = $1 AND epoch = $2) RETURNING tenant_id
     ) SELECT append_history(tenant_id, $4) FROM written`,
    [lease.workspaceId, lease.epoch, status, historyParameter(history)],
  );
}

/** Mixed into the stored digests of children, so that a copy of the database confirms no guess of a Secret. */
export async function digestSalt(db: Database): Promise<string> {
  return (await hashKeyOf(db)).toString('base64url');
}
