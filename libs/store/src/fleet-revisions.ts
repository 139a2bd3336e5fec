import type { FleetSpec, KubeObject, RevisionCause } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { SLICE_BYTES, type RevisionSummary } from './revisions';
import { pack, unpack } from './sealing/packing';
import type { Range } from './sql';

export interface FleetRevisionSummary extends RevisionSummary {
  isComplete: boolean;
}

export interface FleetRevision extends FleetRevisionSummary {
  spec: FleetSpec;
}

/** It has no generation, because release 0.1.0 sealed a fleet's one spec so, and a migration cannot seal anew. */
const contextOf = (id: string): string => `fleet:${id}`;

/** As in a composition's revision, each manifest has a line of its own. */
export async function sealFleetSpec(db: Database, id: string, spec: FleetSpec): Promise<Buffer> {
  const { manifests = [], ...composition } = spec.composition;
  return (await pack(db, [{ ...spec, composition }, ...manifests])).seal(contextOf(id));
}

/** SQL, because Prisma would copy a large spec several times on the event loop. */
export async function insertFleetRevision(
  tx: Queryable,
  revision: {
    id: string;
    generation: number;
    sealed: Buffer;
    actor: string;
    cause: RevisionCause;
    source: string | undefined;
  },
): Promise<void> {
  await tx.query(
    `INSERT INTO fleet_revisions (fleet_id, generation, spec, actor, cause, source)
     VALUES ($id, $generation, $sealed, $actor, $cause, $source)`,
    revision,
  );
}

export async function findFleetRevision(
  db: Database,
  { id, generation }: { id: string; generation: number },
): Promise<FleetRevision | undefined> {
  const rows = await db.query<FleetRevisionSummary & { slice: Buffer }>(
    `SELECT generation, actor, cause, source, created_at, is_complete, substring(spec FROM start FOR $sliceBytes) AS slice
     FROM fleet_revisions, generate_series(1, length(spec), $sliceBytes) start
     WHERE fleet_id = $id AND generation = $generation ORDER BY start`,
    { id, generation, sliceBytes: SLICE_BYTES },
  );
  if (!rows[0]) return undefined;
  const { slice, ...summary } = rows[0];
  const lines = await unpack(db, Buffer.concat(rows.map((row) => row.slice)), contextOf(id));
  const [spec, ...manifests] = lines as [FleetSpec, ...KubeObject[]];
  // Release 0.1.0 stored the manifests in the first line.
  return { ...summary, spec: manifests.length ? { ...spec, composition: { ...spec.composition, manifests } } : spec };
}

/** Newest first. */
export function listFleetRevisions(
  db: Database,
  fleetId: string,
  range: Range<number>,
): Promise<FleetRevisionSummary[]> {
  return db.prisma.fleetRevision.findMany({
    select: { generation: true, actor: true, cause: true, source: true, createdAt: true, isComplete: true },
    where: { fleetId, generation: { lt: range.after } },
    orderBy: { generation: 'desc' },
    take: range.limit,
  });
}

/** The generation of the fleet that its member in this workspace has. Undefined where it has none there. */
export async function deliveredGeneration(
  tx: Queryable,
  workspaceId: string,
  name: string,
): Promise<number | undefined> {
  const delivery = await tx.prisma.delivery.findFirst({
    select: { variant: true },
    where: { workspaceId, fleet: { name } },
  });
  return delivery ? Number.parseInt(delivery.variant) : undefined;
}
