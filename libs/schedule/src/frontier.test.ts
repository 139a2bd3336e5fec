import fc from 'fast-check';
import { Frontier, type Outstanding } from './frontier';

const KEYS = [...'abcdef'];

test('after any changes, it answers as a fresh look at all that is outstanding would', () => {
  const graphs = fc.tuple(...KEYS.map((_, i) => fc.subarray(KEYS.slice(0, i))));
  const entries = fc.option(fc.record({ wave: fc.integer({ min: -2, max: 2 }), isPending: fc.boolean() }), {
    nil: undefined,
    freq: 3,
  });
  const changes = fc.array(fc.tuple(fc.constantFrom(...KEYS), entries, fc.integer({ min: -3, max: 3 })), {
    maxLength: 40,
  });
  const property = fc.property(graphs, changes, (edges, steps) => {
    const dependencies = new Map(KEYS.map((key, i) => [key, edges[i]!]));
    const frontier = new Frontier<string>(dependencies);
    const model = new Map<string, Outstanding<string>>();
    for (const [key, entry, upTo] of steps) {
      frontier.set(key, entry && { ...entry, item: key });
      if (entry) model.set(key, { ...entry, item: key });
      else model.delete(key);

      const all = [...model.values()];
      const lackedBy = (one: string) => dependencies.get(one)!.find((dependency) => model.has(dependency));
      const pending = all.filter(({ isPending }) => isPending);
      const free = pending.filter(({ item }) => !lackedBy(item));
      const waves = (some: typeof all) => some.map(({ wave }) => wave);
      const keys = (some: typeof all) => some.map(({ item }) => item).sort();
      const { firstUnready, firstUnapplied, lastUnapplied, firstFree } = frontier;
      expect([firstUnready, firstUnapplied, firstFree]).toEqual(
        [all, pending, free].map((some) => Math.min(...waves(some))),
      );
      expect(lastUnapplied).toBe(Math.max(...waves(pending)));
      expect([...frontier.obstacles.keys()].sort()).toEqual(keys(all.filter(({ wave }) => wave === firstUnready)));
      expect([...frontier.dependent.keys()].sort()).toEqual(keys(pending.filter(({ item }) => lackedBy(item))));
      expect([...frontier.freeUpTo(upTo)].sort()).toEqual(keys(free.filter(({ wave }) => wave <= upTo)));
      expect(frontier.lackedBy(key)).toBe(lackedBy(key));
    }
  });
  fc.assert(property, { seed: 16, numRuns: 150 });
});
