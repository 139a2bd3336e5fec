import fc from 'fast-check';
import { isInConsumer, isOthersNamespace, isOwnNamespace, targetNamespaceOf, withoutOtherConsumers } from './consumer';
import { nameSchema } from './text';

const label = fc.stringMatching(/^[a-c0-1]([a-c0-1-]{0,61}[a-c0-1])?$/, { size: 'max' });
const cluster = fc.oneof(fc.stringMatching(/^[a-z0-9]{16}$/), fc.constant('root'), label);
const place = fc.record({ cluster, namespace: fc.option(label, { nil: undefined }) });
const consumerAt = ({ cluster, namespace }) => ({
  export: { provider: 'p', name: 'sites.example.com' },
  cluster,
  endpoint: '',
  targetNamespace: targetNamespaceOf('p', cluster, namespace),
});

test('the name of a target namespace never changes', () => {
  expect(targetNamespaceOf('provider', '1cq8x0k2m9z7a4bd', 'default')).toBe(
    'consumer-1cq8x0k2m9z7a4bd-default-37f06b26',
  );
  expect(targetNamespaceOf('provider', 'root')).toBe('consumer-root-52e7db28');
});

test('each place maps to a valid namespace, which every other place must keep out of', () => {
  fc.assert(
    fc.property(place, place, (one, other) => {
      const [mine, theirs] = [consumerAt(one), consumerAt(other)];
      expect(nameSchema.safeParse(`${mine.targetNamespace}-up-to-fourteen`).success).toBe(true);
      const isSame = one.cluster === other.cluster && one.namespace === other.namespace;
      for (const namespace of [theirs.targetNamespace, `${theirs.targetNamespace}-jobs`]) {
        expect(isOwnNamespace(mine, namespace)).toBe(isSame);
        expect(isOthersNamespace(mine, namespace)).toBe(!isSame);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a message keeps the namespaces of its own consumer, and loses those of others', () => {
  fc.assert(
    fc.property(place, place, (one, other) => {
      fc.pre(one.cluster !== other.cluster);
      const [mine, theirs] = [one, other].map((at) => consumerAt(at).targetNamespace);
      expect(withoutOtherConsumers(one.cluster, `${mine}/web: the host is taken by ingress ${theirs}/shop.`)).toBe(
        `${mine}/web: the host is taken by ingress (another consumer).`,
      );
    }),
    { seed: 1 },
  );
});

test('a namespace that is cut short is left out too', () => {
  expect(withoutOtherConsumers('root', 'taken by consumer-1cq8x0k2m9z7a4bd-def…')).toBe('taken by (another consumer)…');
});

test("under the provider's name, only a child outside the root's target namespace is in the consumer", () => {
  const consumer = consumerAt({ cluster: 'root', namespace: 'team' });
  const root = { type: 'root', apiVersion: 'v1', kind: 'Site', name: 'blog', uid: 'u', overridable: [] } as const;
  const owner = { ...root, overridable: [], namespace: 'team', consumer };
  const namespaces = ['team', consumer.targetNamespace, undefined];
  expect(namespaces.map((namespace) => isInConsumer(owner, { namespace }))).toEqual([true, false, false]);
  expect(isInConsumer({ ...owner, consumer: undefined }, { namespace: 'team' })).toBe(false);
});
