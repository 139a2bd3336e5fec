// The plan of a spec: the composer's own decisions, tried by dry run and never carried out.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Delay } from '@plumbline/blueprint';
import { failedWith } from '@plumbline/kube';
import { groupKindOf, maskedChange, refOf, shortNameOf } from '@plumbline/model';
import type { CompositionStatus, Plan, PlanItem, Scope, Spec } from '@plumbline/model';
import { findCompositionOwner, readInventory, type StoredChild } from '@plumbline/store';
import { neededToAdmit } from './admission-needs';
import { changeOfCreation } from './changes';
import type { Situation, Subject } from './decision';
import { outlastsSpec } from './order';
import { planLeftByHooks } from './order/left-by-hooks';
import { PlannedOrder } from './order/planned-order';
import { Outages } from './outages';
import { OwnAccess } from './own-access';
import { planChild, type ChildPlan, type Siblings } from './plan-child';
import { baselineOf, contextOf, forRemoval, PLAN_CONCURRENCY } from './plan-context';
import { itemOf } from './plan-item';
import { plainChange, PlanSizeLimit } from './plan-size-limit';
import { PlannedUsers } from './planned-users';
import { mayHaveNeeds } from './pod-uses';
import { readLive } from './read-live';
import { joinNotes } from './dry-run';
import { listExternals, renderSpec, type LiveSource } from './render-spec';
import { childKey, type Rendering } from './rendering';
import type { CompositionContext, Desired } from './context';
import { referencesIn } from './referrers';
import { termsOf } from './situation';
import { noManifests } from './sent-manifests';
import { StoredMarks } from './stored-marks';
import { planChildForViewer, withoutSecrets, type Viewer } from './viewer-plan';
import { withConnections, type PlannerServices, type CallConnections } from './call-connections';

export interface PlanRequest {
  workspaceId: string;
  name: string;
  spec: Spec;
  scope: Scope;
  /** The composition, if it exists. `predatesOrder`: the spec is its newest already, and release 0.1.0 stored that. */
  current?: { generation: number; status: CompositionStatus; predatesOrder: boolean };
  /** For a viewer: a spec as that may see it. */
  masked?: (spec: Spec) => Promise<Spec>;
  /** Set for a caller who may not use the workspace's credential. */
  viewer?: Viewer;
  isRollback?: boolean;
  /** A child that is to be created is given whole. */
  full?: boolean;
  /** How much the changes may take, where that is less than usual. */
  maxBytes?: number;
  /** Aborts once nobody waits for the plan. */
  signal: AbortSignal;
}

function siblingsOf(
  { target, child: { ref } }: Subject,
  rendering: Rendering,
  planned: Map<string, PlanItem>,
): Siblings {
  const namespace = { apiVersion: 'v1', kind: 'Namespace', name: ref.namespace ?? '' };
  const crd = rendering.definitions.get(`${target.name}/${groupKindOf(ref)}`);
  const item = crd && planned.get(childKey(target.id, { ...refOf(crd), namespace: undefined }));
  const isUnchanged =
    item?.changes.length === 0 &&
    !item.omittedChanges &&
    !item.uncompared &&
    ['unchanged', 'adopt'].includes(item.action);
  return {
    bringNamespace: rendering.children.has(childKey(target.id, namespace)),
    changeDefinition: crd !== undefined && !isUnchanged,
    bringDefinition: item?.action === 'create',
  };
}

/** A dry run is refused for want of an account, a class or a role that the spec creates in an earlier stage. */
function excusingRefusal(plan: ChildPlan, { desired }: Subject, planned: Map<string, PlanItem>): ChildPlan {
  if (!desired || failedWith(plan.cause, 'Invalid', 'SchemaMismatch')) return plan;
  const toCome = neededToAdmit(desired.object).find(
    (ref) =>
      planned.get(childKey(desired.target.id, ref))?.action === 'create' && plan.cause?.message.includes(ref.name),
  );
  return toCome ? { action: 'unknown', message: `${shortNameOf(toCome)} is still to come` } : plan;
}

async function contextOfSpec(
  { db }: PlannerServices,
  connections: CallConnections,
  { workspaceId, name, current }: PlanRequest,
): Promise<CompositionContext> {
  const workspace = await connections.workspace(workspaceId);
  // One that the caller may not see is planned as if it were absent.
  const existing = current && (await findCompositionOwner(db, workspaceId, name));
  const composition = {
    id: existing?.id ?? randomUUID(),
    name,
    owner: existing?.owner ?? undefined,
    home: await connections.targetOf(workspace),
    predatesOrder: current?.predatesOrder,
  };
  return contextOf(db, workspace, composition, (other) => connections.targetOf(other));
}

/** A blueprint's dependents are shown as they would be with what is live now, as far as the caller may read that. */
function liveSourceOf(context: CompositionContext, inventory: Map<string, StoredChild>, viewer?: Viewer): LiveSource {
  return {
    async child(desired) {
      if (desired.placement?.hook) return desired.object;
      const child = inventory.get(childKey(desired.target.id, desired.ref));
      if (!child?.uid) return undefined;
      const live = await readLive(desired.target.connection, desired.ref);
      if (!viewer) return live;
      const baseline = live?.metadata.uid === child.uid ? await baselineOf(context.db, child) : undefined;
      return live && baseline && withoutSecrets(viewer, live, { baseline, desired });
    },
    external: async (target, selection) => (viewer ? undefined : listExternals(target.connection, selection)),
  };
}

function itemOfDelay(workspace: string, { id, message }: Delay, viewer?: Viewer): PlanItem {
  const why = viewer ? `${message}; a viewer's plan reads no secret value, and no object of others` : message;
  return itemOf(workspace, { apiVersion: '', kind: 'Resource', name: id }, { action: 'unknown', message: why });
}

function taskFor(child: StoredChild, desired: Desired | undefined): Subject['task'] {
  if (!desired) return 'remove';
  return desired.hash === child.appliedHash ? undefined : 'apply';
}

type Keyed<T> = [key: string, T];

interface Preview extends Pick<Plan, 'items' | 'waitsFor'> {
  /** The Jobs and Pods of the hooks that the spec drops. They go first, and count towards no large prune. */
  leftByHooks: PlanItem[];
}

export function previewPlan(planner: PlannerServices, request: PlanRequest): Promise<Preview> {
  return withConnections(planner, async (connections) => {
    const { spec, scope, viewer, signal } = request;
    const context = await contextOfSpec(planner, connections, request);
    const inventory = new Map(
      (await readInventory(planner.db, context.id)).map((child) => [childKey(child.targetId, child.ref), child]),
    );
    const live = liveSourceOf(context, inventory, viewer);
    const { rendering, evaluation } = await renderSpec(context, { spec, scope, live, viewer });
    const { current, masked, isRollback } = request;
    const ownsChildren = [...inventory.values()].some(({ uid }) => uid !== undefined);
    const revision = {
      spec,
      generation: (current?.generation ?? 0) + 1,
      status: current?.status,
      ownsChildren,
      masked,
      isRollback,
    };
    const plannedOrder = await PlannedOrder.of(context, { ...revision, scope }, rendering, inventory);
    const { order, waitsFor, stages } = plannedOrder;
    const waiting = evaluation?.waiting ?? [];
    const isWhole = !rendering.faults.length && !waiting.length;
    const stays = (child: StoredChild): boolean => outlastsSpec(child, rendering, order.hooks);
    // While part of the spec is not rendered, a child that seems to have left may be that part.
    const leaving = isWhole
      ? [...inventory].filter(([key, child]) => !rendering.children.has(key) && !stays(child))
      : [];
    const planned = new Map<string, PlanItem>();
    /** Of the children that go last. */
    const turns = new Map<PlanItem, number>();
    // A hook that is applied in place stays, whether it would run or not.
    const isHook = ([key, child]: Keyed<StoredChild>): boolean =>
      rendering.children.get(key)?.placement?.hook !== undefined || (!rendering.children.has(key) && stays(child));
    const desiredUids = new Set([...inventory].filter(isHook).map(([, { uid }]) => uid));
    const users = new PlannedUsers();
    const situation: Situation = {
      context,
      ...termsOf(spec, planner.handTools),
      scope,
      isWhole,
      references: referencesIn(rendering.children.values()),
      isDesired: (uid) => desiredUids.has(uid),
      manifestsOf: noManifests,
      storedMarks: new StoredMarks(context),
      usersOf: users.usersOf,
      ownAccess: new OwnAccess(
        () => leaving.flatMap(([, child]) => (child.uid && !users.usersOf(child).length ? child : [])),
        [...rendering.children.values()],
      ),
    };

    const sizeLimit = new PlanSizeLimit(request);
    const itemOfChild = async (stored: StoredChild | undefined, desired: Desired | undefined): Promise<PlanItem> => {
      signal.throwIfAborted();
      const target = desired?.target ?? (await connections.targetById(stored!.targetId));
      const child = stored ?? { id: randomUUID(), targetId: target.id, ref: desired!.ref, status: {} };
      const baseline = await baselineOf(planner.db, child);
      const task = taskFor(child, desired);
      const subject: Subject = { child, target, baseline, desired, task, leaving: !desired, paused: false };
      const siblings = siblingsOf(subject, rendering, planned);
      // A composition that this one waits for may bring its namespace.
      siblings.bringNamespace ||= waitsFor.length > 0;
      const planning = viewer
        ? planChildForViewer(viewer, situation, subject, siblings)
        : planChild(situation, subject, siblings);
      const { uid, cause, isIdle, turn, changes = [], ...plan } = excusingRefusal(await planning, subject, planned);
      if (desired && !desired.placement?.hook?.isAwaited) {
        desiredUids.add(uid);
        users.add(subject, { ...plan, changes, isIdle });
      }
      const shown =
        request.full && desired && plan.action === 'create'
          ? [changeOfCreation(desired.object, desired.origin)]
          : changes;
      const fitted = await sizeLimit.fit(shown, viewer ? maskedChange : plainChange);
      const message = joinNotes(
        plan.message,
        desired?.note,
        desired && order.notes.get(childKey(target.id, desired.ref)),
      );
      const wave = desired ? desired.placement?.wave : child.status.place?.wave;
      const item = itemOf(target.name, desired?.ref ?? child.ref, { ...plan, ...fitted, wave, message });
      if (turn !== undefined) turns.set(item, turn);
      return item;
    };

    for (const [, child] of leaving)
      if (mayHaveNeeds(child.ref)) users.add({ child, baseline: await baselineOf(planner.db, child) });

    const limit = pLimit(PLAN_CONCURRENCY);
    // Children are planned in the composer's order, since what becomes of a CRD bears on the plan for its objects.
    for (const stage of stages) {
      await limit.map(stage, async ([key, desired]) =>
        planned.set(key, await itemOfChild(inventory.get(key), desired)),
      );
    }
    const removals = await limit.map(leaving.map(([, child]) => child).sort(forRemoval), (child) =>
      itemOfChild(child, undefined),
    );
    const items = await plannedOrder.itemsOf({
      planned,
      delays: waiting.map((delay) => itemOfDelay(context.home.name, delay, viewer)),
      removals: removals.sort((a, b) => (turns.get(a) ?? -1) - (turns.get(b) ?? -1)),
      tryNew: (desired) => itemOfChild(undefined, desired),
    });
    const hookKeys = new Set(order.hooks.map(({ key }) => key));
    const leftByHooks =
      isWhole && spec.mode !== 'observe'
        ? await planLeftByHooks(context, new Outages(connections), ({ hookKey, targetId, ref }) =>
            hookKeys.has(hookKey) || rendering.children.has(childKey(targetId, ref)) ? undefined : 'prune',
          )
        : [];
    return { items, leftByHooks, waitsFor: waitsFor.length ? waitsFor : undefined };
  });
}
