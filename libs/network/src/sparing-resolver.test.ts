import { sparingResolver } from './sparing-resolver';

test('a silent name takes one turn, and a name that has had an answer does not wait for it', async () => {
  const asked: string[] = [];
  let giveUp: (error: Error) => void;
  const resolve = sparingResolver((host) => {
    asked.push(host);
    if (host === 'silent') return new Promise((_, reject) => (giveUp = reject));
    return Promise.resolve([{ address: `10.0.0.${asked.length}`, family: 4 }]);
  });
  const addressOf = async (host: string) => (await resolve(host))[0].address;
  expect([await addressOf('known'), await addressOf('known')]).toEqual(['10.0.0.1', '10.0.0.2']);

  const silent = Promise.allSettled([resolve('silent'), resolve('silent')]);
  const keepAlive = setInterval(() => {}, 1000);
  expect(await addressOf('known').finally(() => clearInterval(keepAlive))).toBe('10.0.0.2');
  expect(asked).toEqual(['known', 'known', 'silent']);
  giveUp(new Error('timed out'));
  expect((await silent).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(await addressOf('known')).not.toBe('10.0.0.2');
});
