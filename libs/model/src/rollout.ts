// Where a fleet's rollout stands, and who is next.
import { z } from 'zod';
import type { FleetRules, Stage } from './fleet';
import { progressOf, type Member, type Restraint } from './fleet-members';
import { groupBy } from './group-by';

export const rolloutStateSchema = z.enum(['progressing', 'halted', 'complete', 'deleting']);
export type RolloutState = z.infer<typeof rolloutStateSchema>;

/** A stage that has its spec, and that later members wait for. */
export interface Soak {
  stage: Stage;
  members: Member[];
  /** In epoch milliseconds. Undefined while one of its members is not known to be Ready. */
  endsAt?: number;
}

const isPending = ({ state }: Member): boolean => state === 'pending';

const blocksNextBatch = ({ state, delivery }: Member): boolean =>
  state === 'stalled' || (state === 'progressing' && !delivery?.passed);

export function rolloutStateOf(members: Member[]): RolloutState {
  if (members.some(({ state }) => state === 'stalled')) return 'halted';
  return members.some((member) => isPending(member) || blocksNextBatch(member)) ? 'progressing' : 'complete';
}

/** Why a member's being Ready says nothing of the fleet's spec. */
export interface Doubt {
  message: string;
  /** Set where it lasts until a person acts. */
  keptBy?: Restraint;
}

/** What has a member run something other than the fleet's spec. It has not passed until that is over. */
export function departureOf({ composition, stage }: Member): Doubt | undefined {
  if (composition?.hasHotfix)
    return {
      keptBy: 'hotfix',
      message: "an edit was accepted there during the rollout: drop it, put it into the fleet's spec, or roll back",
    };
  if (!stage || !composition) return undefined;
  if (composition.isPaused) return { keptBy: 'pause', message: 'it is paused' };
  if (composition.editKeptBy) return { keptBy: composition.editKeptBy, message: 'an edit stands under a hold' };
  return composition.hasDrift ? { message: 'an edit stands' } : undefined;
}

function blindnessOf({ reachable, isGuarded }: Member): Doubt | undefined {
  if (reachable?.status !== 'True') return { message: `its workspace is not reachable: ${reachable?.message}` };
  return isGuarded ? undefined : { message: 'no composer is watching it' };
}

/** A member may stay Ready from one revision to the next, and may fail and recover between two turns. */
function readySince(member: Member): number {
  const { state, delivery, composition, reachable } = member;
  if (state !== 'ready' || !delivery?.passedAt || departureOf(member) || blindnessOf(member)) return Infinity;
  const ready = composition!.status.conditions.find(({ type }) => type === 'Ready')!;
  return Math.max(...[delivery.passedAt, ready.lastTransitionTime, reachable!.lastTransitionTime].map(Date.parse));
}

/** The members of each stage before that of the first pending one. `members` are in the order of the rollout. */
function earlierStages(members: Member[]): Map<Stage | undefined, Member[]> {
  const next = members.find(isPending);
  const earlier = next ? members.slice(0, members.indexOf(next)).filter(({ stage }) => stage !== next.stage) : [];
  return groupBy(earlier, ({ stage }) => stage);
}

/** The first soak that pending members wait for. */
export function soakOf(members: Member[]): Soak | undefined {
  for (const [stage, all] of earlierStages(members)) {
    if (!stage?.soakMs) continue;
    const taking = all.filter(({ state }) => ['progressing', 'ready', 'stalled'].includes(state));
    // A stage whose every member is passed over has tried nothing.
    if (!taking.length) return { stage, members: [] };
    const soaking = taking.filter(({ delivery }) => !delivery?.soaked);
    if (!soaking.length) continue;
    const since = soaking.reduce((latest, member) => Math.max(latest, readySince(member)), 0);
    return { stage, members: soaking, endsAt: since === Infinity ? undefined : since + stage.soakMs };
  }
  return undefined;
}

const isGated = ({ batch, stages }: FleetRules): boolean => batch !== undefined || Boolean(stages?.length);

/** The members that are Ready or have passed, and that the pending ones wait for all the same. */
export function doubtsOf(rules: FleetRules, members: Member[]): Map<Member, Doubt> {
  const doubts = new Map<Member, Doubt>();
  if (!isGated(rules) || !members.some(isPending)) return doubts;
  const soaking = new Set(soakOf(members)?.members);
  for (const member of members.filter(({ state }) => state === 'ready')) {
    const ifPassed = soaking.has(member) ? (departureOf(member) ?? blindnessOf(member)) : undefined;
    const doubt = member.delivery?.passed ? ifPassed : (departureOf(member) ?? ifPassed);
    if (doubt) doubts.set(member, doubt);
  }
  // Whoever pauses or mends a canary means to stop the rollout, also once its soak is over.
  for (const member of [...earlierStages(members).values()].flat()) {
    const departure =
      member.delivery?.passed && ['ready', 'progressing'].includes(member.state) ? departureOf(member) : undefined;
    if (departure?.keptBy) doubts.set(member, departure);
  }
  return doubts;
}

/** The members that get their spec now. Of a stage, those that an earlier generation left stalled come first, so a fix reaches them. */
export function nextBatch(rules: FleetRules, members: Member[]): Member[] {
  const stage = members.find(isPending)?.stage;
  const pending = members.filter((member) => isPending(member) && member.stage === stage);
  const batch = stage?.batch ?? rules.batch;
  if (!isGated(rules)) return pending;

  // A stage without batches may need several turns, and its members do not wait for each other.
  const holdsBack = (member: Member): boolean =>
    member.state === 'stalled' || (blocksNextBatch(member) && (batch !== undefined || member.stage !== stage));
  if (members.some(holdsBack) || soakOf(members) || doubtsOf(rules, members).size) return [];
  const wasStalled = ({ delivery, composition }: Member): boolean =>
    Boolean(delivery?.refusal) || (composition !== null && progressOf(composition).state === 'stalled');
  return pending.sort((a, b) => Number(wasStalled(b)) - Number(wasStalled(a))).slice(0, batch);
}
