// Which of a caller's accesses may make a call.
import { Denial, isWithin, nameSchema, Problem, type Role, type Scope } from '@plumbline/model';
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

export const hasRole = ({ role }: Access, needed: Role | 'admin'): boolean => ROLES_WITH[needed].includes(role);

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

/** The scopes in which the accesses may read, without those that another takes in. */
export function readScopesOf(accesses: Access[]): Scope[] {
  let widest: Scope[] = [];
  for (const { scope } of accesses.filter((access) => hasRole(access, 'viewer'))) {
    if (!widest.some((other) => isWithin(scope, other)))
      widest = [...widest.filter((other) => !isWithin(other, scope)), scope];
  }
  return widest;
}

/** Tries the accesses in turn, until one is not turned away. A call is turned away before it has changed anything. */
export async function withAnyOf<Result>(
  accesses: Access[],
  attempt: (access: Access) => Promise<Result>,
): Promise<Result> {
  const refusals: Problem[] = [];
  for (const access of accesses) {
    try {
      return await attempt(access);
    } catch (error) {
      if (!(error instanceof Denial || (error instanceof Problem && error.code === 'Forbidden'))) throw error;
      refusals.push(error);
    }
  }
  // An access that has found what the call names has the more telling refusal.
  throw refusals.find(({ code }) => code !== 'NotFound') ?? refusals[0];
}
