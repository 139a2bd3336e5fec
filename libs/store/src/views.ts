// What a caller may see, as SQL.
import { isUnlimited, NO_NAMESPACE, UNLIMITED, type Scope } from '@plumbline/model';
import type { NamedValues } from './sql';

/** One tenant, and of that whatever one of the scopes reaches by itself. */
export interface View {
  tenantId: string;
  scopes: Scope[];
}

export const wholeTenant = (tenantId: string): View => ({ tenantId, scopes: [UNLIMITED] });

/** Stands for the namespace of objects whose kinds may be cluster-scoped, until a render has told. No limit reaches it. */
export const NOT_KNOWN = '?';

/** How a row is held against a scope. */
export interface ScopeChecks {
  /** Gets SQL for the names of the scope's workspaces, and gives a condition. */
  workspaces(names: string): string;
  /** SQL for an array of the namespaces that the row lies in. With NULL for it or in it, no limit reaches the row. */
  namespaces: string;
  /** A column that has one of those, or NULL. It rules most rows out before the array is made. */
  anyNamespace?: string;
}

const areAllAmong = (namespaces: string, patterns: string): string => `(
  SELECT bool_and((one NOT IN ('${NO_NAMESPACE}', '${NOT_KNOWN}') AND one LIKE ANY(${patterns})) IS TRUE)
  FROM unnest(${namespaces}) one
) IS TRUE`;

/** The scopes are rows of one parameter, so the statement is as long for a thousand grants as for two. */
function inAnyOf(scopes: Scope[], checks: ScopeChecks): string {
  const namespaces = scopes.some((scope) => scope.namespaces) ? checks.namespaces : 'NULL::text[]';
  return `(
    SELECT EXISTS (
      SELECT FROM jsonb_to_recordset($scopes::jsonb) scope (names text[], patterns text[])
      WHERE CASE WHEN scope.patterns IS NULL OR lying.namespaces[1] LIKE ANY(scope.patterns) THEN
        (scope.names IS NULL OR ${checks.workspaces('scope.names')})
        AND (scope.patterns IS NULL OR ${areAllAmong('lying.namespaces', 'scope.patterns')})
      END
    ) FROM (SELECT ${namespaces} AS namespaces OFFSET 0) lying
  )`;
}

/** SQL for whether a row is in the view. Its parameters are among `valuesOf(view)`. */
export function inView({ scopes }: View, checks: ScopeChecks): string {
  if (scopes.some(isUnlimited)) return 'true';
  const only = scopes.length === 1 ? scopes[0] : undefined;
  const conditions: string[] = [];
  if (checks.anyNamespace && scopes.every(({ namespaces }) => namespaces))
    conditions.push(`(${checks.anyNamespace} LIKE ANY($scopePatterns::text[])) IS NOT FALSE`);
  // One scope is spelled out, so that an index can serve it.
  if (only?.workspaces) conditions.push(checks.workspaces('$scopeNames::text[]'));
  if (only?.namespaces) conditions.push(areAllAmong(checks.namespaces, '$scopePatterns::text[]'));
  if (!only) conditions.push(inAnyOf(scopes, checks));
  return `(${conditions.join(' AND ')})`;
}

export function valuesOf({ tenantId, scopes }: View): NamedValues {
  // No other character of a namespace's glob means anything to LIKE.
  const rows = scopes.map(({ workspaces, namespaces }) => ({
    names: workspaces,
    patterns: namespaces?.map((glob) => glob.replaceAll('*', '%')),
  }));
  const scopePatterns = [...new Set(rows.flatMap(({ patterns }) => patterns ?? []))];
  return { tenantId, scopes: JSON.stringify(rows), scopeNames: workspacesIn(scopes), scopePatterns };
}

/** The names of the workspaces that any of the scopes reaches; null for all. */
export function workspacesIn(scopes: Scope[]): string[] | null {
  if (scopes.some(({ workspaces }) => !workspaces)) return null;
  return [...new Set(scopes.flatMap(({ workspaces }) => workspaces ?? []))];
}
