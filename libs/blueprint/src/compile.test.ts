import fc from 'fast-check';
import { configMap, definition } from '../test/samples';
import { checkValues, compileBlueprint, evaluate } from '.';

const withField = (a: unknown, types?: object) => definition([], { spec: { a }, types });
const withData = (data: unknown, more?: object) =>
  definition([configMap('one', data, more)], { spec: { n: 'integer' } });

test('a blueprint is named after its schema', () => {
  const schema = { kind: 'NetworkPolicy', group: 'example.com', scope: 'Cluster' };
  expect(compileBlueprint(definition([], schema))).toMatchObject({
    apiVersion: 'example.com/v1',
    plural: 'networkpolicies',
    namespaced: false,
  });
});

test('a last marker may be a sentence without quotes', () => {
  const blueprint = compileBlueprint(withField('string | minLength=1 default=a role for the shop'));
  expect(checkValues(blueprint, {})).toEqual({ a: 'a role for the shop' });
});

const bomb = Object.fromEntries(
  Array.from({ length: 12 }, (_, i) => [
    `T${i}`,
    Object.fromEntries([...'abcdef'].map((name) => [name, i ? `T${i - 1}` : 'string'])),
  ]),
);

test.each([
  [null, 'expected object'],
  [definition([], { kind: 'shop' }), '.spec.schema.kind: must be an upper-case letter'],
  [withField('int'), '.spec.schema.spec.a: unknown type "int"'],
  [withField(['string']), '.spec.schema.spec.a: must be a mapping'],
  [withField('string | colour=red'), 'unknown marker colour'],
  [withField('string | default=two words required=true'), '"words" is not a marker'],
  [withField('string | default=one required'), '"required" is not a marker'],
  [withField('string | default="open'), 'unclosed quote'],
  [withField('integer | default=0 minimum=1'), '.spec.schema.spec.a: the default must be at least 1'],
  [withField('[]integer | default=["x"]'), 'the default at [0] must be an integer'],
  [withField('integer | pattern=a'), 'pattern is only for the type string'],
  [withField('[]string | listType=map'), 'listType=map and listMapKey go together'],
  [withField('A', { A: { b: 'B' }, B: '[]A' }), '.spec.schema.types.B: the types form a cycle: A -> B -> A'],
  [withField('T11', bomb), 'compiling the blueprint takes more than'],
  [definition([configMap('one'), configMap('one')]), '.spec.resources[1].id: another resource is also called one'],
  [definition([configMap('spec')]), '.spec.resources[0].id: is a reserved word'],
  [withData({}, { dependsOn: ['two'] }), '.spec.resources[0]: Unrecognized key: "dependsOn"'],
  [definition([{ id: 'one', template: { apiVersion: 'v1', kind: '${"A"}' } }]), 'template.kind: must be given'],
  [withData('${one.data}'), 'cycle: one -> one'],
  [
    definition([configMap('a', '${b.data}'), configMap('b', '${c.data}'), configMap('c', '${b.data}')]),
    '.spec.resources[1]: the resources form a cycle: b -> c -> b',
  ],
  [withData({ a: '${schema.spec.m}' }), '.template.data.a: schema.spec.m does not exist, in ${schema.spec.m}'],
  [withData('${schema.metadata.labels.a}'), 'schema.metadata.labels does not exist'],
  [withData('n${schema.spec.n}'), 'must be a string, not int; use string()'],
  [withData('${1 + ${2}}'), 'an expression holds another'],
  [withData('${each.data}'), 'each cannot be read here'],
  [withData('a${omit()}'), 'omit() cannot be used here'],
  [withData(`\${${'('.repeat(200)}1${')'.repeat(200)}}`), 'Exceeded maxDepth'],
  [withData(`\${${'!'.repeat(16000)}true}`), /nested too deeply|Exceeded maxAstNodes/],
  [withData({}, { includeWhen: ['true'] }), '.includeWhen[0]: must be one ${...} expression'],
  [withData({}, { includeWhen: ['${schema.spec.n}'] }), 'must give a bool, not int'],
  [withData({}, { forEach: [{ n: '${[1]}' }] }), '.forEach[0].n: must be used in metadata.name'],
  [definition([configMap('a'), configMap('b', {}, { readyWhen: ['${a.ok}'] })]), 'a cannot be read here'],
  [definition([], { status: { a: { b: 'fixed' } } }), '.spec.schema.status.a.b: must hold an expression'],
  [definition([], { status: { conditions: [] } }), "a blueprint's own conditions is not supported"],
])('definition %# is refused', (source, message) => {
  expect(() => compileBlueprint(source)).toThrow(message);
  expect(() => compileBlueprint(source)).toThrow(expect.objectContaining({ code: 'Invalid' }));
});

test('every resource comes after those it reads, in whatever order they are written', () => {
  const ids = [...'abcdef'];
  const property = fc.property(
    fc.shuffledSubarray(ids, { minLength: 6 }),
    fc.array(fc.subarray(ids, { minLength: 2, maxLength: 2 })),
    (written, edges) => {
      const readsOf = (id: string) => edges.filter(([, to]) => to === id).map(([from]) => `\${${from}.data}`);
      const order = compileBlueprint(definition(written.map((id) => configMap(id, readsOf(id))))).ids;
      expect(edges.filter(([from, to]) => order.indexOf(from) > order.indexOf(to))).toEqual([]);
      expect(edges.length ? order.toSorted() : order).toEqual(edges.length ? ids : written);
    },
  );
  fc.assert(property, { seed: 8 });
});

test('a boolean may stand in a text', async () => {
  const blueprint = compileBlueprint(withData({ flag: '--verbose=${schema.spec.n > 1}' }));
  const rendered = [];
  const liveObjects = { child: async ({ object }) => void rendered.push(object.data), external: async () => [] };
  await evaluate(blueprint, { name: 'a', namespace: 'b', uid: 'c', values: { n: 2 } }, liveObjects);
  expect(rendered).toEqual([{ flag: '--verbose=true' }]);
});
