import fc from 'fast-check';
import { covers, overlaps, parsePath, printPath } from './field-path';

const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string(), fc.constantFrom('__proto__', '80', 'true', '*'));
const number = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0);
const scalar = fc.oneof(text, number, fc.boolean(), fc.constant(null));
const step = fc.oneof(
  text.map((name) => ({ type: 'field', name })),
  fc
    .array(fc.tuple(text, scalar), { minLength: 1 })
    .map((pairs) => ({ type: 'item', keys: Object.fromEntries(pairs) })),
  scalar.map((value) => ({ type: 'member', value })),
  fc.nat().map((index) => ({ type: 'index', index })),
  fc.constant({ type: 'any' }),
);

test('a path survives printing and parsing', () => {
  fc.assert(
    fc.property(fc.array(step), (path) => {
      expect(parsePath(printPath(path))).toEqual(path);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a path covers all below it, and nothing above', () => {
  fc.assert(
    fc.property(fc.array(step), fc.array(step, { minLength: 1 }), (top, rest) => {
      const deep = [...top, ...rest];
      expect([covers(top, deep), covers(deep, top), overlaps(deep, top)]).toEqual([true, false, true]);
    }),
    { seed: 1 },
  );
});

test.each([
  ['.', '.'],
  ['.a[protocol=TCP,port=80]', '.a[port=80,protocol="TCP"]'],
  ['.a["b"]["c.d/e"][=x][*][0]', '.a.b["c.d/e"][="x"][*][0]'],
])('%s is printed as %s', (written, printed) => expect(printPath(parsePath(written))).toBe(printed));

test.each(['', 'spec', '.a.', '.a[', '.a[]', '.a[b]', '.a..b', '.a b', '.a["\\q"]', '.a[b="\n"]'])(
  '%j is not a path',
  (written) => expect(() => parsePath(written)).toThrow(/not a field path at character \d/),
);

test.each([
  ['.a[*].b', '.a[name="x"].b.c', true],
  ['.a[port=80]', '.a[port=80,protocol="TCP"]', true],
  ['.a[name=80]', '.a[name="80"]', true],
  ['.a[port=80,protocol=UDP]', '.a[port=80,protocol="TCP"]', false],
  ['.a[id=undefined]', '.a[name="x"]', false],
  ['.a', '.ab', false],
])('whether %s covers %s is %s', (pattern, path, expected) =>
  expect(covers(parsePath(pattern), parsePath(path))).toBe(expected),
);
