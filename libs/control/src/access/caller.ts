// Whoever makes a call is a name with a list of accesses, whatever the credential and the transport.
import { Denial, Problem, type Actor, type Claims, type Role, type Scope } from '@plumbline/model';
import type { Session, Tenant } from '@plumbline/store';

/** The name and the id of the admin token. No other token may have this name. */
export const ADMIN = 'admin';

/** What one token or one grant allows. A call is made with one access, so the role of one never meets the scope of another. */
export interface Access extends Actor {
  /** Absent for the admin token, which is for every tenant. */
  tenant?: Tenant;
  role: Role | 'admin';
  scope: Scope;
  /** No token or grant that is made with it may end later. */
  endsAt: Date | null;
}

export interface Caller {
  name: string;
  accesses: Access[];
  /** When its credential ends. */
  expiresAt: Date | null;
  /** What it has shown. */
  credential: { type: 'admin' } | { type: 'token'; id: string } | { type: 'session'; session: Session };
  /** Of a person or a pipeline. */
  claims?: Claims;
}

export const actorOf = ({ actor, actorId }: Access): Actor => ({ actor, actorId });

export const isViewer = ({ access }: { access: Access }): boolean => access.role === 'viewer';

/** What a replica's limits count a caller by. One that is in several tenants has a key in each. */
export function keyOf({ name, accesses }: Caller, tenant = accesses[0]?.tenant): string {
  return `${tenant?.id}/${name}`;
}

/** The earliest of some ends, of which null is none. */
export function earliest(...times: (Date | null)[]): Date | null {
  return times.reduce((first, time) => (time && (!first || time < first) ? time : first), null);
}

/** The one reply for what is absent and for what the caller may not know of. */
export function notFound(what: string): Problem {
  return new Denial(new Problem('NotFound', `there is no such ${what}`));
}
