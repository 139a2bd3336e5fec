// Reads the history as a subscription does: a short stretch after its cursor, and of that only the headings. So a reading
// costs the same however rarely the filter matches, and a subscription that waits holds no large entries.
import { IRREVERSIBLE, NARROWED, type EntryHeading, type HistoryEntry, type HistoryType } from '@plumbline/model';
import type { Database } from '../database';
import type { View } from '../views';
import { checksOf, criteriaOf, valuesOfChecks, type HistoryFilter } from './criteria';
import { facet } from './facets';
import { entryOf, HISTORY_COLUMNS, type HistoryRow } from './rows';

const STRETCH = 500;

export interface SubscriptionFilter extends Omit<HistoryFilter, 'since' | 'until'> {
  /** Only what needs a person. */
  attention?: boolean;
}

export interface Scan {
  /** Oldest first. */
  headings: EntryHeading[];
  /** No other entry up to this one matches. */
  upTo: number;
  /** The next entry is of an edit that may be reverted in a moment. */
  isUndecided: boolean;
  /** The last entry that retention had removed by then. */
  checkpoint: number;
}

const listOf = (types: HistoryType[]): string => types.map((type) => `'${type}'`).join(', ');

/** An edit stays open unless an entry that is sent itself tells of its revert within this time. */
const SETTLES_WITHIN = `interval '5 s'`;
/** With no write under way, only a revert that has met a conflict can still follow, and that is tried again at once. */
const RETRIED_WITHIN = `interval '500 ms'`;

const STAYS_OPEN = `record IS NOT NULL AND NOT EXISTS (
  SELECT FROM history_facets f JOIN history later USING (tenant_id, seq)
  WHERE f.tenant_id = $tenantId AND f.facet = '${facet('record', '')}' || history.record AND f.seq > history.seq
    AND later.time < history.time + CASE
      WHEN later.type IN (${listOf(['drift.reverted', 'drift.contested', 'drift.blocked'])}) THEN ${SETTLES_WITHIN}
      WHEN later.type = 'drift.resolved' AND later.message IS DISTINCT FROM $irreversible THEN ${RETRIED_WITHIN}
    END
  OFFSET 0
)`;

const NEEDS_ATTENTION = `CASE type
  WHEN 'drift.detected' THEN ${STAYS_OPEN}
  WHEN 'drift.changed' THEN message IS DISTINCT FROM $narrowed AND ${STAYS_OPEN}
  WHEN 'condition.changed' THEN facets && '{${facet('condition', 'Stalled=True')},${facet('condition', 'Reachable=False')}}'
  ELSE type IN (${listOf(['drift.reverted', 'drift.contested', 'drift.blocked', 'drift.attributed', 'hook.failed', 'fleet.halted'])})
END`;

/** Of an entry that needs attention so far. A revert's intent is committed along with the entry of its edit. */
const IS_UNDECIDED = `type IN ('drift.detected', 'drift.changed') AND time > now() - ${SETTLES_WITHIN} AND (
  time > now() - ${RETRIED_WITHIN} OR (
    SELECT k.intent IS NOT NULL FROM drift_records r JOIN children k ON k.id = r.child_id WHERE r.id = history.record::uuid
  )
)`;

/** The entries after `after` that match, as far as one stretch goes. */
export async function scanHistory(db: Database, view: View, filter: SubscriptionFilter, after: number): Promise<Scan> {
  const criteria = await criteriaOf(db, view, filter);
  const checks = [checksOf(criteria, view), filter.attention && NEEDS_ATTENTION].filter(Boolean);
  // One statement, so that its head and its checkpoint are those of the entries that it has seen.
  const [row] = await db.query<{
    upTo: string;
    checkpoint: string;
    found: (EntryHeading & { isUndecided?: boolean })[];
  }>(
    `SELECT least(h.seq, $end) AS up_to, checkpoint_seq AS checkpoint, (
       SELECT coalesce(json_strip_nulls(json_agg(found ORDER BY seq)), '[]') FROM (
         SELECT seq, hash, time, type, workspace, composition, record, condition, ${filter.attention ? IS_UNDECIDED : 'NULL'} AS "isUndecided"
         FROM history WHERE ${['tenant_id = $tenantId AND seq > $after AND seq <= $end', ...checks].join(' AND ')}
       ) found
     ) AS found FROM chain_heads h WHERE tenant_id = $tenantId`,
    { ...valuesOfChecks(criteria, view), after, end: after + STRETCH, irreversible: IRREVERSIBLE, narrowed: NARROWED },
  );
  const { upTo, checkpoint, found } = row!;
  const undecided = found.find(({ isUndecided }) => isUndecided);
  return {
    headings: undecided ? found.slice(0, found.indexOf(undecided)) : found,
    upTo: undecided ? undecided.seq - 1 : Number(upTo),
    isUndecided: undecided !== undefined,
    checkpoint: Number(checkpoint),
  };
}

/** Undefined where retention has removed it. */
export async function findEntry(db: Database, tenantId: string, seq: number): Promise<HistoryEntry | undefined> {
  const text = `SELECT ${HISTORY_COLUMNS} FROM history WHERE tenant_id = $tenantId AND seq = $seq`;
  const [row] = await db.prepared<HistoryRow>('history-entry', text, { tenantId, seq });
  return row && entryOf(row);
}
