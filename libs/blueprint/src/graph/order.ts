import type { Resource } from '../blueprint';
import { refusal } from '../place';

/** Every resource that is left waits for another that is left, so following them leads into a cycle. */
function cycleAmong(left: Resource[]): Resource[] {
  const trail: Resource[] = [];
  let next = left[0]!;
  while (!trail.includes(next)) {
    trail.push(next);
    const { dependencies } = next;
    next = left.find(({ id }) => dependencies.includes(id))!;
  }
  return [...trail.slice(trail.indexOf(next)), next];
}

/** Dependencies first, and otherwise as written. Sets each one's depth. */
export function inDependencyOrder(resources: Resource[]): Resource[] {
  const placed = new Map<string, Resource>();
  const left = [...resources];
  while (left.length > 0) {
    const index = left.findIndex(({ dependencies }) => dependencies.every((id) => placed.has(id)));
    if (index < 0) {
      const cycle = cycleAmong(left);
      throw refusal(cycle[0]!.path, `the resources form a cycle: ${cycle.map(({ id }) => id).join(' -> ')}`);
    }
    const next = left.splice(index, 1)[0]!;
    const depth = Math.max(0, ...next.dependencies.map((id) => placed.get(id)!.depth + 1));
    placed.set(next.id, { ...next, depth });
  }
  return [...placed.values()];
}
