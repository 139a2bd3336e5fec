import { randomUUID } from 'node:crypto';
import { canonicalJson, Problem, type Actor } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { appendHistory } from './history/append';
import { narrowed } from './json-columns';
import { jsonParameter, type Range } from './sql';

/** An absent limit is no limit. */
export type TenantLimits = { workspaces?: number; children?: number; requestsPerSecond?: number };

export interface Tenant {
  id: string;
  name: string;
  limits: TenantLimits;
  createdAt: Date;
}

const tenantOf = narrowed<Tenant, 'limits'>;

/** SQL for tenant `t`, beside the columns of something that belongs to it. */
export const TENANT_COLUMNS =
  't.id AS tenant_id, t.name AS tenant_name, t.quotas AS limits, t.created_at AS tenant_created_at';
export type TenantColumns = { tenantId: string; tenantName: string; limits: TenantLimits; tenantCreatedAt: Date };

export function withTenant<Row extends TenantColumns>(row: Row): Omit<Row, keyof TenantColumns> & { tenant: Tenant } {
  const { tenantId, tenantName, limits, tenantCreatedAt, ...rest } = row;
  return { ...rest, tenant: { id: tenantId, name: tenantName, limits, createdAt: tenantCreatedAt } };
}

/** Prepared SQL, because each call with the admin's token starts here, and Prisma takes twice the CPU. */
export async function findTenant(db: Database, name: string): Promise<Tenant | undefined> {
  const text = 'SELECT id, name, quotas AS limits, created_at FROM tenants WHERE name = $name';
  const [tenant] = await db.prepared<Tenant>('tenant', text, { name });
  return tenant;
}

export async function listTenants(db: Database, range: Range<string>, onlyIds?: string[]): Promise<Tenant[]> {
  const where = { id: onlyIds && { in: onlyIds }, name: { gt: range.after } };
  const rows = await db.prisma.tenant.findMany({ where, orderBy: { name: 'asc' }, take: range.limit });
  return rows.map(tenantOf);
}

/**
 * Makes a tenant's writes take turns, so that what one of them has counted or checked stays true until its commit.
 * A transaction takes this lock before any other.
 */
export async function lockTenant(tx: Queryable, id: string): Promise<Tenant> {
  const text = 'SELECT id, name, quotas AS limits, created_at FROM tenants WHERE id = $id FOR NO KEY UPDATE';
  const [tenant] = await tx.query<Tenant>(text, { id });
  if (!tenant) throw new Problem('NotFound', 'the tenant was deleted');
  return tenant;
}

/** Equal limits change nothing. */
export function writeTenant(
  db: Database,
  { name, limits, ...by }: { name: string; limits: TenantLimits } & Actor,
): Promise<{ tenant: Tenant; created: boolean }> {
  return db.transaction(async (tx) => {
    const newId = randomUUID();
    // SQL, because a new tenant has no row to lock first, and Prisma's upsert cannot tell whether it changed anything.
    const changed = await tx.query(
      `INSERT INTO tenants (id, name, quotas) VALUES ($newId, $name, $limits)
       ON CONFLICT (name) DO UPDATE SET quotas = $limits WHERE tenants.quotas <> $limits RETURNING id`,
      { newId, name, limits: jsonParameter(limits) },
    );
    const tenant = tenantOf(await tx.prisma.tenant.findFirstOrThrow({ where: { name } }));
    const created = tenant.id === newId;
    if (changed.length > 0) {
      const type = created ? 'tenant.created' : 'tenant.updated';
      await appendHistory(tx, tenant.id, [{ type, ...by, message: `limits: ${canonicalJson(limits)}` }]);
    }
    return { tenant, created };
  });
}

/** The tenant's history stays in the database. A later tenant of the same name has another id, and cannot read it. */
export function deleteTenant(db: Database, id: string, by: Actor): Promise<void> {
  return db.transaction(async (tx) => {
    const { name } = await lockTenant(tx, id);
    const workspaces = await tx.prisma.workspace.count({ where: { tenantId: id } });
    if (workspaces > 0) throw new Problem('Conflict', `tenant "${name}" has workspaces: delete them first`);
    await tx.prisma.tenant.delete({ where: { id } });
    await appendHistory(tx, id, [{ type: 'tenant.deleted', ...by, message: `tenant ${name}` }]);
  });
}
