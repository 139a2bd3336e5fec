import fc from 'fast-check';
import { grantTermsSchema, matchesClaims } from './grant';

const claims = {
  iss: 'https://issuer.test',
  sub: 'repo:acme/shop:ref:refs/heads/main',
  repository_id: '4711',
  run: 7,
  protected: true,
  groups: ['/ops/eu', 'shop'],
  'https://acme.test/roles': ['deployer'],
  'kubernetes.io': { namespace: 'ci', 'a/b': 'c' },
  ...{ empty: '', none: [], nothing: null },
};

test.each([
  [{ repository_id: '4711', sub: 'repo:acme/*' }, true],
  [{ repository_id: '4711', sub: 'repo:other/*' }, false],
  [{ repository_id: '471' }, false],
  [{ repository_id: 4711, run: '7', protected: true }, true],
  [{ groups: 'shop' }, true],
  [{ groups: '/ops/eu,shop' }, false],
  [{ groups: ['bank', '/ops/*'] }, true],
  [{ 'https://acme.test/roles': 'deployer' }, true],
  [{ '/kubernetes.io/namespace': 'ci', '/kubernetes.io/a~1b': 'c' }, true],
  [{ 'kubernetes.io.namespace': 'ci' }, false],
])('%j matches: %s', (match, matches) => {
  expect(matchesClaims(match, claims)).toBe(matches);
});

test.each(['absent', 'empty', 'none', 'nothing', 'kubernetes.io', 'constructor', '/constructor/name', '/sub/length'])(
  'the claim %s does not even match a star',
  (name) => expect(matchesClaims({ [name]: '*' }, claims)).toBe(false),
);

test('one more condition never lets more claims in', () => {
  const key = fc.constantFrom('a', 'b', 'c');
  const text = fc.constantFrom('x', 'y', 'xy');
  const glob = fc.constantFrom('x', 'y', 'x*', '*');
  const given = fc.dictionary(key, fc.oneof(text, fc.array(text)));
  fc.assert(
    fc.property(given, fc.dictionary(key, glob), fc.dictionary(key, glob), (some, match, more) => {
      if (matchesClaims({ ...more, ...match }, some)) expect(matchesClaims(match, some)).toBe(true);
    }),
    { seed: 20, numRuns: 1000 },
  );
});

test.each([{}, { sub: '' }, { sub: [] }, { sub: null }, { id: 2 ** 60 }, JSON.parse('{"__proto__": "x"}')])(
  'a grant cannot have the match %j',
  (match) => expect(grantTermsSchema.safeParse({ role: 'viewer', match }).success).toBe(false),
);
