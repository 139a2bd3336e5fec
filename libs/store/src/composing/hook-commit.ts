// Stores one step of a composition's hooks, under the same conditions as the commit of a batch.
import type { HistoryDraft, HookRun, Round } from '@plumbline/model';
import type { Database } from '../database';
import { historyParameter } from '../history/append';
import { hooksContext } from '../hooks';
import { pack } from '../sealing/packing';
import { jsonParameter } from '../sql';
import { ALLOWED, TARGETS } from './commit';
import type { CompositionHeader, Load } from './headers';
import type { Lease } from './leases';

export interface HookChanges {
  round?: Round;
  /** With a new round of a deletion: its rendered hooks. */
  hooks?: readonly unknown[];
  /** The runs to insert or update. */
  runs?: readonly HookRun[];
  /** The ids of the runs to drop. */
  removed?: readonly string[];
  history?: readonly HistoryDraft[];
  /** The workspace of a run that begins. The commit is then refused during a pause, and after a newer revision or deletion. */
  writesTo?: string;
}

const STORE_ROUND = `
  INSERT INTO hook_rounds (composition_id, id, generation, event, state, hooks)
  SELECT allowed.id, r.id, r.generation, r.event, r.state, $hooks
  FROM allowed, json_to_record($round) AS r (id uuid, generation integer, event text, state text) WHERE r.id IS NOT NULL
  ON CONFLICT (composition_id) DO UPDATE SET
    id = excluded.id, generation = excluded.generation, event = excluded.event, state = excluded.state,
    hooks = coalesce(excluded.hooks, hook_rounds.hooks)
  RETURNING 1`;

/** The API may have set `is_retried` since the composer read the run. */
const STORE_RUNS = `
  INSERT INTO hook_runs (
    id, composition_id, target_id, round_id, generation, event, phase, hook_key, api_version, kind, namespace, name,
    uid, state, message, remains, delete_on, is_retried
  )
  SELECT
    r.id, allowed.id, r."targetId", r."roundId", r.generation, r.event, r.phase, r."hookKey",
    r.ref ->> 'apiVersion', r.ref ->> 'kind', r.ref ->> 'namespace', r.ref ->> 'name',
    r.uid, r.state, r.message, r.remains, r."deleteOn", r."isRetried"
  FROM allowed, json_to_recordset($runs) AS r (
    id uuid, "targetId" uuid, "roundId" uuid, generation integer, event text, phase text, "hookKey" text, ref json,
    uid text, state text, message text, remains text, "deleteOn" text[], "isRetried" boolean
  )
  ON CONFLICT (id) DO UPDATE SET
    uid = excluded.uid, state = excluded.state, message = excluded.message, remains = excluded.remains,
    is_retried = hook_runs.is_retried OR excluded.is_retried,
    ended_at = coalesce(hook_runs.ended_at, CASE WHEN excluded.state IN ('succeeded', 'failed') THEN now() END)
  RETURNING 1`;

/** Counting the rows of each part has the history's head locked last, as in the commit of a batch. */
const COMMIT = `
  WITH targets AS (${TARGETS}),
    allowed AS (${ALLOWED}),
    stored_round AS (${STORE_ROUND}),
    flagged AS (
      UPDATE compositions c SET has_round = true FROM allowed WHERE c.id = allowed.id AND NOT c.has_round RETURNING 1
    ),
    stored_runs AS (${STORE_RUNS}),
    removed_runs AS (DELETE FROM hook_runs USING allowed WHERE hook_runs.id = ANY($removed) RETURNING 1)
  SELECT append_entries(tenant_id, $history) FROM allowed
  WHERE (SELECT count(*) FROM stored_round)
    + (SELECT count(*) FROM flagged)
    + (SELECT count(*) FROM stored_runs)
    + (SELECT count(*) FROM removed_runs) >= 0`;

/** Returns false, and stores nothing, where the lease is lost or the composition has been loaded again. */
export async function commitHooks(
  db: Database,
  lease: Lease,
  { header, load }: { header: CompositionHeader; load: Load },
  { round, hooks, runs = [], removed = [], history = [], writesTo }: HookChanges,
): Promise<boolean> {
  const rows = await db.query(COMMIT, {
    workspaceId: lease.workspaceId,
    epoch: lease.epoch,
    compositionId: header.id,
    generation: header.generation,
    deletion: header.deletion,
    load: load.number,
    writesTo: writesTo ? [writesTo] : [],
    hasFindings: false,
    round: jsonParameter(round ?? {}),
    hooks: hooks && (await pack(db, hooks)).seal(hooksContext(header.id)),
    runs: jsonParameter(runs),
    removed,
    history: historyParameter(history),
  });
  return rows.length > 0;
}
