import { judge } from './wait';

/** `Ready True 2` is that condition at generation 2, and a fourth word is its reason. */
function outcome(goal, ...lines) {
  const conditions = lines.map((line) => {
    const [type, status, generation, reason = 'Progressing'] = line.split(' ');
    return { type, status, observedGeneration: Number(generation), reason, message: type };
  });
  try {
    return 'done' in judge('shop', 2, goal, conditions) ? 0 : 'waits';
  } catch (error) {
    return error.exitCode;
  }
}

test.each([
  ['ready', ['Applied True 2', 'Ready True 2'], 0],
  ['ready', ['Applied True 2', 'Ready False 2'], 'waits'],
  ['applied', ['Applied True 2', 'Ready False 2'], 0],
  ['ready', ['Applied True 1', 'Ready True 1'], 'waits'],
  ['ready', ['Applied False 1', 'Stalled True 1'], 'waits'],
  ['ready', ['Applied False 2', 'Stalled True 2'], 3],
  ['ready', ['Applied True 3', 'Ready True 3'], 4],
  ['ready', ['Ready True 1', 'Paused True 2'], 4],
  ['ready', ['Ready True 2', 'Paused True 2'], 0],
  ['ready', ['Applied False 2 Observing'], 0],
  ['ready', [], 'waits'],
])('waiting for generation 2 to be %s, with %j: %s', (goal, conditions, expected) => {
  expect(outcome(goal, ...conditions)).toBe(expected);
});
