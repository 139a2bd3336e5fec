import fc from 'fast-check';
import { MASK } from './mask';
import { withoutQuotations } from './quotations';

const binary = Buffer.from([0x61, 0xe2, 0x82, 0xff, 0x62, 0x63, 0x01]).toString('base64');

test.each([
  ['a&b<c>\u2028', String.raw`a\u0026b\u003cc\u003e\u2028`],
  ['a&é\u00a0\x07\v\x7f\u{e0001}', String.raw`a&é\u00a0\a\v\x7f\U000e0001`],
  ['a&"b\\n', String.raw`a\\u0026\\\"b\\\\n`],
  [String.raw`a\u0026b`, String.raw`a\u0026b`],
  [binary, String.raw`a\xe2\x82\xffbc\x01`],
  [binary, String.raw`a\ufffd\ufffd\ufffdbc\u0001`],
  ['word', '0x77, 0x6f, 0x72, 0x64'],
  ['word', '119 111 114 100'],
])('%j is found as %s', (value, quoted) => {
  expect(withoutQuotations(`got\\t"${quoted}"\\n`, [value])).toBe(`got\\t"${MASK}"\\n`);
});

test('no part of a value stays, however it is escaped and wherever the message is cut', () => {
  const value = fc.array(fc.constantFrom(...'&<"\\\né😀'), { minLength: 2 }).map((marks) => `Z${marks.join('Z')}Z`);
  const asGo = (text) => JSON.stringify(text).replace(/[&<]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);
  fc.assert(
    fc.property(value, fc.integer({ min: 1, max: 300 }), (word, count) => {
      const once = asGo(Array(count).fill(word));
      for (const text of [once, asGo(once)]) expect(withoutQuotations(text, [word])).not.toContain('Z');
    }),
    { seed: 1 },
  );
});
