// The order of things that depend on each other.
import { cached } from '@plumbline/model';

export interface Dependent {
  readonly id: string;
  /** The ids of others in the same list. */
  readonly dependencies: readonly string[];
}

/** A cycle is listed from one member round to the same member. */
export type DependencyOrder<T> =
  | { readonly type: 'ordered'; readonly items: (T & { depth: number })[] }
  | { readonly type: 'cycle'; readonly members: T[] };

/** Each of these waits for another of them, so following the dependencies leads into a cycle. */
function cycleAmong<T extends Dependent>(left: T[]): T[] {
  const byId = new Map(left.map((item) => [item.id, item]));
  const trail = new Set<T>();
  let next = left[0]!;
  while (!trail.has(next)) {
    trail.add(next);
    next = byId.get(next.dependencies.find((id) => byId.has(id))!)!;
  }
  const members = [...trail];
  return [...members.slice(members.indexOf(next)), next];
}

/** Dependencies first, and otherwise as given. Each item gets the `depth` of its position. */
export function inDependencyOrder<T extends Dependent>(items: readonly T[]): DependencyOrder<T> {
  const ordered = new Map<string, T & { depth: number }>();
  /** The items that have been passed over, by each dependency that they still lack. */
  const passedOver = new Map<string, { item: T; lacking: number }[]>();
  for (const item of items) {
    const lacking = new Set(item.dependencies.filter((id) => !ordered.has(id)));
    const entry = { item, lacking: lacking.size };
    for (const id of lacking) cached(passedOver, id, () => []).push(entry);

    // The loop also visits what it adds: the items for which this was the last dependency.
    const free = lacking.size ? [] : [item];
    for (const next of free) {
      const depth = Math.max(0, ...next.dependencies.map((id) => ordered.get(id)!.depth + 1));
      ordered.set(next.id, { ...next, depth });
      for (const waiting of passedOver.get(next.id) ?? []) if (--waiting.lacking === 0) free.push(waiting.item);
    }
  }
  if (ordered.size < items.length)
    return { type: 'cycle', members: cycleAmong(items.filter(({ id }) => !ordered.has(id))) };
  return { type: 'ordered', items: [...ordered.values()] };
}
