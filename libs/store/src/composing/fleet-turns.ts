// Any replica may move a fleet on. It takes a turn, and each of its writes checks that the turn is still its own.
import type { Delivery, HistoryDraft, RolloutState } from '@plumbline/model';
import type { Database } from '../database';
import { fenceOf, type Fence } from '../fence';
import { FLEET_COLUMNS, type Fleet } from '../fleets';
import { historyParameter } from '../history/append';
import type { TenantLimits } from '../tenants';

export interface FleetTurn extends Fleet {
  turn: string;
  limits: TenantLimits;
}

/** A turn that has not ended after `ms` is due again, for whichever replica comes. */
export function takeFleetTurns(db: Database, most: number, ms: number): Promise<FleetTurn[]> {
  return db.prepared(
    'fleet-turns',
    `UPDATE fleets SET turn = gen_random_uuid(), due_at = now() + $2 * interval '1 ms'
     WHERE id = ANY(ARRAY(SELECT id FROM fleets WHERE due_at <= now() ORDER BY due_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED))
     RETURNING ${FLEET_COLUMNS}, turn, (SELECT limits FROM tenants WHERE id = tenant_id)`,
    [most, ms],
  );
}

export function fleetFence({ id, turn }: FleetTurn): Fence {
  return fenceOf('SELECT FROM fleets WHERE id = $1 AND turn = $2 FOR SHARE', [id, turn]);
}

/** False where the turn is over. */
export async function recordDeliveries(
  db: Database,
  { id, turn }: FleetTurn,
  deliveries: (Delivery & { workspaceId: string })[],
): Promise<boolean> {
  const rows = await db.query(
    `INSERT INTO deliveries SELECT f.id, w.id, variant, revision, passed, refusal
     FROM json_to_recordset($3) AS d ("workspaceId" uuid, variant text, revision integer, passed boolean, refusal text)
     JOIN workspaces w ON w.id = d."workspaceId" JOIN fleets f ON f.id = $1 AND f.turn = $2 FOR KEY SHARE OF w FOR SHARE OF f
     ON CONFLICT (fleet_id, workspace_id) DO UPDATE SET variant = excluded.variant, revision = excluded.revision,
       passed = excluded.passed, refusal = excluded.refusal
     RETURNING 1`,
    [id, turn, JSON.stringify(deliveries)],
  );
  return rows.length > 0;
}

/** Without `againMs`, only a change of the fleet or of a workspace brings the next turn. */
export async function endFleetTurn(
  db: Database,
  { id, turn }: FleetTurn,
  { state, againMs, history = [] }: { state: RolloutState; againMs?: number; history?: HistoryDraft[] },
): Promise<void> {
  await db.query(
    `WITH ended AS (
       UPDATE fleets SET turn = NULL, state = $3, due_at = now() + $4 * interval '1 ms' WHERE id = $1 AND turn = $2 RETURNING tenant_id
     ) SELECT append_history(tenant_id, $5) FROM ended`,
    [id, turn, state, againMs, historyParameter(history)],
  );
}

export async function removeFleet(db: Database, { id, turn, name }: FleetTurn): Promise<void> {
  await db.query(
    `WITH removed AS (DELETE FROM fleets WHERE id = $1 AND turn = $2 AND deletion IS NOT NULL RETURNING tenant_id)
     SELECT append_history(tenant_id, $3) FROM removed`,
    [id, turn, historyParameter([{ type: 'fleet.deleted', message: `fleet ${name}` }])],
  );
}
