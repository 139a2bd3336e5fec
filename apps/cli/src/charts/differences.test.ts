import fc from 'fast-check';
import { jsonEqual, printPath, valueAt, withValuesAt } from '@plumbline/model';
import { differencesOf } from './differences';
import { fixedPaths, uncovered, withGenerated, without } from './kept-paths';

const object = (spec: unknown, name = 'a', namespace?: string) => ({
  apiVersion: 'test/v1',
  kind: 'Thing',
  metadata: { name, namespace },
  spec: spec as never,
});
const varyingOf = (a: unknown, b: unknown) => differencesOf([object(a)], [object(b)]).varying;
const env = (value: string) => ({
  env: [
    { name: 'A', value: 'fixed' },
    { name: 'B', value },
  ],
});

test.each([
  [env('1'), env('2'), ['.spec.env[name="B"].value']],
  [{ args: ['a', '1'] }, { args: ['a', '2'] }, ['.spec.args[1]']],
  [{ args: ['a'] }, { args: ['a', 'b'] }, ['.spec.args']],
  [{ list: [{ name: 'x1' }] }, { list: [{ name: 'x2' }] }, ['.spec.list[0].name']],
])('%j and %j differ at %j', (a, b, paths) => {
  expect(varyingOf(a, b)[0].paths.map(printPath)).toEqual(paths);
});

test('a generated name or key is reported without its text', () => {
  const renderOf = (random: string) => [object({}, `my-job-${random}`), object({ [random]: 1 })];
  expect(differencesOf(renderOf('xq1'), renderOf('xq2'))).toEqual({
    varying: [],
    unstable: ['Thing/a has other keys in .spec at each render', 'Thing/my-job-… has another name at each render'],
  });
});

test.each([
  ['.spec', true],
  ['.spec.env[*].value', true],
  ['.spec.env[1].value', true],
  ['.spec.env[0].value', false],
  ['.spec.env[name="A"]', false],
])('%s covers the generated variable: %s', (path, isCovered) => {
  const setOnce = [{ target: { namespace: 'shop' }, paths: [path] }];
  const varying = varyingOf(env('1'), env('2'));
  expect(uncovered(varying, setOnce, 'shop')).toEqual(isCovered ? [] : varying);
  expect(uncovered(varying, setOnce, 'other')).toEqual(varying);
});

test('a target names a namespace only to tell namesakes apart, and an entry holds at most 100 paths', () => {
  const many = (value: number) => Object.fromEntries(Array.from({ length: 101 }, (_, key) => [key, value]));
  const renderOf = (value: number) => [object(value), object(0, 'a', 'x'), object(many(value), 'b', 'x')];
  const { varying } = differencesOf(renderOf(1), renderOf(2));
  const setOnce = withGenerated([], varying, { objects: renderOf(1), namespace: 'shop' });
  expect(setOnce.map(({ target, paths }) => [target.name, target.namespace, paths.length])).toEqual([
    ['a', 'shop', 1],
    ['b', undefined, 100],
    ['b', undefined, 1],
  ]);
});

test('the paths are all that differs, and what is added for them covers them and nothing that is fixed', () => {
  const scalar = fc.constantFrom('a', 'b', 1);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      scalar,
      fc.array(tie('value'), { minLength: 1, maxLength: 2 }),
      fc.record({ name: scalar, 'a.b': tie('value') }),
    ),
  }));
  const property = fc.property(value, value, (a, b) => {
    const varying = varyingOf(a, b);
    const edits = varying.flatMap(({ paths }) => paths.map((path) => ({ path, value: valueAt(object(a), path) })));
    expect(jsonEqual(withValuesAt(object(b), edits), object(a))).toBe(true);

    const setOnce = withGenerated([], varying, { objects: [object(a)], namespace: 'shop' });
    expect([uncovered(varying, setOnce, 'shop'), fixedPaths(varying, setOnce, 'shop')]).toEqual([[], []]);
    expect(without(setOnce, fixedPaths([], setOnce, 'shop'))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
