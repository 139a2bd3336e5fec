// All that one step of a pass has to store, as one statement: whole or not at all, and only under the lease.
import { eachPaced, groupOf, mapPaced, recordingOf } from '@plumbline/model';
import type { ChildRef, CompositionStatus, HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { pacedHistoryParameter } from '../history/append';
import { facetsOf } from '../history/facets';
import { inForce } from '../pauses';
import { sealChanges } from '../sealing/exact-changes';
import { jsonParameter } from '../sql';
import { rememberBaselines, sealBaseline } from './baselines';
import type { CompositionHeader, Load } from './headers';
import type { RecordState, StoredChild } from './inventory';
import type { Lease } from './leases';

export interface PassChanges {
  /** The one that these changes build on. */
  load: Load;
  /** `intentMs` is how long from now the child's write may still arrive. */
  children: { child: StoredChild; intentMs?: number }[];
  baselines: { childId: string; baseline: unknown }[];
  removed: string[];
  records: { childId: string; child: ChildRef; record: RecordState }[];
  history: HistoryDraft[];
  /** The workspaces that the intents will write to. With any, a pause or a newer revision refuses the commit. */
  writesTo: string[];
  /** They hold what the rules of `header`'s revision call drift, and no outcome of a write. A newer revision refuses them. */
  hasFindings: boolean;
  status?: CompositionStatus;
  served?: number;
}

const COMMIT = `
WITH places AS (
  SELECT ${inForce('w')} AS paused FROM workspaces w WHERE id = ANY($4) FOR SHARE
), permit AS (
  SELECT c.id, c.name, w.name AS workspace, w.tenant_id
  FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
  WHERE c.id = $3 AND c.loads = $15 AND (SELECT count(*) FROM places WHERE NOT paused) = cardinality($4)
    AND EXISTS (SELECT FROM leases WHERE workspace_id = $1 AND epoch = $2 FOR SHARE)
    AND (NOT $16 OR c.generation = $5)
    AND (cardinality($4) = 0 OR (
      c.generation = $5 AND c.deletion IS NOT DISTINCT FROM $6 AND NOT ${inForce('c')}))
  FOR NO KEY UPDATE OF c
), removed AS (
  DELETE FROM children USING permit WHERE children.id = ANY($7) RETURNING 1
), stored AS (
  INSERT INTO children
  SELECT k.id, permit.id, k.target, k."group", k.kind, k.namespace, k.name, k.version, k.uid, k.hash, k.digest, k.status,
    k.intent::json, clock_timestamp() + k.ms * interval '1 ms'
  FROM permit, json_to_recordset($8) AS k (id uuid, target uuid, "group" text, kind text, namespace text, name text,
    version text, uid text, hash text, digest text, status jsonb, intent text, ms integer)
  ON CONFLICT (id) DO UPDATE SET api_version = excluded.api_version, uid = excluded.uid, applied_hash = excluded.applied_hash,
    digest = excluded.digest, status = excluded.status, intent = excluded.intent, intent_until = excluded.intent_until
  RETURNING 1
), sealed AS (
  INSERT INTO baselines SELECT b.id, substring($10::bytea FROM b.start FOR b.size)
  FROM permit, json_to_recordset($9) AS b (id uuid, start integer, size integer)
  ON CONFLICT (child_id) DO UPDATE SET content = excluded.content RETURNING 1
), recorded AS (
  INSERT INTO drift_records (id, tenant_id, composition_id, child_id, workspace, composition, target, api_version, kind,
    namespace, name, uid, state, changes, omitted_changes, exact, facets, message, detected_at, closed_at)
  SELECT r.id, permit.tenant_id, permit.id, r.child, permit.workspace, permit.name, r.workspace, r."apiVersion", r.kind,
    r.namespace, r.name, r.uid, r.state, r.changes::json, r.omitted, decode(r.exact, 'base64'), r.facets,
    r.message, r.detected, r.closed
  FROM permit, json_to_recordset($11) AS r (id uuid, child uuid, workspace text, "apiVersion" text, kind text, namespace text,
    name text, uid text, state text, changes text, omitted integer, exact text, facets text[], message text,
    detected timestamptz, closed timestamptz)
  ON CONFLICT (id) DO UPDATE SET state = excluded.state, changes = excluded.changes, facets = excluded.facets,
    omitted_changes = excluded.omitted_changes, exact = excluded.exact, message = excluded.message, closed_at = excluded.closed_at
  RETURNING 1
), concluded AS (
  UPDATE compositions c SET status = coalesce($12, c.status), served = coalesce($13, c.served)
  FROM permit WHERE c.id = permit.id AND ($12::jsonb IS NOT NULL OR $13::integer IS NOT NULL) RETURNING 1
)
-- Counting runs the parts above first, so the history's head is locked last.
SELECT append_history(tenant_id, $14) FROM permit
WHERE (SELECT count(*) FROM removed) + (SELECT count(*) FROM stored) + (SELECT count(*) FROM sealed)
  + (SELECT count(*) FROM recorded) + (SELECT count(*) FROM concluded) >= 0`;

function childRow({ child, intentMs }: PassChanges['children'][number]): object {
  const { id, targetId, ref, uid, appliedHash, digest, status, intent } = child;
  return {
    id,
    target: targetId,
    group: groupOf(ref.apiVersion),
    kind: ref.kind,
    namespace: ref.namespace ?? '',
    name: ref.name,
    version: ref.apiVersion,
    uid,
    hash: appliedHash,
    digest,
    status,
    intent: jsonParameter(intent),
    ms: intentMs,
  };
}

async function recordRow(db: Database, { childId, child, record }: PassChanges['records'][number]): Promise<object> {
  const { id, uid, state, message, detectedAt, closedAt } = record;
  const { changes, omittedChanges } = recordingOf(record.changes);
  return {
    ...child,
    id,
    child: childId,
    uid,
    state,
    changes: JSON.stringify(changes),
    omitted: omittedChanges,
    exact: (await sealChanges(db, record))?.toString('base64'),
    facets: facetsOf(changes),
    message,
    detected: new Date(detectedAt),
    closed: closedAt && new Date(closedAt),
  };
}

/** False, with nothing stored, where the lease is lost or the composition is no longer as `header` read it. */
export async function commitPass(
  db: Database,
  lease: Lease,
  header: CompositionHeader,
  changes: PassChanges,
): Promise<boolean> {
  // One binary value and its offsets: the driver would send a list of values as hexadecimal text.
  const sealed = await mapPaced(changes.baselines, ({ childId, baseline }) => sealBaseline(db, childId, baseline));
  let end = 1;
  const slices = sealed.map(({ childId: id, content: { length: size } }) => ({
    id,
    start: (end += size) - size,
    size,
  }));
  const records: object[] = [];
  await eachPaced(changes.records, async (record) => records.push(await recordRow(db, record)));
  const history = await pacedHistoryParameter(changes.history);
  const rows = await db.prepared('commit-pass', COMMIT, [
    lease.workspaceId,
    lease.epoch,
    header.id,
    changes.writesTo,
    header.generation,
    header.deletion,
    changes.removed,
    JSON.stringify(changes.children.map(childRow)),
    JSON.stringify(slices),
    Buffer.concat(sealed.map(({ content }) => content)),
    JSON.stringify(records),
    jsonParameter(changes.status),
    changes.served,
    history,
    changes.load.number,
    changes.hasFindings,
  ]);
  if (rows.length) rememberBaselines(changes.load, sealed);
  return rows.length > 0;
}
