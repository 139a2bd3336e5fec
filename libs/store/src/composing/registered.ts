// A workspace as the planner and the composer need it.
import type { Credential, HistoryDraft, Labels, WorkspaceIdentity, WorkspaceStatus } from '@plumbline/model';
import type { Database } from '../database';
import { Prisma } from '../generated/client';
import { historyParameter } from '../history/append';
import { jsonColumn, narrowed } from '../json-columns';
import { hashKeyOf } from '../sealing/hash-key';
import { jsonParameter } from '../sql';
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

/** A discovered workspace takes these from the workspace through which it was discovered. */
const SHARED_FIELDS = { id: true, credential: true, credentialExpiresAt: true, discover: true } as const;

async function selectRegistered(
  db: Database,
  where: Prisma.WorkspaceWhereInput,
): Promise<RegisteredWorkspace | undefined> {
  const row = await db.prisma.workspace.findFirst({
    where,
    include: { tenant: { select: { name: true } }, discoverer: { select: SHARED_FIELDS } },
  });
  if (!row) return undefined;
  const { id, tenantId, name, version, path, labels, gone, identity, status } = row;
  const registered = row.discoverer ?? row;
  return narrowed<RegisteredWorkspace, 'labels' | 'identity' | 'status'>({
    id,
    tenantId,
    tenant: row.tenant.name,
    name,
    version,
    credential: openCredential(db, registered.id, registered.credential!),
    credentialExpiresAt: registered.credentialExpiresAt,
    path,
    labels,
    discover: registered.discover,
    discovered: row.discoverer !== null,
    gone,
    identity,
    status,
  });
}

export function readRegistered(db: Database, id: string): Promise<RegisteredWorkspace | undefined> {
  return selectRegistered(db, { id });
}

export function findRegistered(db: Database, tenantId: string, name: string): Promise<RegisteredWorkspace | undefined> {
  return selectRegistered(db, { tenantId, name });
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
