// Reading compositions and their inventories.
import type { ChildRef, ChildStatus, CompositionStatus, Deletion, Mode, SpecOwner } from '@plumbline/model';
import type { Database } from './database';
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
  pause: Pause | null;
  /** That of its home workspace, or else of a target. */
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

/** SQL for whether composition `c` in workspace `w` stays within the names in the parameter `scope`, if there are any. */
export function touchesOnly(scope: string): string {
  return `(${scope}::text[] IS NULL OR (w.name || c.targets) <@ ${scope} AND NOT EXISTS (
    SELECT FROM children k JOIN workspaces t ON t.id = k.target_id WHERE k.composition_id = c.id AND t.name <> ALL(${scope})
  ))`;
}

const SELECT_COMPOSITIONS = `
  SELECT c.id, w.tenant_id, c.workspace_id, w.name AS workspace, c.name, c.generation, c.owner, c.deletion, c.child_count,
    c.mode, c.status, ${pauseOf('c')} AS pause, c.created_at, ${touchesOnly('$3')} AS in_scope,
    (SELECT (${pauseOf('p')})::jsonb || jsonb_build_object('workspace', p.name) AS pause FROM workspaces p
     WHERE p.tenant_id = w.tenant_id AND p.name = ANY(w.name || c.targets) AND ${inForce('p')}
     ORDER BY p.id <> w.id, p.name LIMIT 1) AS workspace_pause,
    greatest(c.resumed_at, w.resumed_at) AS resumed_at
  FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
  WHERE w.tenant_id = $1 AND w.name = $2`;

export interface WorkspaceLookup {
  tenantId: string;
  workspace: string;
  scope: string[] | null;
}

export async function findComposition(
  db: Database,
  place: WorkspaceLookup,
  name: string,
): Promise<Composition | undefined> {
  const values = [place.tenantId, place.workspace, place.scope, name];
  return (await db.prepared<Composition>('composition', `${SELECT_COMPOSITIONS} AND c.name = $4`, values))[0];
}

/** Only those that are in scope. */
export function listCompositions(db: Database, place: WorkspaceLookup, range: Range<string>): Promise<Composition[]> {
  return db.query(`${SELECT_COMPOSITIONS} AND ${touchesOnly('$3')} AND c.name > $4 ORDER BY c.name LIMIT $5`, [
    place.tenantId,
    place.workspace,
    place.scope,
    range.after ?? '',
    range.limit,
  ]);
}

/** Without a range, all of them. */
export function listInventory(db: Database, compositionId: string, range?: Range<string>): Promise<InventoryEntry[]> {
  return db.query(
    `SELECT key, t.name AS target, k.api_version, k.kind, k.namespace, k.name, k.uid, k.status,
       k.applied_hash IS NOT NULL AS applied, r.id AS drift_id
     FROM children k JOIN workspaces t ON t.id = k.target_id
     LEFT JOIN drift_records r ON r.composition_id = k.composition_id AND r.child_id = k.id AND r.closed_at IS NULL,
     LATERAL (SELECT concat_ws(' ', k.kind, k.namespace, k.name, k.api_group, t.name) COLLATE "C" AS key) sorting
     WHERE k.composition_id = $1 AND key > $2 ORDER BY key LIMIT $3`,
    [compositionId, range?.after ?? '', range?.limit],
  );
}
