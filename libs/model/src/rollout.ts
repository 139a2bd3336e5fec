// Where a fleet's rollout stands, and who is next. The API shows this, and the composers act on it.
import { z } from 'zod';
import type { CompositionStatus, Deletion, SpecOwner } from './composition';
import type { Condition } from './condition';
import { entriesFor, type FleetRules } from './fleet';
import { selects, type Labels } from './labels';

export const memberStateSchema = z.enum([
  'pending',
  'progressing',
  'ready',
  'stalled',
  'conflict',
  'skipped',
  'unmatched',
  'deleting',
]);
export type MemberState = z.infer<typeof memberStateSchema>;

export const rolloutStateSchema = z.enum(['progressing', 'halted', 'complete', 'deleting']);
export type RolloutState = z.infer<typeof rolloutStateSchema>;

/** What a fleet last did in one workspace. */
export interface Delivery {
  /** The fleet's generation and the `perWorkspace` entries: equal variants are equal specs. */
  variant: string;
  /** The generation that its composition had then. A later one is from a turn that ended before it could say so. */
  revision?: number | null;
  /** The composition has been Ready in this variant, so it blocks no later batch. */
  passed: boolean;
  /** Why the spec could not be stored. */
  refusal?: string | null;
}

/** A workspace of the tenant, as one fleet sees it. */
export interface Candidate {
  workspaceId: string;
  workspace: string;
  labels: Labels;
  gone: boolean;
  discovered: boolean;
  reachable: Condition | null;
  /** The workspace's composition that bears the fleet's name, whoever owns it. */
  composition: {
    id: string;
    generation: number;
    childCount: number;
    owner: SpecOwner | null;
    deletion: Deletion | null;
    status: CompositionStatus;
  } | null;
  delivery: Delivery | null;
}

export interface Member extends Candidate {
  state: MemberState;
  message?: string;
  entries: number[];
  variant: string;
}

type MemberStatus = Pick<Member, 'state' | 'message'>;

function progressOf({ generation, status }: NonNullable<Candidate['composition']>): MemberStatus {
  const current = (type: string): Condition | undefined =>
    status.conditions.find((one) => one.type === type && one.observedGeneration === generation);
  const ready = current('Ready');
  const stalled = current('Stalled');
  if (stalled?.status === 'True') return { state: 'stalled', message: stalled.message };
  // A composition in mode observe is never Ready, and must not block the rollout.
  if (ready?.status === 'True' || ready?.reason === 'Observing') return { state: 'ready' };
  return { state: 'progressing', message: ready?.message };
}

function statusOf(candidate: Candidate, matches: boolean, variant: string): MemberStatus | undefined {
  const { composition, delivery, gone, discovered, reachable } = candidate;
  const isOwn = composition?.owner?.type === 'fleet';
  if (isOwn && composition.deletion) return { state: 'deleting' };
  if (!matches || gone) return isOwn ? { state: 'unmatched' } : undefined;
  if (composition && !isOwn) return { state: 'conflict', message: "another composition there has the fleet's name" };
  // Nobody chose to register a discovered workspace, so one that cannot be entered must not block the rest.
  if (discovered && (!reachable || reachable.reason === 'Forbidden'))
    return { state: 'skipped', message: reachable?.message ?? 'it has not been contacted yet' };
  if (delivery?.variant !== variant) return { state: 'pending' };
  if (delivery.refusal) return { state: 'stalled', message: delivery.refusal };
  return composition && composition.generation === delivery.revision ? progressOf(composition) : { state: 'pending' };
}

export function membersOf(fleet: { generation: number; rules: FleetRules }, candidates: Candidate[]): Member[] {
  return candidates.flatMap((candidate) => {
    const entries = entriesFor(fleet.rules, candidate.labels);
    const variant = [fleet.generation, ...entries].join(' ');
    const status = statusOf(candidate, selects(fleet.rules.selector, candidate.labels), variant);
    return status ? [{ ...candidate, ...status, entries, variant }] : [];
  });
}

const blocksNextBatch = ({ state, delivery }: Member): boolean =>
  state === 'stalled' || (state === 'progressing' && !delivery?.passed);

export function rolloutStateOf(members: Member[]): RolloutState {
  if (members.some(({ state }) => state === 'stalled')) return 'halted';
  return members.some((member) => member.state === 'pending' || blocksNextBatch(member)) ? 'progressing' : 'complete';
}

/** The members that get their spec now. Those that an earlier generation left stalled come first, so a fix reaches them. */
export function nextBatch({ batch }: FleetRules, members: Member[]): Member[] {
  const pending = members.filter(({ state }) => state === 'pending');
  if (batch === undefined) return pending;
  if (members.some(blocksNextBatch)) return [];
  const wasStalled = ({ delivery, composition }: Member): boolean =>
    Boolean(delivery?.refusal) || (composition !== null && progressOf(composition).state === 'stalled');
  return pending.toSorted((a, b) => Number(wasStalled(b)) - Number(wasStalled(a))).slice(0, batch);
}
