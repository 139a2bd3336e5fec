import fc from 'fast-check';
import { covers, parsePath } from './field-path';
import { PathIndex } from './path-index';

test('the index finds what a scan of its patterns finds', () => {
  const step = fc.constantFrom(
    '.a',
    '.b',
    '[*]',
    '[0]',
    '[=1]',
    '[="1"]',
    '[id=1]',
    '[id="1",at=x]',
    '[at=x]',
    '["*"]',
  );
  const path = fc.array(step, { maxLength: 3 }).map((steps) => parsePath(steps.join('') || '.'));
  fc.assert(
    fc.property(fc.array(path, { maxLength: 20, size: 'max' }), path, (patterns, wanted) => {
      const index = new PathIndex(patterns.map((pattern, at) => [pattern, at]));
      const covering = [...patterns.keys()].filter((at) => covers(patterns[at], wanted));
      expect(index.covering(wanted).sort((a, b) => a - b)).toEqual(covering);
      expect(index.covers(wanted)).toBe(covering.length > 0);
      const isBelow = patterns.some(
        (pattern) => pattern.length > wanted.length && covers(pattern.slice(0, wanted.length), wanted),
      );
      expect([index.reachesInto(wanted), index.stepsBelow(wanted).length > 0]).toEqual([isBelow, isBelow]);
    }),
    { seed: 4, numRuns: 500 },
  );
});
