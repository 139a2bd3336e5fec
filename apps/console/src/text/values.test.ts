import fc from 'fast-check';
import { linkOf, shortPair, valueText } from './values';

test.each([
  ['https://git.example/shop/commit/1', 'https://git.example/shop/commit/1'],
  ['HTTPS://git.example', 'https://git.example/'],
  ...['http://git.example', 'javascript:alert(1)//https://a', ' https://git.example', '//git.example', 'https://'].map(
    (one) => [one, undefined],
  ),
  ['https://git.example@other.example', undefined],
  ['https://git.example and more', undefined],
])('the link of %j is %j', (source, link) => expect(linkOf(source!)).toBe(link));

test('values that differ never read alike, however short they are cut', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'a', 'a', 'b', ' ', '\u00a0', '\u200b', '\u202e', '\n', '\\'),
    maxLength: 80,
  });
  const property = fc.property(text, text, text, (start, one, other) => {
    fc.pre(one !== other);
    const pair = shortPair(valueText(start + one), valueText(start + other), 36);
    expect(pair[0]).not.toBe(pair[1]);
    for (const cut of pair) expect(cut).toMatch(/^[ -~…]{1,36}$/);
  });
  fc.assert(property, { seed: 1 });
});

test('a text is not taken for the number that it spells', () => {
  expect([valueText('5'), valueText(5), valueText(null), valueText(undefined)]).toEqual(['"5"', '5', 'null', '']);
});
