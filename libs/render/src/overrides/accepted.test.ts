import { parsePath, refOf, withValueAt } from '@plumbline/model';
import fc from 'fast-check';
import { acceptedOverride, withoutLapsed } from '..';
import { applyOverride } from './apply-overrides';

const farm = {
  apiVersion: 'example.test/v1',
  kind: 'Farm',
  metadata: { name: 'farm', namespace: 'shop', finalizers: ['x/a', 'x/b'] },
  spec: {
    size: 1,
    limits: { cpu: 1, memory: 1 },
    doors: [{ port: 1, note: 'a' }, { port: 2 }, { port: 3 }],
    pools: [{ size: 1 }, { size: 2 }],
    args: ['a', 'b'],
    grid: [[1, 2]],
    sinks: [{ to: 'a' }],
  },
};

const EDITS = Object.entries({
  '.spec.size': 5,
  '.spec.limits': { cpu: 2 },
  '.spec.doors[port=1,protocol="TCP"].note': undefined,
  '.spec.doors[port=2,protocol="TCP"]': undefined,
  '.spec.doors[port=3,protocol="TCP"]': { port: 3, protocol: 'TCP', note: 'c' },
  '.spec.pools[1].size': 9,
  '.spec.args[0]': 'z',
  '.spec.grid[0][1]': 7,
  '.spec.sinks': [{ to: 'b' }],
  '.metadata.annotations["a.io/b"]': 'c',
  '.metadata.finalizers[="x/a"]': undefined,
  '.metadata.finalizers[="x/c"]': 'x/c',
}).map(([path, value]) => ({ path: parsePath(path), value }));

const accept = (edits) =>
  acceptedOverride(
    refOf(farm),
    edits.map(({ path, value }) => ({ path, found: value })),
    { reason: 'agreed' },
  );
const specOf = (...manifests) => ({ namespace: 'shop', mode: 'revert', adopt: false, manifests });
const changed = (path, value) => specOf(withValueAt(farm, parsePath(path), value));
const pathsLeft = (after) => withoutLapsed([accept(EDITS)], specOf(farm), after)[0].accepted.paths;
const lapsedBy = (after) => accept(EDITS).accepted.paths.filter((path) => !pathsLeft(after).includes(path));

test('any accepted edits become the desired state', () => {
  fc.assert(
    fc.property(fc.subarray(EDITS), (edits) => {
      const result = applyOverride(farm, accept(edits), {});
      // A key that the server defaults is written out by the patch.
      const withoutDefault = (object) =>
        JSON.parse(JSON.stringify(object, (key, value) => (key === 'protocol' ? undefined : value)));
      const expected = edits.reduce((object, { path, value }) => withValueAt(object, path, value), farm);
      expect(withoutDefault(result)).toEqual(withoutDefault(expected));
    }),
    { seed: 1 },
  );
});

test('a path that lapses leaves the patch of the others', () => {
  for (const edit of EDITS) {
    const after = specOf(withValueAt(farm, edit.path, edit.value));
    const [left] = withoutLapsed([accept(EDITS)], specOf(farm), after);
    const others = accept(EDITS.filter((other) => other !== edit));
    expect([left.patch, left.accepted]).toEqual([others.patch, others.accepted]);
  }
});

test('a path outlives a change to its neighbours', () => {
  expect(lapsedBy(changed('.spec.pools[1].name', 'b'))).toEqual([]);
});

test('a path lapses when its item goes or moves', () => {
  const override = accept([{ path: parsePath('.spec.doors[port=2].note'), value: 'b' }]);
  expect(withoutLapsed([override], specOf(farm), changed('.spec.doors[port=2]', undefined))).toEqual([]);
  expect(lapsedBy(changed('.spec.pools', [{ size: 1 }, { size: 2, name: 'new' }, { size: 2 }]))).toEqual([
    '.spec.pools[1].size',
  ]);
});

test('an accepted override follows its child to a new version, goes with it, and no other override lapses', () => {
  const written = { target: { kind: 'Farm' }, patch: { spec: { size: 3 } } };
  const [moved] = withoutLapsed([accept(EDITS)], specOf(farm), changed('.apiVersion', 'example.test/v2'));
  expect(moved.target.apiVersion).toBe('example.test/v2');
  expect(withoutLapsed([accept(EDITS), written], specOf(farm), changed('.metadata.name', 'other'))).toEqual([written]);
});

test('what a patch cannot say is refused', () => {
  expect(() => accept([{ path: [], value: undefined }])).toThrow('remove it from the manifests');
  expect(() => accept([{ path: parsePath('.spec.a'), value: { $patch: 'delete' } }])).toThrow('directive');
});
