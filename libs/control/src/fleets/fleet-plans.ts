// A fleet's plan: that of each member's composition, in the order of the rollout.
import {
  changesOfFields,
  counted,
  emptyStagesOf,
  memberSpecOf,
  Problem,
  rulesOfFleet,
  selects,
} from '@plumbline/model';
import type { FleetPlan, FleetSpec, Member, MemberPlan } from '@plumbline/model';
import { declaredBy, PLAN_BYTES } from '@plumbline/planner';
import pLimit from 'p-limit';
import { driftFilters } from '../filters';
import type { Call } from '../operation';
import { planOf, planOptions } from '../specs/planning';
import { prepareFleet, type DeriveFleet, type FleetSubmission } from './fleet-changes';
import { checkFleet } from './fleet-specs';
import { submissionTo } from './member-submission';

const MEMBERS_AT_ONCE = 8;
/** In all members together. */
const MAX_CHILDREN = 50_000;
/** The changes of all members together. Each gets an equal share, so that equal plans are cut alike. */
const FLEET_PLAN_BYTES = 4 * PLAN_BYTES;

export const fleetPlanOptions = { ...planOptions, workspace: driftFilters.workspace.describe('Only these members') };

type FleetPlanRequest = FleetSubmission & { full?: boolean; workspace?: string[] };

const orNone = <T>(list: T[]): T[] | undefined => (list.length ? list : undefined);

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
  const size = `${counted(members.length, 'member')} of ${counted(children.length, 'child', 'children')}`;
  throw new Problem(
    'TooLarge',
    `${size} are over a plan's limit of ${MAX_CHILDREN} children: name the workspaces to plan`,
  );
}

async function planMember(
  call: Call,
  { fleet, rollback, full, maxBytes }: FleetPlanRequest & { maxBytes: number },
  spec: FleetSpec,
  member: Member,
): Promise<Omit<MemberPlan, 'workspace' | 'stage'>> {
  const { state, message, reachable } = member;
  call.signal.throwIfAborted();
  if (state === 'conflict' || state === 'skipped') return { error: message, skipped: true };
  if (state === 'deleting') return { error: 'its composition is being deleted' };
  // A probe would only wait for its timeout, once for each member that is down.
  if (reachable?.status === 'False') return { error: `the workspace cannot be read: ${reachable.message}` };
  const [submission, derive] = submissionTo(fleet, spec, member);
  try {
    return { plan: await planOf(call, { ...submission, cause: rollback && 'rollback', full, maxBytes }, derive) };
  } catch (error) {
    if (error instanceof Problem) return { error: error.message };
    throw error;
  }
}

export async function planFleetChange(call: Call, request: FleetPlanRequest, derive: DeriveFleet): Promise<FleetPlan> {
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
  const leaving = checked.members.filter(
    ({ state, labels }) => state === 'unmatched' && current && selects(current.spec.selector, labels),
  );
  return {
    items,
    changes: orNone(current ? changesOfFields(current.spec, spec, ['selector', 'rollout']) : []),
    unmatched: orNone(leaving.map(({ workspace }) => workspace)),
    emptyStages: orNone(emptyStagesOf(rulesOfFleet(spec), checked.members)),
  };
}
