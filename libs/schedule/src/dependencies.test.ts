import fc from 'fast-check';
import { inDependencyOrder } from './dependencies';

/** `a:bc` is an item `a` that depends on `b` and `c`. */
function orderOf(text: string) {
  const items = text.split(' ').map((item) => ({ id: item[0]!, dependencies: [...item.slice(2)] }));
  const order = inDependencyOrder(items);
  if (order.type === 'cycle') return order.members.map(({ id }) => id).join(' -> ');
  return order.items.map(({ id, depth }) => `${id}${depth}`).join(' ');
}

test.each([
  ['b a', 'b0 a0'],
  ['a:c b c', 'b0 c0 a1'],
  ['d:ac c:b b:a a', 'a0 b1 c2 d3'],
  ['a:a', 'a -> a'],
  ['a:b b:c c:b d', 'b -> c -> b'],
])('%s gives %s', (items, expected) => expect(orderOf(items)).toBe(expected));

test('any graph gives an order in which each item is deeper than its dependencies, or a true cycle', () => {
  const ids = [...'abcdef'];
  const graphs = fc.tuple(...ids.map(() => fc.subarray(ids, { maxLength: 2 })));
  const seen = new Set<string>();
  const property = fc.property(graphs, (edges) => {
    const order = inDependencyOrder(ids.map((id, i) => ({ id, dependencies: edges[i]! })));
    seen.add(order.type);
    if (order.type === 'cycle') {
      const { members } = order;
      expect(members.at(-1)).toBe(members[0]);
      members.slice(1).forEach(({ id }, i) => expect(members[i]!.dependencies).toContain(id));
      return;
    }
    expect(order.items.map(({ id }) => id).sort()).toEqual(ids);
    order.items.forEach(({ dependencies, depth }, i) => {
      const shallower = order.items.slice(0, i).filter((one) => one.depth < depth);
      expect(shallower.map(({ id }) => id)).toEqual(expect.arrayContaining([...dependencies]));
    });
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
  expect([...seen].sort()).toEqual(['cycle', 'ordered']);
});
