// Reading compositions and their inventories.
import { AMENDMENTS } from '@plumbline/model';
import type { ChildRef, ChildStatus, CompositionStatus, Deletion, Mode, SpecOwner } from '@plumbline/model';
import type { Database, Queryable } from './database';
import type { Prisma } from './generated/client';
import { inForce, pauseOf, type Pause } from './pauses';
import type { Range } from './sql';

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
  /** Whether all the workspaces that it touches are in the scope that it was read with. */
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
}

export function childRefOf({ target, apiVersion, kind, namespace, name, uid }: ChildColumns): ChildRef {
  return { workspace: target, apiVersion, kind, namespace: namespace || undefined, name, uid: uid ?? undefined };
}

/** SQL for whether composition `c` in workspace `w` touches only workspaces in `$scope`. A NULL scope allows all. */
export const IS_IN_SCOPE = `($scope::text[] IS NULL OR (
  w.name = ANY($scope) AND (c.targets = '{}' OR c.targets <@ $scope) AND NOT EXISTS (
    SELECT FROM children k JOIN workspaces t ON t.id = k.target_id
    WHERE k.composition_id = c.id AND k.is_away AND t.name <> ALL($scope)
  ) AND NOT (c.has_round AND EXISTS (
    SELECT FROM hook_runs h JOIN workspaces t ON t.id = h.target_id WHERE h.composition_id = c.id AND t.name <> ALL($scope)
  ))
))`;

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

/** It takes the fields of a `WorkspaceLookup`. */
const SELECT_COMPOSITIONS = `
  SELECT ${COMPOSITION_COLUMNS}, ${IS_IN_SCOPE} AS in_scope
  FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
  WHERE w.tenant_id = $tenantId AND w.name = $workspace`;

export interface WorkspaceLookup {
  tenantId: string;
  workspace: string;
  scope: string[] | null;
}

export async function findComposition(
  db: Database,
  lookup: WorkspaceLookup,
  name: string,
): Promise<Composition | undefined> {
  const text = `${SELECT_COMPOSITIONS} AND c.name = $name`;
  const [composition] = await db.prepared<Composition>('composition', text, { ...lookup, name });
  return composition;
}

/** Lists only the compositions that are in scope. */
export function listCompositions(db: Database, lookup: WorkspaceLookup, range: Range<string>): Promise<Composition[]> {
  const text = `${SELECT_COMPOSITIONS} AND ${IS_IN_SCOPE} AND c.name > $after ORDER BY c.name LIMIT $limit`;
  return db.query(text, { ...lookup, after: range.after ?? '', limit: range.limit });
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

/** Without a range, this lists every child. SQL, because it sorts and pages by a computed key, in the order of bytes. */
export function listInventory(
  db: Database,
  compositionId: string,
  range?: Range<string>,
  { attention = false } = {},
): Promise<InventoryEntry[]> {
  return db.query(
    `SELECT key, t.name AS target, k.api_version, k.kind, k.namespace, k.name, k.uid, k.status,
       k.applied_hash IS NOT NULL AS applied, r.id AS drift_id
     FROM children k JOIN workspaces t ON t.id = k.target_id
     LEFT JOIN drift_records r ON r.composition_id = k.composition_id AND r.child_id = k.id AND r.closed_at IS NULL,
     LATERAL (SELECT concat_ws(' ', k.kind, k.namespace, k.name, k.api_group, t.name) COLLATE "C" AS key) sorting
     WHERE k.composition_id = $compositionId AND key > $after AND (NOT $attention OR ${NEEDS_ATTENTION})
     ORDER BY key LIMIT $limit`,
    { compositionId, attention, after: range?.after ?? '', limit: range?.limit },
  );
}
