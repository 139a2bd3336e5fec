// Says beforehand what the service would refuse. The service decides all the same.
import type { Caller, Role } from '../api/types';

export interface Need {
  role: Exclude<Role, 'reporter'>;
  workspace?: string;
  /** The action is closed to an access that is limited in this way. */
  unlimitedIn?: ('workspaces' | 'namespaces')[];
}

const RANKS: Record<Role, number> = { reporter: 0, viewer: 1, editor: 2, owner: 3 };

export function whyRoleIsTooLow(has: Role, needs: Need['role']): string | undefined {
  return RANKS[has] < RANKS[needs] ? `This needs the role ${needs}, and here you have the role ${has}.` : undefined;
}

/** The strongest role in the tenant, or in one of its workspaces. */
export function roleIn({ admin, access }: Caller, tenant: string, workspace?: string): Role | undefined {
  if (admin) return 'owner';
  return access
    .filter((one) => one.tenant === tenant && (!workspace || (one.workspaces?.includes(workspace) ?? true)))
    .map(({ role }) => role)
    .sort((a, b) => RANKS[b] - RANKS[a])[0];
}

export function whyNot(
  caller: Caller,
  tenant: string,
  { role, workspace, unlimitedIn = [] }: Need,
): string | undefined {
  const has = roleIn(caller, tenant, workspace);
  if (!has) return `This needs the role ${role}, and here you have none.`;
  // One access must allow all of it: the role of one never meets the reach of another.
  const access = caller.access.filter((one) => unlimitedIn.every((limit) => !one[limit]));
  const hasUnlimited = roleIn({ ...caller, access }, tenant, workspace);
  if (hasUnlimited && !whyRoleIsTooLow(hasUnlimited, role)) return undefined;
  return (
    whyRoleIsTooLow(has, role) ??
    `This needs the role ${role} for all ${unlimitedIn.join(' and ')}, and yours is limited.`
  );
}
