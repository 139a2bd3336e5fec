import fc from 'fast-check';
import { RootQuota } from './root-quota';

test('no limit is passed, and no root waits while there is room for it', () => {
  const step = fc.record({ cluster: fc.constantFrom('a', 'b', 'c'), root: fc.nat(4), exists: fc.boolean() });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      const [roots, composed] = [new Set<string>(), new Set<string>()];
      const countOf = (cluster = '') => [...composed].filter((name) => name.startsWith(`site.${cluster}`)).length;
      const quota = new RootQuota({ maxRoots: 5, maxRootsPerConsumer: 2, countOf });
      for (const { cluster, root, exists } of steps) {
        let name: string | undefined = `site.${cluster}.r${root}`;
        if (exists) roots.add(name);
        else [roots, composed].forEach((names) => names.delete(name!));
        for (; name; name = quota.takeNext()) {
          if (roots.has(name) && !composed.has(name) && !quota.admit(name)) composed.add(name);
          quota.release(name);
        }
        const wanted = ['a', 'b', 'c'].map((one) => [...roots].filter((name) => name.startsWith(`site.${one}`)).length);
        expect(composed.size).toBe(
          Math.min(
            5,
            wanted.reduce((sum, count) => sum + Math.min(count, 2), 0),
          ),
        );
        expect(countOf(cluster)).toBeLessThanOrEqual(2);
      }
    }),
    { seed: 1 },
  );
});

test('room that one root has reserved is not given to another', () => {
  const quota = new RootQuota({ maxRoots: 1, maxRootsPerConsumer: 1, countOf: () => 0 });
  expect([quota.admit('site.a.one'), quota.admit('site.b.one')?.reason]).toEqual([undefined, 'LimitReached']);
  expect(quota.takeNext()).toBeUndefined();
  quota.release('site.a.one');
  expect(quota.takeNext()).toBe('site.b.one');
});
