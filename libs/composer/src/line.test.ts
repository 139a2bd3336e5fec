import { Line, PATIENCE_MS } from './line';

beforeAll(() => void jest.useFakeTimers());
afterAll(() => void jest.useRealTimers());

test('work for thousands of workspaces goes 32 at a time, and each caller gets its own result', async () => {
  const line = new Line();
  let [running, most] = [0, 0];
  const work = async (index: number) => {
    most = Math.max(most, ++running);
    await new Promise((resolve) => setTimeout(resolve, 10));
    running -= 1;
    if (index % 2) throw new Error(`${index}`);
    return index;
  };
  const indexes = [...Array(2000).keys()];
  const results = Promise.all(indexes.map((index) => line.run(() => work(index)).catch(({ message }) => message)));
  await jest.runAllTimersAsync();
  expect(await results).toEqual(indexes.map((index) => (index % 2 ? `${index}` : index)));
  expect(most).toBe(32);
});

test('work that hangs keeps the next waiting for a second', async () => {
  const line = new Line();
  for (let count = 0; count < 32; count++) void line.run(() => new Promise(() => {}));
  const next = jest.fn(async () => {});
  void line.run(next);
  await jest.advanceTimersByTimeAsync(PATIENCE_MS - 1);
  expect([next.mock.calls.length, line.hasWaiting]).toEqual([0, true]);
  await jest.advanceTimersByTimeAsync(1);
  expect([next.mock.calls.length, line.hasWaiting]).toEqual([1, false]);
});
