// Reading compositions and their inventories.
import { AMENDMENTS } from '@plumbline/model';
import type { ChildRef, ChildStatus, CompositionStatus, Deletion, Mode, Scope, SpecOwner } from '@plumbline/model';
import type { Database, Queryable } from './database';
import type { Prisma } from './generated/client';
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

export interface ChildColumns {
  target: string;
  apiVersion: string;
  kind: string;
  namespace: string | null;
  name: string;
  uid: string | null;
}

export interface InventoryEntry extends ChildColumns {
  /** What the list is sorted by. */
  key: string;
  status: ChildStatus;
  applied: boolean;
  driftId: string | null;
  needsAttention: boolean;
  /** What the order `worst` sorts by before `key`. */
  rank: WorstRank;
}

/** 0 where a child needs attention and else 1; its wave; 0 where it has failed, 1 where it has drifted and else 2. */
type WorstRank = [attention: number, wave: number, trouble: number];

/** Where a page ends: an entry's `key`, which in the order `worst` follows its `rank`. */
export type InventoryKey = string | [rank: WorstRank, key: string];

export interface InventoryFilter {
  attention?: boolean;
  /** Part of `Kind/name` or of the namespace, in any letter case. */
  q?: string;
  order?: 'name' | 'worst';
}

export function childRefOf({ target, apiVersion, kind, namespace, name, uid }: ChildColumns): ChildRef {
  return { workspace: target, apiVersion, kind, namespace: namespace || undefined, name, uid: uid ?? undefined };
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

/** SQL for whether child `k` is under a hold. */
export const IS_HELD = `(k.status -> 'hold' ->> 'until')::numeric > extract(epoch FROM now()) * 1000`;

/** SQL for whether child `k`, with its unclosed record `r`, is not ready, has failed, is held or has drifted. See `unreadinessIn`. */
const NEEDS_ATTENTION = `(
  r.id IS NOT NULL OR k.status ?| '{failure,awaitsConfirmation}' OR ${IS_HELD}
  OR (k.uid IS NULL AND NOT k.status ? 'observed')
  OR (k.status ? 'unready' AND (k.status -> 'unready' -> 'storageClass' = k.status -> 'delayingClass') IS NOT TRUE)
)`;

const WORST_RANK = `ARRAY[
  CASE WHEN ${NEEDS_ATTENTION} THEN 0 ELSE 1 END,
  coalesce((k.status -> 'place' ->> 'wave')::int, 0),
  CASE WHEN k.status ? 'failure' THEN 0 WHEN r.id IS NOT NULL THEN 1 ELSE 2 END
]`;

/** Without a range, this lists every child. SQL, because it sorts and pages by a computed key, in the order of bytes. */
export function listInventory(
  db: Database,
  compositionId: string,
  range?: Range<InventoryKey>,
  { attention = false, q = '', order }: InventoryFilter = {},
): Promise<InventoryEntry[]> {
  const [afterRank, afterKey] = Array.isArray(range?.after) ? range.after : [[], range?.after ?? ''];
  const [sorting, after] = order === 'worst' ? ['rank, key', '$afterRank::int[], $afterKey'] : ['key', '$afterKey'];
  return db.query(
    `SELECT key, rank, t.name AS target, k.api_version, k.kind, k.namespace, k.name, k.uid, k.status,
       k.applied_hash IS NOT NULL AS applied, r.id AS drift_id, ${NEEDS_ATTENTION} IS TRUE AS needs_attention
     FROM children k JOIN workspaces t ON t.id = k.target_id
     LEFT JOIN drift_records r ON r.composition_id = k.composition_id AND r.child_id = k.id AND r.closed_at IS NULL,
     LATERAL (
       SELECT concat_ws(' ', k.kind, k.namespace, k.name, k.api_group, t.name) COLLATE "C" AS key, ${WORST_RANK} AS rank
     ) sorting
     WHERE k.composition_id = $compositionId AND (${sorting}) > (${after}) AND (NOT $attention OR ${NEEDS_ATTENTION})
       AND ($q = '' OR strpos(lower(k.kind || '/' || k.name), lower($q)) > 0 OR strpos(k.namespace, lower($q)) > 0)
     ORDER BY ${sorting} LIMIT $limit`,
    { compositionId, attention, q, afterRank, afterKey, limit: range?.limit },
  );
}
