// Every change of a composition's spec comes through `writeRevision`, whether from a user, a fleet or a root.
import { randomUUID } from 'node:crypto';
import {
  acceptedOnAfter,
  changesOfSpec,
  counted,
  Denial,
  describeAccepted,
  firstExpiryOf,
  groupBy,
  invalid,
  isAmendment,
  mapPaced,
  maskUrls,
  Problem,
  settleConditions,
  storableText,
  targetsOf,
  type Actor,
} from '@plumbline/model';
import type { CompositionStatus, ConditionDraft, ExactChange, HistoryDraft } from '@plumbline/model';
import type { PathFate, RevisionCause, Scope, Spec, SpecOwner } from '@plumbline/model';
import { checkBlueprintExists } from './blueprints';
import { countChildren, lockComposition, type Composition } from './compositions';
import type { Database, Queryable } from './database';
import { checkDependencies, dependencyKeys } from './dependencies';
import type { Fence } from './fence';
import { deliveredGeneration } from './fleet-revisions';
import { appendHistory } from './history/append';
import { retryFailedHooks } from './hooks';
import { jsonColumn, nullableJsonColumn } from './json-columns';
import { recordSpecNamespaces } from './namespaces/records';
import { checkPresence } from './presence';
import { passGuardsOn, storeGuardChanges, type PruneGuardChange } from './prune-guards';
import { findRevision, hasRevision, packSpec, revisionContext } from './revisions';
import { jsonParameter } from './sql';
import { lockTenant, type Tenant } from './tenants';
import { currentTraceparent, type Woken } from './wakes';

export interface RevisionDraft extends Actor {
  tenant: Pick<Tenant, 'id' | 'limits'>;
  workspace: string;
  name: string;
  /** The composition as the caller read it. It is absent where `spec` makes a new one. */
  basis?: Pick<Composition, 'id' | 'generation'> & { spec?: Spec };
  /** What `readPresence` gave for the caller's plan, where that must still hold. */
  presence?: string;
  spec: Spec;
  /** How many children the spec declares, as far as that is known without the workspace. */
  childCount: number;
  /** What the revision may read and write. */
  scope: Scope;
  /** It makes a revision even where the spec is as before. */
  isRevised?: boolean;
  /** `change`, unless it is given. */
  cause?: RevisionCause;
  owner?: SpecOwner;
  fence?: Fence;
  /** This is stored even where the spec is as before, and so makes no revision. */
  guardChange?: PruneGuardChange;
  /** Someone deploys. A hook that has failed runs again, even if only the `source` is new. A change of rules runs none. */
  retriesHooks?: boolean;
  /** What the revision does to the accepted paths. Those that end go into the history. */
  fates?: PathFate[];
  /** These fields replace those of the history entry, to say more than `composition.updated`. */
  entry?: Partial<HistoryDraft>;
}

/** `stale`: the composition is no longer what `basis` says, and nothing was written. */
export type RevisionOutcome = { result: 'stale' } | ({ result: 'written' | 'unchanged' } & Woken);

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
  return new Denial(invalid('.manifests', `the target workspace ${JSON.stringify(name)} does not exist`));
}

/** Keeps the workspaces from being deleted until the commit. Returns the id of the home workspace. */
async function lockWorkspaces(
  tx: Queryable,
  { tenant, workspace, owner }: RevisionDraft,
  targets: string[],
): Promise<string> {
  const found = await tx.query<{ id: string; name: string }>(
    'SELECT id, name FROM workspaces WHERE tenant_id = $tenantId AND name = ANY($names) ORDER BY id FOR KEY SHARE',
    { tenantId: tenant.id, names: [workspace, ...targets] },
  );
  const home = found.find(({ name }) => name === workspace);
  if (!home) throw new Problem('NotFound', 'there is no such workspace');
  const missing = targets.find((target) => !found.some(({ name }) => name === target));
  // Nobody would submit a refused root again once its target is back. Its render says what is missing, and is repeated.
  if (missing !== undefined && owner?.type !== 'root') throw unknownTarget(missing);
  return home.id;
}

/** A tenant that is over a lowered limit may still change and shrink what it has. */
async function checkRoom(tx: Queryable, { id, limits }: RevisionDraft['tenant'], growth: number): Promise<void> {
  if (limits.children === undefined || growth <= 0) return;
  const total = (await countChildren(tx, { workspace: { tenantId: id } })) + growth;
  if (total > limits.children) {
    throw new Problem(
      'Conflict',
      `this would give the tenant ${counted(total, 'child', 'children')}, and its limit is ${counted(limits.children, 'child', 'children')}`,
    );
  }
}

/** A composition that is gone meanwhile has no revision to compare with, and its draft is found stale. */
async function changesOfRevision(db: Database, { basis, spec }: RevisionDraft): Promise<ExactChange[] | undefined> {
  const previous = basis && (basis.spec ?? (await findRevision(db, basis.id, basis.generation))?.spec);
  // Until a blueprint is rendered, nothing says which workspaces its overrides tell of, and so who may see them.
  const told = spec.blueprint && !previous?.blueprint ? { ...spec, overrides: previous?.overrides } : spec;
  const changes = await mapPaced(changesOfSpec(previous, told), (change) => change);
  return changes.length ? changes : undefined;
}

/** An accept ends only the paths that it replaces. */
function endsOfAcceptances({ fates = [], cause }: RevisionDraft): Pick<HistoryDraft, 'type' | 'message'>[] {
  const ended = cause === 'accept' ? [] : fates.filter(({ fate }) => fate !== 'stays');
  return [...groupBy(ended, ({ fate }) => fate)].map(([fate, alike]) => ({
    type: cause === 'expiry' ? 'acceptance.expired' : fate === 'lapses' ? 'acceptance.lapsed' : 'acceptance.dropped',
    message: storableText(describeAccepted(alike), 2048),
  }));
}

export async function writeRevision(db: Database, draft: RevisionDraft): Promise<RevisionOutcome> {
  const { workspace, name, basis, spec, childCount, actor, actorId, scope, owner, cause = 'change' } = draft;
  const [id, generation] = [basis?.id ?? randomUUID(), (basis?.generation ?? 0) + 1];
  const targets = targetsOf(spec).filter((target) => target !== workspace);
  const dependsOn = dependencyKeys(workspace, spec.dependsOn);
  const { hash, seal } = await packSpec(db, spec);
  const source = spec.source && maskUrls(spec.source);
  const sealed = seal(revisionContext(id, generation));
  const changes = await changesOfRevision(db, draft);

  return db.transaction(async (tx) => {
    // Only the checks of a blueprint, a cycle and a limit need the tenant's lock, and an amendment, whose guards a fleet
    // may be changing. Other writes of one tenant run side by side.
    const needsTenantLock =
      spec.blueprint !== undefined ||
      dependsOn.length > 0 ||
      draft.tenant.limits.children !== undefined ||
      isAmendment(cause);
    const tenant = needsTenantLock ? await lockTenant(tx, draft.tenant.id) : draft.tenant;
    const workspaceId = await lockWorkspaces(tx, draft, targets);
    if (draft.fence && !(await draft.fence(tx))) return { result: 'stale' };
    const current = await lockComposition(tx, { workspaceId, name });
    if (current?.id !== basis?.id || current?.generation !== basis?.generation) return { result: 'stale' };
    if (current?.deletion)
      throw new Problem('Conflict', `composition "${name}" is being deleted: wait until it is gone`);
    await checkPresence(tx, id, draft.presence);

    const isUnchanged =
      current !== undefined && !draft.isRevised && (await hasRevision(tx, id, current.generation, hash));
    if (draft.guardChange) await storeGuardChanges(tx, [{ ...draft.guardChange, isForNext: !isUnchanged }]);
    if (isUnchanged) return { result: 'unchanged', id, workspaceId };
    await checkBlueprintExists(tx, tenant.id, spec.blueprint);
    // An edit must expire even if the workspace of a dependency has gone since.
    if (!isAmendment(cause))
      await checkDependencies(tx, { tenantId: tenant.id, workspace, name }, spec.dependsOn, scope);
    await checkRoom(tx, tenant, childCount - (current?.childCount ?? 0));

    const acceptedOn = cause === 'accept' ? await deliveredGeneration(tx, workspaceId, name) : undefined;
    const columns = {
      generation,
      trace: currentTraceparent(),
      owner: nullableJsonColumn(owner),
      mode: spec.mode,
      blueprint: spec.blueprint?.name ?? null,
      childCount,
      targets,
      dependsOn,
      acceptedOn: owner?.type === 'fleet' ? acceptedOnAfter(spec, current?.acceptedOn ?? {}, acceptedOn) : {},
      acceptedUntil: firstExpiryOf(spec),
    };
    if (current) {
      await tx.prisma.composition.updateMany({ where: { id }, data: { ...columns, wanted: { increment: 1 } } });
    } else {
      // There was no row to lock, so another call may have created the composition meanwhile.
      const data = { ...columns, id, workspaceId, name, status: jsonColumn(firstStatus()) };
      const { count } = await tx.prisma.composition.createMany({ data, skipDuplicates: true });
      if (count === 0) return { result: 'stale' };
    }
    // SQL, because a spec may have tens of megabytes, which Prisma would copy several times on the event loop.
    await tx.query(
      `INSERT INTO revisions (composition_id, generation, spec, hash, actor, actor_id, source, cause, workspaces, namespaces)
       VALUES ($id, $generation, $sealed, $hash, $actor, $actorId, $source, $cause, $workspaces, $namespaces)`,
      {
        id,
        generation,
        sealed,
        hash,
        actor,
        actorId,
        source,
        cause,
        workspaces: jsonParameter(scope.workspaces),
        namespaces: jsonParameter(scope.namespaces),
      },
    );
    const declaration = { tenantId: tenant.id, workspace, composition: name, compositionId: id, generation };
    await recordSpecNamespaces(tx, declaration, draft);
    if (current && draft.retriesHooks && !changes) await retryFailedHooks(tx, id);
    if (isAmendment(cause)) await passGuardsOn(tx, id, generation);
    const concerns = changes && [...new Set([...targets, ...(current?.targets ?? [])])];
    const type = basis ? 'composition.updated' : 'composition.created';
    const entry: HistoryDraft = { type, workspace, composition: name, generation, actor, actorId, source, changes };
    const told = { ...entry, concerns, ...draft.entry };
    const ends = endsOfAcceptances(draft).map((end) => ({ ...told, changes: undefined, ...end }));
    await appendHistory(tx, tenant.id, [told, ...ends]);
    return { result: 'written', id, workspaceId };
  });
}
