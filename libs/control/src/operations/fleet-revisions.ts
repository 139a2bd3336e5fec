// A fleet's earlier specs, and the way back to one.
import { fleetPlanSchema, Problem } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { isViewer, notFound } from '../access/caller';
import { checkReachesAll, inFleet, submitFleet, type DeriveFleet } from '../fleets/fleet-changes';
import { fleetDraftOfRollback } from '../fleets/fleet-drafts';
import { fleetPlanOptions, planFleetChange } from '../fleets/fleet-plans';
import { fleetAsViewed, fleetSchema, maskFleet, shownFleetSpecSchema } from '../fleets/fleet-view';
import { operation, type Call } from '../operation';
import { pageOf, paging, readPage, versionKey } from '../paging';
import { specOptions } from '../specs/drafting';
import { revisionSchema, showRevisionSummary } from '../specs/revision-view';
import { submissionOptions } from '../specs/submitting';

const rollbackSchema = z.strictObject({
  generation: versionKey,
  adopt: specOptions.adopt,
  skipSoak: z.boolean().optional().describe('Each stage starts as soon as the one before is Ready. For an owner'),
});

const fleetRevisionSchema = revisionSchema.extend({ complete: z.boolean().describe('Its rollout has been complete') });

function showFleetRevision(revision: store.FleetRevisionSummary): z.infer<typeof fleetRevisionSchema> {
  return { ...showRevisionSummary(revision), complete: revision.isComplete };
}

async function fleetOf(call: Call, name: string): Promise<store.Fleet> {
  checkReachesAll(call);
  const fleet = await store.findFleet(call.db, call.tenant.id, name);
  if (!fleet) throw notFound('fleet');
  return fleet;
}

async function revisionOf({ db }: Call, { id }: store.Fleet, generation: number): Promise<store.FleetRevision> {
  const revision = await store.findFleetRevision(db, { id, generation });
  if (!revision) throw store.unknownRevision(generation);
  return revision;
}

function fromRevision(call: Call, { generation, adopt }: z.infer<typeof rollbackSchema>): DeriveFleet {
  return async (current) => {
    if (!current) throw notFound('fleet');
    const { spec } = await revisionOf(call, current, generation);
    return fleetDraftOfRollback(isViewer(call) ? await fleetAsViewed(call, spec) : spec, current.spec, adopt);
  };
}

export const listFleetRevisions = operation({
  name: 'listFleetRevisions',
  summary: "List a fleet's revisions, newest first",
  role: 'viewer',
  input: inFleet.extend(paging),
  output: pageOf(fleetRevisionSchema),
  async handler(call, input) {
    const { id } = await fleetOf(call, input.fleet);
    return readPage(input, {
      key: versionKey,
      read: (range) => store.listFleetRevisions(call.db, id, range),
      keyOf: ({ generation }: store.FleetRevisionSummary) => generation,
      show: showFleetRevision,
    });
  },
});

export const getFleetRevision = operation({
  name: 'getFleetRevision',
  summary: "Read one of a fleet's revisions, with its spec",
  role: 'viewer',
  input: inFleet.extend({ generation: versionKey }),
  output: fleetRevisionSchema.extend({ spec: shownFleetSpecSchema }),
  async handler(call, { fleet, generation }) {
    const revision = await revisionOf(call, await fleetOf(call, fleet), generation);
    return { ...showFleetRevision(revision), spec: await maskFleet(call, revision.spec) };
  },
});

export const rollbackFleet = operation({
  name: 'rollbackFleet',
  summary: "Make an earlier revision's spec the fleet's newest, in the current mode",
  role: 'editor',
  writes: true,
  input: inFleet.extend(submissionOptions),
  body: bodyOf(rollbackSchema),
  output: fleetSchema,
  async handler(call, input, rollback) {
    if (rollback.skipSoak && call.access.role === 'editor')
      throw new Problem('Forbidden', 'skipping a soak needs the role owner, and the caller has the role editor');
    return submitFleet(call, { ...input, rollback }, fromRevision(call, rollback));
  },
});

export const planFleetRollback = operation({
  name: 'planFleetRollback',
  summary: "Show what a fleet's rollback would do in each member. Stores and changes nothing",
  role: 'viewer',
  lasts: true,
  input: inFleet.extend({ ...submissionOptions, ...fleetPlanOptions }),
  body: bodyOf(rollbackSchema),
  output: fleetPlanSchema,
  handler: (call, input, rollback) => planFleetChange(call, { ...input, rollback }, fromRevision(call, rollback)),
});
