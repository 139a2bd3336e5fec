import fc from 'fast-check';
import { shortValuesOf } from './cells';

test('two long values are shortened where they agree', () => {
  const image = (tag) => `registry.example.com/platform/checkout/frontend-service:${tag}`;
  expect(shortValuesOf({ path: '.image', expected: image('1.4.2'), found: image('1.4.3') })).toEqual({
    expected: '…atform/checkout/frontend-service:1.4.2"',
    found: '…atform/checkout/frontend-service:1.4.3"',
  });
});

test('values that differ never look the same, and fit their column', () => {
  const text = fc.string({ size: 'medium' });
  const property = fc.property(text, text, text, text, (start, one, other, end) => {
    fc.pre(one !== other);
    const { expected, found } = shortValuesOf({ path: '.a', expected: start + one + end, found: start + other + end });
    expect(expected).not.toBe(found);
    expect(Math.max(expected.length, found.length)).toBeLessThanOrEqual(40);
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});
