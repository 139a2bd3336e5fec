// Stores one step of a composition's hooks, under the same conditions as the commit of a batch.
import type { HistoryDraft, HookRun, Round } from '@plumbline/model';
import type { Database } from '../database';
import { historyParameter } from '../history/append';
import { hooksContext } from '../hooks';
import { pack } from '../sealing/packing';
import { jsonParameter } from '../sql';
import { commitGuarded } from './guarded-commit';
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

const FLAG =
  'UPDATE compositions c SET has_round = true FROM allowed WHERE c.id = allowed.id AND NOT c.has_round RETURNING 1';
const REMOVE_RUNS = 'DELETE FROM hook_runs USING allowed WHERE hook_runs.id = ANY($removed) RETURNING 1';
const PARTS = { stored_round: STORE_ROUND, flagged: FLAG, stored_runs: STORE_RUNS, removed_runs: REMOVE_RUNS };

/** Returns false, and stores nothing, where the lease is lost or the composition has been loaded again. */
export async function commitHooks(
  db: Database,
  lease: Lease,
  { header, load }: { header: CompositionHeader; load: Load },
  { round, hooks, runs = [], removed = [], history = [], writesTo }: HookChanges,
): Promise<boolean> {
  const basis = { lease, header, load, writesTo: writesTo ? [writesTo] : [], hasFindings: false };
  return commitGuarded(db, basis, PARTS, {
    round: jsonParameter(round ?? {}),
    hooks: hooks && (await pack(db, hooks)).seal(hooksContext(header.id)),
    runs: jsonParameter(runs),
    removed,
    history: historyParameter(history),
  });
}
