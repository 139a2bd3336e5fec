// Where a child stands in the order of its composition.
import { groupBy, groupKindOf, isCustomKind, type ChildStatus } from '@plumbline/model';
import { TIERS, type Tier } from './tiers';
import { WAVE, waveOf } from './waves';

export interface Position {
  readonly wave: number;
  readonly tier: Tier;
  /** The length of the longest chain of dependencies behind it, by a blueprint's references or by `depends-on`. */
  readonly depth: number;
  /** The tier with which it is removed, where that is not its own. */
  readonly leavesWith?: Tier;
}

const TIER_OF_KIND = new Map(
  Object.entries(TIERS).flatMap(([tier, { kinds }]) => kinds.map((kind) => [kind, tier as Tier] as const)),
);

const isTier = (name: string | undefined): name is Tier => name !== undefined && Object.hasOwn(TIERS, name);

export function positionOf(
  object: { apiVersion: string; kind: string },
  { depth = 0, place }: Pick<ChildStatus, 'depth' | 'place'> = {},
): Position {
  const tier = TIER_OF_KIND.get(groupKindOf(object)) ?? (isCustomKind(object) ? 'custom' : 'builtIn');
  const position = { wave: waveOf(tier, place), tier, depth: depth + (place?.depth ?? 0) };
  return isTier(place?.leavesWith) ? { ...position, leavesWith: place.leavesWith } : position;
}

/**
 * Within one wave: negative where `a` is applied before `b`, and zero where they may go together. Depth plays no part,
 * because a child is not among those to apply until its dependencies are ready.
 */
export function compareForApply(a: Position, b: Position): number {
  return TIERS[a.tier].apply - TIERS[b.tier].apply;
}

/** Negative where `a` is removed before `b`. The waves go in reverse. Within a stage, a child goes before its dependencies. */
export function compareForRemoval(a: Position, b: Position): number {
  if (a.wave !== b.wave) return a.wave > b.wave ? -1 : 1;
  const [one, other] = [TIERS[a.leavesWith ?? a.tier], TIERS[b.leavesWith ?? b.tier]];
  const byPods = Number(one.outlastsPods ?? false) - Number(other.outlastsPods ?? false);
  return one.remove - other.remove || b.depth - a.depth || byPods;
}

/** Whether a deletion removes the child only after its last hook, which may need it. */
export function mayServeHooks(
  object: { apiVersion: string; kind: string },
  status: Pick<ChildStatus, 'place'>,
): boolean {
  return status.place?.hook !== undefined || positionOf(object, status).wave === WAVE.prerequisites;
}

/** The items in the stages in which they are applied. Within a stage they keep their order. */
export function inApplyStages<T>(items: Iterable<T>, positionOfItem: (item: T) => Position): T[][] {
  const positioned = [...items].map((item) => ({ item, ...positionOfItem(item) }));
  positioned.sort((a, b) => a.wave - b.wave || compareForApply(a, b));
  const stages = groupBy(positioned, ({ wave, tier }) => `${wave} ${TIERS[tier].apply}`);
  return [...stages.values()].map((stage) => stage.map(({ item }) => item));
}
