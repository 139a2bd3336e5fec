import fc from 'fast-check';
import { parsePath, printPath, valueAt, type Json } from '@plumbline/model';
import { itemFollower } from './follow-item';

const follow = (index: number, before: Json[], after: Json[]) =>
  itemFollower({ groups: before }, { groups: after })(parsePath(`.groups[${index}].size`));

test('a named item is found again whatever comes, goes, moves or changes around it', () => {
  const groups = fc.uniqueArray(fc.record({ groupName: fc.constantFrom(...'abcdef'), size: fc.nat(2) }), {
    selector: ({ groupName }) => groupName,
    minLength: 1,
  });
  fc.assert(
    fc.property(groups, groups, fc.nat(), (before, after, pick) => {
      const { groupName } = before[pick % before.length]!;
      const path = follow(pick % before.length, before, after);
      const found = path && valueAt({ groups: after }, path.slice(0, -1));
      expect(found).toEqual(after.find((one) => one.groupName === groupName));
    }),
    { seed: 20261226, numRuns: 300 },
  );
});

test.each([
  ['moves unchanged', [{ size: 3 }, { size: 1 }, { size: 2 }], '.groups[1].size'],
  ['changes in its place', [{ size: 5 }, { size: 2 }], '.groups[0].size'],
  ['is dropped', [{ size: 2 }], undefined],
  ['is dropped as another comes', [{ size: 2 }, { size: 3 }], undefined],
])('an item without a name that %s', (_, after, expected) => {
  const path = follow(0, [{ size: 1 }, { size: 2 }], after);
  expect(path && printPath(path)).toBe(expected);
});
