// Any replica may move a fleet on. It takes a turn, and each of its writes checks that the turn is still its own.
import type { Delivery, HistoryDraft, RolloutState } from '@plumbline/model';
import type { Database } from '../database';
import { fenceOf, type Fence } from '../fence';
import type { Fleet } from '../fleets';
import { appendHistory, historyParameter } from '../history/append';
import type { TenantLimits } from '../tenants';

export interface FleetTurn extends Fleet {
  turn: string;
  limits: TenantLimits;
  /** When the turn began, by the database's clock. */
  now: Date;
}

/** A turn that has not ended after `ms` is due again, for whichever replica comes. */
export function takeFleetTurns(db: Database, most: number, ms: number): Promise<FleetTurn[]> {
  return db.prepared(
    'fleet-turns',
    `UPDATE fleets SET turn = gen_random_uuid(), due_at = now() + $ms * interval '1 ms'
     WHERE id = ANY(ARRAY(
       SELECT id FROM fleets WHERE due_at <= now() ORDER BY due_at LIMIT $most FOR NO KEY UPDATE SKIP LOCKED
     ))
     RETURNING id, tenant_id, name, generation, rules, actor, actor_id, deletion, state, created_at, turn, now(),
       (SELECT quotas AS limits FROM tenants WHERE id = tenant_id)`,
    { most, ms },
  );
}

export function fleetFence({ id, turn }: FleetTurn): Fence {
  return fenceOf('SELECT FROM fleets WHERE id = $id AND turn = $turn FOR SHARE', { id, turn });
}

/**
 * Returns false where the turn is over. A delivery that has passed gets the time of now, unless it has one. SQL, because it
 * checks the turn and upserts many rows in one statement.
 */
export async function recordDeliveries(
  db: Database,
  { id, tenantId, turn }: FleetTurn,
  deliveries: (Delivery & { workspaceId: string })[],
  history: HistoryDraft[] = [],
): Promise<boolean> {
  const rows = await db.query(
    `WITH recorded AS (
       INSERT INTO deliveries (fleet_id, workspace_id, variant, revision, passed, passed_at, soaked, refusal)
       SELECT f.id, w.id, variant, revision, passed, CASE WHEN passed THEN coalesce("passedAt", now()) END, soaked IS TRUE, refusal
       FROM json_to_recordset($deliveries) AS d (
         "workspaceId" uuid, variant text, revision integer, passed boolean, "passedAt" timestamptz, soaked boolean, refusal text
       )
       JOIN workspaces w ON w.id = d."workspaceId"
       JOIN fleets f ON f.id = $id AND f.turn = $turn
       FOR KEY SHARE OF w FOR SHARE OF f
       ON CONFLICT (fleet_id, workspace_id) DO UPDATE SET variant = excluded.variant, revision = excluded.revision,
         passed = excluded.passed, passed_at = excluded.passed_at, soaked = excluded.soaked, refusal = excluded.refusal
       RETURNING 1
     ) SELECT append_entries($tenantId, $history) WHERE (SELECT count(*) FROM recorded) > 0`,
    { id, tenantId, turn, deliveries: JSON.stringify(deliveries), history: historyParameter(history) },
  );
  return rows.length > 0;
}

/**
 * The next turn is due in `againMs` by the database's clock. Without it, only a change of the fleet or of a workspace
 * brings the next turn.
 */
export async function endFleetTurn(
  db: Database,
  { id, turn }: FleetTurn,
  { state, againMs, history = [] }: { state: RolloutState; againMs?: number; history?: HistoryDraft[] },
): Promise<void> {
  await db.query(
    `WITH ended AS (
       UPDATE fleets SET turn = NULL, state = $state, due_at = now() + $againMs * interval '1 ms'
       WHERE id = $id AND turn = $turn RETURNING tenant_id, generation
     ), completed AS (
       UPDATE fleet_revisions r SET is_complete = true FROM ended
       WHERE $state = 'complete' AND r.fleet_id = $id AND r.generation = ended.generation AND NOT is_complete
     ) SELECT append_entries(tenant_id, $history) FROM ended`,
    { id, turn, state, againMs, history: historyParameter(history) },
  );
}

/** Ends a fleet's deletion, unless the turn is over. */
export function removeFleet(db: Database, { id, tenantId, turn, name }: FleetTurn): Promise<void> {
  return db.transaction(async (tx) => {
    const { count } = await tx.prisma.fleet.deleteMany({ where: { id, turn, deletion: { not: null } } });
    if (count > 0) await appendHistory(tx, tenantId, [{ type: 'fleet.deleted', message: `fleet ${name}` }]);
  });
}
