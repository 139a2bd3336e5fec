// The order of things that depend on each other.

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
  const trail: T[] = [];
  let next = left[0]!;
  while (!trail.includes(next)) {
    trail.push(next);
    const { dependencies } = next;
    next = left.find(({ id }) => dependencies.includes(id))!;
  }
  return [...trail.slice(trail.indexOf(next)), next];
}

/**
 * Dependencies first, and otherwise as given. Each item gets the `depth` of its position. The cost grows with the square
 * of the items, which suits the 200 resources that a blueprint may have.
 */
export function inDependencyOrder<T extends Dependent>(items: readonly T[]): DependencyOrder<T> {
  const ordered = new Map<string, T & { depth: number }>();
  const left = [...items];
  while (left.length > 0) {
    const index = left.findIndex(({ dependencies }) => dependencies.every((id) => ordered.has(id)));
    if (index < 0) return { type: 'cycle', members: cycleAmong(left) };
    const next = left.splice(index, 1)[0]!;
    const depth = Math.max(0, ...next.dependencies.map((id) => ordered.get(id)!.depth + 1));
    ordered.set(next.id, { ...next, depth });
  }
  return { type: 'ordered', items: [...ordered.values()] };
}
