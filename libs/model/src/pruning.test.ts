import fc from 'fast-check';
import { findLargePrune } from './pruning';

const count = fc.nat(40);

test('a prune is large from more than half of more than five children', () => {
  expect(findLargePrune({ present: 5, dropped: 5 })).toBeUndefined();
  expect(findLargePrune({ present: 6, dropped: 3 })).toBeUndefined();
  expect(findLargePrune({ present: 6, dropped: 4 })).toEqual({ children: 6, dropped: 4 });
});

test('new children do not make a prune small', () => {
  const property = fc.property(count, count, count, (kept, dropped, added) => {
    const basis = kept + dropped;
    expect(findLargePrune({ present: basis + added, dropped, basis })).toEqual(
      findLargePrune({ present: basis, dropped }),
    );
  });
  fc.assert(property, { seed: 1 });
});

test('a small prune does not become large on its way', () => {
  const property = fc.property(count, count, count, (kept, dropped, gone) => {
    const basis = kept + dropped + gone;
    fc.pre(!findLargePrune({ present: basis, dropped: dropped + gone }));
    expect(findLargePrune({ present: kept + dropped, dropped, basis })).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});
