// Finds compositions, as far as they are in view.
import { AMENDMENTS } from '@plumbline/model';
import type { AcceptedOn, CompositionStatus, Deletion, Mode, Scope, SpecOwner } from '@plumbline/model';
import type { Database, Queryable } from './database';
import type { Prisma } from './generated/client';
import { narrowed } from './json-columns';
import { COMPOSITION_NAMESPACES } from './namespaces/visibility';
import { inForce, pauseOf, type Pause } from './pauses';
import type { Range } from './sql';
import { inView, valuesOf, type View } from './views';

export interface Composition {
  id: string;
  tenantId: string;
  workspaceId: string;
  workspace: string;
  name: string;
  generation: number;
  owner: SpecOwner | null;
  deletion: Deletion | null;
  mode: Mode;
  childCount: number;
  status: CompositionStatus;
  /** Someone has asked for another try, and the status does not tell of that yet. */
  isRetrying: boolean;
  pause: Pause | null;
  /** The pause of its home workspace, or else that of a target. */
  workspacePause: (Pause & { workspace: string }) | null;
  resumedAt: Date | null;
  createdAt: Date;
  /** Whether all that it touches is in the scope that it was read with. */
  inScope: boolean;
}

/** SQL for whether composition `c` in workspace `w` touches only what one scope of the view reaches. */
export function isCompositionIn(view: View): string {
  return inView(view, {
    workspaces: (names) => `w.name = ANY(${names}) AND (c.targets = '{}' OR c.targets <@ ${names}) AND NOT EXISTS (
      SELECT FROM children k JOIN workspaces t ON t.id = k.target_id
      WHERE k.composition_id = c.id AND k.is_away AND t.name <> ALL(${names})
    ) AND NOT (c.has_round AND EXISTS (
      SELECT FROM hook_runs h JOIN workspaces t ON t.id = h.target_id WHERE h.composition_id = c.id AND t.name <> ALL(${names})
    ))`,
    namespaces: COMPOSITION_NAMESPACES,
  });
}

export const IS_RETRYING = 'c.served < c.retried';

/** SQL for a column of composition `c`'s newest revision that did more than accept an edit or drop one. */
export const ofDeployedRevision = (column: 'generation' | 'source'): string => `(
  SELECT ${column} FROM revisions
  WHERE composition_id = c.id AND coalesce(cause, '') <> ALL('{${AMENDMENTS.join()}}') ORDER BY generation DESC LIMIT 1
)`;

/** SQL for the pause of composition `c`'s home workspace `w`, or else for that of its first paused target. */
const WORKSPACE_PAUSE = `(
  SELECT (${pauseOf('p')})::jsonb || jsonb_build_object('workspace', p.name) FROM workspaces p
  WHERE p.tenant_id = w.tenant_id AND p.name = ANY(w.name || c.targets) AND ${inForce('p')}
  ORDER BY p.id <> w.id, p.name LIMIT 1
)`;

/** SQL for the fields of a `Composition` but `inScope`, because the database's clock says whether a pause is in force. */
export const COMPOSITION_COLUMNS = `c.id, w.tenant_id, c.workspace_id, w.name AS workspace, c.name, c.generation, c.owner, c.deletion, c.child_count,
    c.mode, c.status, c.created_at, greatest(c.resumed_at, w.resumed_at) AS resumed_at,
    ${pauseOf('c')} AS pause, ${WORKSPACE_PAUSE} AS workspace_pause, ${IS_RETRYING} AS is_retrying`;

const IN_WORKSPACE = `FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
  WHERE w.tenant_id = $tenantId AND w.name = $workspace`;

export interface WorkspaceLookup {
  tenantId: string;
  workspace: string;
  scope: Scope;
}

export async function findComposition(
  db: Database,
  { tenantId, workspace, scope }: WorkspaceLookup,
  name: string,
): Promise<Composition | undefined> {
  const view = { tenantId, scopes: [scope] };
  const text = `SELECT ${COMPOSITION_COLUMNS}, ${isCompositionIn(view)} AS in_scope ${IN_WORKSPACE} AND c.name = $name`;
  // The text depends on which limits there are.
  const statement = `composition-${Boolean(scope.workspaces)}-${Boolean(scope.namespaces)}`;
  const [composition] = await db.prepared<Composition>(statement, text, { ...valuesOf(view), workspace, name });
  return composition;
}

export async function isVisible(db: Database, view: View, { workspace, name }: Composition): Promise<boolean> {
  const text = `SELECT ${IN_WORKSPACE} AND c.name = $name AND ${isCompositionIn(view)}`;
  return (await db.query(text, { ...valuesOf(view), workspace, name })).length > 0;
}

/** Lists only the compositions that are in view. */
export function listCompositions(
  db: Database,
  view: View,
  workspace: string,
  { after = '', limit }: Range<string>,
): Promise<Composition[]> {
  return db.query(
    `SELECT ${COMPOSITION_COLUMNS}, true AS in_scope ${IN_WORKSPACE} AND ${isCompositionIn(view)} AND c.name > $after
     ORDER BY c.name LIMIT $limit`,
    { ...valuesOf(view), workspace, after, limit },
  );
}

/** How many children these compositions count against their tenant's limit. */
export async function countChildren(db: Queryable, where: Prisma.CompositionWhereInput): Promise<number> {
  const { _sum } = await db.prisma.composition.aggregate({ _sum: { childCount: true }, where });
  return _sum.childCount ?? 0;
}

type LockedComposition = Pick<Composition, 'id' | 'generation' | 'deletion' | 'childCount'> & {
  targets: string[];
  acceptedOn: AcceptedOn;
};

export async function lockComposition(
  tx: Queryable,
  key: { id: string } | { workspaceId: string; name: string },
): Promise<LockedComposition | undefined> {
  const where = 'id' in key ? 'id = $id' : 'workspace_id = $workspaceId AND name = $name';
  const text = `SELECT id, generation, deletion, child_count, targets, accepted_on FROM compositions WHERE ${where} FOR NO KEY UPDATE`;
  const [composition] = await tx.query<LockedComposition>(text, key);
  return composition;
}

export async function readStatus(db: Database, compositionId: string): Promise<CompositionStatus | undefined> {
  const row = await db.prisma.composition.findFirst({ select: { status: true }, where: { id: compositionId } });
  return row ? narrowed<{ status: CompositionStatus }, 'status'>(row).status : undefined;
}
