// One turn of a fleet: it gives the next batch its spec, or removes the compositions of a fleet that is being deleted.
import { departureOf, emptyStagesOf, membersOf, nextBatch, rolloutStateOf, soakOf } from '@plumbline/model';
import type { Deletion, HistoryDraft, Member, RolloutState, Soak } from '@plumbline/model';
import * as store from '@plumbline/store';
import type { ComposerSettings } from '../settings';
import { deliverAll, type Turn } from './delivery';

/** A turn starts no write after this, so that a large fleet delays no other. */
const WORK_MS = 3000;
/** How soon the next turn is due while members are changing, and while the rollout only waits. */
const ROLLING_MS = 200;
const WAITING_MS = 2000;

function historyOf(
  { name, generation, rules, state: before }: store.Fleet,
  state: RolloutState,
  members: Member[],
): HistoryDraft[] {
  const subject = `fleet ${name}, generation ${generation}`;
  const stalled = members.find((member) => member.state === 'stalled');
  if (state === before || state === 'progressing') return [];
  const skipped = emptyStagesOf(rules, members).map((stage) => `; stage ${stage} has no member`);
  if (!stalled) return [{ type: 'fleet.completed', message: subject + skipped.join('') }];
  return [
    {
      type: 'fleet.halted',
      workspace: stalled.workspace,
      composition: name,
      message: `${subject}: ${stalled.message}`,
    },
  ];
}

/** Undefined where every member is settled: then only a change of the fleet or of a workspace brings a turn. */
function idleDelayMs(members: Member[]): number | undefined {
  const isSettled = members.every(({ state }) => state === 'ready' || state === 'unmatched');
  return isSettled ? undefined : WAITING_MS;
}

/** It is stored, so that a member which is briefly not Ready later on does not have the stage soak again. */
async function endSoak({ settings, fleet }: Turn, { stage, members }: Soak): Promise<void> {
  const deliveries = members.map(({ workspaceId, delivery }) => ({ workspaceId, ...delivery!, soaked: true }));
  const message = `fleet ${fleet.name}, generation ${fleet.generation}: stage ${stage.name} has been Ready for its soak`;
  await store.recordDeliveries(settings.db, fleet, deliveries, [{ type: 'fleet.soaked', message }]);
}

/** A member passes once it is Ready on the fleet's spec. One that departs from that during its soak starts afresh. */
async function recordPasses({ settings, fleet }: Turn, members: Member[], soak: Soak | undefined): Promise<void> {
  const passing = members.filter(
    (member) => member.state === 'ready' && !member.delivery?.passed && !departureOf(member),
  );
  const departed = soak?.members.filter((member) => member.delivery?.passed && departureOf(member)) ?? [];
  const deliveries = [...passing, ...departed].map(({ workspaceId, delivery }) => ({
    workspaceId,
    ...delivery!,
    passed: !delivery!.passed,
  }));
  if (deliveries.length) await store.recordDeliveries(settings.db, fleet, deliveries);
}

async function rollOut(turn: Turn, members: Member[]): Promise<void> {
  const { settings, fleet } = turn;
  const soak = soakOf(members);
  await recordPasses(turn, members, soak);
  const soakMs = (soak?.endsAt ?? Infinity) - fleet.now.getTime();
  if (soak && soakMs <= 0) await endSoak(turn, soak);
  const batch = nextBatch(fleet.rules, members);
  // A spec that was refused is offered again, since the cause, such as a limit, may have gone.
  const refused = members.filter(({ state, delivery }) => state === 'stalled' && delivery?.refusal);
  await deliverAll(turn, [...batch, ...refused]);

  const state = rolloutStateOf(members);
  const rollingMs = soak?.endsAt ? Math.min(Math.max(soakMs, 0), WAITING_MS) : ROLLING_MS;
  const againMs = batch.length || state === 'progressing' ? rollingMs : idleDelayMs(members);
  await store.endFleetTurn(settings.db, fleet, { state, againMs, history: historyOf(fleet, state, members) });
}

async function tearDown({ settings, fleet, endsAt }: Turn, members: Member[], deletion: Deletion): Promise<void> {
  const { tenantId, name, actor, actorId } = fleet;
  const own = members.filter(({ composition }) => composition?.owner?.type === 'fleet');
  if (!own.length) return store.removeFleet(settings.db, fleet);
  for (const { workspace, workspaceId, composition } of own) {
    const { id, generation, deletion: requested } = composition!;
    // A member that is releasing its children is never switched to deleting them.
    if (requested === deletion || requested === 'orphan' || performance.now() > endsAt) continue;
    const request = { deletion, actor, actorId, fence: store.fleetFence(fleet) };
    if (await store.requestDeletion(settings.db, { tenantId, id, workspace, name, generation }, request))
      settings.queues.enqueue(workspaceId, id);
  }
  await store.endFleetTurn(settings.db, fleet, { state: 'deleting', againMs: ROLLING_MS });
}

export async function runTurn(settings: ComposerSettings, fleet: store.FleetTurn): Promise<void> {
  const turn = { settings, fleet, endsAt: performance.now() + WORK_MS };
  const members = membersOf(fleet, await store.listCandidates(settings.db, fleet));
  return fleet.deletion ? tearDown(turn, members, fleet.deletion) : rollOut(turn, members);
}
