import { parseDuration } from './duration';
import { durationSchema } from './text';

test.each([
  ['0', 0],
  ['1h30m', 5_400_000],
  ['1.5s', 1500],
  ['.5m', 30_000],
  ['1m5ms', 60_005],
  ['2000us', 2],
])('%s is %d ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '5', 'h', '1d', '-1s', '1h 30m', '1s!', '1e3s'])('%j is no duration', (text) =>
  expect(parseDuration(text)).toBeUndefined(),
);

test('users may give from a millisecond to a year', () => {
  const fits = (text) => durationSchema.safeParse(text).success;
  expect(['0', '1ns', '1ms', '8784h', '8785h'].map(fits)).toEqual([false, false, true, true, false]);
});
