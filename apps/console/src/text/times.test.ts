import { relativeTime } from './times';

test.each([
  [-5, 'just now'],
  [5, 'just now'],
  [40, 'in under a minute'],
  [-90 * 60, '90 min ago'],
  [2 * 3600, 'in 2 h'],
  [-3 * 86_400, '3 d ago'],
])('%d s from now is %s', (seconds, text) => expect(relativeTime(seconds * 1000, 0)).toBe(text));
