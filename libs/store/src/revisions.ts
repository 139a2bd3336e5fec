import { Problem, type KubeObject, type Spec } from '@plumbline/model';
import type { Database } from './database';
import { pack, unpack, type Packed } from './sealing/packing';
import type { Range } from './sql';

const SLICE_BYTES = 1024 * 1024;

export interface Revision {
  spec: Spec;
  actor: string;
  /** The names of the workspaces that its author may write to; null for all. */
  reach: string[] | null;
  createdAt: Date;
}

export interface RevisionSummary {
  generation: number;
  actor: string;
  source: string | null;
  createdAt: Date;
}

export const revisionContext = (compositionId: string, generation: number): string =>
  `revision:${compositionId}:${generation}`;

export const unknownRevision = (generation: number): Problem =>
  new Problem('NotFound', `there is no revision ${generation}`);

/** The first line is the spec without its manifests, and each manifest has a line of its own. */
export function packSpec(db: Database, { manifests = [], ...rest }: Spec): Promise<Packed> {
  return pack(db, [rest, ...manifests]);
}

export async function readRevision(db: Database, compositionId: string, generation: number): Promise<Revision> {
  // In slices, because the driver decodes each row in one piece.
  const rows = await db.query<Omit<Revision, 'spec'> & { slice: Buffer }>(
    `SELECT actor, reach, created_at, substring(spec FROM start FOR $3) AS slice
     FROM revisions, generate_series(1, length(spec), $3) start
     WHERE composition_id = $1 AND generation = $2 ORDER BY start`,
    [compositionId, generation, SLICE_BYTES],
  );
  if (!rows[0]) throw unknownRevision(generation);
  const sealed = Buffer.concat(rows.map(({ slice }) => slice));
  const lines = await unpack(db, sealed, revisionContext(compositionId, generation));
  const [rest, ...manifests] = lines as [Spec, ...KubeObject[]];
  const { actor, reach, createdAt } = rows[0];
  return { spec: rest.blueprint ? rest : { ...rest, manifests }, actor, reach, createdAt };
}

/** Newest first. */
export function listRevisions(db: Database, compositionId: string, range: Range<number>): Promise<RevisionSummary[]> {
  return db.prisma.revision.findMany({
    select: { generation: true, actor: true, source: true, createdAt: true },
    where: { compositionId, generation: { lt: range.after } },
    orderBy: { generation: 'desc' },
    take: range.limit,
  });
}
