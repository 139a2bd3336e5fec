// Waves, dependencies between children and between compositions, and readiness by the spec's own rules.
import { eventually, plumbline, startWorld, type World } from '../support';
import { version, widget, widgets } from './objects';
import { Scene } from './scene';
import { deploymentNamed, mapNamed, wave, Workloads } from './workloads';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

async function start() {
  const scene = await Scene.start(world);
  return { scene, work: new Workloads(scene) };
}

const MISSED_DEADLINE = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
const withStatus = {
  subresources: { status: {} },
  schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
};

test.concurrent(
  'what a revision has not reached stays guarded as it was, and the waves are deleted in reverse',
  async () => {
    const { scene, work } = await start();
    const revision = (n: number) => [
      mapNamed('app', n, wave(1)),
      deploymentNamed('db', n, { 'argocd.argoproj.io/sync-wave': '-1' }),
    ];
    await scene.submit([...revision(1), mapNamed('old', 1)]);
    await work.waitsFor(/^wave 0 waits for Deployment\/db: its controller has not seen it yet$/);
    expect((await scene.children()).map(({ name, state, wave }) => [name, state, wave])).toEqual([
      ['app', 'pending', 1],
      ['old', 'pending', undefined],
      ['db', 'applied', -1],
    ]);
    await work.rollOut('db', 1);
    await scene.condition('Ready', 'True');

    await scene.submit(revision(2));
    await work.waitsFor(/^wave 1 waits for Deployment\/db/);
    await scene.edit('configmaps/app', { data: { version: '2' } });
    await scene.record('reverted');
    await scene.delete('configmaps/old');
    await scene.record('reverted', 'reverted');
    expect([await work.versionOf('app'), await work.versionOf('old')]).toEqual(['1', '1']);
    await scene.condition('Stalled', 'False');

    await work.rollOut('db', 2, MISSED_DEADLINE);
    await scene.condition('Stalled', 'True/ChildFailed');
    await scene.condition('Applied', 'False/Waiting');
    await scene.submit(revision(3));
    await work.rollOut('db', 3);
    await scene.condition('Ready', 'True');
    await work.has('configmaps', 'app');

    await scene.remove();
    const pruned = (await scene.history('type=child.pruned')).sort((a, b) => a.seq - b.seq);
    expect(pruned.map(({ child }) => child.name)).toEqual(['old', 'app', 'db']);
  },
);

test.concurrent('an edit is accepted while an earlier wave is not ready', async () => {
  const { scene, work } = await start();
  await scene.submit([mapNamed('app', 1, wave(1)), deploymentNamed('db', 1)], { mode: 'report' });
  await work.rollOut('db', 1);
  await scene.condition('Ready', 'True');
  await scene.edit('deployments/db/status', { status: { availableReplicas: 0 } }, 'controller');
  await scene.condition('Ready', 'False');
  await scene.edit('configmaps/app', { data: { version: '7' } });
  await world.api.ok('POST', `${world.tenant}/drift/${(await scene.record('open')).id}/accept`, { reason: 'needed' });
  await scene.condition('Applied', 'True');
  await scene.record('resolved');
  expect(await work.versionOf('app')).toBe('7');
});

test.concurrent('a child waits for what it depends on, holds no other up, and leaves first', async () => {
  const { scene, work } = await start();
  const needs = (...references: string[]) => ({ 'config.kubernetes.io/depends-on': references.join() });
  const [db, outside] = [`apps/namespaces/${scene.name}/Deployment/db`, '/namespaces/other/Secret/key'];
  const manifests = [
    mapNamed('app', 1, needs(db, outside)),
    mapNamed('free', 1, { 'argocd.argoproj.io/sync-wave': 'x' }),
    deploymentNamed('db', 1),
  ];
  expect((await scene.plan(manifests)).map(({ child, message }) => [child.name, message])).toEqual([
    ['free', expect.stringContaining('"x" is no integer, and counts as 0')],
    ['db', undefined],
    ['app', expect.stringContaining('dependency on Secret/key has no effect')],
  ]);
  await scene.submit(manifests);
  await work.waitsFor(/^ConfigMap\/app waits for Deployment\/db: /);
  expect(await work.names('configmaps')).toEqual(['free']);
  await work.rollOut('db', 1);
  await scene.condition('Ready', 'True');

  const refusals = [
    [
      [mapNamed('app', 1, needs(db)), deploymentNamed('db', 1, needs(`/namespaces/${scene.name}/ConfigMap/app`))],
      'cycle: ConfigMap/app, Deployment/db, ConfigMap/app',
    ],
    [
      [mapNamed('app', 1, needs(db)), deploymentNamed('db', 1, wave(2))],
      'ConfigMap/app in wave 0 depends on Deployment/db in wave 2',
    ],
    [[mapNamed('app', 1, { 'plumbline.dev/wave': 'first' })], 'must be an integer'],
  ] as const;
  for (const [refused, message] of refusals)
    await expect(scene.submit([...refused])).rejects.toThrow(new RegExp(`422 .*${message}`));

  await scene.remove();
  const pruned = (await scene.history('type=child.pruned')).sort((a, b) => a.seq - b.seq);
  expect(pruned.map(({ child }) => child.name)).toEqual(['app', 'db', 'free']);
});

test.concurrent(
  'a kind that an earlier wave brings is waited for, and its object gets time to show its status',
  async () => {
    const { scene, work } = await start();
    const manifests = [
      deploymentNamed('operator', 1),
      widget(`${scene.group}/v1`, {}, { annotations: wave(1) }),
      mapNamed('app', 1, wave(2)),
    ];
    expect(await scene.plan(manifests)).toMatchObject([
      { action: 'create' },
      { action: 'create' },
      { action: 'create', unvalidated: true },
    ]);
    await scene.submit(manifests);
    await work.waitsFor(/^wave 1 waits for Deployment\/operator/);
    await scene.condition('Stalled', 'False');
    await scene.create(
      '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
      widgets(scene.group, [version('v1', {}, withStatus)]),
    );
    await eventually(() => world.cluster.ok('GET', `/apis/${scene.group}/v1`));
    await work.rollOut('operator', 1);
    await scene.condition('Ready', 'True');

    const [created, next] = (await scene.history('type=child.created')).sort((a, b) => a.seq - b.seq).slice(1);
    expect([created.child.kind, next.child.kind]).toEqual(['Widget', 'ConfigMap']);
    expect(Date.parse(next.time) - Date.parse(created.time)).toBeGreaterThan(1000);
  },
);

test.concurrent('`ordering: ignore` turns the waves off', async () => {
  const { scene, work } = await start();
  await scene.compose([deploymentNamed('db', 1), mapNamed('app', 1, wave(1))], { ordering: 'ignore' });
  expect(await work.versionOf('app')).toBe('1');
});

test.concurrent(
  "a revision waits for other compositions at their newest generation, and tells nothing of another workspace's or namespace's",
  async () => {
    const [upper, lower] = [await start(), await start()];
    const other = await world.api.register('acme', 'other', world.account.kubeconfig());
    const dependsOn = [{ composition: lower.scene.name }, { composition: 'base', workspace: 'other' }];
    await upper.scene.submit([mapNamed('app', 1)], { dependsOn });
    await upper.work.waitsFor(
      /composition other\/base: it does not exist; composition prod\/scene-\w+: it does not exist$/,
    );
    await lower.scene.submit([deploymentNamed('db', 1)]);
    await world.api.ok('PUT', `${other}/compositions/base`, {
      namespace: lower.scene.name,
      manifests: [deploymentNamed('base', 1)],
    });
    await upper.work.waitsFor(/other\/base: it is not ready \(ChildNotReady\); .*\(ChildNotReady\)$/);
    expect(await upper.work.names('configmaps')).toEqual([]);
    await Promise.all([lower.work.rollOut('db', 1), lower.work.rollOut('base', 1)]);
    await upper.scene.condition('Ready', 'True');

    // A body of objects keeps the field.
    await lower.scene.submit([deploymentNamed('db', 2)]);
    const args = `${upper.scene.name} -f -`;
    const options = { env: world.clientEnv, stdin: JSON.stringify(mapNamed('app', 2)) };
    expect((await plumbline(`plan ${args}`, options)).stdout).toContain(
      `would wait for composition prod/${lower.scene.name}`,
    );
    await world.api.ok('PUT', upper.scene.route, mapNamed('app', 2));
    await upper.work.waitsFor(/^it waits for composition prod/);
    await upper.scene.edit('configmaps/app', { data: { version: '2' } });
    await upper.scene.record('reverted');
    await lower.work.rollOut('db', 2);
    await upper.work.reaches('app', 2);

    const back = { dependsOn: [{ composition: upper.scene.name }] };
    const cycle = [lower, upper, lower].map(({ scene }) => `prod/${scene.name}`).join(', ');
    await expect(lower.scene.submit([deploymentNamed('db', 2)], back)).rejects.toThrow(`cycle: ${cycle}`);
    const { token } = await world.api.ok('POST', `${world.tenant}/tokens`, {
      name: 'narrow',
      role: 'editor',
      workspaces: ['prod'],
    });
    const refusalFor = async (workspace: string) => {
      const body = { manifests: [mapNamed('a', 1)], dependsOn: [{ composition: 'base', workspace }] };
      const { status, text } = await world.api
        .withToken(token)
        .send('PUT', `${world.workspace}/compositions/narrow`, body);
      return [status, JSON.parse(text.replaceAll(workspace, 'NAME')).detail];
    };
    expect(await refusalFor('other')).toEqual([422, expect.stringContaining('does not exist')]);
    expect(await refusalFor('other')).toEqual(await refusalFor('nowhere'));
  },
);

test.concurrent('of two calls that would close a cycle together, one is refused', async () => {
  const put = (name: string, composition: string) =>
    world.api.send('PUT', `${world.workspace}/compositions/${name}`, {
      manifests: [mapNamed(name, 1)],
      dependsOn: [{ composition }],
    });
  const replies = await Promise.all([put('hen', 'egg'), put('egg', 'hen')]);
  expect(replies.map(({ status }) => status).sort()).toEqual([201, 422]);
});

test.concurrent(
  'a readiness rule decides for its own composition alone, from the revision that brings it to the one that drops it',
  async () => {
    const [ruled, plain] = [await start(), await start()];
    const apiVersion = `${ruled.scene.group}/v1`;
    const manifests = [widgets(ruled.scene.group, [version('v1', {}, withStatus)]), widget(apiVersion, {})];
    const readiness = [{ apiVersion, kind: 'Widget', current: 'status.heat >= 200', failed: 'status.heat < 0' }];
    await ruled.scene.compose(manifests);
    await plain.scene.compose([widget(apiVersion, {})]);
    await ruled.scene.submit(manifests, { readiness });
    await eventually(async () =>
      expect((await ruled.scene.condition('Ready', 'False')).message).toContain('cannot be evaluated'),
    );
    await ruled.scene.edit('widgets/one/status', { status: { heat: -1 } }, 'controller');
    await ruled.scene.condition('Stalled', 'True/ChildFailed');
    await ruled.scene.edit('widgets/one/status', { status: { heat: 220 } }, 'controller');
    await ruled.scene.condition('Ready', 'True');
    await ruled.scene.edit('widgets/one/status', { status: { heat: 20 } }, 'controller');
    await ruled.scene.condition('Ready', 'False');
    await plain.scene.condition('Ready', 'True');
    await ruled.scene.submit(manifests);
    await ruled.scene.condition('Ready', 'True');
    await expect(
      ruled.scene.submit(manifests, { readiness: [{ ...readiness[0], current: 'status.(' }] }),
    ).rejects.toThrow('422');
  },
);
