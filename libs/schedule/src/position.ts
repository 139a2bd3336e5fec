// Where a child stands in the order of its composition.
import { CRD_KIND, groupKindOf, isCustomKind } from '@plumbline/model';

/** A `prerequisite` is a Namespace or a CRD, without which other children cannot exist. */
export type Tier = 'prerequisite' | 'builtIn' | 'custom' | 'webhook';

export interface Position {
  readonly tier: Tier;
  /** The length of the longest chain of dependencies behind it. Only a blueprint's children have any. */
  readonly depth: number;
}

const TIER_OF_KIND = new Map<string, Tier>([
  ['Namespace', 'prerequisite'],
  [CRD_KIND, 'prerequisite'],
  ['MutatingWebhookConfiguration.admissionregistration.k8s.io', 'webhook'],
  ['ValidatingWebhookConfiguration.admissionregistration.k8s.io', 'webhook'],
]);

/** Webhook configurations come last, because one whose server is still to come would refuse the other children. */
const APPLY_STAGE: Record<Tier, number> = { prerequisite: 0, builtIn: 1, custom: 1, webhook: 2 };

/** The reverse, except that custom resources lead: their operator may be among the rest, and has finalizers to take off. */
const REMOVAL_STAGE: Record<Tier, number> = { custom: 0, webhook: 1, builtIn: 2, prerequisite: 3 };

export function positionOf(object: { apiVersion: string; kind: string }, depth = 0): Position {
  const tier = TIER_OF_KIND.get(groupKindOf(object)) ?? (isCustomKind(object) ? 'custom' : 'builtIn');
  return { tier, depth };
}

/**
 * Negative where `a` is applied before `b`, and zero where they may go together. Depth plays no part, because a
 * blueprint renders a child only once its dependencies are ready.
 */
export function compareForApply(a: Position, b: Position): number {
  return APPLY_STAGE[a.tier] - APPLY_STAGE[b.tier];
}

/** Negative where `a` is removed before `b`. Within a tier, a child goes before those that it depends on. */
export function compareForRemoval(a: Position, b: Position): number {
  return REMOVAL_STAGE[a.tier] - REMOVAL_STAGE[b.tier] || b.depth - a.depth;
}

/** The items in the stages in which they are applied. Within a stage they keep their order. */
export function inApplyStages<T>(items: Iterable<T>, positionOfItem: (item: T) => Position): T[][] {
  const stages: (T[] | undefined)[] = [];
  for (const item of items) (stages[APPLY_STAGE[positionOfItem(item).tier]] ??= []).push(item);
  return stages.filter((stage) => stage !== undefined);
}
