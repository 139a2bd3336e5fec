import fc from 'fast-check';
import { selects } from './labels';
import { membersOf, nextBatch, rolloutStateOf } from './rollout';

test.each([
  ['In', ['a'], [true, false, false]],
  ['NotIn', ['a'], [false, true, true]],
  ['Exists', undefined, [true, true, false]],
  ['DoesNotExist', undefined, [false, false, true]],
])('the operator %s selects as in Kubernetes', (operator, values, expected) => {
  const selector = { matchExpressions: [{ key: 'constructor', operator, values }] };
  expect([{ constructor: 'a' }, { constructor: 'b' }, {}].map((labels) => selects(selector, labels))).toEqual(expected);
});

function composition(type?: string) {
  const conditions = type ? [{ type, status: 'True', observedGeneration: 1 }] : [];
  return { generation: 1, owner: { type: 'fleet' }, status: { conditions } };
}

test('a rollout never has more than a batch under way, and goes no further than the batch of a stalled member', () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 4 }),
    fc.array(fc.nat(9), { maxLength: 12 }),
    fc.infiniteStream(fc.nat()),
    (batch, fates, picks) => {
      const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [], batch } };
      const candidates = fates.map((_, workspace) => ({ workspace, labels: {}, composition: null, delivery: null }));
      for (;;) {
        for (const { workspace, variant } of nextBatch(fleet.rules, membersOf(fleet, candidates)))
          Object.assign(candidates[workspace], {
            composition: composition(),
            delivery: { variant, revision: 1, passed: false },
          });
        const underWay = membersOf(fleet, candidates).filter(({ state }) => state === 'progressing');
        expect(underWay.length).toBeLessThanOrEqual(batch);
        if (!underWay.length) break;
        const { workspace } = underWay[picks.next().value % underWay.length];
        candidates[workspace].composition = composition(fates[workspace] ? 'Ready' : 'Stalled');
      }
      const stalled = fates.indexOf(0);
      const reached = stalled < 0 ? Infinity : (Math.floor(stalled / batch) + 1) * batch;
      expect(candidates.filter(({ delivery }) => delivery).length).toBe(Math.min(reached, fates.length));
      expect(rolloutStateOf(membersOf(fleet, candidates))).toBe(stalled < 0 ? 'complete' : 'halted');
    },
  );
  fc.assert(property, { seed: 8 });
});

test('a member whose composition has moved on unrecorded gets its spec again', () => {
  const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [] } };
  const delivery = { variant: '1', revision: 1, passed: true };
  const stateAt = (generation) =>
    membersOf(fleet, [{ labels: {}, delivery, composition: { ...composition('Ready'), generation } }])[0].state;
  expect([stateAt(1), stateAt(2)]).toEqual(['ready', 'pending']);
});
