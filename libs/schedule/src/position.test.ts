import fc from 'fast-check';
import { compareForApply, compareForRemoval, inApplyStages, positionOf, type Position } from './position';
import { TIERS, type Tier } from './tiers';

const GROUPS: Record<string, string> = {
  rbac: 'rbac.authorization.k8s.io',
  admission: 'admissionregistration.k8s.io',
  example: 'example.test',
  apps: 'apps',
};

/** `Kind`, or `Kind.group` with the first word of the group. */
function at(name: string, depth?: number): Position {
  const [kind, group] = name.split('.');
  return positionOf({ apiVersion: group ? `${GROUPS[group] ?? `${group}.k8s.io`}/v1` : 'v1', kind: kind! }, { depth });
}

test.each([
  ['Namespace', 'prerequisite'],
  ['Namespace.example', 'custom'],
  ['Service.example', 'custom'],
  ['Deployment.apps', 'builtIn'],
])('the tier of %s is %s', (name, tier) => expect(at(name).tier).toBe(tier));

test.each([
  'Namespace ServiceAccount Secret Deployment.apps',
  'CustomResourceDefinition.apiextensions Widget.example ValidatingWebhookConfiguration.admission',
  'Role.rbac RoleBinding.rbac Pod',
  'ClusterRole.rbac ClusterRoleBinding.rbac Widget.example',
  'StorageClass.storage PersistentVolume PersistentVolumeClaim StatefulSet.apps',
  'LimitRange PersistentVolumeClaim',
  'ResourceQuota ConfigMap Pod',
  'PriorityClass.scheduling Pod',
  'RuntimeClass.node Pod',
  'NetworkPolicy.networking Pod',
  'IngressClass.networking Service Ingress.networking',
  'Service Deployment.apps APIService.apiregistration MutatingWebhookConfiguration.admission',
  'Widget.example ValidatingAdmissionPolicy.admission ValidatingAdmissionPolicyBinding.admission',
])('these are applied one after the other: %s', (text) => {
  const names = text.split(' ');
  expect(inApplyStages(names.toReversed(), (name) => at(name))).toEqual(names.map((name) => [name]));
});

test('a usual application takes two stages, each as written', () => {
  const names = ['Ingress.networking', 'Service', 'Deployment.apps', 'Secret', 'Widget.example', 'ConfigMap'];
  expect(inApplyStages(names, (name) => at(name))).toEqual([
    ['Service', 'Secret', 'ConfigMap'],
    ['Ingress.networking', 'Deployment.apps', 'Widget.example'],
  ]);
});

test('custom resources are removed first, and then the rest in reverse, dependents before their dependencies', () => {
  const expected = [
    at('Widget.example', 1),
    at('Widget.example'),
    at('MutatingWebhookConfiguration.admission'),
    at('ConfigMap', 20_000),
    at('Deployment.apps'),
    at('Role.rbac'),
    at('PersistentVolumeClaim', 1),
    at('PersistentVolume', 2),
    at('Namespace', 3),
  ];
  expect(expected.toReversed().sort(compareForRemoval)).toEqual(expected);
});

test('no kind is in two tiers', () => {
  const kinds = Object.values(TIERS).flatMap((tier) => tier.kinds);
  expect(new Set(kinds).size).toBe(kinds.length);
});

const positions = fc.record<Position>({
  wave: fc.constant(0),
  tier: fc.constantFrom(...(Object.keys(TIERS) as Tier[])),
  depth: fc.nat(3),
});

test('at one depth, what is applied earlier is never removed earlier, save for custom resources', () => {
  const property = fc.property(positions, positions, (a, { tier }) => {
    const b = { ...a, tier };
    // A claim is applied after the accounts and limits, but waits for every workload, and so outlasts them.
    fc.pre(compareForApply(a, b) < 0 && a.tier !== 'custom' && b.tier !== 'claim');
    expect(compareForRemoval(a, b)).toBeGreaterThanOrEqual(0);
  });
  fc.assert(property, { seed: 14, numRuns: 500 });
});

test('at any depths, what a finalizer holds is removed after its holder', () => {
  const holders: [Tier, Tier][] = [
    ['builtIn', 'claim'],
    ['custom', 'claim'],
    ['claim', 'volume'],
    ['claim', 'class'],
    ['claim', 'prerequisite'],
  ];
  const property = fc.property(fc.constantFrom(...holders), fc.nat(3), fc.nat(3), ([holder, held], one, other) => {
    expect(
      compareForRemoval({ wave: 0, tier: holder, depth: one }, { wave: 0, tier: held, depth: other }),
    ).toBeLessThan(0);
  });
  fc.assert(property, { seed: 14 });
});

test('the stages hold every item once, in the order that the gate keeps', () => {
  const property = fc.property(fc.array(positions), (all) => {
    expect(inApplyStages(all, (one) => one).flat()).toEqual(all.toSorted(compareForApply));
  });
  fc.assert(property, { seed: 14 });
});
