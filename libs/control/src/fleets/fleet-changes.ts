// The one way in which a caller changes a fleet's spec, or plans that.
import { isUnlimited, membersOf, nameSchema, Problem, rolloutStateOf, type FleetSpec } from '@plumbline/model';
import * as store from '@plumbline/store';
import { actorOf, isViewer, notFound } from '../access/caller';
import { checkIfMatch, etagOf } from '../etags';
import { enqueue, inTenant } from '../lookups';
import { createdIf, type Call, type Created } from '../operation';
import { changesOnlyKeptValues } from '../specs/first-values';
import { ATTEMPTS } from '../specs/submitting';
import { checkEditorsChange, isSameFleet, settleFleet, type FleetDraft } from './fleet-drafts';
import { checkFleet } from './fleet-specs';
import { fleetAsViewed, showFleet, type ShownFleet } from './fleet-view';
import { fatesIn } from './member-submission';

export const inFleet = inTenant.extend({ fleet: nameSchema });

export interface FleetSubmission extends Pick<store.FleetDraft, 'rollback'> {
  fleet: string;
  ifMatch?: string;
  confirmPrune?: boolean;
}

/** A viewer's `current` has no secret in its spec. */
export type DeriveFleet = (current: CurrentFleet | undefined) => FleetDraft | Promise<FleetDraft>;
export type CurrentFleet = store.Fleet & { spec: FleetSpec };

/** A selector also matches the workspaces that are still to come. */
export function checkReachesAll({ access }: Call): void {
  if (!isUnlimited(access.scope))
    throw new Problem('Forbidden', "a fleet's spec is for a caller that reaches all workspaces and namespaces");
}

export const etagOfFleet = (fleet: store.Fleet | undefined): string | undefined =>
  fleet && etagOf(fleet.id, fleet.generation);

export async function withSpec({ db }: Call, fleet: store.Fleet): Promise<CurrentFleet> {
  const revision = await store.findFleetRevision(db, fleet);
  if (!revision) throw notFound('fleet');
  return { ...fleet, spec: revision.spec };
}

/** A chart's generated values differ at each render. Where nothing else does, the fleet keeps its manifests. */
async function withKeptManifests(call: Call, draft: FleetDraft, current: CurrentFleet): Promise<FleetDraft> {
  if (isViewer(call) || !draft.composition.setOnce?.length) return draft;
  const isApplied = rolloutStateOf(membersOf(current, await store.listCandidates(call.db, current))) === 'complete';
  const { composition: spec } = current.spec;
  if (!(await changesOnlyKeptValues(draft.composition, { spec, isApplied }))) return draft;
  return { ...draft, composition: { ...draft.composition, manifests: spec.manifests } };
}

export async function prepareFleet(
  call: Call,
  { fleet: name, ifMatch }: FleetSubmission,
  derive: DeriveFleet,
): Promise<{ current?: CurrentFleet; spec: FleetSpec }> {
  checkReachesAll(call);
  const found = await store.findFleet(call.db, call.tenant.id, name);
  checkIfMatch(ifMatch, etagOfFleet(found));
  const current = found && (await withSpec(call, found));
  const draft = await derive(
    current && isViewer(call) ? { ...current, spec: await fleetAsViewed(call, current.spec) } : current,
  );
  return { current, spec: await settleFleet(call, current ? await withKeptManifests(call, draft, current) : draft) };
}

/** Whoever sends a halted fleet the spec that it has means it to try again. */
async function retryStalled(call: Call, fleet: store.Fleet): Promise<void> {
  const stalled = membersOf(fleet, await store.listCandidates(call.db, fleet)).filter(
    ({ state }) => state === 'stalled',
  );
  for (const { composition, delivery } of stalled)
    if (composition && !delivery?.refusal) enqueue(call, await store.requestRetry(call.db, composition.id));
  if (stalled.length) await store.offerAgain(call.db, fleet);
}

export async function submitFleet(
  call: Call,
  submission: FleetSubmission,
  derive: DeriveFleet,
): Promise<ShownFleet | Created<ShownFleet>> {
  const { fleet: name, confirmPrune = false, rollback } = submission;
  const { tenant, access } = call;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const { current, spec } = await prepareFleet(call, submission, derive);
    if (access.role === 'editor') checkEditorsChange(current?.spec, spec);
    const { members, guardChanges } = await checkFleet(call, { id: current?.id, name }, spec, confirmPrune);
    const isUnchanged = current !== undefined && !rollback?.skipSoak && (await isSameFleet(current.spec, spec));
    const accepted = await fatesIn(call, name, spec, members);
    const draft = { tenantId: tenant.id, name, basis: current, spec, isUnchanged, guardChanges, rollback };
    const fleet = await store.writeFleet(call.db, { ...draft, ...actorOf(access) });
    if (!fleet) continue;
    if (isUnchanged) await retryStalled(call, fleet);
    call.onWorkspaceWritten();
    return createdIf(!current, {
      ...(await showFleet(call, fleet, spec)),
      accepted: accepted.length ? accepted : undefined,
    });
  }
  throw new Problem('Conflict', `fleet "${name}" keeps being changed by other calls: try again`);
}
