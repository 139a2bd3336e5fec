import { invalid, Problem, type Json, type Actor, type Spec } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { appendHistory } from './history/append';
import { pack, unpack } from './sealing/packing';
import type { Range } from './sql';
import { lockTenant } from './tenants';

export interface BlueprintVersion {
  name: string;
  version: number;
  actor: string;
  createdAt: Date;
}

interface BlueprintChange extends Actor {
  tenantId: string;
  name: string;
}

const SUMMARY = { name: true, version: true, actor: true, createdAt: true } as const;
/** A deleted version keeps its row and loses its definition, so that no version number is used twice. */
const NOT_DELETED = { definition: { not: null } } as const;

const contextOf = (tenantId: string, name: string, version: number): string =>
  `blueprint:${tenantId}:${name}:${version}`;

export async function readBlueprintDefinition(
  db: Database,
  tenantId: string,
  name: string,
  version: number,
): Promise<Json | undefined> {
  const row = await db.prisma.blueprintVersion.findFirst({
    select: { definition: true },
    where: { tenantId, name, version },
  });
  if (!row?.definition) return undefined;
  const [definition] = await unpack(db, row.definition, contextOf(tenantId, name, version));
  return definition as Json;
}

/** Without a version, this finds the newest. */
export async function findBlueprint(
  db: Database,
  tenantId: string,
  { name, version }: { name: string; version?: number },
): Promise<BlueprintVersion | undefined> {
  const where = { tenantId, name, version, ...NOT_DELETED };
  return (
    (await db.prisma.blueprintVersion.findFirst({ select: SUMMARY, where, orderBy: { version: 'desc' } })) ?? undefined
  );
}

/** The newest version of each blueprint. SQL, because Prisma's `distinct` would read every version of all of them. */
export function listBlueprints(db: Database, tenantId: string, range: Range<string>): Promise<BlueprintVersion[]> {
  return db.query(
    `SELECT DISTINCT ON (name) name, version, actor, created_at FROM blueprint_versions
     WHERE tenant_id = $tenantId AND name > $after AND definition IS NOT NULL ORDER BY name, version DESC LIMIT $limit`,
    { tenantId, after: range.after ?? '', limit: range.limit },
  );
}

export function listBlueprintVersions(
  db: Database,
  tenantId: string,
  name: string,
  range: Range<number>,
): Promise<BlueprintVersion[]> {
  return db.prisma.blueprintVersion.findMany({
    select: SUMMARY,
    where: { tenantId, name, version: { lt: range.after }, ...NOT_DELETED },
    orderBy: { version: 'desc' },
    take: range.limit,
  });
}

/** Makes the next version, unless the newest has an equal definition. */
export async function writeBlueprint(
  db: Database,
  { tenantId, name, actor, actorId }: BlueprintChange,
  definition: Json,
): Promise<{ blueprint: BlueprintVersion; created: boolean }> {
  const { hash, seal } = await pack(db, [definition]);
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const current = await tx.prisma.blueprintVersion.findFirst({
      select: { ...SUMMARY, hash: true },
      where: { tenantId, name, ...NOT_DELETED },
      orderBy: { version: 'desc' },
    });
    if (current?.hash === hash) return { blueprint: current, created: false };
    const created = !current;
    const used = await tx.prisma.blueprintVersion.aggregate({ _max: { version: true }, where: { tenantId, name } });
    const version = (used._max.version ?? 0) + 1;
    const blueprint = await tx.prisma.blueprintVersion.create({
      select: SUMMARY,
      data: { tenantId, name, version, definition: seal(contextOf(tenantId, name, version)), hash, actor },
    });
    const type = created ? 'blueprint.created' : 'blueprint.updated';
    await appendHistory(tx, tenantId, [{ type, actor, actorId, message: `blueprint ${name}, version ${version}` }]);
    return { blueprint, created };
  });
}

/** Describes one composition, fleet or publication that uses the blueprint, if any does. */
async function findUse({ prisma }: Queryable, tenantId: string, blueprint: string): Promise<string | undefined> {
  const composition = await prisma.composition.findFirst({
    select: { name: true, workspace: { select: { name: true } } },
    where: { blueprint, workspace: { tenantId } },
    orderBy: [{ workspace: { name: 'asc' } }, { name: 'asc' }],
  });
  if (composition) return `composition ${composition.workspace.name}/${composition.name}`;

  const firstByName = { select: { name: true }, orderBy: { name: 'asc' } } as const;
  const fleet = await prisma.fleet.findFirst({ ...firstByName, where: { tenantId, blueprint } });
  if (fleet) return `fleet ${fleet.name}`;

  const workspace = await prisma.workspace.findFirst({
    ...firstByName,
    where: { tenantId, gone: false, publications: { some: { blueprint, withdrawn: false } } },
  });
  return workspace ? `publication in ${workspace.name}` : undefined;
}

/** Returns false where there is no such blueprint. */
export function deleteBlueprint(db: Database, { tenantId, name, actor, actorId }: BlueprintChange): Promise<boolean> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const use = await findUse(tx, tenantId, name);
    if (use) throw new Problem('Conflict', `blueprint "${name}" is in use, by the ${use} for one`);
    const { count } = await tx.prisma.blueprintVersion.updateMany({
      where: { tenantId, name, ...NOT_DELETED },
      data: { definition: null },
    });
    if (count === 0) return false;
    await appendHistory(tx, tenantId, [{ type: 'blueprint.deleted', actor, actorId, message: `blueprint ${name}` }]);
    return true;
  });
}

/** Call it with the tenant locked, which keeps the blueprint from being deleted until the commit. */
export async function checkBlueprintExists(
  tx: Queryable,
  tenantId: string,
  blueprint: Spec['blueprint'],
): Promise<void> {
  if (!blueprint) return;
  const { name, version } = blueprint;
  const found = await tx.prisma.blueprintVersion.count({
    where: { tenantId, name, version, definition: { not: null } },
  });
  if (found === 0) throw invalid('.blueprint', `blueprint "${name}" was deleted`);
}
