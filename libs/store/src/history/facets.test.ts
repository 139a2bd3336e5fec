import { covers, printPath } from '@plumbline/model';
import fc from 'fast-check';
import { facetsOf, pathFacet } from './facets';

const value = fc.constantFrom(80, '80', 'web');
const step = fc.oneof(
  fc.record({ type: fc.constant('field'), name: fc.constantFrom('a', 'ab', 'a.b', '\0', 'x'.repeat(300)) }),
  fc.record({ type: fc.constant('item'), keys: fc.record({ port: value, name: value }, { requiredKeys: ['port'] }) }),
  fc.record({ type: fc.constant('member'), value }),
  fc.record({ type: fc.constant('index'), index: fc.nat(1) }),
);
const path = fc.array(step, { maxLength: 3 });
const facetsAt = (steps) => facetsOf([{ path: printPath(steps), change: 'changed', manager: null, operation: null }]);

test('a path filter finds exactly the changes that it covers, under short keys', () => {
  const property = fc.property(path, path, fc.nat(3), (changed, other, length) => {
    const facets = facetsAt(changed);
    const anyItem = changed.map((one) => (one.type === 'field' ? one : { type: 'any' }));
    for (const filter of [other, changed.slice(0, length), anyItem.slice(0, length)]) {
      expect(facets.includes(pathFacet(printPath(filter)))).toBe(covers(filter, changed));
    }
    expect(facets.filter((facet) => facet.length > 210 || facet.includes('\0'))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('deeply nested lists give a bounded number of facets, with the exact path among them', () => {
  const nested = Array(20).fill({ type: 'item', keys: { a: 1, b: 2 } });
  expect(facetsAt(nested).length).toBeLessThanOrEqual(20 * 32);
  expect(facetsAt(nested)).toContain(pathFacet(printPath(nested)));
});
