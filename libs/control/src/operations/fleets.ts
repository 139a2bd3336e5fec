import { fleetPlanSchema, isUnlimited, rolloutStateSchema } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { actorOf, notFound } from '../access/caller';
import { checkIfMatch, ifMatchSchema } from '../etags';
import { anyOf } from '../filters';
import { checkReachesAll, etagOfFleet, inFleet, submitFleet, withSpec } from '../fleets/fleet-changes';
import { fleetBody, fleetDraftOfPut } from '../fleets/fleet-drafts';
import { fleetPlanOptions, planFleetChange } from '../fleets/fleet-plans';
import { fleetSchema, fleetSummaryOf, fleetSummarySchema, showFleet, type FleetSummary } from '../fleets/fleet-view';
import { inTenant } from '../lookups';
import { operation } from '../operation';
import { pageFrom, pageOf, paging } from '../paging';
import { specOptions } from '../specs/drafting';
import { submissionOptions } from '../specs/submitting';

const putting = inFleet.extend({ ...submissionOptions, ...specOptions });

export const listFleets = operation({
  name: 'listFleets',
  summary: 'List the fleets, without their specs',
  role: 'viewer',
  input: inTenant.extend({ state: anyOf(rolloutStateSchema), ...paging }),
  output: pageOf(fleetSummarySchema),
  async handler(call, input) {
    const visible: FleetSummary[] = [];
    for (const fleet of await store.listFleets(call.db, call.tenant.id)) {
      const summary = await fleetSummaryOf(call, fleet);
      // The stored state is that of all members, and would tell of those that the caller does not see.
      if (summary && (input.state?.includes(summary.status.state) ?? true)) visible.push(summary);
    }
    return pageFrom(input, visible, ({ name }) => name);
  },
});

export const getFleet = operation({
  name: 'getFleet',
  summary: "Read a fleet's spec, and where its rollout stands",
  role: 'viewer',
  input: inFleet.extend({ spec: z.boolean().default(true).describe('False spares the spec, as for polling') }),
  output: fleetSchema,
  async handler(call, input) {
    const fleet = await store.findFleet(call.db, call.tenant.id, input.fleet);
    const spec =
      fleet && input.spec && call.view.scopes.some(isUnlimited) ? (await withSpec(call, fleet)).spec : undefined;
    return showFleet(call, fleet, spec);
  },
});

export const putFleet = operation({
  name: 'putFleet',
  summary: 'Create a fleet, or give it a new spec or new manifests. An editor may change only manifests and values',
  role: 'editor',
  writes: true,
  input: putting,
  body: fleetBody,
  output: fleetSchema,
  handler: (call, input, body) => submitFleet(call, input, (current) => fleetDraftOfPut(body, input, current?.spec)),
});

export const planFleet = operation({
  name: 'planFleet',
  summary: 'Show what a PUT of this body would do in each member. Stores and changes nothing',
  role: 'viewer',
  lasts: true,
  input: putting.extend(fleetPlanOptions),
  body: fleetBody,
  output: fleetPlanSchema,
  handler: (call, input, body) =>
    planFleetChange(call, input, (current) => fleetDraftOfPut(body, input, current?.spec)),
});

export const deleteFleet = operation({
  name: 'deleteFleet',
  summary: 'Start to delete a fleet. It is gone once its compositions are',
  role: 'owner',
  writes: true,
  input: inFleet.extend({
    children: z.enum(['delete', 'orphan']).default('delete').describe('`orphan` releases them instead'),
    ifMatch: ifMatchSchema,
  }),
  output: z.object({}),
  async handler(call, { fleet: name, children, ifMatch }) {
    const check = (current: store.Fleet | undefined): void => {
      if (!current) throw notFound('fleet');
      checkIfMatch(ifMatch, etagOfFleet(current));
    };
    checkReachesAll(call);
    await store.requestFleetDeletion(
      call.db,
      { tenantId: call.tenant.id, name, ...actorOf(call.access), check },
      children,
    );
    call.onWorkspaceWritten();
    return {};
  },
});
