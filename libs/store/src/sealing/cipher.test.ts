import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { Cipher, KeyError } from './cipher';

const key = (id) => `${id}:${randomBytes(32).toString('base64')}`;
const [old, next] = [key('old'), key('next')];

test('what one key sealed opens after rotation, and with no byte or context changed', () => {
  const [before, after] = [new Cipher(old), new Cipher(`${next}, ${old}`)];
  const property = fc.property(fc.uint8Array(), fc.string(), fc.nat(), (plain, context, position) => {
    const sealed = before.seal(plain, context);
    expect(after.open(sealed, context)).toEqual(Buffer.from(plain));
    expect(() => after.open(sealed, `${context}x`)).toThrow(KeyError);
    expect(() => after.open(sealed.subarray(0, position % sealed.length), context)).toThrow(KeyError);
    sealed[position % sealed.length] ^= 1;
    expect(() => after.open(sealed, context)).toThrow(KeyError);
  });
  fc.assert(property, { seed: 1 });
});

test('the first key seals, with a new nonce each time', () => {
  const cipher = new Cipher(`${next},${old}`);
  const sealed = cipher.seal(Buffer.from('a'), 'c');
  expect(sealed).not.toEqual(cipher.seal(Buffer.from('a'), 'c'));
  expect(() => new Cipher(old).open(sealed, 'c')).toThrow('the key "next", which PLUMBLINE_ENCRYPTION_KEYS lacks');
});

test.each([
  [old.slice(4), /^key 1 must be an id/],
  [`${old},short:c2hvcnQ=`, /^key 2 must be an id/],
  [`${old},${key('old')}`, /two keys have the id "old"/],
])('bad keys are refused (%#)', (keys, message) => {
  expect(() => new Cipher(keys)).toThrow(message);
});
