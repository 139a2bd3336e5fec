// The entries that tell what one child was at one time. They are read through the index of names.
import { BEGINNINGS, REPLAYED } from '@plumbline/audit';
import type { HistoryEntry } from '@plumbline/model';
import { isLongGap } from '../composing/replicas';
import type { Database } from '../database';
import { ENTRY_NAMESPACES } from '../namespaces/visibility';
import { readSlice } from '../slices';
import { inView, valuesOf, type View } from '../views';
import { entryOf, HISTORY_COLUMNS, type HistoryRow } from './rows';

const PAGE = 500;

export interface ChildName {
  /** The workspace that it is in. */
  workspace: string;
  kind: string;
  name: string;
}

export interface ChildIdentity extends ChildName {
  apiGroup: string;
  namespace: string;
}

/** As the column's text has it, since Postgres cannot take apart JSON that has a NUL in it. */
const TO_OBSERVE = '{"path":".mode","change":"changed","expected":"observe"';

const API_GROUP = `CASE WHEN api_version LIKE '%/%' THEN split_part(api_version, '/', 1) ELSE '' END`;

function ofName(view: View): string {
  const isInView = inView(view, {
    workspaces: (names) => `workspace = ANY(${names}) AND target = ANY(${names})`,
    namespaces: ENTRY_NAMESPACES,
    anyNamespace: 'namespace',
  });
  return `tenant_id = $tenantId AND name = $name AND target = $workspace AND lower(kind) = lower($kind) AND ${isInView}`;
}

/** SQL for the `seq` of the newest entry up to `$at`. */
const LAST_SEQ = `(SELECT seq FROM history WHERE tenant_id = $tenantId AND time <= $at ORDER BY time DESC, seq DESC LIMIT 1)`;

/** The children that have ever had this name. The kind may be in any letter case. */
export function findIdentities(db: Database, view: View, name: ChildName): Promise<ChildIdentity[]> {
  return db.query(
    `SELECT DISTINCT target AS workspace, kind, name, ${API_GROUP} AS api_group, coalesce(namespace, '') AS namespace
     FROM history WHERE ${ofName(view)} ORDER BY namespace, api_group`,
    { ...valuesOf(view), ...name },
  );
}

/** The child's entries up to `at`, oldest first, from its newest beginning on. */
export async function* entriesUpTo(
  db: Database,
  view: View,
  child: ChildIdentity,
  at: Date,
): AsyncIterable<HistoryEntry[]> {
  const ofChild = `${ofName(view)} AND ${API_GROUP} = $apiGroup AND coalesce(namespace, '') = $namespace`;
  const values = { ...valuesOf(view), ...child, at, starts: BEGINNINGS, types: REPLAYED };
  const [start] = await db.query<{ seq: string }>(
    `SELECT seq FROM history WHERE ${ofChild} AND type = ANY($starts) AND seq <= ${LAST_SEQ} ORDER BY seq DESC LIMIT 1`,
    values,
  );
  const select = `SELECT ${HISTORY_COLUMNS} FROM history
    WHERE ${ofChild} AND type = ANY($types) AND seq >= $from AND seq <= ${LAST_SEQ} ORDER BY seq LIMIT ${PAGE}`;
  for (let from = Number(start?.seq ?? 0), hasMore = true; hasMore;) {
    const { rows, isCut } = await readSlice<HistoryRow>(
      db,
      { table: 'history', select, order: 'ASC' },
      { ...values, from },
    );
    yield rows.map(entryOf);
    from = Number(rows.at(-1)?.seq) + 1;
    hasMore = isCut || rows.length === PAGE;
  }
}

export interface Coverage {
  /** The composition was gone. */
  isForgotten: boolean;
  /** It had come to only observe its children. */
  isObserved: boolean;
  isCovered: boolean;
}

/** What became of the watch on a composition between one of its entries and `at`. */
export async function coverageAt(
  db: Database,
  tenantId: string,
  { workspace, composition, seq }: HistoryEntry,
  at: Date,
): Promise<Coverage> {
  const inHome = `FROM history WHERE tenant_id = $tenantId AND workspace = $workspace`;
  const coverage = `${inHome} AND type IN ('coverage.lost', 'coverage.restored')`;
  const [row] = await db.query<Coverage>(
    `SELECT
       EXISTS (
         SELECT ${inHome} AND composition = $composition AND seq > $seq AND seq <= ${LAST_SEQ}
           AND type IN ('composition.forgotten', 'composition.deleted')
       ) AS is_forgotten,
       EXISTS (
         SELECT ${inHome} AND composition = $composition AND seq > $seq AND seq <= ${LAST_SEQ}
           AND type = 'composition.updated' AND strpos(changes::text, $toObserve) > 0
       ) AS is_observed,
       -- The composition's own watches. An earlier composition of its name may have ended without them.
       (
         SELECT type ${inHome} AND composition = $composition AND seq <= ${LAST_SEQ}
           AND type IN ('coverage.lost', 'coverage.restored', 'composition.created')
         ORDER BY seq DESC LIMIT 1
       ) IS DISTINCT FROM 'coverage.lost'
       -- A gap between composers is recorded after it has begun, often only at its end.
       AND NOT EXISTS (
         SELECT FROM (SELECT since ${coverage} AND composition IS NULL AND time > $at ORDER BY seq LIMIT 1) next
         WHERE since::timestamptz <= $at
       )
       -- One that still lasts has a row, or else a replica that has stopped renewing its lease.
       AND NOT EXISTS (
         SELECT FROM workspaces w LEFT JOIN gaps g ON g.workspace_id = w.id LEFT JOIN leases l ON l.workspace_id = w.id
           LEFT JOIN replicas r ON r.id = l.replica_id, LATERAL (SELECT least(g.since, r.renewed_at) AS began) gap
         WHERE w.tenant_id = $tenantId AND w.name = $workspace AND began <= $at AND ${isLongGap('began')}
       ) AS is_covered`,
    { tenantId, workspace, composition, seq, at, toObserve: TO_OBSERVE },
  );
  return row!;
}
