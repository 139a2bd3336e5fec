import fc from 'fast-check';
import { Problem, type KubeObject } from '@plumbline/model';
import { cleanObject } from './clean-object';
import { hookOf } from './hooks';
import { isChild, placementOf, type Ordering } from './placement';

const [HELM, ARGO] = ['helm.sh/hook', 'argocd.argoproj.io/hook'];
const [WAVE, SYNC_WAVE, WEIGHT] = ['plumbline.dev/wave', 'argocd.argoproj.io/sync-wave', 'helm.sh/hook-weight'];
const DEPENDS_ON = 'config.kubernetes.io/depends-on';

const object = (annotations: Record<string, string>, kind = 'Job'): KubeObject => ({
  apiVersion: kind === 'Job' ? 'batch/v1' : 'v1',
  kind,
  metadata: { name: 'one', annotations },
});

function momentsOf(annotations: Record<string, string>) {
  const hook = hookOf(object(annotations));
  return hook?.skip ? 'never' : hook?.moments.map(({ event, phase }) => `${phase} ${event}`).join(', ');
}

test.each([
  [{}, undefined],
  [{ [HELM]: ' ' }, undefined],
  [{ [HELM]: 'Pre-Install, post-upgrade,pre-install' }, 'before install, after upgrade'],
  [{ [HELM]: 'pre-delete,post-rollback,test' }, 'before delete, after rollback'],
  [{ [HELM]: 'test-success' }, 'never'],
  [{ [HELM]: 'pre-install,crd-install' }, 'never'],
  [{ [HELM]: 'constructor' }, 'never'],
  [{ [ARGO]: 'Sync' }, 'wave install, wave upgrade, wave rollback'],
  [{ [ARGO]: 'PostDelete,Unheard' }, 'after delete'],
  [{ [ARGO]: 'Skip', [HELM]: 'pre-install' }, 'never'],
  [{ [ARGO]: 'PreDelete', [HELM]: 'test' }, 'before delete'],
])('a hook with %j runs: %s', (annotations, expected) => expect(momentsOf(annotations)).toBe(expected));

test.each([
  [{}, [], true],
  [{ [`${HELM}-delete-policy`]: 'hook-succeeded' }, ['succeeded'], false],
  [{ [`${HELM}-delete-policy`]: 'before-hook-creation, hook-failed' }, ['failed'], true],
  [{ [`${ARGO}-delete-policy`]: 'HookFailed,HookSucceeded' }, ['succeeded', 'failed'], false],
])('the delete policies %j', (annotations, deleteOn, replacesEarlier) => {
  expect(hookOf(object({ [HELM]: 'pre-install', ...annotations }))).toMatchObject({ deleteOn, replacesEarlier });
});

test.each<[Record<string, string>, number | undefined]>([
  [{ [WAVE]: '-3', [SYNC_WAVE]: '5' }, -3],
  [{ [SYNC_WAVE]: ' +5 ' }, 5],
  [{ [SYNC_WAVE]: '-0' }, 0],
  [{ [SYNC_WAVE]: '1.5' }, undefined],
  [{ [HELM]: 'pre-install', [WEIGHT]: '-7' }, -7],
  [{ [ARGO]: 'PreSync', [WEIGHT]: '-7', [SYNC_WAVE]: '2' }, 2],
])('the wave of %j is %s', (annotations, wave) => {
  expect(placementOf(object(annotations), 'follow')).toEqual(expect.objectContaining({ wave }));
});

test.each([
  [{ [WAVE]: '' }, 'Job/one: plumbline.dev/wave must be an integer'],
  [{ [WAVE]: '1e3' }, 'is "1e3"'],
  [{ [WAVE]: '2147483648' }, 'must be an integer'],
  [{ [DEPENDS_ON]: 'ConfigMap/a' }, 'has "ConfigMap/a"'],
])('%j is refused', (annotations, message) => {
  expect(() => placementOf(object(annotations), 'follow')).toThrow(message);
});

test('a misspelt weight or delete policy is noted', () => {
  const annotations = { [HELM]: 'pre-install', [WEIGHT]: 'x', [`${HELM}-delete-policy`]: 'hook-suceeded' };
  expect(placementOf(object(annotations), 'follow')).toMatchObject({
    note: expect.stringMatching(/hook-weight is no integer.*policies is unknown/),
  });
});

test('depends-on names objects with and without a namespace, and outlasts `ignore`', () => {
  const annotations = {
    [WAVE]: 'x',
    [DEPENDS_ON]: '/namespaces/shop/Secret/a, rbac.authorization.k8s.io/ClusterRole/b:c,',
  };
  expect(placementOf(object(annotations), 'ignore')).toEqual({
    dependsOn: [
      { apiVersion: 'v1', kind: 'Secret', namespace: 'shop', name: 'a' },
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'b:c' },
    ],
  });
  expect(placementOf(object(annotations), 'none')).toBeUndefined();
});

test('only a Job or a Pod that runs as a hook may leave its name to the run', () => {
  const unnamed = (annotations: Record<string, string>, kind?: string) =>
    cleanObject({ ...object({}, kind), metadata: { generateName: 'run-', annotations } });
  const hook = { [ARGO]: 'PreSync' };
  expect(placementOf(unnamed(hook), 'follow')).toMatchObject({ hook: { isAwaited: true } });
  expect(() => placementOf(unnamed(hook), 'ignore')).toThrow('needs a fixed name');
  expect(() => placementOf(unnamed(hook, 'Secret'), 'follow')).toThrow('needs a fixed name');
  expect(() => unnamed({})).toThrow('generateName is only for hooks');
});

test('any annotations give a placement or a refusal, and `isChild` agrees with the placement', () => {
  const words = fc.constantFrom(
    'pre-install',
    'post-delete',
    'test',
    'PreSync',
    'SyncFail',
    'Skip',
    '1',
    '/Secret/a',
    '',
  );
  const text = fc.oneof(
    fc.string(),
    fc.array(words).map((some) => some.join()),
  );
  const annotations = fc.dictionary(fc.constantFrom(HELM, ARGO, WAVE, SYNC_WAVE, WEIGHT, DEPENDS_ON), text);
  const orderings = fc.constantFrom<Ordering>('follow', 'ignore', 'none');
  const property = fc.property(annotations, fc.constantFrom('Job', 'Secret'), orderings, (given, kind, ordering) => {
    let placement;
    try {
      placement = placementOf(object(given, kind), ordering);
    } catch (error) {
      return void expect(error).toBeInstanceOf(Problem);
    }
    expect(isChild(object(given, kind), ordering)).toBe(!placement?.skip && !placement?.hook?.isAwaited);
  });
  fc.assert(property, { seed: 16, numRuns: 1000 });
});
