// Every change of a composition's spec comes through `writeRevision`, whether from a user, a fleet or a root.
import { randomUUID } from 'node:crypto';
import { invalid, maskUrls, Problem, settleConditions, targetsOf } from '@plumbline/model';
import type { CompositionStatus, ConditionDraft, Deletion, HistoryDraft, Spec, SpecOwner } from '@plumbline/model';
import type { Composition } from './compositions';
import type { Database } from './database';
import type { Fence } from './fence';
import { appendHistory } from './history/append';
import { storeForesights, type Foresight } from './prune-guards';
import { packSpec, revisionContext } from './revisions';
import { jsonParameter, type Sql } from './sql';
import { lockTenant, type Tenant } from './tenants';
import { currentTraceparent, type Triggered } from './triggers';

export interface RevisionDraft {
  tenant: Pick<Tenant, 'id' | 'limits'>;
  workspace: string;
  name: string;
  /** The composition that `spec` follows. Absent for a new one. */
  basis?: Pick<Composition, 'id' | 'generation'>;
  spec: Spec;
  /** How many children the spec declares, as far as that is known without the workspace. */
  childCount: number;
  actor: string;
  /** The names of the workspaces that the author may write to; null for all. */
  reach: string[] | null;
  owner?: SpecOwner;
  fence?: Fence;
  /** Stored with the revision, or without one where the spec is as before. */
  foresight?: Foresight;
  /** Laid over the history entry, to say more than `composition.updated`. */
  entry?: Partial<HistoryDraft>;
}

/** `stale`: the composition is no longer what `basis` says, and nothing was written. */
export type RevisionOutcome = { result: 'stale' } | ({ result: 'written' | 'unchanged' } & Triggered);

function firstStatus(): CompositionStatus {
  const pending = { message: 'waiting for the first pass', observedGeneration: 0 };
  const drafts: ConditionDraft[] = [
    { type: 'Applied', status: 'False', reason: 'Progressing', ...pending },
    { type: 'Ready', status: 'False', reason: 'Progressing', ...pending },
    { type: 'Stalled', status: 'False', reason: 'Progressing', ...pending },
    { type: 'ComponentDrift', status: 'Unknown', reason: 'NotChecked', ...pending },
  ];
  return { observedGeneration: 0, conditions: settleConditions([], drafts, new Date()) };
}

export function unknownTarget(name: string): Problem {
  return invalid('.manifests', `the target workspace ${JSON.stringify(name)} does not exist`);
}

/** Keeps the workspaces from being deleted until the commit. Returns the id of the home workspace. */
async function holdWorkspaces(tx: Sql, { tenant, workspace }: RevisionDraft, targets: string[]): Promise<string> {
  const found = await tx.query<{ id: string; name: string }>(
    'SELECT id, name FROM workspaces WHERE tenant_id = $1 AND name = ANY($2) ORDER BY id FOR KEY SHARE',
    [tenant.id, [workspace, ...targets]],
  );
  const home = found.find(({ name }) => name === workspace);
  if (!home) throw new Problem('NotFound', 'there is no such workspace');
  const missing = targets.find((target) => !found.some(({ name }) => name === target));
  if (missing !== undefined) throw unknownTarget(missing);
  return home.id;
}

/** Call it with the tenant locked, which keeps the blueprint from being deleted until the commit. */
export async function checkBlueprintExists(tx: Sql, tenantId: string, blueprint: Spec['blueprint']): Promise<void> {
  if (!blueprint) return;
  const found = await tx.query(
    'SELECT 1 FROM blueprint_versions WHERE tenant_id = $1 AND name = $2 AND version = $3 AND definition IS NOT NULL',
    [tenantId, blueprint.name, blueprint.version],
  );
  if (found.length === 0) throw invalid('.blueprint', `blueprint "${blueprint.name}" was deleted`);
}

/** A tenant that is over a lowered limit may still change and shrink what it has. */
async function checkRoom(tx: Sql, { id, limits }: RevisionDraft['tenant'], growth: number): Promise<void> {
  if (limits.children === undefined || growth <= 0) return;
  const [row] = await tx.query<{ used: number }>(
    `SELECT coalesce(sum(child_count), 0)::int AS used
     FROM compositions c JOIN workspaces w ON w.id = c.workspace_id WHERE w.tenant_id = $1`,
    [id],
  );
  const total = row!.used + growth;
  if (total > limits.children) {
    throw new Problem(
      'Conflict',
      `this would give the tenant ${total} children, and its limit is ${limits.children} children`,
    );
  }
}

export async function writeRevision(db: Database, draft: RevisionDraft): Promise<RevisionOutcome> {
  const { workspace, name, basis, spec, childCount, actor, reach, owner } = draft;
  const [id, generation] = [basis?.id ?? randomUUID(), (basis?.generation ?? 0) + 1];
  const targets = targetsOf(spec).filter((target) => target !== workspace);
  const { hash, seal } = await packSpec(db, spec);
  const source = spec.source && maskUrls(spec.source);
  const sealed = seal(revisionContext(id, generation));

  return db.transaction(async (tx) => {
    const takesTurns = spec.blueprint !== undefined || draft.tenant.limits.children !== undefined;
    const tenant = takesTurns ? await lockTenant(tx, draft.tenant.id) : draft.tenant;
    const workspaceId = await holdWorkspaces(tx, draft, targets);
    if (draft.fence && !(await draft.fence(tx))) return { result: 'stale' };
    const [current] = await tx.query<Pick<Composition, 'id' | 'generation' | 'deletion' | 'childCount'>>(
      'SELECT id, generation, deletion, child_count FROM compositions WHERE workspace_id = $1 AND name = $2 FOR NO KEY UPDATE',
      [workspaceId, name],
    );
    if (current?.id !== basis?.id || current?.generation !== basis?.generation) return { result: 'stale' };
    if (current?.deletion)
      throw new Problem('Conflict', `composition "${name}" is being deleted: wait until it is gone`);
    const isEqual = 'SELECT 1 FROM revisions WHERE composition_id = $1 AND generation = $2 AND hash = $3';
    const isUnchanged = current !== undefined && (await tx.query(isEqual, [id, current.generation, hash])).length > 0;
    if (draft.foresight) await storeForesights(tx, [{ ...draft.foresight, isForNext: !isUnchanged }]);
    if (isUnchanged) return { result: 'unchanged', id, workspaceId };
    await checkBlueprintExists(tx, tenant.id, spec.blueprint);
    await checkRoom(tx, tenant, childCount - (current?.childCount ?? 0));

    const written = await tx.query(
      `WITH written AS (
         INSERT INTO compositions AS c (id, workspace_id, name, generation, trace, owner, blueprint, child_count, targets, status, mode)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $16)
         ON CONFLICT (workspace_id, name) DO UPDATE
         SET generation = $4, wanted = c.wanted + 1, trace = $5, owner = $6, blueprint = $7, child_count = $8, targets = $9,
           mode = $16
         WHERE c.id = $1 RETURNING id
       )
       INSERT INTO revisions (composition_id, generation, spec, hash, actor, source, reach)
       SELECT id, $4, $11, $12, $13, $14, $15 FROM written RETURNING generation`,
      [
        ...[id, workspaceId, name, generation, currentTraceparent(), jsonParameter(owner), spec.blueprint?.name],
        ...[childCount, targets, firstStatus(), sealed, hash, actor, source, jsonParameter(reach), spec.mode],
      ],
    );
    if (written.length === 0) return { result: 'stale' }; // Another call created it meanwhile.
    const type = basis ? 'composition.updated' : 'composition.created';
    const entry: HistoryDraft = { type, workspace, composition: name, generation, actor, source, ...draft.entry };
    await appendHistory(tx, tenant.id, [entry]);
    return { result: 'written', id, workspaceId };
  });
}

/** Asks the composer to remove the composition. Returns false, and writes nothing, if it has a newer generation. */
export function requestDeletion(
  db: Database,
  {
    tenantId,
    id,
    workspace,
    name,
    generation,
  }: Pick<Composition, 'tenantId' | 'id' | 'workspace' | 'name' | 'generation'>,
  { deletion, actor, fence }: { deletion: Deletion; actor?: string; fence?: Fence },
): Promise<boolean> {
  return db.transaction(async (tx) => {
    if (fence && !(await fence(tx))) return false;
    const [current] = await tx.query<Composition>(
      'SELECT generation, deletion FROM compositions WHERE id = $1 FOR NO KEY UPDATE',
      [id],
    );
    if (current?.generation !== generation) return false;
    if (current.deletion === 'orphan' && deletion === 'delete') {
      throw new Problem('Conflict', `composition "${name}" is already releasing its children: they are not deleted`);
    }
    const text = 'UPDATE compositions SET deletion = $2, wanted = wanted + 1, trace = $3 WHERE id = $1';
    await tx.query(text, [id, deletion, currentTraceparent()]);
    const message = deletion === 'orphan' ? 'its children are to be released' : 'its children are to be deleted';
    const entry: HistoryDraft = {
      type: 'composition.deleting',
      workspace,
      composition: name,
      generation,
      actor,
      message,
    };
    await appendHistory(tx, tenantId, current.deletion === deletion ? [] : [entry]);
    return true;
  });
}
