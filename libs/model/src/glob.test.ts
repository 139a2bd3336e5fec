import fc from 'fast-check';
import { matchesGlob } from './glob';

test('a glob matches what the same regular expression does', () => {
  const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  fc.assert(
    fc.property(textOf('a', 'b', '*'), textOf('a', 'b'), (pattern, text) => {
      expect(matchesGlob(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('only the star is special', () => {
  expect(['a.c', 'a?c', '[a]bc', 'a*'].map((pattern) => matchesGlob(pattern, 'abc'))).toEqual([
    false,
    false,
    false,
    true,
  ]);
});
