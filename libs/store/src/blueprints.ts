import { Problem, type Json } from '@plumbline/model';
import type { Database } from './database';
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

interface BlueprintChange {
  tenantId: string;
  name: string;
  actor: string;
}

const SUMMARY = { name: true, version: true, actor: true, createdAt: true } as const;
const NOT_DELETED = { definition: { not: null } } as const;

const contextOf = (tenantId: string, name: string, version: number): string =>
  `blueprint:${tenantId}:${name}:${version}`;

export async function readBlueprintDefinition(
  db: Database,
  tenantId: string,
  name: string,
  version: number,
): Promise<Json | undefined> {
  const row = await db.prisma.blueprintVersion.findFirst({ where: { tenantId, name, version } });
  if (!row?.definition) return undefined;
  const [definition] = await unpack(db, row.definition, contextOf(tenantId, name, version));
  return definition as Json;
}

/** Without a version, the newest. */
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

/** The newest version of each. */
export function listBlueprints(db: Database, tenantId: string, range: Range<string>): Promise<BlueprintVersion[]> {
  return db.query(
    `SELECT DISTINCT ON (name) name, version, actor, created_at FROM blueprint_versions
     WHERE tenant_id = $1 AND name > $2 AND definition IS NOT NULL ORDER BY name, version DESC LIMIT $3`,
    [tenantId, range.after ?? '', range.limit],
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
  { tenantId, name, actor }: BlueprintChange,
  definition: Json,
): Promise<{ blueprint: BlueprintVersion; created: boolean }> {
  const { hash, seal } = await pack(db, [definition]);
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const [newest] = await tx.query<BlueprintVersion & { hash: string; deleted: boolean }>(
      `SELECT name, version, actor, created_at, hash, definition IS NULL AS deleted FROM blueprint_versions
       WHERE tenant_id = $1 AND name = $2 ORDER BY version DESC LIMIT 1`,
      [tenantId, name],
    );
    const created = !newest || newest.deleted;
    if (!created && newest.hash === hash) return { blueprint: newest, created };
    const version = (newest?.version ?? 0) + 1;
    const [blueprint] = await tx.query<BlueprintVersion>(
      `INSERT INTO blueprint_versions (tenant_id, name, version, definition, hash, actor) VALUES ($1, $2, $3, $4, $5, $6)
       RETURNING name, version, actor, created_at`,
      [tenantId, name, version, seal(contextOf(tenantId, name, version)), hash, actor],
    );
    const type = created ? 'blueprint.created' : 'blueprint.updated';
    await appendHistory(tx, tenantId, [{ type, actor, message: `blueprint ${name}, version ${version}` }]);
    return { blueprint: blueprint!, created };
  });
}

/** Returns false where there is none. */
export function deleteBlueprint(db: Database, { tenantId, name, actor }: BlueprintChange): Promise<boolean> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const [user] = await tx.query<{ name: string }>(
      `SELECT 'composition ' || w.name || '/' || c.name AS name FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
       WHERE w.tenant_id = $1 AND c.blueprint = $2
       UNION ALL SELECT 'fleet ' || name FROM fleets WHERE tenant_id = $1 AND blueprint = $2
       UNION ALL SELECT 'publication in ' || w.name FROM publications JOIN workspaces w ON w.id = workspace_id
       WHERE tenant_id = $1 AND blueprint = $2 AND NOT withdrawn AND NOT gone
       ORDER BY 1 LIMIT 1`,
      [tenantId, name],
    );
    if (user) throw new Problem('Conflict', `blueprint "${name}" is in use, by the ${user.name} for one`);
    const versions = await tx.query(
      `UPDATE blueprint_versions SET definition = NULL
       WHERE tenant_id = $1 AND name = $2 AND definition IS NOT NULL RETURNING version`,
      [tenantId, name],
    );
    if (versions.length === 0) return false;
    await appendHistory(tx, tenantId, [{ type: 'blueprint.deleted', actor, message: `blueprint ${name}` }]);
    return true;
  });
}
