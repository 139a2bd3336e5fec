// A fleet's plan: that of each member's composition, in the order of the rollout.
import { memberPlanSchema, memberSpecOf, Problem, withAcceptedOf } from '@plumbline/model';
import type { FleetSpec, Member, MemberPlan } from '@plumbline/model';
import { declaredBy, PLAN_BYTES } from '@plumbline/planner';
import pLimit from 'p-limit';
import { z } from 'zod';
import { driftFilters } from '../filters';
import type { Call } from '../operation';
import { planOf, planOptions } from '../specs/planning';
import { prepareFleet, type DeriveFleet, type FleetSubmission } from './fleet-changes';
import { checkFleet } from './fleet-specs';

const MEMBERS_AT_ONCE = 8;
/** In all members together. */
const MAX_CHILDREN = 50_000;
/** The changes of all members together. Each gets an equal share, so that equal plans are cut alike. */
const FLEET_PLAN_BYTES = 4 * PLAN_BYTES;

export const fleetPlanOptions = { ...planOptions, workspace: driftFilters.workspace.describe('Only these members') };
export const fleetPlanSchema = z.object({ items: z.array(memberPlanSchema) });

type FleetPlanRequest = FleetSubmission & { full?: boolean; workspace?: string[] };

function chosenMembers(members: Member[], wanted: string[] | undefined): Member[] {
  const selected = members.filter(({ state }) => state !== 'unmatched');
  const stranger = wanted?.find((name) => !selected.some(({ workspace }) => workspace === name));
  if (stranger !== undefined)
    throw new Problem('NotFound', `the fleet selects no workspace ${JSON.stringify(stranger)}`);
  return selected.filter(({ workspace }) => wanted?.includes(workspace) ?? true);
}

async function checkSize(call: Call, name: string, spec: FleetSpec, members: Member[]): Promise<void> {
  if (!members[0]) return;
  const { children } = await declaredBy(
    call.db,
    { tenantId: call.tenant.id, name },
    memberSpecOf(spec, members[0].entries),
  );
  if (Math.max(children.length, 1) * members.length <= MAX_CHILDREN) return;
  const size = `${members.length} members of ${children.length} children`;
  throw new Problem(
    'TooLarge',
    `${size} are over a plan's limit of ${MAX_CHILDREN} children: name the workspaces to plan`,
  );
}

async function planMember(
  call: Call,
  { fleet, rollback, full, maxBytes }: FleetPlanRequest & { maxBytes: number },
  spec: FleetSpec,
  { workspace, state, message, reachable, entries }: Member,
): Promise<Omit<MemberPlan, 'workspace' | 'stage'>> {
  call.signal.throwIfAborted();
  if (state === 'conflict' || state === 'skipped') return { error: message, skipped: true };
  if (state === 'deleting') return { error: 'its composition is being deleted' };
  // A probe would only wait for its timeout, once for each member that is down.
  if (reachable?.status === 'False') return { error: `the workspace cannot be read: ${reachable.message}` };
  const given = memberSpecOf(spec, entries);
  const submission = {
    workspace,
    composition: fleet,
    isFromFleet: true,
    cause: rollback && ('rollback' as const),
    full,
    maxBytes,
  };
  try {
    return {
      plan: await planOf(call, submission, (now) => ({
        ...given,
        overrides: withAcceptedOf(now?.spec, given.overrides),
      })),
    };
  } catch (error) {
    if (error instanceof Problem) return { error: error.message };
    throw error;
  }
}

export async function planFleetChange(
  call: Call,
  request: FleetPlanRequest,
  derive: DeriveFleet,
): Promise<{ items: MemberPlan[] }> {
  const { current, spec } = await prepareFleet(call, request, derive);
  const checked = await checkFleet(call, { id: current?.id, name: request.fleet }, spec, true);
  const members = chosenMembers(checked.members, request.workspace);
  await checkSize(call, request.fleet, spec, members);
  const maxBytes = Math.min(PLAN_BYTES, FLEET_PLAN_BYTES / members.length);
  const items = await pLimit(MEMBERS_AT_ONCE).map(members, async (member) => ({
    workspace: member.workspace,
    stage: member.stage?.name,
    ...(await planMember(call, { ...request, maxBytes }, spec, member)),
  }));
  return { items };
}
