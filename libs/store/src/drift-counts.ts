// Counts drift records by a time or a field.
import type { DriftGrouping } from '@plumbline/model';
import type { Database } from './database';
import { recordsMatching, type DriftFilter } from './drift-records';
import { managerFacet } from './history/facets';
import type { View } from './views';

const MANAGER = managerFacet('');

const keyed = (key: string): string => `LATERAL (SELECT ${key} AS key) grouped`;

/** SQL that joins a record with its keys. It counts once under each, and not at all where it has none. */
const KEYS: Record<DriftGrouping, string> = {
  hour: keyed(`date_trunc('hour', detected_at)`),
  day: keyed(`date_trunc('day', detected_at)`),
  workspace: keyed('workspace'),
  composition: keyed('composition'),
  kind: keyed('kind'),
  manager: `LATERAL (
    SELECT substr(facet, ${MANAGER.length + 1}) AS key FROM unnest(facets) facet WHERE starts_with(facet, '${MANAGER}')
  ) grouped`,
  // One name may have several rows, as with and without an impersonator.
  user: `LATERAL (
    SELECT name AS key FROM drift_users u WHERE record_id = drift_records.id AND NOT EXISTS (
      SELECT FROM drift_users WHERE record_id = u.record_id AND name = u.name AND seq < u.seq
    )
  ) grouped`,
};

export interface DriftCount {
  key: string | Date;
  count: number;
  /** How many keys there are, whatever the limit. */
  keys: number;
}

/** The newest times, or else the largest counts, come first. */
export function countDrift(
  db: Database,
  view: View,
  filter: DriftFilter,
  { by, limit }: { by: DriftGrouping; limit: number },
): Promise<DriftCount[]> {
  const { where, values } = recordsMatching(view, filter);
  const order = by === 'hour' || by === 'day' ? 'key DESC' : 'count DESC, key COLLATE "C"';
  return db.query(
    `SELECT key, count(*)::int, (count(*) OVER ())::int AS keys
     FROM drift_records, ${KEYS[by]} WHERE ${where} GROUP BY key ORDER BY ${order} LIMIT $limit`,
    { ...values, limit },
  );
}
