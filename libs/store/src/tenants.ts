import { randomUUID } from 'node:crypto';
import { canonicalJson, Problem } from '@plumbline/model';
import type { Database } from './database';
import { appendHistory } from './history/append';
import type { Range, Sql } from './sql';

/** An absent limit is no limit. */
export type TenantLimits = { workspaces?: number; children?: number; requestsPerSecond?: number };

export interface Tenant {
  id: string;
  name: string;
  limits: TenantLimits;
  createdAt: Date;
}

export async function findTenant(db: Database, name: string): Promise<Tenant | undefined> {
  const [tenant] = await db.prepared<Tenant>(
    'tenant',
    'SELECT id, name, limits, created_at FROM tenants WHERE name = $1',
    [name],
  );
  return tenant;
}

export async function listTenants(db: Database, range: Range<string>, onlyId?: string): Promise<Tenant[]> {
  const where = { id: onlyId, name: { gt: range.after } };
  return (await db.prisma.tenant.findMany({ where, orderBy: { name: 'asc' }, take: range.limit })) as Tenant[];
}

/** Makes the writes that count against a tenant's limits take turns. */
export async function lockTenant(tx: Sql, id: string): Promise<Tenant> {
  const [tenant] = await tx.query<Tenant>('SELECT * FROM tenants WHERE id = $1 FOR NO KEY UPDATE', [id]);
  if (!tenant) throw new Problem('NotFound', 'the tenant was deleted');
  return tenant;
}

export function writeTenant(
  db: Database,
  { name, limits, actor }: { name: string; limits: TenantLimits; actor: string },
): Promise<{ tenant: Tenant; created: boolean }> {
  return db.transaction(async (tx) => {
    const id = randomUUID();
    const [written] = await tx.query<Tenant>(
      `INSERT INTO tenants (id, name, limits) VALUES ($1, $2, $3)
       ON CONFLICT (name) DO UPDATE SET limits = $3 WHERE tenants.limits <> $3 RETURNING *`,
      [id, name, limits],
    );
    const created = written?.id === id;
    if (written) {
      const type = created ? 'tenant.created' : 'tenant.updated';
      await appendHistory(tx, written.id, [{ type, actor, message: `limits: ${canonicalJson(limits)}` }]);
    }
    const [tenant] = await tx.query<Tenant>('SELECT * FROM tenants WHERE name = $1', [name]);
    return { tenant: tenant!, created };
  });
}

/** Its history stays in the database. A later tenant of the same name has another id, and cannot read it. */
export function deleteTenant(db: Database, id: string, actor: string): Promise<void> {
  return db.transaction(async (tx) => {
    const { name } = await lockTenant(tx, id);
    const workspaces = await tx.query('SELECT 1 FROM workspaces WHERE tenant_id = $1 LIMIT 1', [id]);
    if (workspaces.length > 0) throw new Problem('Conflict', `tenant "${name}" has workspaces: delete them first`);
    await tx.query('DELETE FROM tenants WHERE id = $1', [id]);
    await appendHistory(tx, id, [{ type: 'tenant.deleted', actor, message: `tenant ${name}` }]);
  });
}
