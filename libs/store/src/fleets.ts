import { randomUUID } from 'node:crypto';
import { maskUrls, Problem, rulesOfFleet, type Actor } from '@plumbline/model';
import type { Deletion, FleetRules, FleetSpec, RolloutState } from '@plumbline/model';
import { checkBlueprintExists } from './blueprints';
import type { Database, Queryable } from './database';
import { insertFleetRevision, sealFleetSpec } from './fleet-revisions';
import { appendHistory } from './history/append';
import { jsonColumn, narrowed } from './json-columns';
import { storeGuardChanges, type PruneGuardChange } from './prune-guards';
import { lockTenant } from './tenants';

export interface Fleet extends Actor {
  id: string;
  tenantId: string;
  name: string;
  generation: number;
  rules: FleetRules;
  deletion: Deletion | null;
  /** The state of the rollout, as the fleet's last turn found it. */
  state: RolloutState;
  createdAt: Date;
}

interface FleetChange extends Actor {
  tenantId: string;
  name: string;
  /** Gets what is stored, under a lock, and may refuse. */
  check(current: Fleet | undefined): void;
}

const FLEET_FIELDS = {
  id: true,
  tenantId: true,
  name: true,
  generation: true,
  rules: true,
  actor: true,
  actorId: true,
  deletion: true,
  state: true,
  createdAt: true,
} as const;

const fleetOf = narrowed<Fleet, 'rules' | 'deletion' | 'state'>;

export async function findFleet(db: Queryable, tenantId: string, name: string): Promise<Fleet | undefined> {
  const row = await db.prisma.fleet.findFirst({ select: FLEET_FIELDS, where: { tenantId, name } });
  return row ? fleetOf(row) : undefined;
}

export async function listFleets(db: Database, tenantId: string): Promise<Fleet[]> {
  return (await db.prisma.fleet.findMany({ select: FLEET_FIELDS, where: { tenantId } })).map(fleetOf);
}

/**
 * Asks for a new turn of the tenant's fleets, or of the one with `id`, and ends any turn under way, whose view is out of
 * date. A change of a fleet, of the tenant's workspaces or of their labels calls it. SQL, for the database's clock.
 */
export async function wakeFleets(tx: Queryable, tenantId: string, id?: string): Promise<void> {
  await tx.query(
    'UPDATE fleets SET due_at = now(), turn = NULL WHERE tenant_id = $tenantId AND ($id::uuid IS NULL OR id = $id)',
    { tenantId, id },
  );
}

export interface FleetDraft extends Actor {
  tenantId: string;
  name: string;
  /** The fleet as the caller read it. It is absent where `spec` makes a new one. */
  basis: Fleet | undefined;
  spec: FleetSpec;
  /** The spec is that of `basis`, so only the guards are stored. */
  isUnchanged: boolean;
  guardChanges: PruneGuardChange[];
  /** Set where the spec is that of an earlier generation. */
  rollback?: { generation: number; skipSoak?: boolean };
}

function rulesOfDraft({ spec, rollback }: FleetDraft): FleetRules {
  const rules = rulesOfFleet(spec);
  return rollback?.skipSoak ? { ...rules, stages: rules.stages?.map((stage) => ({ ...stage, soakMs: 0 })) } : rules;
}

/** Returns undefined, and writes nothing, where the fleet is no longer what `basis` says. */
export async function writeFleet(db: Database, draft: FleetDraft): Promise<Fleet | undefined> {
  const { tenantId, name, basis, spec, actor, actorId, rollback } = draft;
  const [id, generation] = [basis?.id ?? randomUUID(), (basis?.generation ?? 0) + 1];
  const sealed = draft.isUnchanged ? undefined : await sealFleetSpec(db, id, spec);
  const { blueprint } = spec.composition;
  const source = spec.composition.source && maskUrls(spec.composition.source);
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    // The row is locked even where the spec is equal: a turn locks its fleet before any composition, and so must this.
    await tx.query('SELECT FROM fleets WHERE id = $id FOR NO KEY UPDATE', { id });
    const current = await findFleet(tx, tenantId, name);
    if (current?.id !== basis?.id || current?.generation !== basis?.generation) return undefined;
    if (current?.deletion) throw new Problem('Conflict', `fleet "${name}" is being deleted: wait until it is gone`);
    await checkBlueprintExists(tx, tenantId, blueprint);
    await storeGuardChanges(tx, draft.guardChanges);
    if (!sealed) return current;

    const columns = {
      generation,
      rules: jsonColumn(rulesOfDraft(draft)),
      blueprint: blueprint?.name ?? null,
      state: 'progressing',
      actor,
      actorId,
    };
    const written = current
      ? await tx.prisma.fleet.update({ select: FLEET_FIELDS, where: { id }, data: columns })
      : await tx.prisma.fleet.create({ select: FLEET_FIELDS, data: { ...columns, id, tenantId, name } });
    await insertFleetRevision(tx, { id, generation, sealed, actor, source, cause: rollback ? 'rollback' : 'change' });
    await wakeFleets(tx, tenantId, id);
    const back =
      rollback && `rolled back to generation ${rollback.generation}${rollback.skipSoak ? ', with no soak' : ''}`;
    const message = [`fleet ${name}, generation ${generation}`, back].filter(Boolean).join(': ');
    await appendHistory(tx, tenantId, [
      { type: current ? 'fleet.updated' : 'fleet.created', actor, actorId, source, message },
    ]);
    return fleetOf(written);
  });
}

/** Has the specs that were refused offered again at once, and ends any turn that could still record those refusals. */
export function offerAgain(db: Database, { id, tenantId }: Fleet): Promise<void> {
  return db.transaction(async (tx) => {
    await wakeFleets(tx, tenantId, id);
    await tx.prisma.delivery.deleteMany({ where: { fleetId: id, refusal: { not: null } } });
  });
}

/** Asks for the fleet's compositions to be removed, and then the fleet. */
export function requestFleetDeletion(
  db: Database,
  { tenantId, name, actor, actorId, check }: FleetChange,
  deletion: Deletion,
): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const current = await findFleet(tx, tenantId, name);
    check(current);
    if (!current || current.deletion === deletion) return;
    if (current.deletion === 'orphan')
      throw new Problem('Conflict', `fleet "${name}" is already releasing its children: they are not deleted`);
    await tx.prisma.fleet.updateMany({ where: { id: current.id }, data: { deletion, actor, actorId } });
    await wakeFleets(tx, tenantId, current.id);
    const message = `fleet ${name}; its children are to be ${deletion === 'orphan' ? 'released' : 'deleted'}`;
    await appendHistory(tx, tenantId, [{ type: 'fleet.deleting', actor, actorId, message }]);
  });
}
