// From the waves and the `depends-on` of a composition's children to the place of each.
import { firstFew, invalid, type Place } from '@plumbline/model';
import { inDependencyOrder, type Dependent } from './dependencies';
import { TIERS, type Tier } from './tiers';
import { waveOf } from './waves';

const MOST_NAMED = 20;

export interface Placed extends Dependent {
  /** For messages. */
  readonly name: string;
  readonly tier: Tier;
  readonly wave?: number;
}

/** Pods hold these, or they hold other children, so none can be removed ahead of its stage. */
const keepsItsStage = (tier: Tier): boolean => TIERS[tier].remove > TIERS.builtIn.remove;

/** A child goes before its dependencies. Where their kind is removed earlier than its own, it joins them there. */
function removalTierOf(own: Tier, ofDependencies: Tier[]): Tier {
  if (keepsItsStage(own)) return own;
  return ofDependencies.reduce((first, tier) => (TIERS[tier].remove < TIERS[first].remove ? tier : first), own);
}

/** By id. Throws an Invalid Problem where children would wait for each other. */
export function placesOf(children: readonly Placed[]): Map<string, Place> {
  const order = inDependencyOrder(children);
  if (order.type === 'cycle') {
    const names = firstFew(order.members, MOST_NAMED, ({ name }) => name);
    throw invalid('.manifests', `these depend on each other in a cycle: ${names}`);
  }

  const placed = new Map<string, { name: string; place: Place; wave: number; removalTier: Tier }>();
  for (const { id, name, tier, wave: named, depth, dependencies } of order.items) {
    const earlier = dependencies.map((dependency) => placed.get(dependency)!);
    const removalTier = removalTierOf(
      tier,
      earlier.map((dependency) => dependency.removalTier),
    );
    const place = {
      wave: named,
      depth: depth || undefined,
      leavesWith: removalTier === tier ? undefined : removalTier,
    };
    const wave = waveOf(tier, place);
    const late = earlier.find((dependency) => dependency.wave > wave);
    if (late) {
      const cycle = `${name} in wave ${wave} depends on ${late.name} in wave ${late.wave}`;
      throw invalid('.manifests', `${cycle}, which is a cycle, since that wave waits for it`);
    }
    placed.set(id, { name, place, wave, removalTier });
  }
  return new Map([...placed].map(([id, { place }]) => [id, place]));
}
