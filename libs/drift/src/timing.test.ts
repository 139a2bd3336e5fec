import type { Hold } from '@plumbline/model';
import { contestedUntil, withReverts } from './contest';
import { holdAnnotation, holdOf } from './hold';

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

test('a child is contested after ten reverts in a minute, whatever their paths, until a quiet minute has passed', () => {
  let [contests, now] = [{}, 0];
  const delays = Array.from({ length: 13 }, (_, round) => {
    const paths = Array.from({ length: 60 }, (_, i) => `.k${round}-${i}`);
    const detectedAt = (now += 1000);
    now = contestedUntil(contests, paths[0]!, detectedAt) ?? now;
    contests = withReverts(contests, paths, detectedAt, now);
    return (now - detectedAt) / 1000;
  });
  expect(delays).toEqual([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 4, 8]);
  expect([Object.keys(contests).length, contestedUntil(contests, '.new', now + MINUTE)]).toEqual([51, undefined]);
});

describe('a hold', () => {
  const HOUR = 60 * MINUTE;
  const FAR = '2999-01-01T00:00:00+02:00';
  /** The hold after the annotation has had these values at these hours. */
  const after = (...steps: [number, string | undefined][]) =>
    steps.reduce<Hold | undefined>((hold, [hour, value]) => holdOf(value, hold, hour * HOUR), undefined);

  test.each<[string, [number, string | undefined][], number]>([
    ['ends at its time', [[1, '1970-01-01T05:00:00Z']], 5],
    [
      'takes a duration from when it is first seen',
      [
        [1, '2h'],
        [2, '2h'],
      ],
      3,
    ],
    [
      'lasts a day at most',
      [
        [1, FAR],
        [20, FAR],
      ],
      25,
    ],
    [
      'can be renewed within its day',
      [
        [1, '2h'],
        [2, '5h'],
      ],
      7,
    ],
    [
      'is not renewed past its day',
      [
        [1, FAR],
        [24, '10h'],
      ],
      25,
    ],
    [
      'is not renewed by taking it off and on',
      [
        [1, FAR],
        [24, undefined],
        [24.1, FAR],
      ],
      25,
    ],
    [
      'is not renewed by way of a bad value',
      [
        [1, FAR],
        [24, 'soon'],
        [24.1, FAR],
      ],
      25,
    ],
    [
      'ends when it is taken off',
      [
        [1, FAR],
        [3, undefined],
      ],
      3,
    ],
    [
      'can begin anew an hour after its end',
      [
        [1, FAR],
        [25.5, '1h'],
        [26, '3h'],
      ],
      29,
    ],
  ])('%s', (_, steps, hour) => {
    expect(after(...steps)?.until).toBe(hour * HOUR);
  });

  test('outlasts a bad value', () => {
    expect(after([1, '2h'], [2, 'soon'])).toMatchObject({ until: 3 * HOUR, refusal: 'unreadable' });
  });

  test.each<[string | undefined, number, string | undefined]>([
    ['2h', 3, '1970-01-01T03:00:00.000Z'],
    [FAR, 3, '1970-01-01T03:00:00.000Z'],
    [undefined, 3, '1970-01-01T03:00:00.000Z'],
    ['1970-01-01T05:00:00+02:00', 3, '1970-01-01T05:00:00+02:00'],
    ['1970-01-01T01:00:00Z', 1, '1970-01-01T01:00:00Z'],
    ['2h', 1, undefined],
    [FAR, 1, undefined],
    ['soon', 0, undefined],
  ])('at hour 2, shows %s with its end at hour %d as %s', (text, end, shown) => {
    expect(holdAnnotation({ until: end * HOUR }, text, 2 * HOUR)).toBe(shown);
  });

  test('says why it holds nothing', () => {
    const refusals = [after([1, 'tomorrow']), after([1, '']), after([1, FAR], [25.5, '1h']), after([1, '2h'])];
    expect(refusals.map((hold) => hold?.refusal)).toEqual(['unreadable', 'unreadable', 'spent', undefined]);
  });

  test('that release 0.1.0 stored is not renewed past its end', () => {
    expect(holdOf('10h', { value: FAR, until: 25 * HOUR }, 24 * HOUR)?.until).toBe(25 * HOUR);
  });
});
