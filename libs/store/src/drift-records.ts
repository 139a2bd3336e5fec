import {
  digestOf,
  groupBy,
  listedUsers,
  type Change,
  type DriftRecord,
  type DriftState,
  type ExactChange,
  type User,
} from '@plumbline/model';
import { childRefOf } from './children';
import { listedAtOf } from './composing/inventory';
import type { Database } from './database';
import type { DriftRecord as Model } from './generated/client';
import { managerFacet, pathFacet } from './history/facets';
import { RECORD_NAMESPACES } from './namespaces/visibility';
import { openChanges } from './sealing/exact-changes';
import { readSlice, type Slice } from './slices';
import type { NamedValues, Range } from './sql';
import { inView, valuesOf, type View } from './views';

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
  user?: string[];
  since?: Date;
  until?: Date;
}

export interface StoredDrift {
  seq: number;
  compositionId: string;
  record: DriftRecord;
}

type Row = Omit<Model, 'tenantId' | 'childId' | 'facets' | 'exact'> & {
  users: User[] | null;
  authors: Record<string, { listedAt: number; names: string[] }> | null;
};

/** A record that stays open may be edited by any number of users. The history names them all. */
const MAX_USERS = 50;

const USERS = `(
  SELECT json_agg(json_strip_nulls(json_build_object(
    'name', u.name, 'groups', nullif(u.groups, '{}'), 'impersonatedBy', u.impersonated_by, 'certain', u.certain
  )) ORDER BY u.seq)
  FROM (SELECT * FROM drift_users WHERE record_id = drift_records.id ORDER BY seq DESC LIMIT ${MAX_USERS}) u
)`;

const AUTHORS = `(
  SELECT json_object_agg(path_digest, json_build_object('listedAt', a.listed_at, 'names', names))
  FROM drift_authors a WHERE record_id = drift_records.id
)`;

const COLUMNS = `id, seq, composition_id, workspace, composition, target, api_version, kind, namespace, name, uid, state,
  changes, omitted_changes, message, detected_at, closed_at, listed_at, ${USERS} AS users, ${AUTHORS} AS authors`;

function authorsOf({ authors, changes, detectedAt, listedAt }: Row): DriftRecord['authors'] {
  if (!authors) return undefined;
  const record = {
    detectedAt: detectedAt.getTime(),
    listedAt: (listedAt ?? undefined) as Record<string, number> | undefined,
  };
  return [...groupBy(changes as Change[], ({ path }) => path)].flatMap(([path, { length }]) => {
    const author = authors[digestOf(path)];
    // Two paths may look alike once they are masked.
    return length === 1 && author?.listedAt === listedAtOf(record, path) ? { path, names: author.names } : [];
  });
}

function storedOf(row: Row): StoredDrift {
  const record = {
    id: row.id,
    workspace: row.workspace,
    composition: row.composition,
    compositionUid: row.compositionId,
    state: row.state as DriftState,
    child: childRefOf(row),
    detectedAt: row.detectedAt.toISOString(),
    closedAt: row.closedAt?.toISOString(),
    changes: row.changes as Change[],
    omittedChanges: row.omittedChanges ?? undefined,
    message: row.message ?? undefined,
    users: row.users ? listedUsers(row.users) : undefined,
    authors: authorsOf(row),
  };
  return { seq: Number(row.seq), compositionId: row.compositionId, record };
}

/** A record is in scope where both its composition and its child are. */
function isRecordIn(view: View): string {
  return inView(view, {
    workspaces: (names) => `workspace = ANY(${names}) AND target = ANY(${names})`,
    namespaces: RECORD_NAMESPACES,
    anyNamespace: 'namespace',
  });
}

const byId = (view: View): string =>
  `FROM drift_records WHERE tenant_id = $tenantId AND id = $id AND ${isRecordIn(view)}`;

export async function findDrift(db: Database, view: View, id: string): Promise<StoredDrift | undefined> {
  const [row] = await db.query<Row>(`SELECT ${COLUMNS} ${byId(view)}`, { ...valuesOf(view), id });
  return row ? storedOf(row) : undefined;
}

/** The record, and what is kept of its changes' real values. */
export async function findExactDrift(
  db: Database,
  view: View,
  id: string,
): Promise<(StoredDrift & { exact: ExactChange[] }) | undefined> {
  const [row] = await db.query<Row & Pick<Model, 'exact'>>(`SELECT ${COLUMNS}, exact ${byId(view)}`, {
    ...valuesOf(view),
    id,
  });
  if (!row) return undefined;
  const stored = storedOf(row);
  return { ...stored, exact: await openChanges(db, id, stored.record.changes, row.exact) };
}

const FILTERED_COLUMNS = ['workspace', 'composition', 'state', 'namespace', 'name'] as const;

/** SQL for the records that a caller may see and a filter selects, with the values of its parameters. */
export function recordsMatching(view: View, filter: DriftFilter): { where: string; values: NamedValues } {
  const conditions = ['tenant_id = $tenantId', isRecordIn(view)];
  const values: Record<string, unknown> = { ...valuesOf(view) };
  const narrow = (condition: string, name: string, value: unknown): void => {
    if (value === undefined || value === null) return;
    conditions.push(condition);
    values[name] = value;
  };
  for (const column of FILTERED_COLUMNS) {
    const wanted = filter[column];
    // Only a plain equality lets Postgres read an index in the order of `seq`.
    if (wanted?.length === 1) narrow(`${column} = $${column}`, column, wanted[0]);
    else narrow(`${column} = ANY($${column})`, column, wanted);
  }
  narrow(
    'lower(kind) = ANY($kinds)',
    'kinds',
    filter.kind?.map((kind) => kind.toLowerCase()),
  );
  narrow('id IN (SELECT record_id FROM drift_users u WHERE u.name = ANY($users))', 'users', filter.user);
  narrow('facets && $managers', 'managers', filter.manager?.map(managerFacet));
  narrow('facets && $paths', 'paths', filter.path?.map(pathFacet));
  narrow('detected_at >= $since', 'since', filter.since);
  narrow('detected_at < $until', 'until', filter.until);
  return { where: conditions.join(' AND '), values };
}

/** Newest first. SQL, because Postgres ends the page at a number of bytes. */
export async function listDrift(
  db: Database,
  view: View,
  filter: DriftFilter,
  range: Range<number>,
): Promise<Slice<StoredDrift>> {
  const { where, values } = recordsMatching(view, filter);
  const before = range.after === undefined ? '' : 'AND seq < $after';
  const select = `SELECT ${COLUMNS} FROM drift_records WHERE ${where} ${before} ORDER BY seq DESC LIMIT $limit`;
  const slice = await readSlice<Row>(db, { table: 'drift_records', select, order: 'DESC' }, { ...values, ...range });
  return { ...slice, rows: slice.rows.map(storedOf) };
}
