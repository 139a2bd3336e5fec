// Where each member of a fleet stands. The API shows this, and the composers act on it.
import { z } from 'zod';
import type { Deletion } from './composition';
import type { CompositionStatus } from './composition-status';
import { HELD_UNTIL, RETRYING, type Condition } from './condition';
import { entriesFor, type FleetRules, type Stage } from './fleet';
import { selects, type Labels } from './labels';
import type { SpecOwner } from './spec-owner';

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

export const restraintSchema = z.enum(['pause', 'hold', 'hotfix']);
export type Restraint = z.infer<typeof restraintSchema>;

/** What a fleet last did in one workspace. */
export interface Delivery {
  /** The fleet's generation and the `perWorkspace` entries: equal variants are equal specs. */
  variant: string;
  /** The generation that its composition had then. A later one is from a turn that ended before it could say so. */
  revision?: number | null;
  /** The composition has been Ready in this variant, so it blocks no later batch. */
  passed: boolean;
  /** When a turn first found it so, by the database's clock. */
  passedAt?: string | null;
  /** Its stage has been Ready for its soak, so it holds back no later stage unless it stalls. */
  soaked?: boolean;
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
  /** A composer is at work there, so that the conditions are those of now. */
  isGuarded: boolean;
  /** The workspace's composition that bears the fleet's name, whoever owns it. */
  composition: {
    id: string;
    generation: number;
    /** The newest generation that did more than accept an edit or drop one. */
    deployedGeneration: number;
    /** It was stalled, and has not yet had the try that someone asked for. */
    isRetrying: boolean;
    isPaused: boolean;
    /** What keeps an edit standing that would otherwise be reverted. */
    editKeptBy: Restraint | null;
    /** A drift record has stood for longer than a revert takes. */
    hasDrift: boolean;
    hasAccepted: boolean;
    /** An edit stands that was accepted on top of a generation whose rollout, or that of a later one, has never been complete. */
    hasHotfix: boolean;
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
  /** Undefined for the rest, which come last. */
  stage?: Stage;
}

type MemberStatus = Pick<Member, 'state' | 'message'>;

export function progressOf({ generation, status, isRetrying }: NonNullable<Candidate['composition']>): MemberStatus {
  const current = (type: string): Condition | undefined =>
    status.conditions.find((one) => one.type === type && one.observedGeneration === generation);
  const ready = current('Ready');
  const stalled = current('Stalled');
  if (stalled?.status === 'True')
    return isRetrying ? { state: 'progressing', message: RETRYING } : { state: 'stalled', message: stalled.message };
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
  const hasSpec = composition && composition.deployedGeneration <= (delivery.revision ?? 0);
  return hasSpec ? progressOf(composition) : { state: 'pending' };
}

/** In the order of the rollout: by stage, and within one as the candidates came. */
export function membersOf(fleet: { generation: number; rules: FleetRules }, candidates: Candidate[]): Member[] {
  const { selector, stages = [] } = fleet.rules;
  const members = candidates.flatMap((candidate) => {
    const entries = entriesFor(fleet.rules, candidate.labels);
    const variant = [fleet.generation, ...entries].join(' ');
    const isSelected = selects(selector, candidate.labels);
    const stage = isSelected ? stages.find((one) => selects(one.selector, candidate.labels)) : undefined;
    const status = statusOf(candidate, isSelected, variant);
    return status ? [{ ...candidate, ...status, entries, variant, stage }] : [];
  });
  const positionOf = ({ stage }: Member): number => (stage ? stages.indexOf(stage) : stages.length);
  return members.sort((a, b) => positionOf(a) - positionOf(b));
}

/** What keeps a child of the member from the fleet's spec, so that waiting will not bring it there. */
export function restraintOf({ state, message, composition }: Member): Restraint | undefined {
  if (!composition || (state !== 'progressing' && state !== 'ready')) return undefined;
  if (state === 'progressing' && composition.isPaused) return 'pause';
  return composition.editKeptBy ?? (message?.includes(HELD_UNTIL) ? 'hold' : undefined);
}

export function emptyStagesOf({ stages = [] }: FleetRules, members: Member[]): string[] {
  const used = new Set(members.map(({ stage }) => stage?.name));
  return stages.map(({ name }) => name).filter((name) => !used.has(name));
}
