import fc from 'fast-check';
import { valueAt, withValueAt } from './field-access';
import { fields, parsePath } from './field-path';

const root = { ports: [{ port: 53 }, { port: 53, protocol: 'UDP' }], tags: ['a', 'b'] };
const written = (path, value) => withValueAt(root, parsePath(path), value);

test.each([
  ['.ports[port=53,protocol="TCP"]', { port: 53 }],
  ['.ports[port=53,protocol="UDP"].protocol', 'UDP'],
  ['.ports[port=53,protocol="SCTP"]', undefined],
  ['.ports[port=80,protocol="TCP"]', undefined],
  ['.ports[2]', undefined],
  ['.tags[="b"]', 'b'],
  ['.tags.length', undefined],
  ['.constructor', undefined],
])('the value at %s is %j', (path, value) => expect(valueAt(root, parsePath(path))).toEqual(value));

test('writing creates parents and items', () => {
  expect(written('.a.b[name="x"].c', 1).a).toEqual({ b: [{ name: 'x', c: 1 }] });
  expect(written('.tags[="c"]', 'c').tags).toEqual(['a', 'b', 'c']);
});

test('removing takes out an item, and creates nothing', () => {
  expect(written('.tags[="a"]', undefined).tags).toEqual(['b']);
  expect(written('.a.b', undefined)).toStrictEqual(root);
  expect(written('.ports[port=1].name', undefined)).toStrictEqual(root);
});

test('what is written is read back, and the original stays', () => {
  const names = fc.array(fc.constantFrom('a', 'tags', '__proto__', 'constructor'), { minLength: 1 });
  const before = JSON.stringify(root);
  fc.assert(
    fc.property(names, fc.option(fc.jsonValue(), { nil: undefined }), (path, value) => {
      expect(valueAt(withValueAt(root, fields(...path), value), fields(...path))).toBe(value);
      expect(JSON.stringify(root)).toBe(before);
    }),
    { seed: 1 },
  );
});
