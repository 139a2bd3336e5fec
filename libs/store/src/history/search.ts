// A page of history costs the same however long the history is: each value of one filter walks an index that ends in
// `seq`, and stops at the page's size. Times become bounds on `seq`, because time never falls as `seq` rises.
import { isUnlimited, type DriftState, type HistoryEntry } from '@plumbline/model';
import type { Database } from '../database';
import type { DriftFilter } from '../drift-records';
import { compositionsNear, ENTRY_NAMESPACES } from '../namespaces/visibility';
import { readSlice, type Slice } from '../slices';
import { inView, valuesOf, workspacesIn, type ScopeChecks, type View } from '../views';
import { CONCERN, facet, managerFacet, pathFacet } from './facets';
import { entryOf, HISTORY_COLUMNS, type HistoryRow } from './rows';

export interface HistoryFilter extends DriftFilter {
  type?: string[];
  actor?: string[];
  record?: string[];
  /** Each as `Type` or `Type=Status`. */
  condition?: string[];
}

/** The entries with `above < seq < below`. */
export interface HistoryWindow {
  above?: number;
  below?: number;
  order: 'ASC' | 'DESC';
  limit: number;
}

/** One filter. An entry passes it where `column` has any of the values. */
interface Criterion {
  /** The name of its parameter in the statement. */
  name: string;
  column: string;
  values: string[];
}

const typeOfState = (state: DriftState): string => (state === 'open' ? 'drift.detected' : `drift.${state}`);

/** A team with more compositions than this has entries enough that a page is soon found without their index. */
const MOST_COMPOSITIONS_WALKED = 200;

/** The criteria that tend to narrow most come first. `near` names the compositions that the view may show. */
function criteriaOf(filter: HistoryFilter, { scopes }: View, near: string[] | undefined): Criterion[] {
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
    ['kinds', 'kind', filter.kind],
    ['types', 'type', filter.type],
    ['actors', 'actor', filter.actor],
    ['workspaces', 'workspace', filter.workspace],
    ['reached', 'workspace', workspacesIn(scopes)],
  ];
  return all.flatMap(([name, column, values]) => (values ? [{ name, column, values: [...new Set(values)] }] : []));
}

/** SQL for the `seq` of the first entry at or after `time`, or for a number beyond all entries. */
const firstSeqFrom = (time: string): string => `coalesce((
  SELECT seq FROM history WHERE tenant_id = $tenantId AND time >= ${time} ORDER BY time, seq LIMIT 1
), ${Number.MAX_SAFE_INTEGER})`;

/** SQL for the tenant and the range of `seq` that a search keeps to. */
function boundsOf(filter: HistoryFilter, window: HistoryWindow): string {
  const bounds = ['tenant_id = $tenantId'];
  if (window.above !== undefined) bounds.push('seq > $above');
  if (window.below !== undefined) bounds.push('seq < $below');
  if (filter.since) bounds.push(`seq >= ${firstSeqFrom('$since')}`);
  if (filter.until) bounds.push(`seq < ${firstSeqFrom('$until')}`);
  return bounds.join(' AND ');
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
function checksOf(criteria: Criterion[], view: View): string {
  const checks = criteria.map(({ name, column }) =>
    column === 'facet' ? `facets && $${name}` : `${column} = ANY($${name})`,
  );
  if (!view.scopes.some(isUnlimited)) checks.push(inView(view, ENTRY_CHECKS));
  return checks.join(' AND ');
}

/** The planner cannot read this limit, and so never chooses to fetch every match and sort them. */
const LIMIT = 'LIMIT (SELECT $limit::int)';

/**
 * SQL for a page's worth of `seq` from the index of `column`, at the one value in the array `parameter`. Unlike `=`,
 * `= ANY` keeps the column in the sort order, which only its own index gives, so the planner must walk that index
 * whatever its statistics say.
 */
function indexWalk(column: string, parameter: string, bounds: string, checks: string, order: string): string {
  const isFacet = column === 'facet';
  const table = isFacet ? 'history_facets f' : 'history';
  const conditions = [bounds, `${column} = ANY($${parameter})`];
  if (checks)
    conditions.push(isFacet ? `(SELECT ${checks} FROM history WHERE tenant_id = $tenantId AND seq = f.seq)` : checks);
  return `(SELECT seq FROM ${table} WHERE ${conditions.join(' AND ')} ORDER BY ${column} ${order}, seq ${order} ${LIMIT})`;
}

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

export async function searchHistory(
  db: Database,
  view: View,
  filter: HistoryFilter,
  window: HistoryWindow,
): Promise<Slice<HistoryEntry>> {
  const { above, below, order, limit } = window;
  const { since, until } = filter;
  const kind = filter.kind && (await spellingsOf(db, view.tenantId, filter.kind));
  // A follower reads only the few entries that are new.
  const near = above === undefined ? await compositionsNear(db, view, MOST_COMPOSITIONS_WALKED) : undefined;
  const criteria = criteriaOf({ ...filter, kind }, view, near);
  const values: Record<string, unknown> = { ...valuesOf(view), above, below, since, until, limit };
  for (const criterion of criteria) values[criterion.name] = criterion.values;

  // The leading criterion chooses the index, which is walked once for each of its values. The others check the rows.
  const [leading, ...others] = criteria;
  if (leading?.values.length === 0) return { rows: [], bytes: 0, isCut: false };
  const bounds = boundsOf(filter, window);
  const checks = checksOf(others, view);
  let where = checks ? `${bounds} AND ${checks}` : bounds;
  if (leading) {
    const walks = leading.values.map((value, i) => {
      const parameter = `${leading.name}_${i}`;
      values[parameter] = [value];
      return indexWalk(leading.column, parameter, bounds, checks, order);
    });
    const page = `SELECT seq FROM (${walks.join(' UNION ')}) found ORDER BY seq ${order} ${LIMIT}`;
    where = `tenant_id = $tenantId AND seq = ANY(ARRAY(${page}))`;
  }
  const select = `SELECT ${HISTORY_COLUMNS} FROM history WHERE ${where} ORDER BY seq ${order} ${LIMIT}`;
  const slice = await readSlice<HistoryRow>(db, { table: 'history', select, order }, values);
  return { ...slice, rows: slice.rows.map(entryOf) };
}
