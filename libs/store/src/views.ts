// What a caller may see, as SQL.
import { isUnlimited, UNLIMITED, type Scope } from '@plumbline/model';
import type { NamedValues } from './sql';

/** One tenant, and of that whatever one of the scopes reaches by itself. */
export interface View {
  tenantId: string;
  scopes: Scope[];
}

export const wholeTenant = (tenantId: string): View => ({ tenantId, scopes: [UNLIMITED] });

/** How a row is held against each part of a scope. Each function gets SQL for a list, and gives a condition. */
export interface ScopeChecks {
  workspaces(names: string): string;
  /** The patterns are those of `LIKE`. */
  namespaces(patterns: string): string;
}

/** SQL for whether a row is in the view. Its parameters are among `valuesOf(view)`. */
export function inView({ scopes }: View, checks: ScopeChecks): string {
  if (scopes.some(isUnlimited)) return 'true';
  const conditions = scopes.map(({ workspaces, namespaces }, i) =>
    [
      ...(workspaces ? [checks.workspaces(`$workspaces${i}::text[]`)] : []),
      ...(namespaces ? [checks.namespaces(`$namespaces${i}::text[]`)] : []),
    ].join(' AND '),
  );
  return `(${conditions.join(' OR ') || 'false'})`;
}

export function valuesOf({ tenantId, scopes }: View): NamedValues {
  const lists = scopes.flatMap(({ workspaces, namespaces }, i) => [
    [`workspaces${i}`, workspaces],
    // No other character of a namespace's glob means anything to LIKE.
    [`namespaces${i}`, namespaces?.map((glob) => glob.replaceAll('*', '%'))],
  ]);
  return { tenantId, ...Object.fromEntries(lists) };
}

/** The names of the workspaces that any of the scopes reaches; null for all. */
export function workspacesIn(scopes: Scope[]): string[] | null {
  if (scopes.some(({ workspaces }) => !workspaces)) return null;
  return [...new Set(scopes.flatMap(({ workspaces }) => workspaces ?? []))];
}
