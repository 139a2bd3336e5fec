// The rights that an owner hands on, as a token or a grant, are no wider than its own and end no later.
import { invalid, isWithin, Problem, scopeOf, timeSchema, type Rights, type Scope } from '@plumbline/model';
import type { Call } from '../operation';

export const expirySchema = timeSchema.refine((time) => time < '9999', 'must be before the year 9999').optional();

/** An owner knows only of the tokens and grants that it could have made. */
export function couldMake(accesses: Call['accesses'], made: Partial<Scope>): boolean {
  return accesses.some(({ scope }) => isWithin(scopeOf(made), scope));
}

export function checkDelegation({ access }: Call, rights: Rights, expiresAt: Date | null): void {
  if (rights.namespaces && rights.role !== 'viewer' && rights.role !== 'editor')
    throw invalid('.namespaces', 'only a viewer or an editor can be limited to namespaces');
  if (expiresAt && expiresAt <= new Date()) throw invalid('.expiresAt', 'is in the past');
  const refusal = (advice: string): Problem =>
    new Problem('Forbidden', `nothing can be wider than its maker: ${advice}`);
  if (!couldMake([access], rights)) throw refusal("give `workspaces`, from among the caller's own");
  if (access.endsAt && (!expiresAt || expiresAt > access.endsAt))
    throw refusal(`give an \`expiresAt\` no later than ${access.endsAt.toISOString()}`);
}
