// A workspace as the planner and the composer need it.
import type { Credential, HistoryDraft, Labels, WorkspaceIdentity, WorkspaceStatus } from '@plumbline/model';
import type { Database } from '../database';
import { Prisma } from '../generated/client';
import { historyParameter } from '../history/append';
import { jsonColumn } from '../json-columns';
import { hashKeyOf } from '../sealing/hash-key';
import { jsonParameter, type NamedValues } from '../sql';
import { openCredential } from '../workspaces';
import type { Lease } from './leases';

export interface RegisteredWorkspace {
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

/**
 * A discovered workspace takes its credential, and whether it discovers, from `r`: the workspace through which it was
 * discovered. Prepared SQL, because a replica that starts reads every workspace.
 */
const SELECT_REGISTERED = `
  SELECT w.id, w.tenant_id, t.name AS tenant, w.name, w.version, w.path, w.labels, w.gone, w.identity, w.status,
    r.id <> w.id AS discovered, r.id AS sealed_for, r.credential AS sealed, r.credential_expires_at, r.discover
  FROM workspaces w JOIN tenants t ON t.id = w.tenant_id JOIN workspaces r ON r.id = coalesce(w.discovered_by, w.id)`;

async function selectRegistered(
  db: Database,
  name: string,
  where: string,
  values: NamedValues,
): Promise<RegisteredWorkspace | undefined> {
  type Row = Omit<RegisteredWorkspace, 'credential'> & { sealedFor: string; sealed: Buffer };
  const [row] = await db.gathered<Row>(name, `${SELECT_REGISTERED} WHERE ${where}`, values);
  if (!row) return undefined;
  const { sealedFor, sealed, ...rest } = row;
  return { credential: openCredential(db, sealedFor, sealed), ...rest };
}

export function readRegistered(db: Database, id: string): Promise<RegisteredWorkspace | undefined> {
  return selectRegistered(db, 'registered-by-id', 'w.id = $id', { id });
}

export function findRegistered(db: Database, tenantId: string, name: string): Promise<RegisteredWorkspace | undefined> {
  return selectRegistered(db, 'registered-by-name', 'w.tenant_id = $tenantId AND w.name = $name', { tenantId, name });
}

/** Returns false where the workspace has changed since `workspace` was read, or someone has pinned another identity. */
export async function pinIdentity(
  db: Database,
  workspace: RegisteredWorkspace,
  identity: WorkspaceIdentity,
): Promise<boolean> {
  const replaceable: Prisma.WorkspaceWhereInput[] = [{ identity: { path: ['id'], equals: Prisma.AnyNull } }];
  if (identity.id !== undefined) replaceable.push({ identity: { path: ['id'], equals: identity.id } });
  const { count } = await db.prisma.workspace.updateMany({
    where: { id: workspace.id, version: workspace.version, OR: replaceable },
    data: { identity: jsonColumn(identity) },
  });
  return count > 0;
}

export async function readWorkspaceStatus(db: Database, id: string): Promise<WorkspaceStatus | undefined> {
  const [row] = await db.query<{ status: WorkspaceStatus }>('SELECT status FROM workspaces WHERE id = $id', { id });
  return row?.status;
}

/**
 * Returns false, with nothing stored, where the lease is lost or the status is no longer `from`.
 * It is one statement, because an outage changes the status of all workspaces at
 * once, and their transactions would each keep the history's head locked for a round trip.
 */
export async function writeWorkspaceStatus(
  db: Database,
  lease: Lease,
  { from, to }: { from: WorkspaceStatus; to: WorkspaceStatus },
  history: HistoryDraft[],
): Promise<boolean> {
  const rows = await db.query(
    `WITH written AS (
       UPDATE workspaces SET status = $to
       WHERE id = $workspaceId AND status = $from
         AND EXISTS (SELECT FROM leases WHERE workspace_id = $workspaceId AND epoch = $epoch)
       RETURNING tenant_id
     ) SELECT append_entries(tenant_id, $history) FROM written`,
    { ...lease, from: jsonParameter(from), to: jsonParameter(to), history: historyParameter(history) },
  );
  return rows.length > 0;
}

/** This salt is mixed into the stored digests of children, so that a copy of the database confirms no guess of a Secret. */
export async function digestSalt(db: Database): Promise<string> {
  return (await hashKeyOf(db)).toString('base64url');
}
