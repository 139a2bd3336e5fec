import { numberParameters, valuesInOrder } from './sql';

test('names are numbered by first use, and casts, JSON paths and longer names are left alone', () => {
  const statement = numberParameters(`SELECT $id::uuid, $ids, path('$.a[*]'), $name_10, $name_1 WHERE id = $id`);
  expect(statement.text).toBe(`SELECT $1::uuid, $2, path('$.a[*]'), $3, $4 WHERE id = $1`);
  const values = { name_1: false, unused: 1, name_10: undefined, ids: [], id: 0 };
  expect(valuesInOrder(statement, values)).toEqual([0, [], null, false]);
});

test('a name without a value is refused', () => {
  expect(() => valuesInOrder(numberParameters('SELECT $tenantId'), { tenant: 'a' })).toThrow('no value for $tenantId');
  expect(() => valuesInOrder(numberParameters('SELECT $constructor'), {})).toThrow('no value for $constructor');
});
