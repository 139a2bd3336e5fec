import fc from 'fast-check';
import { placesOf, type Placed } from './places';
import { compareForRemoval, positionOf } from './position';
import { childrenAllow, compareTurns, type Turn } from './turns';
import { WAVE } from './waves';

const KINDS = {
  Namespace: 'v1',
  ConfigMap: 'v1',
  ServiceAccount: 'v1',
  Deployment: 'apps/v1',
  APIService: 'apiregistration.k8s.io/v1',
  Widget: 'example.test/v1',
};
type Kind = keyof typeof KINDS;
type Given = Pick<Placed, 'id' | 'wave' | 'dependencies'> & { kind: Kind };

function removalOrderOf(children: Given[]): string[] {
  const typeOf = ({ kind }: Given) => ({ apiVersion: KINDS[kind], kind });
  const places = placesOf(children.map((one) => ({ ...one, name: one.id, tier: positionOf(typeOf(one)).tier })));
  const at = (one: Given) => positionOf(typeOf(one), { place: places.get(one.id) });
  return children.toSorted((a, b) => compareForRemoval(at(a), at(b))).map(({ id }) => id);
}

const child = (id: string, kind: Kind, wave?: number, ...dependencies: string[]): Given => ({
  id,
  kind,
  wave,
  dependencies,
});

test('the waves leave in reverse, and a Namespace with no wave last', () => {
  const children = [
    child('space', 'Namespace'),
    child('db', 'Widget', -5),
    child('app', 'ConfigMap', 1),
    child('plain', 'Deployment'),
  ];
  expect(removalOrderOf(children)).toEqual(['app', 'plain', 'db', 'space']);
});

test('a workload leaves before the custom resource that it depends on, and that still before its operator', () => {
  const children = [
    child('operator', 'Deployment'),
    child('db', 'Widget'),
    child('app', 'Deployment', undefined, 'db'),
  ];
  expect(removalOrderOf(children)).toEqual(['app', 'db', 'operator']);
});

test.each([
  [[child('a', 'Widget', 0, 'b'), child('b', 'Widget', 0, 'a'), child('c', 'Widget', 0, 'a')], 'in a cycle: a, b, a'],
  [[child('a', 'Widget', 1, 'b'), child('b', 'Widget', 2)], 'a in wave 1 depends on b in wave 2, which is a cycle'],
])('a cycle is refused with its members', (children, message) => {
  expect(() => removalOrderOf(children)).toThrow(message);
});

test('whatever their kinds, a child leaves before those that it depends on', () => {
  const kinds = fc.constantFrom(...(Object.keys(KINDS) as Kind[]).filter((kind) => kind !== 'Namespace'));
  const drawn = fc.array(fc.tuple(kinds, fc.nat(2), fc.array(fc.nat(), { maxLength: 3 })), { maxLength: 12 });
  const property = fc.property(drawn, (list) => {
    const children = list
      .toSorted(([, a], [, b]) => a - b)
      .map(([kind, wave, picks], i) => child(`${i}`, kind, wave, ...(i ? picks.map((pick) => `${pick % i}`) : [])));
    const order = removalOrderOf(children);
    for (const { id, dependencies } of children)
      for (const dependency of dependencies) expect(order.indexOf(id)).toBeLessThan(order.indexOf(dependency));
  });
  fc.assert(property, { seed: 16, numRuns: 300 });
});

test('a chain of 20,000 dependencies gets its depths, whichever way it is written', () => {
  const chain = Array.from({ length: 20_000 }, (_, i): Placed => ({
    id: `${i}`,
    name: '',
    tier: 'setting',
    dependencies: i ? [`${i - 1}`] : [],
  }));
  for (const children of [chain, chain.toReversed()]) expect(placesOf(children).get('19999')?.depth).toBe(19_999);
});

test('hooks go by phase, weight, name and kind', () => {
  const turn = (name: string, rest: Partial<Turn> = {}): Turn => ({
    name,
    phase: 'before',
    wave: 0,
    weight: 0,
    goesLast: false,
    stage: 3,
    ...rest,
  });
  const expected = [
    turn('z', { wave: -1 }),
    turn('a', { stage: 1 }),
    turn('a'),
    turn('b', { stage: 1 }),
    turn('a', { goesLast: true }),
    turn('a', { phase: 'wave', wave: -9 }),
    turn('a', { phase: 'after', wave: -9 }),
  ];
  expect(expected.toReversed().sort(compareTurns)).toEqual(expected);
});

test.each<[Turn['phase'], number, number, boolean]>([
  ['before', WAVE.prerequisites, WAVE.end, false],
  ['before', -100, -100, true],
  ['wave', 0, WAVE.end, false],
  ['wave', 1, 1, false],
  ['wave', 1, 2, true],
])(
  'a hook %s in wave 1, with wave %d not ready and %d not applied, may start: %s',
  (phase, firstUnready, firstUnapplied, may) => {
    expect(childrenAllow({ phase, wave: 1 }, { firstUnready, firstUnapplied })).toBe(may);
  },
);
