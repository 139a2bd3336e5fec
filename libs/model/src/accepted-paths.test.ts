import { amendedSpec, fatesOf, firstExpiryOf, withoutExpired } from './accepted-paths';

const edit = (name, paths, expiresAt?) => ({
  target: { apiVersion: 'apps/v1', kind: 'Deployment', name },
  patch: {},
  accepted: { reason: 'x', paths, expiresAt },
});

test('a path lapses if it was sent and is gone, and is dropped if it was not sent. Its version does not count', () => {
  const moved = { ...edit('web', ['.a']), target: { apiVersion: 'apps/v2', kind: 'Deployment', name: 'web' } };
  const specs = [[edit('web', ['.a', '.b']), edit('db', ['.a'])], [edit('web', ['.a', '.b'])], [moved]];
  const fates = fatesOf(...specs.map((overrides) => ({ overrides })));
  expect(fates.map(({ override, path, fate }) => `${override.target.name} ${path} ${fate}`)).toEqual([
    'web .b lapses',
    'db .a dropped',
    'web .a stays',
  ]);
});

test('edits expire by their instants, however those are spelt', () => {
  const overrides = [
    edit('a', ['.a'], '2026-01-01T11:00:00Z'),
    edit('b', ['.a'], '2026-01-01T12:00:00+02:00'),
    edit('c', ['.a']),
  ];
  const first = firstExpiryOf({ overrides });
  expect(first.toISOString()).toBe('2026-01-01T10:00:00.000Z');
  expect(withoutExpired(overrides, first.getTime()).map(({ target }) => target.name)).toEqual(['a', 'c']);
  expect(firstExpiryOf({ overrides: overrides.slice(2) })).toBeNull();
});

test('an amendment takes no adoption from a revision that is still to be applied, and repeats none that is over', () => {
  const spec = { adopt: true, rotate: ['Secret/db'], source: 'git' };
  expect(amendedSpec(spec, [], false)).toEqual({ adopt: true, rotate: ['Secret/db'] });
  expect(amendedSpec(spec, [], true)).toEqual({ adopt: false });
});
