// Stores all that one step of a pass has changed: whole or not at all, and only under the lease. It is one prepared
// statement, so that a revert waits for one round trip, and a frozen replica cannot stop halfway with rows locked.
import { eachPaced, groupOf, mapPaced, recordingOf } from '@plumbline/model';
import type { ChildRef, CompositionStatus, HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { pacedHistoryParameter } from '../history/append';
import { facetsOf } from '../history/facets';
import { sealChanges } from '../sealing/exact-changes';
import { jsonParameter } from '../sql';
import { rememberBaselines, sealBaseline, type SealedBaseline } from './baselines';
import { commitGuarded } from './guarded-commit';
import type { CompositionHeader, Load } from './headers';
import type { RecordState, StoredChild } from './inventory';
import type { Lease } from './leases';

export interface PassChanges {
  /** The load from which these changes were worked out. The commit is refused if the composition has a newer one. */
  load: Load;
  /** The children to insert or update. `intentMs` is for how long from now the child's write may still arrive. */
  children: { child: StoredChild; intentMs?: number }[];
  baselines: { childId: string; baseline: unknown }[];
  /** The ids of the children that leave the inventory. */
  removed: string[];
  /** The drift records to insert or update. */
  records: { childId: string; child: ChildRef; record: RecordState }[];
  history: HistoryDraft[];
  /**
   * The ids of the workspaces that the intents will write to, each once. If there are any, the commit is refused where
   * one of them or the composition is paused, or where the revision or the deletion is no longer the header's.
   */
  writesTo: string[];
  /**
   * Whether the changes report drift by the rules of the header's revision. A newer revision may have other rules, so it
   * refuses the commit. The outcome of a write must be stored under any revision, and so never comes with this set.
   */
  hasFindings: boolean;
  status?: CompositionStatus;
  /** The value of the composition's `wanted` counter that the pass has now served. */
  served?: number;
}

const REMOVE_CHILDREN = 'DELETE FROM children USING allowed WHERE children.id = ANY($removed) RETURNING 1';

/** `$children` is a JSON list of what `childRow` returns. */
const STORE_CHILDREN = `
  INSERT INTO children (
    id, composition_id, target_id, api_group, kind, namespace, name, api_version,
    uid, applied_hash, digest, status, intent, intent_until, is_away
  )
  SELECT
    k.id, allowed.id, k."targetId", k."apiGroup", k.kind, k.namespace, k.name, k."apiVersion",
    k.uid, k."appliedHash", k.digest, k.status, k.intent::json, clock_timestamp() + k."intentMs" * interval '1 ms',
    k."targetId" <> allowed.workspace_id
  FROM allowed, json_to_recordset($children) AS k (
    id uuid, "targetId" uuid, "apiGroup" text, kind text, namespace text, name text, "apiVersion" text,
    uid text, "appliedHash" text, digest text, status jsonb, intent text, "intentMs" integer
  )
  ON CONFLICT (id) DO UPDATE SET
    api_version = excluded.api_version, uid = excluded.uid, applied_hash = excluded.applied_hash,
    digest = excluded.digest, status = excluded.status, intent = excluded.intent, intent_until = excluded.intent_until
  RETURNING 1`;

function childRow({ child, intentMs }: PassChanges['children'][number]): object {
  const { id, targetId, ref, uid, appliedHash, digest, status, intent } = child;
  return {
    id,
    targetId,
    apiGroup: groupOf(ref.apiVersion),
    kind: ref.kind,
    namespace: ref.namespace ?? '',
    name: ref.name,
    apiVersion: ref.apiVersion,
    uid,
    appliedHash,
    digest,
    status,
    intent: jsonParameter(intent), // It travels as text, because Postgres cannot take apart JSON that has a NUL in it.
    intentMs,
  };
}

/**
 * The baselines travel end to end in `$baselineBytes`, and `$baselineSpans` says where each lies. One buffer is sent as
 * it is, whereas the driver would turn a list of buffers into hexadecimal text.
 */
const STORE_BASELINES = `
  INSERT INTO baselines (child_id, content)
  SELECT b."childId", substring($baselineBytes::bytea FROM b.start FOR b.size)
  FROM allowed, json_to_recordset($baselineSpans) AS b ("childId" uuid, start integer, size integer)
  ON CONFLICT (child_id) DO UPDATE SET content = excluded.content
  RETURNING 1`;

function spansOf(baselines: SealedBaseline[]): object[] {
  let start = 1; // SQL counts from one.
  return baselines.map(({ childId, content }) => {
    const span = { childId, start, size: content.length };
    start += content.length;
    return span;
  });
}

/** `$records` is a JSON list of what `recordRow` returns. */
const STORE_RECORDS = `
  INSERT INTO drift_records (
    id, tenant_id, composition_id, child_id, workspace, composition,
    target, api_version, kind, namespace, name, uid,
    state, changes, omitted_changes, exact, facets, message, detected_at, closed_at, listed_at
  )
  SELECT
    r.id, allowed.tenant_id, allowed.id, r."childId", allowed.workspace, allowed.name,
    r.target, r."apiVersion", r.kind, r.namespace, r.name, r.uid,
    r.state, r.changes::json, r."omittedChanges", decode(r.exact, 'base64'), r.facets, r.message, r."detectedAt", r."closedAt",
    r."listedAt"::json
  FROM allowed, json_to_recordset($records) AS r (
    id uuid, "childId" uuid, target text, "apiVersion" text, kind text, namespace text, name text, uid text,
    state text, changes text, "omittedChanges" integer, exact text, facets text[], message text,
    "detectedAt" timestamptz, "closedAt" timestamptz, "listedAt" text
  )
  ON CONFLICT (id) DO UPDATE SET
    state = excluded.state, changes = excluded.changes, omitted_changes = excluded.omitted_changes,
    exact = excluded.exact, facets = excluded.facets, message = excluded.message, closed_at = excluded.closed_at,
    listed_at = excluded.listed_at
  RETURNING 1`;

async function recordRow(db: Database, { childId, child, record }: PassChanges['records'][number]): Promise<object> {
  const { id, uid, state, message, detectedAt, closedAt, listedAt } = record;
  const { changes, omittedChanges } = recordingOf(record.changes);
  return {
    id,
    childId,
    target: child.workspace,
    apiVersion: child.apiVersion,
    kind: child.kind,
    namespace: child.namespace,
    name: child.name,
    uid,
    state,
    changes: JSON.stringify(changes), // They travel as text, for the same reason as an intent.
    omittedChanges,
    exact: (await sealChanges(db, record))?.toString('base64'),
    facets: facetsOf(changes),
    message,
    detectedAt: new Date(detectedAt),
    closedAt: closedAt && new Date(closedAt),
    listedAt: jsonParameter(listedAt && Object.fromEntries(changes.map(({ path }) => [path, listedAt[path]]))),
  };
}

const STORE_STATUS = `
  UPDATE compositions c SET status = coalesce($status, c.status), served = coalesce($served, c.served)
  FROM allowed WHERE c.id = allowed.id
  RETURNING 1`;

/** Returns false, and stores nothing, where the lease is lost or the composition is no longer as `header` read it. */
export async function commitPass(
  db: Database,
  lease: Lease,
  header: CompositionHeader,
  changes: PassChanges,
): Promise<boolean> {
  const baselines = await mapPaced(changes.baselines, ({ childId, baseline }) => sealBaseline(db, childId, baseline));
  const records: object[] = [];
  await eachPaced(changes.records, async (record) => records.push(await recordRow(db, record)));
  const history = await pacedHistoryParameter(changes.history);
  const { load, writesTo, hasFindings } = changes;
  const parts = {
    removed: changes.removed.length > 0 && REMOVE_CHILDREN,
    saved: changes.children.length > 0 && STORE_CHILDREN,
    sealed: baselines.length > 0 && STORE_BASELINES,
    recorded: records.length > 0 && STORE_RECORDS,
    concluded: (changes.status ?? changes.served) !== undefined && STORE_STATUS,
  };
  const isCommitted = await commitGuarded(db, { lease, header, load, writesTo, hasFindings }, parts, {
    removed: changes.removed,
    children: JSON.stringify(changes.children.map(childRow)),
    baselineSpans: JSON.stringify(spansOf(baselines)),
    baselineBytes: Buffer.concat(baselines.map(({ content }) => content)),
    records: JSON.stringify(records),
    status: jsonParameter(changes.status),
    served: changes.served,
    history,
  });
  if (isCommitted) rememberBaselines(load, baselines);
  return isCommitted;
}
