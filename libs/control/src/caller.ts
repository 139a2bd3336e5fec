import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { Problem } from '@plumbline/model';
import { findLiveToken, type Database, type Role, type Tenant } from '@plumbline/store';

/** The actor of the admin token. No other token may have this name. */
export const ADMIN = 'admin';

const RANKS = ['viewer', 'editor', 'owner', 'admin'] as const;

export interface Caller {
  name: string;
  role: Role | 'admin';
  /** Absent for the admin token. */
  tenant?: Tenant;
  /** The names of the workspaces that it reaches; null for all. */
  scope: string[] | null;
  expiresAt: Date | null;
}

/** A token is 256 random bits, so a plain hash of it cannot be searched. */
export function hashOfToken(token: string): string {
  return hash('sha256', token);
}

export function newToken(): string {
  return `plb_${randomBytes(32).toString('base64url')}`;
}

/** Nothing is cached: a revocation holds at once, on every replica. */
export async function authenticate(db: Database, adminToken: string, authorization = ''): Promise<Caller> {
  const [, token] = /^Bearer +(\S+)$/i.exec(authorization) ?? [];
  if (!token) throw new Problem('Unauthenticated', 'send a token, as the header "Authorization: Bearer <token>"');
  const hashed = hashOfToken(token);
  if (timingSafeEqual(Buffer.from(hashed), Buffer.from(hashOfToken(adminToken)))) {
    return { name: ADMIN, role: 'admin', scope: null, expiresAt: null };
  }
  const found = await findLiveToken(db, hashed);
  if (!found) throw new Problem('Unauthenticated', 'the token is wrong, expired or revoked');
  const { name, role, workspaces, expiresAt } = found.token;
  return { name, role, tenant: found.tenant, scope: workspaces, expiresAt };
}

export function reaches({ scope }: Caller, workspace: string): boolean {
  return !scope || scope.includes(workspace);
}

export const isViewer = ({ caller }: { caller: Caller }): boolean => caller.role === 'viewer';

export function checkRole({ role }: Caller, needed: Role | 'admin'): void {
  if (RANKS.indexOf(role) >= RANKS.indexOf(needed)) return;
  const what = needed === 'admin' ? 'the admin token' : `the role ${needed}`;
  throw new Problem('Forbidden', `this needs ${what}, and the token has the role ${role}`);
}

/** The one reply for what is absent and for what the caller may not know of. */
export function notFound(what: string): Problem {
  return new Problem('NotFound', `there is no such ${what}`);
}
