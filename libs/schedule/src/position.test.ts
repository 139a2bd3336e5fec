import fc from 'fast-check';
import { compareForApply, compareForRemoval, inApplyStages, positionOf, type Position } from './position';

const KINDS = {
  namespace: ['v1', 'Namespace'],
  crd: ['apiextensions.k8s.io/v1', 'CustomResourceDefinition'],
  map: ['v1', 'ConfigMap'],
  role: ['rbac.authorization.k8s.io/v1', 'Role'],
  route: ['gateway.networking.k8s.io/v1', 'HTTPRoute'],
  namesake: ['example.test/v1', 'Namespace'],
  mutating: ['admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration'],
  validating: ['admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration'],
};
type Name = keyof typeof KINDS;
const at = (name: Name, depth?: number) => positionOf({ apiVersion: KINDS[name][0]!, kind: KINDS[name][1]! }, depth);

test.each<[Name, string]>([
  ['namespace', 'prerequisite'],
  ['crd', 'prerequisite'],
  ['map', 'builtIn'],
  ['role', 'builtIn'],
  ['route', 'custom'],
  ['namesake', 'custom'],
  ['mutating', 'webhook'],
  ['validating', 'webhook'],
])('the tier of %s is %s', (name, tier) => expect(at(name).tier).toBe(tier));

test('prerequisites are applied first and webhook configurations last, each stage as written', () => {
  expect(inApplyStages<Name>(['mutating', 'route', 'crd', 'map', 'namespace'], at)).toEqual([
    ['crd', 'namespace'],
    ['route', 'map'],
    ['mutating'],
  ]);
  expect(inApplyStages<Name>(['mutating'], at)).toEqual([['mutating']]);
});

test('custom resources are removed first, and then the rest in reverse, dependents before their dependencies', () => {
  const expected = [at('route', 1), at('route'), at('mutating'), at('map', 20_000), at('role'), at('namespace', 3)];
  expect(expected.toReversed().sort(compareForRemoval)).toEqual(expected);
});

const positions = fc
  .tuple(fc.constantFrom(...(Object.keys(KINDS) as Name[])), fc.nat(3))
  .map(([name, depth]): Position => at(name, depth));

test('what is applied earlier is removed later, save that custom resources go before webhook configurations', () => {
  const property = fc.property(positions, positions, (a, b) => {
    fc.pre(compareForApply(a, b) < 0);
    expect(compareForRemoval(a, b) > 0).toBe(!(a.tier === 'custom' && b.tier === 'webhook'));
  });
  fc.assert(property, { seed: 14 });
});

test('the stages hold every item once, in the order that the gate keeps', () => {
  const property = fc.property(fc.array(positions), (all) => {
    expect(inApplyStages(all, (one) => one).flat()).toEqual(all.toSorted(compareForApply));
  });
  fc.assert(property, { seed: 14 });
});
