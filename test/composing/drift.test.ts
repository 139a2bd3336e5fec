import { randomBytes } from 'node:crypto';
import { eventually, startWorld, type World } from '../support';
import { configMap, deployment, job, service, version, widget, widgets } from './objects';
import { brief, Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const API = '.spec.template.spec.containers[name="api"]';
const inApi = (container: object) => ({
  spec: { template: { spec: { containers: [{ name: 'api', ...container }] } } },
});
const inPod = (pod: object) => ({ spec: { template: { spec: pod } } });
const content = ({ metadata: { labels, annotations }, status, ...rest }) => ({ labels, annotations, ...rest });

describe('an edit is reverted in full, and recorded', () => {
  const probed = deployment({}, { readinessProbe: { exec: { command: ['true'] } } });
  const init = (...names: string[]) => ({
    initContainers: names.map((name) => ({ name, image: 'registry.test/init:1' })),
  });

  test.concurrent.each([
    [
      'a changed value',
      deployment({ replicas: 3 }),
      { spec: { replicas: 8 } },
      'merge',
      ['.spec.replicas changed kubectl-edit'],
    ],
    [
      'an added variable',
      deployment(),
      inApi({ env: [{ name: 'TRACE', value: 'on' }] }),
      'strategic',
      [`${API}.env added kubectl-edit`],
    ],
    [
      'a changed default',
      deployment(),
      inApi({ imagePullPolicy: 'Never' }),
      'strategic',
      [`${API}.imagePullPolicy changed kubectl-edit`],
    ],
    [
      'an added container',
      deployment(),
      inPod({ containers: [{ name: 'shell', image: 'sh' }] }),
      'strategic',
      ['.spec.template.spec.containers[name="shell"] added kubectl-edit'],
    ],
    [
      'a swapped probe handler',
      probed,
      inApi({ readinessProbe: { exec: null, grpc: { port: 9 } } }),
      'strategic',
      [`${API}.readinessProbe.exec removed null`, `${API}.readinessProbe.grpc added kubectl-edit`],
    ],
    [
      'a reordered list',
      deployment({}, {}, init('a', 'b', 'c')),
      [{ op: 'move', from: '/spec/template/spec/initContainers/2', path: '/spec/template/spec/initContainers/0' }],
      'json',
      ['.spec.template.spec.initContainers changed null'],
    ],
    [
      'a strategy that brings a default',
      deployment({ strategy: { type: 'Recreate' } }),
      { spec: { strategy: { type: 'RollingUpdate' } } },
      'merge',
      ['.spec.strategy.rollingUpdate added kubectl-edit', '.spec.strategy.type changed kubectl-edit'],
    ],
    [
      'a changed list key',
      service(),
      [{ op: 'replace', path: '/spec/ports/0/port', value: 9443 }],
      'json',
      [
        '.spec.ports[port=8443,protocol="TCP"] removed null',
        '.spec.ports[port=9443,protocol="TCP"] added kubectl-edit',
      ],
    ],
    [
      'a key added to a map that is owned whole',
      service(),
      { spec: { selector: { zone: 'b' } } },
      'merge',
      ['.spec.selector.zone added kubectl-edit'],
    ],
    [
      'a changed type, with what it allocates',
      service(),
      { spec: { type: 'NodePort' } },
      'merge',
      [
        '.spec.externalTrafficPolicy added kubectl-edit',
        '.spec.ports[port=8443,protocol="TCP"].nodePort added null',
        '.spec.type changed kubectl-edit',
      ],
    ],
    [
      'a label by a hand tool',
      configMap('api'),
      { metadata: { labels: { 'a.test/b': 'c' } } },
      'merge',
      ['.metadata.labels["a.test/b"] added kubectl-edit'],
    ],
    [
      'our own label taken off',
      configMap('api'),
      { metadata: { labels: { 'plumbline.dev/workspace': null } } },
      'merge',
      ['.metadata.labels["plumbline.dev/workspace"] removed null'],
    ],
    [
      'text that Postgres and YAML dislike',
      configMap('api', { a: 'x\u0085\u007f\u2028y' }),
      { data: { a: 'nul\u0000' } },
      'merge',
      ['.data.a changed kubectl-edit'],
    ],
  ] as const)('%s', async (_, manifest, patch, type, changes) => {
    const scene = await Scene.start(world, [manifest]);
    const object = `${manifest.kind.toLowerCase()}s/api`;
    const composed = await scene.get(object);
    await scene.edit(object, patch, 'kubectl-edit', type);

    expect(brief((await scene.record('reverted')).changes)).toEqual(changes);
    expect(content(await scene.get(object))).toEqual(content(composed));
    expect(composed).toMatchObject(manifest);
  });
});

test.concurrent('a revert shows in the record, the condition, the history and one counted Event', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  const { uid } = (await scene.get('configmaps/paint')).metadata;
  await scene.edit('configmaps/paint', { data: { colour: 'red' } });
  await scene.record('reverted');
  await scene.edit('configmaps/paint', { data: { colour: 'blue' } }, 'k9s');

  expect(await scene.record('reverted', 'reverted')).toMatchObject({
    child: { workspace: 'prod', apiVersion: 'v1', kind: 'ConfigMap', namespace: scene.name, name: 'paint', uid },
    changes: [
      {
        path: '.data.colour',
        change: 'changed',
        expected: 'green',
        found: 'blue',
        manager: 'k9s',
        operation: 'Update',
      },
    ],
  });
  const { message } = await scene.condition('ComponentDrift', 'True/ChildEditReverted');
  expect(message).toBe(
    `ConfigMap/paint: data.colour set by k9s is reverted to the spec Composition ${scene.name} composes`,
  );
  const types = (await scene.history('type=drift.detected&type=drift.reverted')).map(({ type }) => type);
  expect(types).toEqual(['drift.reverted', 'drift.detected', 'drift.reverted', 'drift.detected']);
  await eventually(async () => {
    expect((await scene.get('events')).items).toMatchObject([
      { type: 'Warning', reason: 'ChildEditReverted', count: 2, involvedObject: { uid } },
    ]);
  });

  await scene.compose([configMap('paint', { colour: 'white' })]);
  await scene.condition('ComponentDrift', 'False/NoDrift');
});

test.concurrent('a deleted child comes back, and a replaced one is compared field by field', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  await scene.delete('configmaps/paint');
  expect(brief((await scene.record('reverted')).changes)).toEqual(['. removed null']);

  await scene.post('pause', { reason: 'replacing' });
  await scene.delete('configmaps/paint');
  const { metadata } = await scene.create('configmaps', configMap('paint', { colour: 'red', gloss: 'high' }));
  await scene.post('resume');
  expect(brief((await scene.record('reverted', 'reverted')).changes)).toEqual(
    expect.arrayContaining([
      '.data.colour changed kubectl-create',
      '.data.gloss added kubectl-create',
      '.metadata.uid changed null',
    ]),
  );
  const live = await scene.get('configmaps/paint');
  expect([live.metadata.uid, live.data]).toEqual([metadata.uid, { colour: 'green' }]);
});

test.concurrent(
  'a child that has grown too large to be held in memory is reverted to its newest manifest',
  async () => {
    const scene = await Scene.start(world, [configMap('paint')]);
    const data = { colour: 'blue', swatch: randomBytes(100_000).toString('base64') };
    await scene.compose([configMap('paint', data)]);
    await scene.edit('configmaps/paint', { data: { colour: 'red' } });
    expect(brief((await scene.record('reverted')).changes)).toEqual(['.data.colour changed kubectl-edit']);
    expect((await scene.get('configmaps/paint')).data).toEqual(data);
  },
);

test.concurrent('an allocated value that dropping does not bring back is written back', async () => {
  const scene = await Scene.start(world, [service({ type: 'NodePort' })]);
  const { nodePort } = (await scene.get('services/api')).spec.ports[0];
  // The server allocates from the upper band first, so a low port is free.
  await scene.edit(
    'services/api',
    [{ op: 'replace', path: '/spec/ports/0/nodePort', value: 30003 }],
    'kubectl-edit',
    'json',
  );
  await scene.record('reverted');
  expect((await scene.get('services/api')).spec.ports[0].nodePort).toBe(nodePort);
});

test.concurrent('an allocated value is written back even where a revision meets its edit', async () => {
  const scene = await Scene.start(world, [service({ type: 'NodePort' })], { mode: 'report' });
  const { ports } = (await scene.get('services/api')).spec;
  await scene.edit('services/api', { spec: { ports: [{ ...ports[0], nodePort: 30004 }] } });
  await scene.record('open');
  await scene.compose([service({ type: 'NodePort', publishNotReadyAddresses: true })]);
  await scene.record('reverted');
  expect((await scene.get('services/api')).spec.ports).toEqual(ports);
});

test.concurrent('a node port that an edit gave up comes back with a revision too', async () => {
  const scene = await Scene.start(world, [service({ type: 'NodePort' })], { mode: 'report' });
  const { ports } = (await scene.get('services/api')).spec;
  await scene.edit('services/api', { spec: { type: 'ClusterIP' } });
  await scene.record('open');
  await scene.compose([service({ type: 'NodePort', publishNotReadyAddresses: true })]);
  expect((await scene.get('services/api')).spec.ports).toEqual(ports);

  await scene.edit('services/api', { spec: { type: 'ClusterIP', sessionAffinity: 'ClientIP' } });
  await scene.compose([service()]);
  expect((await scene.get('services/api')).spec).toMatchObject({ type: 'ClusterIP', sessionAffinity: 'None' });
});

test.concurrent('an edit after a wipe of managedFields is found, and blamed on nobody', async () => {
  const scene = await Scene.start(world, [deployment({}, { env: [{ name: 'A', value: '1' }] })]);
  await scene.edit('deployments/api', { metadata: { managedFields: [{}] } });
  await scene.edit('deployments/api', inApi({ env: [{ name: 'B', value: '2' }] }), 'kubectl-edit', 'strategic');
  expect(brief((await scene.record('reverted')).changes)).toEqual([`${API}.env[name="B"] added null`]);
  expect((await scene.get('deployments/api')).spec.template.spec.containers[0].env).toEqual([
    { name: 'A', value: '1' },
  ]);
});

test.concurrent(
  'a revert that the server refuses is blocked, leaves managedFields as they were, and is not tried again',
  async () => {
    const scene = await Scene.start(world, [configMap('paint'), configMap('other')]);
    const edited = await scene.edit('configmaps/paint', { immutable: true, data: { colour: 'red' } });
    await scene.record('blocked');
    expect((await scene.condition('ComponentDrift', 'True/RevertBlocked')).message).toMatch(
      /ConfigMap\/paint: .*immutable/,
    );
    expect((await scene.get('configmaps/paint')).metadata.managedFields).toEqual(edited.metadata.managedFields);

    const tries = scene.writes();
    await scene.edit('configmaps/other', { data: { colour: 'red' } });
    await scene.record('reverted', 'blocked');
    await eventually(() => expect(scene.writes().slice(tries.length)).toEqual(['patch configmaps/other']));

    await scene.delete('configmaps/paint');
    await scene.record('reverted', 'reverted');
    expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'green' });
  },
);

describe('what is allowed', () => {
  test.concurrent.each([
    ["a controller's label", configMap('api'), { metadata: { labels: { backup: 'daily' } } }, 'backup-agent'],
    ['a finalizer', configMap('api'), { metadata: { finalizers: ['a.test/wait'] } }, 'kubectl-edit'],
    ["an autoscaler's replicas", deployment({ replicas: 2 }), { spec: { replicas: 7 } }, 'kube-controller-manager'],
    ['undeclared replicas', deployment(), { spec: { replicas: 7 } }, 'kubectl'],
    [
      'a restart',
      deployment(),
      { spec: { template: { metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': 'now' } } } } },
      'kubectl-rollout',
    ],
  ])('%s stays through the revert of its neighbour', async (_, manifest, patch, manager) => {
    const scene = await Scene.start(world, [manifest]);
    const object = `${manifest.kind.toLowerCase()}s/api`;
    await scene.edit(manager === 'kube-controller-manager' ? `${object}/scale` : object, patch, manager);
    await scene.edit(object, { metadata: { annotations: { note: 'mine' } } });
    expect(brief((await scene.record('reverted')).changes)).toEqual(['.metadata.annotations.note added kubectl-edit']);
    expect(await scene.get(object)).toMatchObject(patch);
  });

  test.concurrent("an injected sidecar stays, and an edit of it goes back to the injector's value", async () => {
    const spec = { drift: { allow: [{ managers: ['mesh-*'] }] } };
    const scene = await Scene.start(world, [deployment()], spec);
    const images = async () =>
      (await scene.get('deployments/api')).spec.template.spec.containers.map(({ image }) => image).sort();
    await scene.edit(
      'deployments/api',
      inPod({ containers: [{ name: 'mesh', image: 'mesh:1' }] }),
      'mesh-injector',
      'strategic',
    );
    await eventually(async () => (await scene.settle(), expect(await scene.records()).toEqual([])));
    await scene.edit(
      'deployments/api',
      inPod({ containers: [{ name: 'mesh', image: 'evil:1' }] }),
      'kubectl-set',
      'strategic',
    );
    await scene.record('reverted');
    await scene.compose([deployment({}, { image: 'registry.test/api:2' })], spec);
    expect(await images()).toEqual(['mesh:1', 'registry.test/api:2']);
  });

  test.concurrent('a rule about any image does not let a container in', async () => {
    const scene = await Scene.start(world, [deployment()], {
      drift: { allow: [{ paths: ['.spec.template.spec.containers[*].image'] }] },
    });
    await scene.edit(
      'deployments/api',
      inPod({
        containers: [
          { name: 'api', image: 'api:9' },
          { name: 'shell', image: 'sh' },
        ],
      }),
      'kubectl-edit',
      'strategic',
    );
    await scene.record('reverted');
    expect((await scene.get('deployments/api')).spec.template.spec.containers).toMatchObject([
      { name: 'api', image: 'api:9' },
    ]);
  });

  test.concurrent('a value outlasts revisions of its neighbours, and is reverted when its rule goes', async () => {
    const spec = { drift: { allow: [{ paths: ['.data.colour'] }] } };
    const scene = await Scene.start(world, [configMap('paint')], spec);
    await scene.edit('configmaps/paint', { data: { colour: 'red' } });
    await scene.compose([configMap('paint', { colour: 'green', coats: '2' })], spec);
    expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'red', coats: '2' });

    await scene.compose([configMap('paint', { colour: 'green', coats: '2' })]);
    await scene.record('reverted');
    expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'green', coats: '2' });
  });

  test.concurrent('one group of a list that is owned whole, named by its key', async () => {
    const scene = await Scene.start(world);
    const item = { type: 'object', properties: { groupName: { type: 'string' }, size: { type: 'integer' } } };
    const crd = widgets(scene.group, [version('v1', { groups: { type: 'array', items: item } })]);
    const groups = (...sizes: [string, number][]) => ({
      groups: sizes.map(([groupName, size]) => ({ groupName, size })),
    });
    const spec = {
      keys: { '.spec.groups': ['groupName'] },
      drift: { allow: [{ paths: ['.spec.groups[groupName=gpu].size'] }] },
    };
    await scene.compose([crd, widget(`${scene.group}/v1`, groups(['cpu', 1], ['gpu', 1]))], spec);
    await scene.edit('widgets/one', { spec: groups(['cpu', 5], ['gpu', 6]) }, 'scaler');
    expect(brief((await scene.record('reverted')).changes)).toEqual([
      '.spec.groups[groupName="cpu"].size changed scaler',
    ]);

    await scene.compose([crd, widget(`${scene.group}/v1`, groups(['new', 2], ['cpu', 3], ['gpu', 1]))], spec);
    expect((await scene.get('widgets/one')).spec).toEqual(groups(['new', 2], ['cpu', 3], ['gpu', 6]));
  });

  test.concurrent('a value in a list without keys follows its item through revisions', async () => {
    const scene = await Scene.start(world);
    const item = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const crd = widgets(scene.group, [version('v1', { groups: { type: 'array', items: item } })]);
    const groups = (sizes: object) => ({
      groups: Object.entries(sizes).map(([groupName, size]) => ({ groupName, size })),
    });
    const revise = async (sizes: object) => {
      const drift = { allow: [{ paths: ['.spec.groups[*].size'] }] };
      await scene.compose([crd, widget(`${scene.group}/v1`, groups(sizes))], { drift });
      return (await scene.get('widgets/one')).spec;
    };
    await revise({ cpu: 1, gpu: 1 });
    await scene.edit('widgets/one', { spec: groups({ cpu: 50, gpu: 2 }) }, 'scaler');
    expect(await revise({ arm: 1, cpu: 1, gpu: 1 })).toEqual(groups({ arm: 1, cpu: 50, gpu: 2 }));
    expect(await revise({ arm: 1, gpu: 1 })).toEqual(groups({ arm: 1, gpu: 2 }));
  });

  test.concurrent("with `additions: keep`, a controller's addition stays and a person's does not", async () => {
    const scene = await Scene.start(world, [configMap('paint')], { drift: { additions: 'keep' } });
    await scene.edit('configmaps/paint', { data: { batch: '7' } }, 'mixer');
    await scene.edit('configmaps/paint', { data: { gloss: 'high' } });
    await scene.record('reverted');
    expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'green', batch: '7' });
  });

  test.concurrent('a deletion under a rule for the whole object stays, until the rule goes', async () => {
    const manifests = [configMap('paint'), configMap('other')];
    const allow = [{ target: { name: 'paint' }, paths: ['.'] }, { paths: ['.data'] }];
    const scene = await Scene.start(world, manifests, { drift: { allow } });
    await scene.delete('configmaps/paint');
    await scene.delete('configmaps/other');
    await eventually(async () => expect(await scene.get('configmaps/other')).toBeDefined());
    await scene.settle();
    expect(await scene.get('configmaps/paint')).toBeUndefined();
    await scene.record('reverted');

    await scene.compose(manifests);
    await scene.record('reverted', 'reverted');
  });

  test.concurrent('a Job with a time to live is not run again until its manifest changes', async () => {
    const scene = await Scene.start(world, [job('seed:1', { ttlSecondsAfterFinished: 60 })]);
    await scene.delete('jobs/seed');
    await scene.condition('Ready', 'True');
    await scene.settle();
    expect([await scene.get('jobs/seed'), await scene.records()]).toEqual([undefined, []]);
    await scene.compose([job('seed:2', { ttlSecondsAfterFinished: 60 })]);
    expect(await scene.get('jobs/seed')).toBeDefined();
  });
});

test.concurrent("a Secret's record names keys, and no value", async () => {
  const scene = await Scene.start(world, [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData: { pin: 'tangerine' } },
  ]);
  await scene.edit('secrets/key', { stringData: { pin: 'mandarine' } });
  expect(brief((await scene.record('reverted')).changes)).toEqual(['.data.pin changed kubectl-edit']);
  const shown = JSON.stringify([await scene.records(), await scene.history(), world.replica.output()]);
  for (const value of ['tangerine', 'mandarine']) expect(shown).not.toMatch(new RegExp(`${value}|${btoa(value)}`));
});
