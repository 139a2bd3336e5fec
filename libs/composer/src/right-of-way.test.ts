import { setImmediate } from 'node:timers/promises';
import { RightOfWay } from './right-of-way';

test('a step waits for a pass that has begun, also for one that fails', async () => {
  const [rightOfWay, order] = [new RightOfWay(), [] as string[]];
  rightOfWay.claim(
    setImmediate()
      .then(() => setImmediate())
      .then(() => Promise.reject(order.push('pass'))),
  );
  await rightOfWay.giveWay().then(() => order.push('step'));
  expect(order).toEqual(['pass', 'step']);
});

test('steps go on although passes keep beginning and none ends', async () => {
  const rightOfWay = new RightOfWay();
  const claim = () => rightOfWay.claim(new Promise(() => {}));
  const storm = setInterval(claim, 1);
  let steps = 0;
  for (claim(); steps < 500; steps++) await rightOfWay.giveWay().then(claim);
  clearInterval(storm);
  expect(steps).toBe(500);
}, 10_000);
