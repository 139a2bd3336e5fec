import { hash } from 'node:crypto';
import fc from 'fast-check';
import { jsonBytes } from './json-bytes';
import { MASK } from './mask';
import { recordedChange, recordingOf } from './recording';

const changeAt = (path, expected, found) => ({
  path,
  change: 'changed',
  expected,
  found,
  manager: 'm',
  operation: null,
});
const file = (edits = {}) => Array.from({ length: 3000 }, (_, i) => edits[i + 1] ?? `setting${i + 1}: on`).join('\n');

test('a small change is recorded as it is, and one with a password is not', () => {
  const plain = [changeAt('.data.a', 'x'.repeat(16 * 1024), null)];
  expect(recordingOf(plain).changes).toEqual(plain);
  expect(recordingOf([changeAt('.data.token', 'a', 'b')]).changes).toEqual([changeAt('.data.token', MASK, MASK)]);
});

test('a large value is recorded by its size, its digest and the lines that differ', () => {
  const [before, after] = [file(), `new\n${file({ 2000: 'edited' })}`];
  const excerpt = (text, lines) => ({ bytes: text.length, sha256: hash('sha256', text), lines, omittedLines: 0 });
  expect(recordedChange(changeAt('.data.a', before, after))).toEqual({
    ...changeAt('.data.a'),
    expectedExcerpt: excerpt(before, [{ number: 2000, text: 'setting2000: on' }]),
    foundExcerpt: excerpt(after, [
      { number: 1, text: 'new' },
      { number: 2001, text: 'edited' },
    ]),
  });
});

test('an excerpt shows that a password changed, and is the same for every password', () => {
  const { expectedExcerpt, foundExcerpt } = recordedChange(
    changeAt('.data.a', file({ 7: 'password: tulip' }), file({ 7: 'password: forget-me-not' })),
  );
  expect(foundExcerpt.lines).toEqual([{ number: 7, text: `password: ${MASK}` }]);
  expect(foundExcerpt).toEqual(expectedExcerpt);
});

test('lines that do not fit are counted, and moved items differ', () => {
  const items = Array.from({ length: 5000 }, (_, i) => `item${i}`);
  const { foundExcerpt } = recordedChange(changeAt('.args', items, items.toReversed()));
  expect(foundExcerpt.lines[0]).toEqual({ number: 1, text: '"item4999"' });
  expect(foundExcerpt.lines.length + foundExcerpt.omittedLines).toBe(5000);
  expect(jsonBytes(foundExcerpt)).toBeLessThanOrEqual(16 * 1024);
});

test('a flood of keys hides no change elsewhere', () => {
  const flood = Array.from({ length: 5000 }, (_, i) => changeAt(`.metadata.annotations.k${i}`, 1, 2));
  const { changes, omittedChanges } = recordingOf([...flood, changeAt('.spec.image', 'a', 'b')]);
  expect([changes.at(-1).path, changes.length + omittedChanges]).toEqual(['.spec.image', 5001]);
});

test('any changes fit the bound, and each is shown or counted', () => {
  const text = fc
    .tuple(fc.constantFrom('a', '\0', '€', 'b\n'), fc.constantFrom(1, 4000, 16_000, 40_000))
    .map(([part, count]) => part.repeat(count));
  const change = fc.tuple(text, text, text).map(([key, a, b]) => changeAt(`.data[${JSON.stringify(key)}]`, a, b));
  fc.assert(
    fc.property(fc.array(change, { maxLength: 12 }), (exact) => {
      const { changes, omittedChanges = 0 } = recordingOf(exact);
      expect(jsonBytes(changes)).toBeLessThan(200 * 1024);
      expect(changes.length + omittedChanges).toBe(exact.length);
    }),
    { seed: 1, numRuns: 20 },
  );
});
