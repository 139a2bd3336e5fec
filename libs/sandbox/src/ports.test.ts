import { freePort } from './ports';

test('a port that nothing listens on yet is not given to another sandbox', async () => {
  const port = await freePort();
  jest.resetModules();
  const another = await import('./ports');
  expect(await another.freePort(port)).not.toBe(port);
  expect(await freePort(port)).toBe(port);
});
