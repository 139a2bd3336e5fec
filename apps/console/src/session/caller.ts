// Who is signed in, and which tenant is on show.
import { createContext, use } from 'react';
import type { Caller } from '../api/types';
import { whyNot, type Need } from './rights';

export const CallerContext = createContext<Caller | null>(null);
export const TenantContext = createContext('');

export const useCaller = (): Caller => use(CallerContext)!;
export const useTenant = (): string => use(TenantContext);

/** Whether the caller reads all of the tenant. If not, a list or a count is only of its part. */
export const useSeesAll = (): boolean => !useWhyNot({ role: 'viewer', unlimitedIn: ['workspaces', 'namespaces'] });

/** Why the caller may not do something in this tenant, or undefined where it may. */
export const useWhyNot = (need: Need): string | undefined => whyNot(useCaller(), useTenant(), need);
