import type { Change, DriftRecord, DriftState, ExactChange } from '@plumbline/model';
import { childRefOf } from './compositions';
import type { Database } from './database';
import type { DriftRecord as Model } from './generated/client';
import { managerFacet, pathFacet } from './history/facets';
import { openChanges } from './sealing/exact-changes';
import { readSlice, type Slice } from './slices';
import { Parameters, type Range } from './sql';

export { PAGE_BYTES, type Slice } from './slices';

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

type Row = Omit<Model, 'tenantId' | 'childId' | 'facets' | 'exact'>;

const COLUMNS = `id, seq, composition_id, workspace, composition, target, api_version, kind, namespace, name, uid, state,
  changes, omitted_changes, message, detected_at, closed_at`;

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
    omittedChanges: row.omittedChanges ?? undefined,
    message: row.message ?? undefined,
  };
  return { seq: Number(row.seq), compositionId: row.compositionId, record };
}

const VISIBLE = 'tenant_id = $1 AND ($2::text[] IS NULL OR (workspace = ANY($2) AND target = ANY($2)))';

export async function findDrift(db: Database, view: View, id: string): Promise<StoredDrift | undefined> {
  const text = `SELECT ${COLUMNS} FROM drift_records WHERE ${VISIBLE} AND id = $3`;
  const [row] = await db.query<Row>(text, [view.tenantId, view.scope, id]);
  return row && storedOf(row);
}

/** The record, and what is kept of its changes' real values. */
export async function findExactDrift(
  db: Database,
  view: View,
  id: string,
): Promise<(StoredDrift & { exact: ExactChange[] }) | undefined> {
  const text = `SELECT ${COLUMNS}, exact FROM drift_records WHERE ${VISIBLE} AND id = $3`;
  const [row] = await db.query<Row & { exact: Buffer | null }>(text, [view.tenantId, view.scope, id]);
  return row && { ...storedOf(row), exact: await openChanges(db, id, row.changes as Change[], row.exact) };
}

/** Newest first. */
export async function listDrift(
  db: Database,
  view: View,
  filter: DriftFilter,
  range: Range<number>,
): Promise<Slice<StoredDrift>> {
  const parameters = new Parameters();
  parameters.values.push(view.tenantId, view.scope);
  const given = (test: string, value: unknown): string[] =>
    value === undefined ? [] : [`${test} (${parameters.add(value)})`];
  const columns = ['workspace', 'composition', 'state', 'kind', 'namespace', 'name'] as const;
  const conditions = [
    VISIBLE,
    // Only a plain equality lets Postgres read an index in the order of `seq`.
    ...columns.flatMap((column) =>
      filter[column]?.length === 1 ? given(`${column} =`, filter[column][0]) : given(`${column} = ANY`, filter[column]),
    ),
    ...given('facets &&', filter.manager?.map(managerFacet)),
    ...given('facets &&', filter.path?.map(pathFacet)),
    ...given('detected_at >=', filter.since),
    ...given('detected_at <', filter.until),
    ...given('seq <', range.after),
  ];
  const select = `SELECT ${COLUMNS} FROM drift_records WHERE ${conditions.join(' AND ')}
    ORDER BY seq DESC LIMIT ${parameters.add(range.limit)}`;
  const query = { table: 'drift_records', tenant: '$1', select, order: 'DESC' } as const;
  const slice = await readSlice<Row>(db, query, parameters.values);
  return { ...slice, rows: slice.rows.map(storedOf) };
}
