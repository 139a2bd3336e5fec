import { joinParts, settlingRule, summaryOf } from './summary';

const change = (path: string, manager: string | null) => ({
  path,
  change: 'changed' as const,
  manager,
  operation: null,
});

test('a summary groups paths by manager, and never guesses one', () => {
  expect(summaryOf([change('.spec.a', 'kubectl'), change('.spec.b', null), change('.spec.c', 'kubectl')])).toBe(
    'spec.a, spec.c set by kubectl and spec.b set by another manager',
  );
});

test('the settling rule names a contested path, or the parent of keys that are new each time', () => {
  const added = { ...change('.data["stamp.9"]', 'rival'), change: 'added' as const };
  const pathsOf = (contests: object) => settlingRule({ kind: 'A' }, [added], { contests }).paths;
  expect(pathsOf({ '*': { times: [], delayMs: 2000 } })).toEqual(['.data']);
  expect(pathsOf({ [added.path]: { times: [], delayMs: 2000 } })).toEqual([added.path]);
});

test('parts are sorted, and past a kilobyte only counted', () => {
  expect(joinParts(['b', 'a'])).toBe('a; b');
  const message = joinParts(Array.from({ length: 30 }, (_, i) => `${i}`.padEnd(98, '.')));
  expect([message.split('; ').length, message.endsWith('; and 20 more')]).toEqual([11, true]);
});
