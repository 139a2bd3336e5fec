import { relativeTime, withLocalTimes } from './times';

test.each([
  [-5, 'just now'],
  [5, 'just now'],
  [40, 'in under a minute'],
  [-90 * 60, '90 min ago'],
  [2 * 3600, 'in 2 h'],
  [-3 * 86_400, '3 d ago'],
])('%d s from now is %s', (seconds, text) => expect(relativeTime(seconds * 1000, 0)).toBe(text));

test("the end that a message names is in the browser's time zone", () => {
  const offset = jest.spyOn(Date.prototype, 'getTimezoneOffset').mockReturnValue(480);
  expect(withLocalTimes('paused until 2027-01-02T06:51:19.451Z: until 2027-13-02T06:51:19.451Z')).toBe(
    'paused until 2027-01-01 22:51:19: until 2027-13-02T06:51:19.451Z',
  );
  offset.mockRestore();
});
