import { randomUUID } from 'node:crypto';
import { describeRights, Problem, type Actor, type Role, type Scope } from '@plumbline/model';
import type { Database } from './database';
import { appendHistory } from './history/append';
import { narrowed, nullableJsonColumn } from './json-columns';
import { lockTenant, TENANT_COLUMNS, withTenant, type Tenant, type TenantColumns } from './tenants';

const MAX_TOKENS = 1000;

export interface Token extends Scope {
  id: string;
  name: string;
  role: Role;
  expiresAt: Date | null;
  createdAt: Date;
}

const NOT_SHOWN = { secretHash: true, tenantId: true } as const;

const tokenOf = narrowed<Token, 'role' | keyof Scope>;

/** Prepared SQL, because every call starts here, and expiry goes by the database's clock so that all replicas agree. */
export async function findLiveToken(
  db: Database,
  key: { hash: string } | { id: string },
): Promise<(Token & { tenant: Tenant }) | undefined> {
  const [column, value] = 'hash' in key ? ['secret_hash', key.hash] : ['id', key.id];
  const [row] = await db.prepared<Token & TenantColumns>(
    `token-by-${column}`,
    `SELECT k.id, k.name, k.role, k.workspaces, k.namespaces, k.expires_at, k.created_at, ${TENANT_COLUMNS}
     FROM tokens k JOIN tenants t ON t.id = k.tenant_id
     WHERE k.${column} = $value AND (k.expires_at IS NULL OR k.expires_at > now())`,
    { value },
  );
  return row && withTenant(row);
}

export async function listTokens(db: Database, tenantId: string): Promise<Token[]> {
  return (await db.prisma.token.findMany({ omit: NOT_SHOWN, where: { tenantId } })).map(tokenOf);
}

export function createToken(
  db: Database,
  tenantId: string,
  { name, role, workspaces, namespaces, expiresAt, hash }: Omit<Token, 'id' | 'createdAt'> & { hash: string },
  by: Actor,
): Promise<Token> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const others = await tx.prisma.token.findMany({ select: { name: true }, where: { tenantId } });
    if (others.some((other) => other.name === name)) {
      throw new Problem('Conflict', `a token named "${name}" exists: revoke it, or choose another name`);
    }
    if (others.length >= MAX_TOKENS) {
      throw new Problem('Conflict', `the tenant is at the limit of ${MAX_TOKENS} tokens: revoke unused ones`);
    }
    const scope = { workspaces: nullableJsonColumn(workspaces), namespaces: nullableJsonColumn(namespaces) };
    const token = await tx.prisma.token.create({
      omit: NOT_SHOWN,
      data: { id: randomUUID(), tenantId, name, role, ...scope, expiresAt, secretHash: hash },
    });
    const message = `token ${name} (${token.id}): ${describeRights({ role, workspaces, namespaces })}`;
    await appendHistory(tx, tenantId, [{ type: 'token.created', ...by, message }]);
    return tokenOf(token);
  });
}

export function revokeToken(db: Database, tenantId: string, id: string, by: Actor): Promise<void> {
  return db.transaction(async (tx) => {
    const where = { tenantId, id };
    const token = await tx.prisma.token.findFirst({ select: { name: true }, where });
    // Of two calls at once, both find the token, and only the one that deletes it makes the entry.
    const { count } = await tx.prisma.token.deleteMany({ where });
    if (!token || count === 0) return;
    await appendHistory(tx, tenantId, [{ type: 'token.revoked', ...by, message: `token ${token.name} (${id})` }]);
  });
}
