// A history filter and a caller's view, as conditions in SQL.
import { isUnlimited, type DriftState } from '@plumbline/model';
import type { Database } from '../database';
import type { DriftFilter } from '../drift-records';
import { ENTRY_NAMESPACES } from '../namespaces/visibility';
import { inView, valuesOf, workspacesIn, type ScopeChecks, type View } from '../views';
import { CONCERN, facet, managerFacet, pathFacet } from './facets';

export interface HistoryFilter extends DriftFilter {
  type?: string[];
  actor?: string[];
  record?: string[];
  /** Each as `Type` or `Type=Status`. */
  condition?: string[];
}

/** One filter. An entry passes it where `column` has any of the values. */
interface Criterion {
  /** The name of its parameter in the statement. */
  name: string;
  column: string;
  values: string[];
}

const typeOfState = (state: DriftState): string => (state === 'open' ? 'drift.detected' : `drift.${state}`);

/** The tenant's kinds that are among `kinds` in any letter case. It leaps through their index, from one kind to the next. */
async function spellingsOf(db: Database, tenantId: string, kinds: string[]): Promise<string[]> {
  const rows = await db.query<{ kind: string }>(
    `WITH RECURSIVE known (kind) AS (
       SELECT min(kind) FROM history WHERE tenant_id = $tenantId
       UNION ALL
       SELECT (SELECT min(h.kind) FROM history h WHERE h.tenant_id = $tenantId AND h.kind > known.kind)
       FROM known WHERE kind IS NOT NULL
     ) SELECT kind FROM known WHERE lower(kind) = ANY($kinds)`,
    { tenantId, kinds: kinds.map((kind) => kind.toLowerCase()) },
  );
  return rows.map(({ kind }) => kind);
}

/** The criteria that tend to narrow most come first. `near` names the compositions that the view may show. */
export async function criteriaOf(
  db: Database,
  { tenantId, scopes }: View,
  filter: HistoryFilter,
  near?: string[],
): Promise<Criterion[]> {
  const all: [name: string, column: string, values: string[] | undefined | null][] = [
    ['records', 'facet', filter.record?.map((id) => facet('record', id))],
    ['users', 'facet', filter.user?.map((name) => facet('user', name))],
    ['names', 'name', filter.name],
    ['paths', 'facet', filter.path?.map(pathFacet)],
    ['managers', 'facet', filter.manager?.map(managerFacet)],
    ['conditions', 'facet', filter.condition?.map((text) => facet('condition', text))],
    ['states', 'type', filter.state?.map(typeOfState)],
    ['compositions', 'composition', filter.composition],
    ['namespaces', 'namespace', filter.namespace],
    ['near', 'composition', near],
    ['kinds', 'kind', filter.kind && (await spellingsOf(db, tenantId, filter.kind))],
    ['types', 'type', filter.type],
    ['actors', 'actor', filter.actor],
    ['workspaces', 'workspace', filter.workspace],
    ['reached', 'workspace', workspacesIn(scopes)],
  ];
  return all.flatMap(([name, column, values]) => (values ? [{ name, column, values: [...new Set(values)] }] : []));
}

/** An entry about a whole composition may tell of children in every workspace that it touches. */
const ENTRY_CHECKS: ScopeChecks = {
  workspaces: (names) => `workspace = ANY(${names}) AND coalesce(target = ANY(${names}), NOT EXISTS (
    SELECT FROM unnest(facets) one WHERE starts_with(one, '${CONCERN}') AND substr(one, ${CONCERN.length + 1}) <> ALL(${names})
  ))`,
  namespaces: ENTRY_NAMESPACES,
  anyNamespace: 'namespace',
};

/** SQL for whether a row of `history` passes the criteria, and is in view. It is empty where all rows do. */
export function checksOf(criteria: Criterion[], view: View): string {
  const checks = criteria.map(({ name, column }) =>
    column === 'facet' ? `facets && $${name}` : `${column} = ANY($${name})`,
  );
  if (!view.scopes.some(isUnlimited)) checks.push(inView(view, ENTRY_CHECKS));
  return checks.join(' AND ');
}

/** The parameters of those checks. */
export function valuesOfChecks(criteria: Criterion[], view: View): Record<string, unknown> {
  return { ...valuesOf(view), ...Object.fromEntries(criteria.map(({ name, values }) => [name, values])) };
}
