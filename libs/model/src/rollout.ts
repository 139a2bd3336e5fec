// Where a fleet's rollout stands, and who is next.
import { z } from 'zod';
import type { FleetRules, Stage } from './fleet';
import { progressOf, type Member } from './fleet-members';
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

/** A member may stay Ready from one revision to the next, and may fail and recover between two turns. */
function readySince({ state, delivery, composition, reachable, isGuarded }: Member): number {
  if (state !== 'ready' || !delivery?.passedAt || reachable?.status !== 'True' || !isGuarded) return Infinity;
  const ready = composition!.status.conditions.find(({ type }) => type === 'Ready')!;
  return Math.max(...[delivery.passedAt, ready.lastTransitionTime, reachable.lastTransitionTime].map(Date.parse));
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
    const soaking = all.filter(
      ({ state, delivery }) => ['progressing', 'ready', 'stalled'].includes(state) && !delivery?.soaked,
    );
    if (!stage?.soakMs || !soaking.length) continue;
    const since = soaking.reduce((latest, member) => Math.max(latest, readySince(member)), 0);
    return { stage, members: soaking, endsAt: since === Infinity ? undefined : since + stage.soakMs };
  }
  return undefined;
}

/** The members that get their spec now. Of a stage, those that an earlier generation left stalled come first, so a fix reaches them. */
export function nextBatch(rules: FleetRules, members: Member[]): Member[] {
  const stage = members.find(isPending)?.stage;
  const pending = members.filter((member) => isPending(member) && member.stage === stage);
  const batch = stage?.batch ?? rules.batch;
  if (batch === undefined && !rules.stages?.length) return pending;

  // A stage without batches may need several turns, and its members do not wait for each other.
  const holdsBack = (member: Member): boolean =>
    member.state === 'stalled' || (blocksNextBatch(member) && (batch !== undefined || member.stage !== stage));
  if (members.some(holdsBack) || soakOf(members)) return [];
  const wasStalled = ({ delivery, composition }: Member): boolean =>
    Boolean(delivery?.refusal) || (composition !== null && progressOf(composition).state === 'stalled');
  return pending.sort((a, b) => Number(wasStalled(b)) - Number(wasStalled(a))).slice(0, batch);
}
