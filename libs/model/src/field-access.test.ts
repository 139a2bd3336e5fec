import fc from 'fast-check';
import { valueAt, withValueAt, withValuesAt } from './field-access';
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

test('an item is the first with all its keys, else the first that lacks only defaults, in a list of any length', () => {
  const port = fc.record({ port: fc.nat(3), protocol: fc.constantFrom('TCP', 'UDP') }, { requiredKeys: [] });
  fc.assert(
    fc.property(fc.array(port, { maxLength: 30, size: 'max' }), fc.nat(3), fc.boolean(), (ports, number, isTcp) => {
      const protocol = isTcp ? 'TCP' : 'UDP';
      const expected =
        ports.find((one) => one.port === number && one.protocol === protocol) ??
        ports.find((one) =>
          one.port === undefined ? one.protocol === protocol : one.port === number && isTcp && !one.protocol,
        );
      expect(valueAt({ ports }, parsePath(`.ports[port=${number},protocol=${protocol}]`))).toBe(expected);
    }),
    { seed: 2 },
  );
});

test('many edits at once give what they give one by one', () => {
  const path = fc.constantFrom('.a.x', '.a.y', '.b', '.items[id=1].x', '.items[id=2].x', '.items[id=3].y', '.ports');
  const edit = fc.record({ path: path.map(parsePath), value: fc.option(fc.nat(3), { nil: undefined }) });
  const start = { ...root, a: { x: 9 }, items: [{ id: 2, x: 9 }, { id: 1 }] };
  fc.assert(
    fc.property(fc.array(edit), (edits) => {
      const inTurn = edits.reduce((rest, { path, value }) => withValueAt(rest, path, value), start);
      expect(withValuesAt(start, edits)).toStrictEqual(inTurn);
    }),
    { seed: 3 },
  );
});

test('positions name the items as they stood before any edit', () => {
  const edits = ['.tags[0]', '.tags[1]'].map((path) => ({ path: parsePath(path), value: undefined }));
  expect(withValuesAt({ tags: ['a', 'b', 'c'] }, edits)).toEqual({ tags: ['c'] });
});
