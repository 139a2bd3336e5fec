// A fleet's spec, checked for each workspace that it would reach now.
import { groupBy, invalid, memberSpecOf, membersOf, Problem, refusalBelow, rulesOfFleet } from '@plumbline/model';
import { selects, targetsOf, type FleetSpec, type Member, type Spec } from '@plumbline/model';
import * as store from '@plumbline/store';
import { missingWorkspaces } from '../lookups';
import type { Call } from '../operation';
import { forecastPrune, forecastMarks, needsConfirming } from '../specs/prune-forecast';
import { settleSpec } from '../specs/settling';

/** Says which part of the body, or which workspace, a refusal is about. */
function about<T>(path: string, subject: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => Promise.reject(refusalBelow(path, error, subject)));
}

/** Checks each `perWorkspace` entry as far as it can be checked alone, even one that matches no workspace yet. */
async function checkEntries(call: Call, spec: FleetSpec): Promise<void> {
  const { composition, perWorkspace = [] } = spec;
  const isWhole = !composition.blueprint || !perWorkspace.some(({ values }) => values);
  if (isWhole && composition.blueprint) await about('.composition', '', () => settleSpec(call, composition, undefined));
  for (const index of isWhole ? perWorkspace.keys() : []) {
    await about(`.perWorkspace[${index}]`, '', () => settleSpec(call, memberSpecOf(spec, [index]), undefined));
  }
  const [missing] = await missingWorkspaces(call, targetsOf(composition));
  if (missing !== undefined)
    throw invalid('.composition.manifests', `the target workspace "${missing}" does not exist`);
}

interface SpecChange {
  before?: Spec;
  spec: Spec;
}

async function specChangeOf(
  call: Call,
  whole: FleetSpec,
  { workspace, composition, entries }: Member,
): Promise<SpecChange> {
  const before = composition?.owner
    ? (await store.readRevision(call.db, composition.id, composition.generation)).spec
    : undefined;
  const spec = await about('.composition', ` (in workspace ${workspace})`, () =>
    settleSpec(call, memberSpecOf(whole, entries), before),
  );
  return { before, spec };
}

/** Members that have the same spec and would get the same one are checked once. */
function bySpecChange(members: Member[]): Member[][] {
  const groups = groupBy(members, ({ workspace, entries, composition, delivery, state }) => {
    const hasDelivered = delivery && !delivery.refusal && delivery.revision === composition?.generation;
    return JSON.stringify([
      entries,
      state === 'unmatched',
      composition && (hasDelivered ? delivery.variant : workspace),
    ]);
  });
  return [...groups.values()];
}

async function forecastMember(
  call: Call,
  name: string,
  { workspace, composition, state }: Member,
  { before, spec }: SpecChange,
  confirmPrune: boolean,
): Promise<store.PruneGuardChange | undefined> {
  if (!before || !composition?.owner || composition.deletion) return undefined;
  const current = { ...composition, tenantId: call.tenant.id, workspace, name, spec: before };
  // A workspace that no longer matches gets no new spec, but deleting the fleet deletes its children too.
  if (state === 'unmatched') return forecastMarks(call, current, spec);
  const { largePrune, guardChange } = await forecastPrune(call, current, { spec, confirmPrune });
  if (largePrune && !confirmPrune) throw needsConfirming(name, largePrune, ` in workspace ${workspace}`);
  return guardChange;
}

/** Refuses what is wrong for any member. Returns the members, and what is to be stored with the spec for their prunes. */
export async function checkFleet(
  call: Call,
  fleet: { id?: string; name: string },
  spec: FleetSpec,
  confirmPrune: boolean,
): Promise<{ members: Member[]; guardChanges: store.PruneGuardChange[] }> {
  await checkEntries(call, spec);
  const candidates = await store.listCandidates(call.db, { ...fleet, tenantId: call.tenant.id });
  const all = membersOf({ generation: 0, rules: rulesOfFleet(spec) }, candidates);
  const guardChanges: store.PruneGuardChange[] = [];
  for (const members of bySpecChange(all)) {
    const first = members[0]!;
    const change = await specChangeOf(call, spec, first).catch((error: unknown) =>
      error instanceof Problem && first.state === 'unmatched' ? undefined : Promise.reject(error),
    );
    for (const member of members) {
      const guardChange = change && (await forecastMember(call, fleet.name, member, change, confirmPrune));
      if (guardChange) guardChanges.push(guardChange);
    }
  }
  return { members: all, guardChanges };
}

/** A composition that its fleet no longer selects is the only one of a fleet's that a caller may delete. */
export async function isUnmatched(call: Call, { owner, workspace }: store.Composition): Promise<boolean> {
  const fleet = owner?.type === 'fleet' && (await store.findFleet(call.db, call.tenant.id, owner.name));
  if (!fleet) return false;
  const [candidate] = await store.listCandidates(call.db, fleet, [workspace]);
  return candidate !== undefined && !selects(fleet.rules.selector, candidate.labels);
}
