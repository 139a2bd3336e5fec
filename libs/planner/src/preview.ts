// The plan of a spec: the composer's own decisions, tried by dry run and never carried out.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { failedWith, KubeError } from '@plumbline/kube';
import { groupKindOf, type KubeObject, type ObjectRef, type PlanItem, type Spec } from '@plumbline/model';
import {
  digestSalt,
  findCompositionOwner,
  findSite,
  readBaselines,
  readInventory,
  type StoredChild,
} from '@plumbline/store';
import { publicChanges } from './changes';
import { decide } from './decide';
import type { Situation, Subject } from './decision';
import { failureOf } from './failure';
import { readLive } from './read-live';
import { rehearse, type Outlook } from './rehearse';
import { listExternals, renderSpec, type LiveSource } from './render-spec';
import { childKey, type Fault, type Rendering } from './rendering';
import type { CompositionScope, Desired, Place, StoredBaseline } from './scope';
import { rulesOf, scaleTargetsOf } from './situation';
import { visiting, type PlannerContext, type Visit } from './visit';

/** Below a workspace's concurrency, so that a large plan leaves room for reverts. */
const WIDTH = 4;
const CONFLICT_RETRIES = 3;

export interface PlanRequest {
  workspaceId: string;
  name: string;
  spec: Spec;
  reach: string[] | null;
}

function itemOf(workspace: string, ref: ObjectRef, outlook: Outlook): PlanItem {
  return { child: { workspace, ...ref }, changes: [], restartsPods: false, ...outlook };
}

function itemOfFault({ workspace, ref, failure }: Fault): PlanItem {
  return itemOf(workspace, ref, { action: failure.stalls ? 'invalid' : 'unknown', message: failure.message });
}

/** Whether the error is only that the child's namespace or CRD is still to come with this spec. */
function awaitsSibling(error: KubeError, { place, child: { ref } }: Subject, rendering: Rendering): boolean {
  const namespace = { apiVersion: 'v1', kind: 'Namespace', name: ref.namespace ?? '' };
  if (failedWith(error, 'NamespaceNotFound')) return rendering.children.has(childKey(place.id, namespace));
  return (
    failedWith(error, 'KindNotFound', 'SchemaMismatch') &&
    rendering.definitions.has(`${place.name}/${groupKindOf(ref)}`)
  );
}

async function outlookOf(
  situation: Situation,
  subject: Subject,
  rendering: Rendering,
  retries = CONFLICT_RETRIES,
): Promise<Outlook & { uid?: string }> {
  let live: KubeObject | undefined;
  try {
    const decision = await decide(situation, subject);
    live = decision.live;
    if (situation.mode === 'observe' && !subject.leaving) {
      const changes = publicChanges(decision.findings ?? [], subject.child.ref.kind, subject.desired?.origin);
      return {
        action: changes.length ? 'skip' : 'unchanged',
        changes,
        message: changes.length ? 'it differs, but observe mode writes nothing' : undefined,
      };
    }
    const isHeld = decision.action.type === 'none' && subject.task === 'apply' && decision.hold;
    if (isHeld) return { action: 'update', message: `it is held until ${new Date(isHeld.until).toISOString()}` };
    return { ...(await rehearse(subject, decision.action)), uid: live?.metadata.uid };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    if (error.type === 'conflict' && retries) return outlookOf(situation, subject, rendering, retries - 1);
    if (awaitsSibling(error, subject, rendering))
      return { action: 'unknown', message: 'its CRD or namespace is still to come' };
    const origin = subject.desired?.origin ?? subject.baseline?.origin;
    const { stalls, message } = failureOf(error, {
      objects: [subject.desired?.object, live],
      secretPaths: origin?.secretPaths,
    });
    return { action: stalls ? 'invalid' : 'unknown', message };
  }
}

async function scopeOf(
  { db }: PlannerContext,
  visit: Visit,
  { workspaceId, name }: PlanRequest,
): Promise<CompositionScope> {
  const site = await visit.site(workspaceId);
  const existing = await findCompositionOwner(db, workspaceId, name);
  const placeNamed = async (other: string): Promise<Place | undefined> => {
    const found = await findSite(db, site.tenantId, other);
    return found && visit.enter(found);
  };
  const { tenantId, tenant } = site;
  const identity = { id: existing?.id ?? randomUUID(), name, owner: existing?.owner ?? undefined };
  return { db, salt: await digestSalt(db), tenantId, tenant, home: await visit.enter(site), placeNamed, ...identity };
}

/** A blueprint's dependents are shown as they would be with what is live now. */
function liveSourceOf(scope: CompositionScope, inventory: Map<string, StoredChild>): LiveSource {
  return {
    child: async ({ place, ref }) =>
      inventory.get(childKey(place.id, ref))?.uid ? readLive(place.connection, ref) : undefined,
    external: (selection) => listExternals(scope.home, selection),
  };
}

export function previewPlan(context: PlannerContext, request: PlanRequest): Promise<PlanItem[]> {
  return visiting(context, async (visit) => {
    const { spec, reach } = request;
    const scope = await scopeOf(context, visit, request);
    const inventory = new Map(
      (await readInventory(context.db, scope.id)).map((child) => [childKey(child.targetId, child.ref), child]),
    );
    const { rendering, evaluation } = await renderSpec(scope, { spec, reach, live: liveSourceOf(scope, inventory) });
    const desiredUids = new Set<string | undefined>();
    const situation: Situation = {
      scope,
      rules: rulesOf(spec, context.handTools),
      mode: spec.mode,
      adopt: spec.adopt,
      scaleTargets: scaleTargetsOf(rendering.children.values()),
      isDesired: (uid) => desiredUids.has(uid),
    };

    const planChild = async (stored: StoredChild | undefined, desired: Desired | undefined): Promise<PlanItem> => {
      const place = desired?.place ?? (await visit.enterById(stored!.targetId));
      const child = stored ?? { id: randomUUID(), targetId: place.id, ref: desired!.ref, status: {} };
      const baseline = (await readBaselines<StoredBaseline>(context.db, child.uid ? [child.id] : [])).get(child.id);
      const isPending = desired && desired.hash !== child.appliedHash;
      const task = desired ? (isPending ? 'apply' : undefined) : 'remove';
      const subject: Subject = { child, place, baseline, desired, task, leaving: !desired, paused: false };
      const { uid, ...outlook } = await outlookOf(situation, subject, rendering);
      if (desired) desiredUids.add(uid);
      const message = [outlook.message, desired?.note].filter(Boolean).join('; ') || undefined;
      return itemOf(place.name, { ...(desired?.ref ?? child.ref) }, { ...outlook, message });
    };

    const limit = pLimit(WIDTH);
    const waiting = evaluation?.waiting ?? [];
    // While part of the spec is not rendered, a child that seems to have left may be that part.
    const isWhole = !rendering.faults.length && !waiting.length;
    const leaving = isWhole ? [...inventory].filter(([key]) => !rendering.children.has(key)) : [];
    return [
      ...(await limit.map(rendering.children, ([key, desired]) => planChild(inventory.get(key), desired))),
      ...rendering.faults.map(itemOfFault),
      ...waiting.map(({ id, message }) =>
        itemOf(scope.home.name, { apiVersion: '', kind: 'Resource', name: id }, { action: 'unknown', message }),
      ),
      ...rendering.skipped.map(({ workspace, ref, message }) => itemOf(workspace, ref, { action: 'skip', message })),
      ...(await limit.map(leaving, ([, child]) => planChild(child, undefined))),
    ];
  });
}
