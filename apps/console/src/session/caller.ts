// Who is signed in, and which tenant is on show.
import { createContext, use } from 'react';
import type { Caller } from '../api/types';
import { whyNot, type Need } from './rights';

export const CallerContext = createContext<Caller | null>(null);
export const TenantContext = createContext('');

export const useCaller = (): Caller => use(CallerContext)!;
export const useTenant = (): string => use(TenantContext);

/** Why the caller may not do something in this tenant, or undefined where it may. */
export const useWhyNot = (need: Need): string | undefined => whyNot(useCaller(), useTenant(), need);
