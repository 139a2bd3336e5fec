import type { Change, DriftRecord, DriftState } from '@plumbline/model';
import { childRefOf } from './compositions';
import type { Database } from './database';
import type { DriftRecord as Row, Prisma } from './generated/client';
import { managerFacet, pathFacet } from './history/facets';
import type { Range } from './sql';

/** The values of one filter mean "or", and filters combine with "and". */
export interface DriftFilter {
  workspace?: string[];
  composition?: string[];
  state?: DriftState[];
  kind?: string[];
  namespace?: string[];
  name?: string[];
  manager?: string[];
  path?: string[];
  since?: Date;
  until?: Date;
}

/** What a caller may see: one tenant and, unless `scope` is null, only those workspaces. */
export interface View {
  tenantId: string;
  scope: string[] | null;
}

export interface StoredDrift {
  seq: number;
  compositionId: string;
  record: DriftRecord;
}

function storedOf(row: Row): StoredDrift {
  const record = {
    id: row.id,
    workspace: row.workspace,
    composition: row.composition,
    state: row.state as DriftState,
    child: childRefOf(row),
    detectedAt: row.detectedAt.toISOString(),
    closedAt: row.closedAt?.toISOString(),
    changes: row.changes as Change[],
    message: row.message ?? undefined,
  };
  return { seq: Number(row.seq), compositionId: row.compositionId, record };
}

function visibleIn({ tenantId, scope }: View): Prisma.DriftRecordWhereInput {
  return scope ? { tenantId, workspace: { in: scope }, target: { in: scope } } : { tenantId };
}

export async function findDrift(db: Database, view: View, id: string): Promise<StoredDrift | undefined> {
  const row = await db.prisma.driftRecord.findFirst({ where: { id, ...visibleIn(view) } });
  return row ? storedOf(row) : undefined;
}

/** Newest first. */
export async function listDrift(
  db: Database,
  view: View,
  filter: DriftFilter,
  range: Range<number>,
): Promise<StoredDrift[]> {
  const columns = ['workspace', 'composition', 'state', 'kind', 'namespace', 'name'] as const;
  const facets = [filter.manager?.map(managerFacet), filter.path?.map(pathFacet)];
  const conditions: Prisma.DriftRecordWhereInput[] = [
    visibleIn(view),
    ...columns.map((column) => ({ [column]: { in: filter[column] } })),
    ...facets.map((hasSome) => (hasSome ? { facets: { hasSome } } : {})),
    { detectedAt: { gte: filter.since, lt: filter.until }, seq: { lt: range.after } },
  ];
  const query = { where: { AND: conditions }, orderBy: { seq: 'desc' }, take: range.limit } as const;
  return (await db.prisma.driftRecord.findMany(query)).map(storedOf);
}
