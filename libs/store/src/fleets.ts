import { randomUUID } from 'node:crypto';
import { Problem, rulesOfFleet } from '@plumbline/model';
import type { Candidate, Deletion, FleetRules, FleetSpec, RolloutState } from '@plumbline/model';
import { checkBlueprintExists } from './composition-writes';
import type { Database } from './database';
import { appendHistory } from './history/append';
import { storeForesights, type Foresight } from './prune-guards';
import { pack, unpack } from './sealing/packing';
import type { Sql } from './sql';
import { lockTenant } from './tenants';

export interface Fleet {
  id: string;
  tenantId: string;
  name: string;
  generation: number;
  rules: FleetRules;
  actor: string;
  deletion: Deletion | null;
  /** As its last turn found it. */
  state: RolloutState;
  createdAt: Date;
}

interface FleetChange {
  tenantId: string;
  name: string;
  actor: string;
  /** Gets what is stored, under a lock, and may refuse. */
  check(current: Fleet | undefined): void;
}

export const FLEET_COLUMNS = 'id, tenant_id, name, generation, rules, actor, deletion, state, created_at';

/** Ends the turn that is under way, whose view is out of date, and asks for another. */
const WAKE = 'due_at = now(), turn = NULL';

export async function findFleet(sql: Sql, tenantId: string, name: string): Promise<Fleet | undefined> {
  const text = `SELECT ${FLEET_COLUMNS} FROM fleets WHERE tenant_id = $1 AND name = $2`;
  return (await sql.query<Fleet>(text, [tenantId, name]))[0];
}

export function listFleets(db: Database, tenantId: string): Promise<Fleet[]> {
  return db.query(`SELECT ${FLEET_COLUMNS} FROM fleets WHERE tenant_id = $1`, [tenantId]);
}

/** Undefined where the fleet has changed since it was read. */
export async function readFleetSpec(db: Database, { id, generation }: Fleet): Promise<FleetSpec | undefined> {
  const text = 'SELECT spec FROM fleets WHERE id = $1 AND generation = $2';
  const [row] = await db.query<{ spec: Buffer }>(text, [id, generation]);
  return row && ((await unpack(db, row.spec, `fleet:${id}`))[0] as FleetSpec);
}

/** The tenant's workspaces, by name. `names` narrows them, unless it is null. */
export function listCandidates(
  db: Database,
  { id, tenantId, name }: Pick<Fleet, 'tenantId' | 'name'> & { id?: string },
  names: string[] | null = null,
): Promise<Candidate[]> {
  return db.prepared(
    'fleet-candidates',
    `SELECT w.id AS workspace_id, w.name AS workspace, w.labels, w.gone, w.discovered_by IS NOT NULL AS discovered,
       jsonb_path_query_first(w.status, '$.conditions[*] ? (@.type == "Reachable")') AS reachable,
       (SELECT json_build_object('id', id, 'generation', generation, 'childCount', child_count, 'owner', owner,
          'deletion', deletion, 'status', status - 'outputs')
        FROM compositions WHERE workspace_id = w.id AND name = $3) AS composition,
       (SELECT json_build_object('variant', variant, 'revision', revision, 'passed', passed, 'refusal', refusal)
        FROM deliveries WHERE fleet_id = $1 AND workspace_id = w.id) AS delivery
     FROM workspaces w WHERE w.tenant_id = $2 AND ($4::text[] IS NULL OR w.name = ANY($4)) ORDER BY w.name COLLATE "C"`,
    [id, tenantId, name, names],
  );
}

/** For a transaction that changes which workspaces the tenant has, or their labels. */
export async function wakeFleets(tx: Sql, tenantId: string): Promise<void> {
  await tx.query(`UPDATE fleets SET ${WAKE} WHERE tenant_id = $1`, [tenantId]);
}

/** An equal spec changes nothing. */
export async function writeFleet(
  db: Database,
  { tenantId, name, actor, check }: FleetChange,
  spec: FleetSpec,
  foresights: Foresight[],
): Promise<{ fleet: Fleet; created: boolean }> {
  const { hash, seal } = await pack(db, [spec]);
  const { blueprint, source } = spec.composition;
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const current = await findFleet(tx, tenantId, name);
    check(current);
    if (current?.deletion) throw new Problem('Conflict', `fleet "${name}" is being deleted: wait until it is gone`);
    await checkBlueprintExists(tx, tenantId, blueprint);
    const id = current?.id ?? randomUUID();
    const [fleet] = await tx.query<Fleet>(
      `INSERT INTO fleets AS f (id, tenant_id, name, spec, hash, rules, blueprint, actor) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
       ON CONFLICT (id) DO UPDATE SET generation = f.generation + 1, spec = $4, hash = $5, rules = $6, blueprint = $7,
         actor = $8, state = 'progressing', ${WAKE}
       WHERE f.hash <> $5 RETURNING ${FLEET_COLUMNS}`,
      [id, tenantId, name, seal(`fleet:${id}`), hash, rulesOfFleet(spec), blueprint?.name, actor],
    );
    await storeForesights(tx, foresights);
    if (!fleet) return { fleet: current!, created: false };
    const type = current ? 'fleet.updated' : 'fleet.created';
    await appendHistory(tx, tenantId, [
      { type, actor, source, message: `fleet ${name}, generation ${fleet.generation}` },
    ]);
    return { fleet, created: !current };
  });
}

/** Asks for the fleet's compositions to be removed, and then the fleet. */
export function requestFleetDeletion(
  db: Database,
  { tenantId, name, actor, check }: FleetChange,
  deletion: Deletion,
): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const current = await findFleet(tx, tenantId, name);
    check(current);
    if (!current || current.deletion === deletion) return;
    if (current.deletion === 'orphan')
      throw new Problem('Conflict', `fleet "${name}" is already releasing its children: they are not deleted`);
    await tx.query(`UPDATE fleets SET deletion = $2, actor = $3, ${WAKE} WHERE id = $1`, [current.id, deletion, actor]);
    const message = `fleet ${name}; its children are to be ${deletion === 'orphan' ? 'released' : 'deleted'}`;
    await appendHistory(tx, tenantId, [{ type: 'fleet.deleting', actor, message }]);
  });
}
