import type { Resource } from '../blueprint';
import { refusal } from '../refusal';
import { NO_LOCALS, type Locals, type Renderer } from './renderer';

const MAX_ITEMS = 1000;

export function checkCollectionSize({ path }: Resource, size: number): void {
  if (size > MAX_ITEMS) throw refusal(path, `a collection has at most ${MAX_ITEMS} items, and this one has ${size}`);
}

/** Every combination of the iterators' values, the last varying fastest. A resource without iterators has one item. */
export async function itemsOf(resource: Resource, renderer: Renderer): Promise<Locals[]> {
  const lists: [string, unknown[]][] = [];
  for (const [name, slot] of resource.iterators) lists.push([name, await renderer.list(slot)]);
  const size = lists.reduce((product, [, list]) => product * list.length, 1);
  checkCollectionSize(resource, size);
  if (size === 0) return [];
  return lists.reduce<Locals[]>(
    (items, [name, list]) => items.flatMap((item) => list.map((value) => new Map([...item, [name, value]]))),
    [NO_LOCALS],
  );
}
