import { contestedUntil, withReverts } from './contest';
import { holdOf } from './hold';

const MINUTE = 60_000;

test('a path is contested after five reverts in five minutes, and its delay doubles up to five minutes', () => {
  let [contests, now] = [{}, 0];
  const delays = Array.from({ length: 15 }, () => {
    const detectedAt = (now += 1000);
    now = contestedUntil(contests, '.a', detectedAt) ?? now;
    contests = withReverts(contests, ['.a'], detectedAt, now);
    return (now - detectedAt) / 1000;
  });
  expect(delays).toEqual([0, 0, 0, 0, 0, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  expect([contestedUntil(contests, '.b', now), contestedUntil(contests, '.a', now + 5 * MINUTE)]).toEqual([
    undefined,
    undefined,
  ]);
});

test('reverts that are far apart never contest a path', () => {
  const contests = [0, 2, 4, 6, 8, 10].reduce((rest, at) => withReverts(rest, ['.a'], at * MINUTE, at * MINUTE), {});
  expect(contestedUntil(contests, '.a', 10 * MINUTE)).toBeUndefined();
});

test('a hold lasts at most a day from when it was first seen, and needs a real time', () => {
  const held = (value: string) => ({
    apiVersion: 'v1',
    kind: 'A',
    metadata: { name: 'a', annotations: { 'plumbline.dev/hold-until': value } },
  });
  const far = held('2999-01-01T00:00:00+02:00');
  const first = holdOf(far, undefined, 0);
  expect([first?.until, holdOf(far, first, 600 * MINUTE)?.until]).toEqual([1440 * MINUTE, 1440 * MINUTE]);
  expect(holdOf(held('1970-01-01T00:10:00Z'), first, 0)?.until).toBe(10 * MINUTE);
  expect(holdOf(held('tomorrow'), undefined, 0)).toBeUndefined();
});
