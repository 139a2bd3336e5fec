// Fleets as callers see them.
import {
  acceptedFateSchema,
  doubtsOf,
  isUnlimited,
  memberStateSchema,
  membersOf,
  restraintOf,
  restraintSchema,
  rolloutStateOf,
} from '@plumbline/model';
import { rolloutStateSchema, soakOf, type FleetSpec, type Spec } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { notFound } from '../access/caller';
import { etagOf, etagSchema } from '../etags';
import type { Call } from '../operation';
import { maskSpec, shownSpecSchema } from '../specs/revision-view';
import { asViewed } from '../specs/viewing';
import { fleetFieldsSchema } from './fleet-drafts';

const memberSchema = z.object({
  workspace: z.string(),
  state: memberStateSchema,
  stage: z.string().optional().describe('Absent for a member that no stage selects'),
  message: z.string().optional(),
  keptBy: restraintSchema.optional().describe("What keeps a child there from the fleet's spec"),
});

export const fleetSummarySchema = z
  .object({
    name: z.string(),
    generation: z.int(),
    etag: etagSchema,
    createdAt: z.string(),
    status: z.object({
      state: rolloutStateSchema,
      members: z.array(memberSchema).describe('In the order of the rollout'),
      unmatched: z
        .array(z.string())
        .describe('The workspaces that keep its composition, though it no longer selects them'),
      soak: z
        .object({
          stage: z.string(),
          until: z.string().optional().describe("Absent while a member of it is not Ready on the fleet's spec"),
        })
        .optional()
        .describe('The stage that the pending members wait for'),
    }),
  })
  .meta({ id: 'FleetSummary' });
export type FleetSummary = z.infer<typeof fleetSummarySchema>;

export const shownFleetSpecSchema = fleetFieldsSchema.extend({ composition: shownSpecSchema });

export const fleetSchema = fleetSummarySchema
  .extend({
    spec: shownFleetSpecSchema
      .optional()
      .describe('With Secret values masked. Only for a caller that reaches all workspaces and namespaces'),
    accepted: z
      .array(acceptedFateSchema)
      .optional()
      .describe("In the reply to a change: what it does with its members' accepted paths"),
  })
  .meta({ id: 'Fleet' });
export type ShownFleet = z.infer<typeof fleetSchema>;

/** A caller for some workspaces sees only those members, and no fleet that has none of them. One for some namespaces sees none. */
export async function fleetSummaryOf({ db, view }: Call, fleet: store.Fleet): Promise<FleetSummary | undefined> {
  const { id, name, generation, deletion, createdAt } = fleet;
  const isPartial = !view.scopes.some(isUnlimited);
  const names = store.workspacesIn(view.scopes.filter(({ namespaces }) => !namespaces));
  const all = membersOf(fleet, await store.listCandidates(db, fleet, names));
  if (isPartial && !all.length) return undefined;
  const doubts = doubtsOf(fleet.rules, all);
  const members = all
    .filter(({ composition }) => !deletion || composition?.owner)
    .map((member) => {
      const { workspace, state, stage } = member;
      const { message = member.message, keptBy = restraintOf(member) } = doubts.get(member) ?? {};
      // A message may be about a child in another workspace.
      return { workspace, state, stage: stage?.name, keptBy, message: isPartial ? undefined : message };
    });
  const unmatched = members.filter(({ state }) => state === 'unmatched').map(({ workspace }) => workspace);
  // Only all members together tell when a soak ends.
  const soaking = deletion || isPartial ? undefined : soakOf(all);
  const soak = soaking && {
    stage: soaking.stage.name,
    until: soaking.endsAt ? new Date(soaking.endsAt).toISOString() : undefined,
  };
  const status = { state: deletion ? ('deleting' as const) : rolloutStateOf(all), members, unmatched, soak };
  return { name, generation, etag: etagOf(id, generation), createdAt: createdAt.toISOString(), status };
}

async function withEachPart(spec: FleetSpec, hide: (part: Spec) => Promise<Spec>): Promise<FleetSpec> {
  const { composition } = spec;
  const secrets = composition.manifests?.filter(({ kind }) => kind === 'Secret');
  const perWorkspace = spec.perWorkspace?.map(async ({ selector, values, overrides }) => {
    const hidden = await hide({ ...composition, manifests: overrides ? secrets : [], values, overrides });
    return { selector, values: hidden.values, overrides: hidden.overrides };
  });
  return {
    ...spec,
    composition: await hide(composition),
    perWorkspace: perWorkspace && (await Promise.all(perWorkspace)),
  };
}

export const maskFleet = (call: Call, spec: FleetSpec): Promise<FleetSpec> =>
  withEachPart(spec, (part) => maskSpec(call, part));

/** The spec as a viewer's plan may use it. */
export const fleetAsViewed = (call: Call, spec: FleetSpec): Promise<FleetSpec> =>
  withEachPart(spec, (part) => asViewed(call, part));

export async function showFleet(call: Call, fleet: store.Fleet | undefined, spec?: FleetSpec): Promise<ShownFleet> {
  const summary = fleet && (await fleetSummaryOf(call, fleet));
  if (!summary) throw notFound('fleet');
  return spec ? { ...summary, spec: await maskFleet(call, spec) } : summary;
}
