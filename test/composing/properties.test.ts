// The two promises, tried with random edits and revisions. Each case has a child of its own, and all run in one composition.
import fc from 'fast-check';
import { parsePath, valueAt, withValueAt, type Json, type KubeObject } from '@plumbline/model';
import { eventually, startWorld, type World } from '../support';
import { claimSpec, object, RBAC, rule } from './more-objects';
import { configMap, deployment, service } from './objects';
import { Scene } from './scene';

const SEED = 20261229;

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const at = (root: object, path: string) => valueAt(root as Json, parsePath(path));
const withAt = (root: object, path: string, value: unknown) =>
  withValueAt(root as Json, parsePath(path), value as Json) as KubeObject;
const named = (manifest: object, name: string) => withAt(manifest, '.metadata.name', name);
const pathOf = ({ kind, metadata }: KubeObject) => `${kind.toLowerCase()}s/${metadata.name}`;
const group = (name: string) => ({ apiGroup: RBAC, kind: 'Group', name });

const POD = '.spec.template.spec';
const API = `${POD}.containers[name="api"]`;
const RESTART = '.spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]';
const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: 'view' };

/** A nameless edit wipes managedFields as it goes. */
async function replace(scene: Scene, path: string, change: (live: KubeObject) => KubeObject, manager: string | null) {
  const edited = change(await scene.get(path));
  const body = manager ? edited : withAt(edited, '.metadata.managedFields', [{}]);
  return world.cluster.ok('PUT', `${scene.path(path)}?fieldManager=${manager ?? 'unseen'}`, body);
}

describe('any edit outside status, by any manager', () => {
  const HAND_TOOLS = ['kubectl-edit', 'helm', 'Mozilla', null];
  const KUBERNETES = ['kube-controller-manager', 'k3s'];
  const OTHERS = ['kubelet', 'kcp', 'kube-apiserver', 'kube-scheduler', 'cloud-controller-manager', 'sdk', 'plumbline'];

  const ANYWHERE: [string, unknown][] = [
    ['.metadata.labels.team', 'x'],
    ['.metadata.annotations.note', 'x'],
    ['.metadata.finalizers', ['a.test/wait']],
    ['.metadata.labels["plumbline.dev/composition"]', '11111111-1111-4111-8111-111111111111'],
    ['.metadata.labels["plumbline.dev/workspace"]', undefined],
  ];
  const KINDS: [object, [string, unknown][]][] = [
    [
      deployment({ replicas: 2 }, { env: [{ name: 'A', value: '1' }], args: ['-a'] }),
      [
        ['.spec.replicas', 5],
        ['.spec.paused', true],
        [RESTART, 'now'],
        ['.spec.template.metadata.annotations.inject', 'x'],
        [`${POD}.hostNetwork`, true],
        [`${POD}.containers[name="shell"]`, { name: 'shell', image: 'sh' }],
        [`${API}.image`, 'other:1'],
        [`${API}.imagePullPolicy`, 'Never'],
        [`${API}.args`, ['-a', '-b']],
        [`${API}.env[name="A"]`, undefined],
        [`${API}.securityContext`, { privileged: true }],
      ],
    ],
    [deployment(), [['.spec.replicas', 5]]],
    [
      configMap('api', { a: '1', b: '1' }),
      [
        ['.data.a', '2'],
        ['.data.b', undefined],
        ['.data.c', '1'],
        ['.binaryData', { d: 'eA==' }],
      ],
    ],
    [object('v1', 'Secret', {}), [['.data', { crt: 'eA==' }]]],
    [
      service(),
      [
        ['.spec.selector.role', 'other'],
        ['.spec.externalIPs', ['192.0.2.1']],
      ],
    ],
    [
      object('v1', 'ServiceAccount', {}),
      [
        ['.secrets', [{ name: 'x' }]],
        ['.automountServiceAccountToken', true],
      ],
    ],
    [object(`${RBAC}/v1`, 'Role', { rules: [rule('pods')] }), [['.rules', [rule('pods'), rule('secrets')]]]],
    [object(`${RBAC}/v1`, 'RoleBinding', { roleRef }), [['.subjects', [group('outsiders')]]]],
    [object('v1', 'PersistentVolumeClaim', { spec: claimSpec() }), []],
  ];

  /** The manual's rules, written down a second time. */
  function ruleFor(manifest: KubeObject, path: string, manager: string | null): string | undefined {
    const [isHand, isKubernetes] = [HAND_TOOLS.includes(manager), KUBERNETES.includes(manager!)];
    if (path === '.metadata.finalizers') return 'an undeclared finalizer';
    if (path === RESTART) return 'the stamp of a restart';
    if (path === '.spec.replicas' && at(manifest, path) === undefined) return 'undeclared replicas';
    if (path === '.secrets' && (isKubernetes || manager === 'kcp')) return "an account's token";
    if (/^\.metadata\.\w+\.(team|note)$/.test(path) && !isHand) return "a controller's label or annotation";
    return manifest.kind === 'Secret' && path === '.data' && !isHand ? 'data in an empty Secret' : undefined;
  }

  const edits = fc.constantFrom(...KINDS).chain(([manifest, own]) =>
    fc.record({
      manifest: fc.constant(manifest),
      changes: fc.shuffledSubarray([...own, ...ANYWHERE], { minLength: 1, maxLength: 4 }),
      manager: fc.constantFrom(...HAND_TOOLS, ...KUBERNETES, ...OTHERS),
    }),
  );

  test('is reverted and recorded, or is covered by a rule', async () => {
    const cases = fc
      .sample(edits, { seed: SEED, numRuns: 200 })
      .map((one, i) => ({ ...one, manifest: named(one.manifest, `case-${i}`) }));
    const scene = await Scene.start(
      world,
      cases.map(({ manifest }) => manifest),
    );
    const states: { before: KubeObject; after: KubeObject }[] = [];
    for (const { manifest, changes, manager } of cases) {
      const before = await scene.get(pathOf(manifest));
      const edit = (live: KubeObject) => changes.reduce((rest, [path, value]) => withAt(rest, path, value), live);
      states.push({ before, after: await replace(scene, pathOf(manifest), edit, manager) });
    }
    await scene.settle();

    const rulesSeen = new Set<string | undefined>();
    await eventually(async () => {
      const records = await scene.records();
      for (const [i, { manifest, changes, manager }] of cases.entries()) {
        const live = await scene.get(pathOf(manifest));
        const recorded = records
          .filter(({ child, state }) => child.name === manifest.metadata.name && state === 'reverted')
          .flatMap((record) => record.changes.map(({ path }) => path));
        for (const [path] of changes) {
          const covered = ruleFor(manifest, path, manager);
          rulesSeen.add(covered);
          const about = { i, kind: manifest.kind, manager, path, covered };
          const isRecorded = recorded.some((one) => path.startsWith(one) || one.startsWith(path));
          expect({ ...about, value: at(live, path), isRecorded }).toEqual({
            ...about,
            value: at(covered ? states[i]!.after : states[i]!.before, path),
            isRecorded: !covered,
          });
        }
      }
    });
    expect([...rulesSeen].filter(Boolean)).toHaveLength(6);
  });
});

describe('after Applied=True', () => {
  const NAMES = [...'abcde'];
  /** Up to five entries, of which each may be absent. */
  const entries = fc.dictionary(fc.constantFrom(...NAMES), fc.constantFrom('1', '2', '3'), { noNullPrototype: true });
  type Entries = Record<string, string>;

  interface Place {
    manifest: object;
    path: string;
    write(entries: Entries): unknown;
    read(value: never): Entries;
  }
  const asMap = { write: (all: Entries) => all, read: (value: Entries) => value };
  const asList = (item: (name: string, value: string) => unknown, entry: (item: never) => [string, string]) => ({
    write: (all: Entries) => Object.entries(all).map(([name, value]) => item(name, value)),
    read: (items: never[]) => Object.fromEntries(items.map(entry)),
  });
  const PLACES: Place[] = [
    { manifest: configMap('api'), path: '.data', ...asMap },
    { manifest: deployment(), path: `${POD}.nodeSelector`, ...asMap },
    { manifest: deployment(), path: '.spec.template.metadata.annotations', ...asMap },
    {
      manifest: deployment(),
      path: `${API}.env`,
      ...asList(
        (name, value) => ({ name, value }),
        ({ name, value }) => [name, value],
      ),
    },
    {
      manifest: deployment(),
      path: `${POD}.tolerations`,
      ...asList(
        (key, value) => ({ key, value }),
        ({ key, value }) => [key, value],
      ),
    },
    {
      manifest: deployment(),
      path: `${API}.args`,
      ...asList(
        (name) => name,
        (name) => [name, '1'],
      ),
    },
    {
      manifest: object(`${RBAC}/v1`, 'RoleBinding', { roleRef }),
      path: '.subjects',
      ...asList(
        (name) => ({ kind: 'Group', name }),
        ({ name }) => [name, '1'],
      ),
    },
  ];

  test('every value that the revision changed is live, and allowed values beside them stay', async () => {
    const ROUNDS = 3;
    const steps = fc.array(fc.record({ edit: fc.option(entries), revision: entries }), {
      minLength: ROUNDS,
      maxLength: ROUNDS,
    });
    const cases = fc.sample(fc.record({ place: fc.constantFrom(...PLACES), first: entries, steps }), {
      seed: SEED,
      numRuns: 100,
    });
    const put = (root: object, { path, write }: Place, all: Entries) =>
      withAt(root, path, Object.keys(all).length ? write(all) : undefined);
    const take = (root: object, { path, read }: Place): Entries =>
      at(root, path) ? read(at(root, path) as never) : {};
    const manifestsOf = (round: number) =>
      cases.map(({ place, first, steps }, i) =>
        put(named(place.manifest, `case-${i}`), place, steps[round - 1]?.revision ?? first),
      );
    const spec = { drift: { allow: [{ paths: [...new Set(PLACES.map(({ path }) => path))] }] } };

    const scene = await Scene.start(world, manifestsOf(0), spec);
    for (let round = 1; round <= ROUNDS; round++) {
      const [earlier, later] = [manifestsOf(round - 1), manifestsOf(round)];
      const edited: Entries[] = [];
      for (const [i, { place, steps }] of cases.entries()) {
        const { edit } = steps[round - 1]!;
        if (edit) await replace(scene, pathOf(earlier[i]!), (live) => put(live, place, edit), 'sync');
        edited.push(take(await scene.get(pathOf(earlier[i]!)), place));
      }
      await scene.compose(later, spec);
      for (const [i, { place }] of cases.entries()) {
        const [was, wanted] = [take(earlier[i]!, place), take(later[i]!, place)];
        const live = take(await scene.get(pathOf(later[i]!)), place);
        // Where the whole map was removed, that removal is the allowed value, and any change of the map ends it.
        const names = NAMES.filter((name) => was[name] !== wanted[name] || Object.keys(edited[i]!).length);
        const about = { round, i, path: place.path, was, wanted, edited: edited[i] };
        expect({ ...about, live: names.map((name) => [name, live[name]]) }).toEqual({
          ...about,
          live: names.map((name) => [name, was[name] === wanted[name] ? edited[i]![name] : wanted[name]]),
        });
      }
    }
    expect(await scene.records()).toEqual([]);
  });
});
