// Stores what a composer's watches have shown of edited children, until the audit events come.
import type { Burst } from '@plumbline/audit';
import { digestOf, mapPaced, type HistoryDraft, type ObjectRef } from '@plumbline/model';
import { listedAtOf, type RecordState } from '../composing/inventory';
import type { Database } from '../database';
import { columnsOf } from '../history/rows';

/** A burst has `ended` once its object is known to have been quiet, and is `broken` where that cannot be known. */
export type BurstState = 'open' | 'ended' | 'broken';

export interface StoredBurst {
  id: string;
  uid: string;
  ref: ObjectRef;
  /** The newest version that it accounts for. */
  lastVersion: string;
  state: BurstState;
  burst: Burst;
}

/** A deletion has neither a burst nor a version. */
export interface StoredEdit {
  id: string;
  uid: string;
  burstId?: string;
  version?: string;
  /** Its `drift.attributed` entry, but for the users. */
  entry: HistoryDraft;
  /** As it was when it took the edit in. An allowed edit has none. */
  record?: RecordState;
  /** The paths at which it started from a map or a list that an earlier edit had left, with when the record listed that one, or 0. */
  buildsOn?: ReadonlyMap<string, number>;
}

export interface Observer {
  tenantId: string;
  /** The composer's own workspace, and the one that the children are in. */
  homeId: string;
  targetId: string;
}

/** Without a feed there is nothing to match yet, and its first requests make their own matches due. */
const STORE = `
  WITH stored_bursts AS (
    INSERT INTO bursts (id, tenant_id, home_id, target_id, uid, ref, first_version, last_version, state, burst)
    SELECT id, $tenantId, $homeId, $targetId, uid, ref, (burst ->> 'since')::numeric, "lastVersion", state, burst
    FROM json_to_recordset($bursts) AS b (id uuid, uid text, ref jsonb, "lastVersion" numeric, state text, burst jsonb)
    ON CONFLICT (id) DO UPDATE SET last_version = excluded.last_version, state = excluded.state, burst = excluded.burst
    WHERE bursts.state = 'open'
    RETURNING uid, first_version AS version
  ), stored_edits AS (
    INSERT INTO edits (id, tenant_id, target_id, uid, burst_id, version, record, listed_at, builds_on, entry)
    SELECT id, $tenantId, $targetId, uid, "burstId", version, record, "listedAt", "buildsOn", entry::json
    FROM json_to_recordset($edits) AS e (
      id uuid, uid text, "burstId" uuid, version text, record text, "listedAt" jsonb, "buildsOn" jsonb, entry text
    )
    ON CONFLICT DO NOTHING RETURNING uid, burst_id
  )
  INSERT INTO due_matches (tenant_id, target_id, uid, version)
  SELECT $tenantId, $targetId, uid, version
  FROM (SELECT * FROM stored_bursts UNION SELECT uid, 0 FROM stored_edits WHERE burst_id IS NULL) stored
  WHERE EXISTS (SELECT FROM audit_feeds WHERE workspace_id = $targetId)`;

function byPathDigest(times: Iterable<readonly [path: string, at: number]>): Record<string, number> {
  return Object.fromEntries([...times].map(([path, at]) => [digestOf(path), at]));
}

function editText({ entry, record, buildsOn, ...edit }: StoredEdit): string {
  const columns = columnsOf(entry);
  return JSON.stringify({
    ...edit,
    record: record?.id,
    listedAt: record && byPathDigest(columns.changes!.map(({ path }) => [path, listedAtOf(record, path)])),
    buildsOn: buildsOn && byPathDigest(buildsOn),
    // As text, because Postgres cannot take apart JSON that has a NUL in it.
    entry: JSON.stringify(columns),
  });
}

/** It may be repeated after a failure. */
export async function storeBursts(
  db: Database,
  observer: Observer,
  bursts: StoredBurst[],
  edits: StoredEdit[],
): Promise<void> {
  const editTexts = await mapPaced(edits, editText);
  await db.prepared('store-bursts', STORE, {
    ...observer,
    bursts: JSON.stringify(bursts),
    edits: `[${editTexts.join()}]`,
  });
}

/** Those that an earlier composer of the workspace did not live to end. */
export function listOpenBursts(db: Database, homeId: string): Promise<(StoredBurst & { targetId: string })[]> {
  return db.gathered(
    'open-bursts',
    `SELECT id, target_id, uid, ref, last_version::text, state, burst FROM bursts WHERE home_id = $homeId AND state = 'open'`,
    { homeId },
  );
}
