import { definition } from '../test/samples';
import { compileBlueprint, carryValues } from '.';

const types = { Port: { name: 'string', number: 'integer' }, Bare: { number: 'integer' } };
const versionOf = (spec: object) => compileBlueprint(definition([], { types, spec }));

test.each([
  [{ a: 'string' }, { b: 'string' }, { a: 'x' }, ['.spec.a is dropped']],
  [{ a: 'string' }, { b: 'string' }, {}, []],
  [{ a: 'string | default=x' }, { b: 'string' }, { a: 'x' }, []],
  [{ a: 'string | default=x' }, { a: 'integer' }, { a: 'x' }, ['.spec.a changes its type']],
  [{ a: { b: 'string', c: 'string' } }, { a: { c: 'string' } }, { a: { b: 'x' } }, ['.spec.a.b is dropped']],
  [{ a: '[]Port' }, { a: '[]Bare' }, { a: [{ name: 'x' }, { name: 'y' }] }, ['.spec.a[*].name is dropped']],
  [{ a: 'map[string]string' }, { a: 'map[string]boolean' }, { a: { k: 'x' } }, ['.spec.a[*] changes its type']],
])('from %j to %j, the values %j break %j', (before, next, values, breaks) => {
  expect(carryValues(versionOf(before), versionOf(next), values).breaks).toEqual(breaks);
});

test('the values lose only what the version drops', () => {
  const { values } = carryValues(versionOf({ a: '[]Port', b: 'string' }), versionOf({ a: '[]Bare' }), {
    a: [{ name: 'x', number: 1 }],
    b: 'y',
  });
  expect(values).toEqual({ a: [{ number: 1 }] });
});
