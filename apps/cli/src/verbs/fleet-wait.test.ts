import { judgeFleet } from './fleet-wait';

test.each([
  [2, 'complete', ['ready', 'conflict'], 0],
  [2, 'complete', ['ready', 'progressing'], 'waits'],
  [2, 'progressing', ['ready', 'pending'], 'waits'],
  [2, 'halted', ['stalled', 'pending'], 3],
  [2, 'progressing', ['progressing pause', 'pending'], 4],
  [2, 'complete', ['ready hold'], 4],
  [3, 'complete', ['ready'], 4],
  [2, 'deleting', [], 4],
  [2, 'complete', [], 4],
])('waiting for generation 2 of a fleet at %d that is %s, with %j: %s', (generation, state, lines, expected) => {
  const members = lines.map((line) => ({ workspace: 'a', state: line.split(' ')[0], keptBy: line.split(' ')[1] }));
  const outcome = () => {
    try {
      return 'done' in judgeFleet({ name: 'base', generation, status: { state, members } }, 2) ? 0 : 'waits';
    } catch (error) {
      return error.exitCode;
    }
  };
  expect(outcome()).toBe(expected);
});
