import fc from 'fast-check';
import { mergePatch } from './merge-patch';

test.each([
  [
    { a: 1, b: 2 },
    { a: null, c: 3 },
    { b: 2, c: 3 },
  ],
  [{ a: { b: 1, c: 2 } }, { a: { b: null } }, { a: { c: 2 } }],
  [{ a: [1, 2] }, { a: [null] }, { a: [null] }],
  [{ a: 'text' }, { a: { b: 1, c: null } }, { a: { b: 1 } }],
])('%j patched with %j is %j', (target, patch, expected) => {
  expect(mergePatch(target, patch)).toEqual(expected);
});

test('__proto__ is plain data', () => {
  expect(JSON.stringify(mergePatch({}, JSON.parse('{"__proto__": {"a": 1}}')))).toBe('{"__proto__":{"a":1}}');
});

test('a patch applied twice equals once, and its arguments stay as they were', () => {
  const object = fc.object({ key: fc.constantFrom('a', 'b'), values: [fc.constantFrom(null, 1, 'x')] });
  const property = fc.property(object, object, (target, patch) => {
    const before = JSON.stringify([target, patch]);
    const once = mergePatch(target, patch);
    expect(mergePatch(once, patch)).toEqual(once);
    expect(JSON.stringify([target, patch])).toBe(before);
  });
  fc.assert(property, { seed: 1 });
});
