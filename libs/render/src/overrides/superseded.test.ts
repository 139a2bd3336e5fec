import { parsePath, refOf, valueAt, withValueAt, type Override } from '@plumbline/model';
import fc from 'fast-check';
import { acceptedOverride, withoutSuperseded } from '..';
import { applyOverride } from './apply-overrides';

const farm = {
  apiVersion: 'example.test/v1',
  kind: 'Farm',
  metadata: { name: 'farm', namespace: 'shop', finalizers: ['x/a'] },
  spec: { limits: { cpu: 1 }, doors: [{ port: 1 }, { port: 2 }], pools: [{ size: 1 }] },
};

const accept = (edits: object, object = farm): Override =>
  acceptedOverride(
    refOf(object),
    Object.entries(edits).map(([path, found]) => ({ path: parsePath(path), found })),
    { reason: 'agreed' },
  );
const applied = (overrides: Override[]) => overrides.reduce((object, one) => applyOverride(object, one, {}), farm);

/** Each gives the edits that could be made to a live object next. */
const EDITS: ((live, value: number) => object)[] = [
  (_, value) => ({ '.spec.limits.cpu': value }),
  (_, value) => ({ '.spec.limits.cpu': value, '.spec.pools[0].size': value }),
  (_, value) => ({ '.spec.limits': { memory: value } }),
  (_, value) => ({ '.spec.pools': [{ size: value }] }),
  (live) => ({ '.metadata.finalizers[="x/b"]': live.metadata.finalizers.includes('x/b') ? undefined : 'x/b' }),
  ...[2, 3, 4].flatMap((port) => {
    const path = `.spec.doors[port=${port}]`;
    const toggled = (live) => (valueAt(live, parsePath(path)) ? undefined : { port });
    return [
      (live) => ({ [path]: toggled(live) }),
      (live, value) => (toggled(live) ? { [path]: { port } } : { [`${path}.note`]: value }),
      (live) => ({
        [path]: toggled(live),
        '.spec.doors': withValueAt(live, parsePath(path), toggled(live)).spec.doors.toReversed(),
      }),
    ];
  }),
];

test('dropping what is superseded changes no child, and keeps the overrides few', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(...EDITS), fc.nat(9)), { maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(steps, (edits) => {
      let [live, kept]: [object, Override[]] = [farm, []];
      for (const [edit, value] of edits) {
        const override = accept(edit(live, value));
        live = applyOverride(live, override, {});
        kept = [...withoutSuperseded(kept, override), override];
        expect(applied(kept)).toEqual(live);
      }
      expect(kept.length).toBeLessThan(16);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("another child's edit stays, and so does one that a hand-written override may build on", () => {
  const [first, second] = [accept({ '.spec.limits.cpu': 2 }), accept({ '.spec.limits.cpu': 3 })];
  const other = accept({ '.spec.limits.cpu': 2 }, { ...farm, metadata: { ...farm.metadata, name: 'other' } });
  const written = { target: { kind: 'Farm' }, patch: { spec: { limits: { memory: 1 } } } };
  expect(withoutSuperseded([first, other], second)).toEqual([other]);
  expect(withoutSuperseded([first, written, first], second)).toEqual([first, written]);
});
