import fc from 'fast-check';
import { parsePath, printPath } from '@plumbline/model';
import { isChecksum } from './kept-checksums';
import { SetOnceRules, valuesIn, withValuesFrom } from './set-once-paths';

const thing = (spec: unknown) => ({
  apiVersion: 'test/v1',
  kind: 'Thing',
  metadata: { name: 'a' },
  spec: spec as never,
});
const variable = (name: string, value: string) => ({ name, value });

test.each([
  [
    'a named item is found wherever it has moved',
    '.spec[*].value',
    [variable('A', '1'), variable('B', '2')],
    [variable('B', 'x'), variable('C', 'x')],
    [variable('B', '2'), variable('C', 'x')],
  ],
  ['an item that is gone does not come back', '.spec[name="A"].value', [variable('A', '1')], [], []],
  ['nor does a position', '.spec[1]', ['a', 'b'], ['x'], ['x']],
  ['a list is one value', '.spec', ['a', 'b'], ['x'], ['a', 'b']],
  ['a map gains keys and loses none', '.spec', { a: 1, b: { c: 1 } }, { a: 2, d: 2 }, { a: 1, b: { c: 1 }, d: 2 }],
  ['a map that has become a text stays one', '.spec.a.b', { a: { b: 1 } }, { a: 'text' }, { a: 'text' }],
])('%s', (_, path, first, next, expected) => {
  expect(withValuesFrom(thing(next), thing(first), [parsePath(path)])).toEqual(thing(expected));
});

test('stringData stands for data in a Secret alone', () => {
  const rules = new SetOnceRules([{ target: {}, paths: ['.stringData.a'] }]);
  const pathsFor = (apiVersion: string) => rules.patternsFor({ apiVersion, kind: 'Secret', name: 'a' }).map(printPath);
  expect([pathsFor('v1'), pathsFor('test/v1')]).toEqual([['.data.a'], ['.stringData.a']]);
});

test('over any revisions, each covered key has its first value and every other its newest', () => {
  const data = fc.dictionary(fc.constantFrom('a', 'b', 'c.d'), fc.string());
  const patterns = [parsePath('.spec.kept')];
  const property = fc.property(fc.array(fc.record({ kept: data, free: data }), { minLength: 1 }), (revisions) => {
    const applied = revisions.map(thing).reduce((before, next) => withValuesFrom(next, before, patterns));
    const kept = Object.assign({}, ...revisions.map((one) => one.kept).reverse());
    expect(applied).toEqual(thing({ kept, free: revisions.at(-1).free }));
    expect(valuesIn(applied, [...patterns, ...patterns])).toHaveLength(Object.keys(kept).length);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['.spec.template.metadata.annotations.rollme', true],
  ['.spec.jobTemplate.spec.template.metadata.annotations["checksum/secret"]', true],
  ['.spec.podMetadata.annotations.sum', true],
  ['.spec.server.podAnnotations.sum', true],
  ['.spec.template.metadata.labels.config-hash', true],
  ['.spec.template.spec.containers[name="a"].env[name="CONFIG_CHECKSUM"].value', true],
  ['.spec.template.spec.containers[name="a"].env[name="PASSWORD_HASH"].value', false],
  ['.spec.template.metadata.labels.instance', false],
  ['.metadata.annotations.checksum', false],
])('%s is a checksum: %s', (path, expected) => {
  expect(isChecksum(parsePath(path))).toBe(expected);
});

test('the work is bounded for one object, and over all of them', () => {
  const wide = thing(Object.fromEntries(Array.from({ length: 2000 }, (_, key) => [key, 1])));
  const paths = Array.from({ length: 100 }, (_, key) => `.spec[*].a${key}`);
  expect(() => valuesIn(wide, paths.map(parsePath))).toThrow('covers too many values of Thing/a');

  const rules = new SetOnceRules([{ target: {}, paths }]);
  const match = () => rules.patternsFor({ apiVersion: 'v1', kind: 'Thing', name: 'a' });
  for (let child = 0; child < 5000; child++) match();
  expect(match).toThrow('over the limit of 500000');
});
