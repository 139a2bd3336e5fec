// From a fleet's body to its spec, checked for each workspace that it would reach now.
import {
  groupBy,
  invalid,
  invalidAll,
  jsonObjectSchema,
  memberSpecOf,
  membersOf,
  Problem,
  rulesOfFleet,
} from '@plumbline/model';
import {
  selectorSchema,
  selects,
  specInputSchema,
  targetsOf,
  type FleetSpec,
  type Member,
  type Spec,
} from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import type { Call } from '../operation';
import { requireBlueprint } from './require-blueprint';
import { draftOfPut, settleSpec } from './drafting';
import { forecastPrune, forecastMarks, needsConfirming } from './prune-forecast';
import { maskSpec } from './showing';

export const fleetBodySchema = z.strictObject({
  selector: selectorSchema.describe("Chooses among the workspaces' labels. `{}` matches all"),
  composition: jsonObjectSchema.describe("A composition's spec"),
  perWorkspace: z
    .array(
      z.strictObject({ selector: selectorSchema, ...specInputSchema.pick({ values: true, overrides: true }).shape }),
    )
    .max(200)
    .optional()
    .describe('Each entry that matches a workspace merges its values and adds its overrides, in order'),
  rollout: z.strictObject({ batch: z.int32().positive() }).optional().describe('Absent means all workspaces at once'),
});
export type FleetBody = z.infer<typeof fleetBodySchema>;

/** Says which part of the body, or which workspace, a refusal is about. */
async function about<T>(path: string, subject: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== 'Invalid') throw error;
    const causes = error.errors.length ? error.errors : [{ path: '.', message: error.message }];
    throw invalidAll(
      causes.map((cause) => ({ path: path + cause.path.replace(/^\.$/, ''), message: cause.message + subject })),
    );
  }
}

async function baseOf(call: Call, composition: FleetBody['composition']): Promise<Spec> {
  const source = { size: 0, read: async () => ({ format: 'value', value: composition }) as const };
  const draft = draftOfPut(await call.parser.spec(source, call.tenant.id), {}, undefined);
  if (!draft.blueprint || draft.manifests) return settleSpec(call, draft, undefined);
  // A blueprint's values are not checked here, since they may be complete only with those of `perWorkspace`.
  const { version } = await requireBlueprint(call, draft.blueprint);
  const { namespace = 'default', mode = 'revert', adopt = false } = draft;
  return { ...draft, blueprint: { ...draft.blueprint, version }, namespace, mode, adopt };
}

/** Checks each `perWorkspace` entry as far as it can be checked alone, even one that matches no workspace yet. */
async function checkEntries(call: Call, spec: FleetSpec): Promise<void> {
  const { composition, perWorkspace = [] } = spec;
  const isWhole = !composition.blueprint || !perWorkspace.some(({ values }) => values);
  if (isWhole && composition.blueprint) await about('.composition', '', () => settleSpec(call, composition, undefined));
  for (const index of isWhole ? perWorkspace.keys() : []) {
    await about(`.perWorkspace[${index}]`, '', () => settleSpec(call, memberSpecOf(spec, [index]), undefined));
  }
  const targets = targetsOf(composition);
  const known = await store.listWorkspaces(call.db, call.tenant.id, targets, { limit: targets.length });
  const missing = targets.find((target) => !known.some(({ name }) => name === target));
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

export async function settleFleet(
  call: Call,
  fleet: { id?: string; name: string },
  body: FleetBody,
  confirmPrune: boolean,
): Promise<{ spec: FleetSpec; guardChanges: store.PruneGuardChange[] }> {
  const spec = { ...body, composition: await about('.composition', '', () => baseOf(call, body.composition)) };
  await checkEntries(call, spec);
  const candidates = await store.listCandidates(call.db, { ...fleet, tenantId: call.tenant.id });
  const guardChanges: store.PruneGuardChange[] = [];
  for (const members of bySpecChange(membersOf({ generation: 0, rules: rulesOfFleet(spec) }, candidates))) {
    const first = members[0]!;
    const change = await specChangeOf(call, spec, first).catch((error: unknown) =>
      error instanceof Problem && first.state === 'unmatched' ? undefined : Promise.reject(error),
    );
    for (const member of members) {
      const guardChange = change && (await forecastMember(call, fleet.name, member, change, confirmPrune));
      if (guardChange) guardChanges.push(guardChange);
    }
  }
  return { spec, guardChanges };
}

export async function maskFleet(call: Call, spec: FleetSpec): Promise<FleetSpec> {
  const { composition } = spec;
  const oneSecret = composition.manifests?.filter(({ kind }) => kind === 'Secret').slice(0, 1);
  const perWorkspace = spec.perWorkspace?.map(async ({ selector, values, overrides }) => {
    const masked = await maskSpec(call, { ...composition, manifests: oneSecret, values, overrides });
    return { selector, values: masked.values, overrides: masked.overrides };
  });
  return {
    ...spec,
    composition: await maskSpec(call, composition),
    perWorkspace: perWorkspace && (await Promise.all(perWorkspace)),
  };
}

/** A composition that its fleet no longer selects is the only one of a fleet's that a caller may delete. */
export async function isUnmatched(call: Call, { owner, workspace }: store.Composition): Promise<boolean> {
  const fleet = owner?.type === 'fleet' && (await store.findFleet(call.db, call.tenant.id, owner.name));
  if (!fleet) return false;
  const [candidate] = await store.listCandidates(call.db, fleet, [workspace]);
  return candidate !== undefined && !selects(fleet.rules.selector, candidate.labels);
}
