// A tenant's workspaces, as one fleet sees them.
import type { Candidate } from '@plumbline/model';
import { IS_HELD } from './children';
import { isLongGap } from './composing/replicas';
import { IS_RETRYING, ofDeployedRevision } from './compositions';
import type { Database } from './database';
import { inForce } from './pauses';

const IS_PAUSED = `(${inForce('c')} OR ${inForce('w')})`;

const EDIT_KEPT_BY = `(
  SELECT CASE WHEN ${IS_PAUSED} THEN 'pause' ELSE 'hold' END
  FROM drift_records r JOIN children k ON k.id = r.child_id
  WHERE r.composition_id = c.id AND r.closed_at IS NULL AND c.mode = 'revert' AND (${IS_PAUSED} OR ${IS_HELD}) LIMIT 1
)`;

const HAS_DRIFT = `c.mode <> 'observe' AND EXISTS (
  SELECT FROM drift_records
  WHERE composition_id = c.id AND closed_at IS NULL AND (c.mode = 'report' OR detected_at < now() - interval '5 s')
)`;

/** A generation has nothing more to prove once its rollout has been complete, or a rollback has called it off. */
const HAS_HOTFIX = `EXISTS (
  SELECT FROM jsonb_each_text(c.accepted_on) WHERE value::integer > (
    SELECT coalesce(max(CASE WHEN is_complete THEN generation ELSE generation - 1 END), 0)
    FROM fleet_revisions WHERE fleet_id = $id AND (is_complete OR cause = 'rollback')
  )
)`;

const IS_GUARDED = `(
  EXISTS (SELECT FROM leases JOIN replicas ON id = replica_id WHERE workspace_id = w.id AND NOT ${isLongGap('renewed_at')})
  AND NOT EXISTS (SELECT FROM gaps WHERE workspace_id = w.id)
)`;

/**
 * The tenant's workspaces by name, each with what the fleet has there. `names` narrows them, unless it is null. Prepared
 * SQL, because every turn reads them all, and Prisma can neither leave out parts of a status nor sort by bytes.
 */
export function listCandidates(
  db: Database,
  { id, tenantId, name }: { id?: string; tenantId: string; name: string },
  names: string[] | null = null,
): Promise<Candidate[]> {
  return db.prepared(
    'fleet-candidates',
    `SELECT w.id AS workspace_id, w.name AS workspace, w.labels, w.gone, w.discovered_by IS NOT NULL AS discovered,
       jsonb_path_query_first(w.status, '$.conditions[*] ? (@.type == "Reachable")') AS reachable,
       ${IS_GUARDED} AS is_guarded,
       (SELECT json_build_object('id', id, 'generation', generation, 'childCount', child_count, 'owner', owner,
          'deletion', deletion, 'status', status - 'outputs', 'deployedGeneration', ${ofDeployedRevision('generation')},
          'isRetrying', ${IS_RETRYING}, 'isPaused', ${IS_PAUSED}, 'editKeptBy', ${EDIT_KEPT_BY},
          'hasDrift', ${HAS_DRIFT}, 'hasAccepted', accepted_on <> '{}', 'hasHotfix', ${HAS_HOTFIX})
        FROM compositions c WHERE workspace_id = w.id AND name = $name) AS composition,
       (SELECT json_build_object('variant', variant, 'revision', revision, 'passed', passed, 'passedAt', passed_at,
          'soaked', soaked, 'refusal', refusal)
        FROM deliveries WHERE fleet_id = $id AND workspace_id = w.id) AS delivery
     FROM workspaces w WHERE w.tenant_id = $tenantId AND ($names::text[] IS NULL OR w.name = ANY($names))
     ORDER BY w.name COLLATE "C"`,
    { id, tenantId, name, names },
  );
}
