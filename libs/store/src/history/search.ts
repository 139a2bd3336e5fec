// A page of history costs the same however long the history is: each value of one filter walks an index that ends in
// `seq`, and stops at the page's size. Times become bounds on `seq`, because time never falls as `seq` rises.
import type { DriftState, HistoryEntry } from '@plumbline/model';
import type { DriftFilter, View } from '../drift-records';
import { readSlice, type Slice } from '../slices';
import { Parameters, type Sql } from '../sql';
import { managerFacet, pathFacet } from './facets';
import { entryOf, HISTORY_COLUMNS, type HistoryRow } from './rows';

export interface HistoryFilter extends DriftFilter {
  type?: string[];
  actor?: string[];
}

/** The entries with `above < seq < below`. */
export interface HistoryWindow {
  above?: number;
  below?: number;
  order: 'ASC' | 'DESC';
  limit: number;
}

interface Criterion {
  column: string;
  values: string[];
}

const typeOfState = (state: DriftState): string => (state === 'open' ? 'drift.detected' : `drift.${state}`);

/** Those that tend to narrow most come first. */
function criteriaOf(filter: HistoryFilter, { scope }: View): Criterion[] {
  const all: [string, string[] | undefined | null][] = [
    ['name', filter.name],
    ['facet', filter.path?.map(pathFacet)],
    ['facet', filter.manager?.map(managerFacet)],
    ['type', filter.state?.map(typeOfState)],
    ['composition', filter.composition],
    ['namespace', filter.namespace],
    ['kind', filter.kind],
    ['type', filter.type],
    ['actor', filter.actor],
    ['workspace', filter.workspace],
    ['workspace', scope],
  ];
  return all.flatMap(([column, values]) => (values ? [{ column, values: [...new Set(values)] }] : []));
}

function boundsOf(tenant: string, filter: HistoryFilter, window: HistoryWindow, parameters: Parameters): string[] {
  const firstFrom = (time: Date): string => `coalesce((
    SELECT seq FROM history WHERE tenant_id = ${tenant} AND time >= ${parameters.add(time)} ORDER BY time, seq LIMIT 1
  ), ${Number.MAX_SAFE_INTEGER})`;
  return [
    `tenant_id = ${tenant}`,
    ...(window.above === undefined ? [] : [`seq > ${parameters.add(window.above)}`]),
    ...(window.below === undefined ? [] : [`seq < ${parameters.add(window.below)}`]),
    ...(filter.since ? [`seq >= ${firstFrom(filter.since)}`] : []),
    ...(filter.until ? [`seq < ${firstFrom(filter.until)}`] : []),
  ];
}

export async function searchHistory(
  sql: Sql,
  view: View,
  filter: HistoryFilter,
  window: HistoryWindow,
): Promise<Slice<HistoryEntry>> {
  const parameters = new Parameters();
  const tenant = parameters.add(view.tenantId);
  const [leading, ...others] = criteriaOf(filter, view);
  if (leading?.values.length === 0) return { rows: [], bytes: 0, isCut: false };
  const bounds = boundsOf(tenant, filter, window, parameters).join(' AND ');
  const rest = [
    ...others.map(({ column, values }) =>
      column === 'facet' ? `facets && ${parameters.add(values)}` : `${column} = ANY(${parameters.add(values)})`,
    ),
    ...(view.scope ? [`(target IS NULL OR target = ANY(${parameters.add(view.scope)}))`] : []),
  ].join(' AND ');

  // The planner must walk the filter's own index, whatever its statistics say. `= ANY` keeps the column in the sort
  // order, which no other index gives, and a limit that it cannot read rules out fetching every match and sorting.
  const { order } = window;
  const limit = `LIMIT (SELECT ${parameters.add(window.limit)}::int)`;
  const walk = (column: string, value: string): string => {
    const [table, check] =
      column === 'facet'
        ? ['history_facets f', rest && `(SELECT ${rest} FROM history WHERE tenant_id = ${tenant} AND seq = f.seq)`]
        : ['history', rest];
    return `(SELECT seq FROM ${table} WHERE ${bounds} AND ${column} = ANY(${parameters.add([value])}) AND ${check || 'true'}
      ORDER BY ${column} ${order}, seq ${order} ${limit})`;
  };
  const walks = leading?.values.map((value) => walk(leading.column, value)).join(' UNION ');
  const page = walks && `seq = ANY(ARRAY(SELECT seq FROM (${walks}) found ORDER BY seq ${order} ${limit}))`;
  const select = `SELECT ${HISTORY_COLUMNS} FROM history WHERE ${page ? `tenant_id = ${tenant} AND ${page}` : bounds}
    ORDER BY seq ${order} ${limit}`;
  const slice = await readSlice<HistoryRow>(sql, { table: 'history', tenant, select, order }, parameters.values);
  return { ...slice, rows: slice.rows.map(entryOf) };
}
