import fc from 'fast-check';
import { definition } from '../test/samples';
import { checkValues, compileBlueprint } from '.';

const blueprint = compileBlueprint(
  definition([], {
    types: {
      Port: { name: 'string | required=true', number: 'integer | default=80 minimum=1 maximum=65535' },
      Title: 'string | required=true minLength=2 maxLength=5',
    },
    spec: {
      title: 'Title',
      note: String.raw`string | default="say \"a | b\"" description="With spaces"`,
      tier: 'string | enum="free, paid" immutable=true',
      cpu: String.raw`string | pattern="^\d+m$"`,
      ratio: 'float | validation="self * 2.0 <= 4.0"',
      ports: '[]Port | listType=map listMapKey=name maxItems=2',
      zones: '[]string | uniqueItems=true default=["a", "b"]',
      limits: 'map[string]integer',
      extra: 'object',
      log: { file: { rotate: 'boolean | default=true' } },
      owner: { name: 'string | required=true', team: 'string | default=none' },
    },
  }),
);

test('defaults are filled in at every level, but no object with a required field is made up', () => {
  expect(checkValues(blueprint, { title: 'ab', note: null, ports: [{ name: 'web' }], ratio: 2 })).toEqual({
    title: 'ab',
    note: 'say "a | b"',
    ratio: 2,
    ports: [{ name: 'web', number: 80 }],
    zones: ['a', 'b'],
    log: { file: { rotate: true } },
  });
});

test.each([
  [{ title: undefined }, '.values.title: is required'],
  [{ title: 12 }, '.values.title: must be a string'],
  [{ title: '😀' }, '.values.title: must have at least 2 characters'],
  [{ title: 'hunter2' }, '.values.title: must have at most 5 characters'],
  [{ tier: 'gold' }, '.values.tier: must be one of free, paid'],
  [{ cpu: '2' }, String.raw`.values.cpu: must match ^\d+m$`],
  [{ ratio: 2.5 }, '.values.ratio: must satisfy self * 2.0 <= 4.0'],
  [{ ports: [{ name: 'a', number: 0 }] }, '.values.ports[0].number: must be at least 1'],
  [{ ports: [{ name: 'a' }, { name: 'a', number: 1 }] }, '.values.ports: must not hold two items with the same name'],
  [{ zones: ['a', 'a'] }, '.values.zones: must not hold two items that are equal'],
  [{ limits: { a: 1.5 } }, '.values.limits.a: must be an integer'],
  [{ owner: {} }, '.values.owner.name: is required'],
  [
    { titel: 'x', constructor: 1 },
    ".values.titel: is not in the blueprint's schema; .values.constructor: is not in the blueprint's schema",
  ],
  [{ extra: { list: Array(400_000).fill(0) } }, '.values: checking them takes more than 300000 steps'],
])('case %# is refused with its path and without its value', (values, message) => {
  expect(() => checkValues(blueprint, { title: 'ab', ...values })).toThrow(new Error(message));
});

test('an immutable field may be set, and then not changed', () => {
  const paid = checkValues(blueprint, { title: 'ab', tier: 'paid' }, checkValues(blueprint, { title: 'ab' }));
  expect(checkValues(blueprint, { title: 'cd', tier: 'paid' }, paid).title).toBe('cd');
  expect(() => checkValues(blueprint, { title: 'ab', tier: 'free' }, paid)).toThrow('.values.tier: is immutable');
});

test('checked values pass again unchanged', () => {
  const values = fc.record(
    {
      title: fc.stringMatching(/^[a-z]{2,5}$/),
      limits: fc.dictionary(fc.string(), fc.integer()),
      extra: fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })),
      log: fc.constantFrom({}, { file: {} }, { file: { rotate: false } }),
    },
    { requiredKeys: ['title'] },
  );
  const property = fc.property(values, (given) => {
    const checked = checkValues(blueprint, given);
    expect(checked).toMatchObject(given);
    expect(checkValues(blueprint, checked)).toEqual(checked);
  });
  fc.assert(property, { seed: 8 });
});
