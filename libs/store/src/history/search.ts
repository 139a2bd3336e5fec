// A page of history costs the same however long the history is: each value of one filter walks an index that ends in
// `seq`, and stops at the page's size. Times become bounds on `seq`, because time never falls as `seq` rises.
import type { HistoryEntry } from '@plumbline/model';
import type { Database } from '../database';
import { compositionsNear } from '../namespaces/visibility';
import { readSlice, type Slice } from '../slices';
import type { View } from '../views';
import { checksOf, criteriaOf, valuesOfChecks, type HistoryFilter } from './criteria';
import { entryOf, HISTORY_COLUMNS, type HistoryRow } from './rows';

/** The entries with `above < seq < below`. */
export interface HistoryWindow {
  above?: number;
  below?: number;
  order: 'ASC' | 'DESC';
  limit: number;
}

/** A team with more compositions than this has entries enough that a page is soon found without their index. */
const MOST_COMPOSITIONS_WALKED = 200;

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

export async function searchHistory(
  db: Database,
  view: View,
  filter: HistoryFilter,
  window: HistoryWindow,
): Promise<Slice<HistoryEntry>> {
  const { above, below, order, limit } = window;
  const { since, until } = filter;
  // A follower reads only the few entries that are new.
  const near = above === undefined ? await compositionsNear(db, view, MOST_COMPOSITIONS_WALKED) : undefined;
  const criteria = await criteriaOf(db, view, filter, near);
  const values: Record<string, unknown> = { ...valuesOfChecks(criteria, view), above, below, since, until, limit };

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
