import fc from 'fast-check';
import { ownPath } from './return-path';

test('a path of the service stays', () => {
  expect(ownPath('/t/acme/drift?state=open#top')).toBe('/t/acme/drift?state=open#top');
});

test('whatever is asked for, a browser stays at the service', () => {
  const piece = fc.constantFrom(
    '/',
    '\\',
    '.',
    '..',
    '%2f',
    '%2e',
    '\t',
    '\n',
    '@',
    ':',
    'https:',
    'other.test',
    '?',
    ' ',
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 7 }), (pieces) => {
      for (const given of [pieces.join(''), `/${pieces.join('')}`]) {
        expect(new URL(ownPath(given), 'https://own.test/auth/callback').origin).toBe('https://own.test');
        expect(ownPath(given)).toMatch(/^\/[\x21-\x7e]*$/);
      }
    }),
    { seed: 20, numRuns: 5000 },
  );
});
