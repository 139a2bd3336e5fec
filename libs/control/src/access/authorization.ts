// Which of a caller's accesses may make a call.
import { isWithin, nameSchema, Problem, type Role, type Scope } from '@plumbline/model';
import { findTenant, type Database, type Tenant } from '@plumbline/store';
import { notFound, type Access, type Caller } from './caller';

/** The roles that may call an operation, by the one that it names. */
const ROLES_WITH: Record<Access['role'], Access['role'][]> = {
  viewer: ['admin', 'owner', 'editor', 'viewer'],
  editor: ['admin', 'owner', 'editor'],
  reporter: ['admin', 'owner', 'reporter'],
  owner: ['admin', 'owner'],
  admin: ['admin'],
};

const hasRole = ({ role }: Access, needed: Role | 'admin'): boolean => ROLES_WITH[needed].includes(role);

export function whyNoAccess({ name, claims = { iss: '', sub: '' } }: Caller): string {
  // Entra does so for a person in more than 200 groups.
  const omitted =
    '_claim_names' in claims ? ' The provider has left out some claims, such as groups, for their size.' : '';
  return `${name} is signed in, and no grant matches. Ask an owner of a tenant for one.${omitted}`;
}

/** The tenant that a call names, and the caller's accesses to it. Only the admin token may name one that does not exist. */
export async function accessesTo(
  db: Database,
  { accesses }: Caller,
  given: unknown,
): Promise<{ tenant?: Tenant; accesses: Access[] }> {
  const name = nameSchema.safeParse(given).data;
  if (accesses[0]?.role === 'admin') return { tenant: name ? await findTenant(db, name) : undefined, accesses };
  const own = accesses.filter(({ tenant }) => tenant?.name === name);
  if (!own[0]) throw notFound('tenant');
  return { tenant: own[0].tenant, accesses: own };
}

/** Those that have the role, the strongest first. Throws where none has. */
export function withRole(accesses: Access[], needed: Role | 'admin'): Access[] {
  const rankOf = ({ role, scope }: Access): number =>
    4 * ROLES_WITH[needed].indexOf(role) + (scope.namespaces ? 2 : 0) + (scope.workspaces ? 1 : 0);
  const able = accesses.filter((access) => hasRole(access, needed)).sort((a, b) => rankOf(a) - rankOf(b));
  if (able.length) return able;
  const what = needed === 'admin' ? 'the admin token' : `the role ${needed}`;
  const roles = [...new Set(accesses.map(({ role }) => role))].join(' and ');
  throw new Problem('Forbidden', `this needs ${what}, and the caller has the role ${roles}`);
}

const keyOfRights = ({ role, scope }: Access): string => JSON.stringify([role, scope.workspaces, scope.namespaces]);

/** The scopes in which the accesses may read, each once. */
export function readScopesOf(accesses: Access[]): Scope[] {
  const scopes = accesses.filter((access) => hasRole(access, 'viewer')).map(({ scope }) => scope);
  return [...new Map(scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
}

/** Whether `now` allows all that `before` did. */
export function keepsRights(before: Access[], now: Access[]): boolean {
  const unchanged = new Set(now.map(keyOfRights));
  const remains = (earlier: Access): boolean =>
    unchanged.has(keyOfRights(earlier)) ||
    now.some((one) => hasRole(one, earlier.role) && isWithin(earlier.scope, one.scope));
  return before.every(remains);
}
