import { Readable } from 'node:stream';
import fc from 'fast-check';
import { jsonChunks } from './replies';

const chunksOf = (value) => Readable.from(jsonChunks(value)).toArray();

test('the chunks of a reply join up to what JSON.stringify gives', async () => {
  const value = fc.object({ key: fc.constantFrom('items', 'spec', 'manifests', 'other'), values: [fc.jsonValue()] });
  const property = fc.asyncProperty(value, async (reply) => {
    expect((await chunksOf({ ...reply, absent: undefined })).join('')).toBe(JSON.stringify(reply));
  });
  await fc.assert(property, { seed: 1 });
});

test('no chunk holds all of a long list', async () => {
  const chunks = await chunksOf({ spec: { manifests: Array(10).fill('x'.repeat(300_000)) } });
  expect(Math.max(...chunks.map(({ length }) => length))).toBeLessThan(600_000);
});
