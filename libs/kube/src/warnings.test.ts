import fc from 'fast-check';
import { warningsIn } from './warnings';

test('any texts come back from the header that a server and a proxy make of them', () => {
  const header = (texts) => texts.map((text) => `299 - "${text.replace(/["\\]/g, '\\$&')}"`).join(', ');
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '"', '\\', ', 299 - ', ' ') });
  fc.assert(
    fc.property(fc.array(text), (texts) => {
      expect(warningsIn(Buffer.from(header(texts)).toString('latin1'))).toEqual(texts);
    }),
    { seed: 3 },
  );
  expect(warningsIn('110 proxy "Response is stale"')).toEqual([]);
});
