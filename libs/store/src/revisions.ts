import { Problem, type KubeObject, type RevisionCause, type Scope, type Spec, type Actor } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { pack, unpack, type Packed } from './sealing/packing';
import type { Range } from './sql';

export const SLICE_BYTES = 1024 * 1024;

export interface Revision extends Actor {
  spec: Spec;
  /** What it may read and write. */
  scope: Scope;
  cause: RevisionCause | null;
  createdAt: Date;
}

export interface RevisionSummary {
  generation: number;
  actor: string;
  cause: string | null;
  source: string | null;
  createdAt: Date;
}

const SCOPE = `json_build_object('workspaces', workspaces, 'namespaces', namespaces) AS scope`;

const SMALL_BYTES = 64 * 1024;

/** SQL reads the spec in slices, because a row is decoded in one piece and a large one would stall the event loop. */
const SELECT_SLICES = `
  SELECT actor, actor_id, ${SCOPE}, cause, created_at, substring(spec FROM start FOR $sliceBytes) AS slice
  FROM revisions, generate_series(1, length(spec), $sliceBytes) start
  WHERE composition_id = $compositionId AND generation = $generation`;

export const revisionContext = (compositionId: string, generation: number): string =>
  `revision:${compositionId}:${generation}`;

export const unknownRevision = (generation: number): Problem =>
  new Problem('NotFound', `there is no revision ${generation}`);

/** The first line is the spec without its manifests, and each manifest has a line of its own. */
export function packSpec(db: Database, { manifests = [], ...rest }: Spec): Promise<Packed> {
  return pack(db, [rest, ...manifests]);
}

export async function readRevision(db: Database, compositionId: string, generation: number): Promise<Revision> {
  const revision = await findRevision(db, compositionId, generation);
  if (!revision) throw unknownRevision(generation);
  return revision;
}

export async function findRevision(
  db: Database,
  compositionId: string,
  generation: number,
): Promise<Revision | undefined> {
  type Row = Omit<Revision, 'spec'> & { slice: Buffer };
  const values = { compositionId, generation, sliceBytes: SLICE_BYTES };
  const small = await db.gathered<Row>('small-revision', `${SELECT_SLICES} AND length(spec) < ${SMALL_BYTES}`, values);
  const rows = small.length ? small : await db.query<Row>(`${SELECT_SLICES} ORDER BY start`, values);
  if (!rows[0]) return undefined;
  const sealed = Buffer.concat(rows.map(({ slice }) => slice));
  const lines = await unpack(db, sealed, revisionContext(compositionId, generation));
  const [rest, ...manifests] = lines as [Spec, ...KubeObject[]];
  const { actor, actorId, scope, cause, createdAt } = rows[0];
  return { spec: rest.blueprint ? rest : { ...rest, manifests }, actor, actorId, scope, cause, createdAt };
}

export async function scopeOfRevision(db: Database, compositionId: string, generation: number): Promise<Scope> {
  const text = `SELECT ${SCOPE} FROM revisions WHERE composition_id = $compositionId AND generation = $generation`;
  const [row] = await db.query<{ scope: Scope }>(text, { compositionId, generation });
  if (!row) throw unknownRevision(generation);
  return row.scope;
}

/** What made each of the revisions after one generation and up to another, newest first. */
export async function listCauses(
  db: Database,
  compositionId: string,
  { after, upTo }: { after: number; upTo: number },
): Promise<{ generation: number; cause: string | null }[]> {
  return db.prisma.revision.findMany({
    select: { generation: true, cause: true },
    where: { compositionId, generation: { gt: after, lte: upTo } },
    orderBy: { generation: 'desc' },
  });
}

/** Whether the composition has this generation, with a spec of this hash. */
export async function hasRevision(db: Queryable, id: string, generation: number, hash: string): Promise<boolean> {
  return (await db.prisma.revision.count({ where: { compositionId: id, generation, hash } })) > 0;
}

/** Newest first. */
export function listRevisions(db: Database, compositionId: string, range: Range<number>): Promise<RevisionSummary[]> {
  return db.prisma.revision.findMany({
    select: { generation: true, actor: true, cause: true, source: true, createdAt: true },
    where: { compositionId, generation: { lt: range.after } },
    orderBy: { generation: 'desc' },
    take: range.limit,
  });
}
