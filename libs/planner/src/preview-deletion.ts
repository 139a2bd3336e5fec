// The plan of a deletion: the composer's own decisions, never carried out. Only its hooks need the spec to render.
import pLimit from 'p-limit';
import { appliedGenerationOf, consumerOf, identityOf, isInConsumer } from '@plumbline/model';
import type { Deletion, PlanItem, Scope, Spec } from '@plumbline/model';
import { mayServeHooks } from '@plumbline/schedule';
import { readInventory, type Composition, type ListedRun, type StoredChild } from '@plumbline/store';
import { withConnections, type CallConnections, type PlannerServices } from './call-connections';
import type { CompositionContext, Target } from './context';
import type { Situation, Subject } from './decision';
import type { PlannedAction } from './dry-run';
import { planLeftByHooks, type Departure } from './order/left-by-hooks';
import { NO_HOOK_ITEMS, planDeleteHooks } from './order/planned-deletion';
import { Outages } from './outages';
import { OwnAccess } from './own-access';
import { planChild, type Siblings } from './plan-child';
import { baselineOf, contextOf, forRemoval, PLAN_CONCURRENCY } from './plan-context';
import { itemOf } from './plan-item';
import { termsOf } from './situation';
import { noManifests } from './sent-manifests';
import { StoredMarks } from './stored-marks';

const NO_SIBLINGS: Siblings = { bringNamespace: false, changeDefinition: false, bringDefinition: false };

export interface DeletionRequest {
  composition: Pick<Composition, 'id' | 'workspaceId' | 'name' | 'owner' | 'status'>;
  /** Of the newest revision. */
  spec: Spec;
  scope: Scope;
  deletion: Deletion;
  /** Nothing leads to the consumer of its root any more. */
  isAtLostEndpoint: boolean;
  /** Aborts once nobody waits for the plan. */
  signal: AbortSignal;
}

async function contextOfDeletion(
  { db }: PlannerServices,
  connections: CallConnections,
  outages: Outages,
  { composition: { id, workspaceId, name, owner }, isAtLostEndpoint }: DeletionRequest,
): Promise<CompositionContext> {
  const workspace = await connections.workspace(workspaceId);
  const home = await outages.targetOf(workspace);
  const exported = consumerOf(owner);
  const consumer = exported && { ...connections.consumerOf(home, exported), isGone: home.isGone || isAtLostEndpoint };
  const composition = { id, name, owner: owner ?? undefined, home, consumer };
  return contextOf(db, workspace, composition, (other) => outages.answering(other));
}

async function planRemoval(
  situation: Situation,
  outages: Outages,
  child: StoredChild,
  target: Target,
): Promise<PlannedAction> {
  const { db, home, consumer } = situation.context;
  const outage = outages.of(target) ?? (target === consumer ? outages.of(home) : undefined);
  if (outage) return { action: 'unknown', message: outage };
  const baseline = await baselineOf(db, child);
  const subject: Subject = { child, target, baseline, task: 'remove', leaving: true, paused: false };
  const { action, message, turn, cause } = await planChild(situation, subject, NO_SIBLINGS);
  if (cause?.isOutage) outages.note(target, message ?? cause.reason);
  // A removal is not tried, so whatever has failed was a read.
  return { action: cause ? 'unknown' : action, message, turn };
}

/** The deletion's own runs are listed as its hooks. One of those replaces an earlier run's object of its name. */
function departureOf({ event, target, ref }: ListedRun, hooks: PlanItem[]): Departure | undefined {
  if (event === 'delete') return undefined;
  const isReplaced = hooks.some(
    ({ action, child }) => action === 'hook' && child.workspace === target && identityOf(child) === identityOf(ref),
  );
  return isReplaced ? 'delete' : 'prune';
}

/** In the order of the deletion. */
export function previewDeletion(planner: PlannerServices, request: DeletionRequest): Promise<PlanItem[]> {
  return withConnections(planner, async (connections) => {
    const { composition, spec, scope, deletion, signal } = request;
    const outages = new Outages(connections);
    const children = (await readInventory(planner.db, composition.id)).sort(forRemoval);
    const reach = async (id: string): Promise<[string, Target]> => [id, await outages.targetById(id)];
    const ids = new Set([composition.workspaceId, ...children.map(({ targetId }) => targetId)]);
    const targets = new Map(await Promise.all([...ids].map(reach)));
    const context = await contextOfDeletion(planner, connections, outages, request);
    const { owner, home, consumer } = context;
    const targetOf = ({ targetId, ref }: StoredChild): Target =>
      owner?.type === 'root' && targetId === home.id && isInConsumer(owner, ref) ? consumer! : targets.get(targetId)!;

    const situation: Situation = {
      context,
      ...termsOf(spec, planner.handTools),
      scope,
      deletion,
      // A deletion declares nothing, and waits for no rollout.
      isWhole: true,
      references: new Set(),
      isDesired: () => false,
      manifestsOf: noManifests,
      usersOf: () => [],
      storedMarks: new StoredMarks(context),
      ownAccess: new OwnAccess(() => children.filter(({ uid, intent }) => uid ?? intent)),
    };
    const removals = await pLimit(PLAN_CONCURRENCY).map(children, async (child) => {
      signal.throwIfAborted();
      const target = targetOf(child);
      const { turn, ...plan } = await planRemoval(situation, outages, child, target);
      const item = itemOf(target.name, child.ref, { ...plan, wave: child.status.place?.wave });
      return { item, turn, isLate: turn !== undefined || mayServeHooks(child.ref, child.status) };
    });
    removals.sort((a, b) => (a.turn ?? -1) - (b.turn ?? -1));

    const wasApplied = appliedGenerationOf(composition.status) > 0;
    const ownsChildren = children.some(({ uid, status }) => uid !== undefined && !status.observed);
    const runsHooks = deletion === 'delete' && spec.mode !== 'observe' && !home.isGone;
    const { before, after } = runsHooks
      ? await planDeleteHooks(context, outages, { spec, scope, wasApplied, ownsChildren })
      : NO_HOOK_ITEMS;
    const itemsOf = (isLate: boolean): PlanItem[] => removals.flatMap((one) => (one.isLate === isLate ? one.item : []));
    const releasesAll = deletion === 'orphan' || spec.mode === 'observe';
    const hooks = [...before, ...after];
    const left = await planLeftByHooks(context, outages, (run) => (releasesAll ? 'release' : departureOf(run, hooks)));
    return [...left, ...before, ...itemsOf(false), ...after, ...itemsOf(true)];
  });
}
