// Hooks: when they run, what their policies delete, and what a failure or a crash does to them.
import { eventually, plumbline, startKubeRelay, startReplica, startWorld, viewerIn, type World } from '../support';
import { query } from '../faults/database';
import { Scene } from './scene';
import { argo, deploymentNamed, helm, jobNamed, mapNamed, wave, Workloads } from './workloads';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

async function start(where = world) {
  const scene = await Scene.start(where);
  return { scene, work: new Workloads(scene) };
}

const account = (name: string, annotations: object) => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, annotations },
});
const actions = (items: { action: string; child: { name: string } }[]) =>
  items.map(({ action, child }) => `${action} ${child.name}`);

test.concurrent(
  "an install, an upgrade and a rollback each run their own of Helm's hooks, and nothing else runs any",
  async () => {
    const { scene, work } = await start();
    const revision = (n: number) => [
      jobNamed('migrate', helm('pre-install,pre-upgrade'), n),
      jobNamed('undo', helm('pre-rollback')),
      jobNamed('backup', helm('post-upgrade', 0, 'hook-succeeded')),
      jobNamed('probe', helm('test')),
      mapNamed('seed', n, helm('pre-install', -1)),
      deploymentNamed('web', n),
      mapNamed('settings', n),
    ];
    await scene.submit(revision(1));
    await work.waitsFor(/^it waits for the pre-install hook Job\/migrate/);
    expect([await work.names('configmaps'), await work.names('deployments')]).toEqual([['seed'], []]);
    await work.end('migrate');
    await scene.condition('Applied', 'True');

    expect(actions(await scene.plan(revision(2)))).toEqual([
      'hook migrate',
      'update settings',
      'update web',
      'skip probe',
      'skip seed',
      'skip undo',
      'hook backup',
    ]);
    await scene.submit(revision(2));
    await work.end('migrate');
    await work.waitsFor(/^the post-upgrade hook Job\/backup waits for Deployment\/web/);
    await work.rollOut('web', 2);
    await work.end('backup');
    await scene.condition('Ready', 'True');
    expect([await work.names('jobs'), await work.versionOf('seed')]).toEqual([['migrate'], '1']);

    await scene.edit('configmaps/seed', { data: { version: '9' } });
    await scene.record('reverted');
    await scene.delete('jobs/migrate');
    await scene.compose(revision(2), { mode: 'report' });
    await scene.edit('configmaps/settings', { data: { version: '9' } });
    await world.api.ok('POST', `${world.tenant}/drift/${(await scene.record('open', 'reverted')).id}/accept`, {
      reason: 'needed',
    });
    await scene.condition('Ready', 'True');
    await scene.settle();
    expect([await work.started(), await work.names('jobs')]).toEqual([['seed', 'migrate', 'migrate', 'backup'], []]);

    await scene.post('rollback', { generation: 1 });
    await work.end('undo');
    await scene.condition('Applied', 'True');
    expect(await world.api.list(`${scene.route}/hooks`)).toContainEqual(
      expect.objectContaining({ name: 'undo', event: 'rollback', phase: 'before', state: 'succeeded' }),
    );
    await scene.remove();
    expect([await work.names('jobs'), await work.names('configmaps'), (await work.started()).slice(4)]).toEqual([
      [],
      [],
      ['undo'],
    ]);
  },
);

test.concurrent(
  'a failed hook stops its revision until `reconcile`, which also brings back the account that it needs',
  async () => {
    const { scene, work } = await start();
    const manifests = [
      jobNamed('gate', helm('pre-install', 0, 'hook-failed')),
      account('runner', helm('pre-install', -1, 'hook-succeeded')),
      jobNamed('alarm', argo('SyncFail')),
      mapNamed('app', 1),
    ];
    await scene.submit(manifests);
    await work.running('gate');
    expect(await work.names('serviceaccounts')).toEqual(['runner']);
    await work.end('gate', 'Failed');
    expect((await scene.condition('Stalled', 'True/HookFailed')).message).toBe(
      'the pre-install hook Job/gate has failed: Failed is True (AsTold)',
    );
    await work.end('alarm');
    await Promise.all([work.has('serviceaccounts'), work.has('jobs', 'alarm')]);
    expect((await plumbline(`status ${scene.name}`, { env: world.clientEnv })).stdout).toMatch(
      /\/gate +1 +install +before +failed /,
    );

    await scene.post('pause', { reason: 'a look' });
    await scene.post('resume');
    await scene.submit(manifests, { drift: { additions: 'keep' } });
    await scene.condition('Applied', 'False/HookFailed');
    expect([await work.started(), await work.names('configmaps')]).toEqual([['runner', 'gate', 'alarm'], []]);

    await scene.post('reconcile');
    await work.running('gate');
    expect(await work.names('serviceaccounts')).toEqual(['runner']);
    await work.end('gate');
    await scene.condition('Ready', 'True');
    expect([await work.names('serviceaccounts'), (await work.started()).slice(3)]).toEqual([[], ['runner', 'gate']]);
  },
);

test.concurrent("a Sync hook runs in its wave, and a child's failure runs the hook for that", async () => {
  const { scene, work } = await start();
  const alarm = { ...jobNamed('', {}), metadata: { generateName: 'alarm-', annotations: argo('SyncFail') } };
  await scene.submit([
    jobNamed('schema', argo('Sync', wave(1))),
    deploymentNamed('db', 1),
    deploymentNamed('web', 1, wave(1)),
    jobNamed('load', wave(2)),
    alarm,
  ]);
  await work.waitsFor(/waits for Deployment\/db/);
  expect(await work.names('jobs')).toEqual([]);
  await work.rollOut('db', 1);
  await work.running('schema');
  await work.rollOut('web', 1);
  await scene.settle();
  expect(await work.names('jobs')).toEqual(['schema']);
  await work.end('schema');
  await scene.condition('Applied', 'True');
  await work.end('load', 'Failed');
  expect((await work.end('alarm-')).metadata.name).toMatch(/^alarm-\w{5}$/);
  await scene.remove();
  expect(await work.names('jobs')).toEqual([]);
});

test.concurrent('a newer revision replaces a hook that is stuck, and deleting a hook fails it', async () => {
  const { scene, work } = await start();
  const revision = (n: number, ...more: object[]) => [
    jobNamed('migrate', argo('PreSync'), n),
    mapNamed('app', n),
    ...more,
  ];
  await scene.submit(revision(1, jobNamed('dropped', argo('PreSync', wave(-1)))));
  await work.running('dropped');
  const prunesOf = async (manifests: object[], spec?: object) =>
    (await scene.plan(manifests, spec)).filter(({ action }) => action === 'prune');
  expect(await prunesOf(revision(2))).toMatchObject([
    { child: { kind: 'Job', name: 'dropped' }, message: 'this pre-install hook is still running' },
  ]);
  expect(await prunesOf(revision(2), { mode: 'observe' })).toEqual([]);
  expect(await prunesOf(revision(2, jobNamed('dropped')))).toEqual([]);
  expect(await prunesOf(revision(2, jobNamed('dropped', argo('PostSync'))))).toEqual([]);
  await scene.submit(revision(2));
  const { metadata } = await work.running('migrate');
  await scene.submit(revision(3));
  await eventually(async () => expect((await work.running('migrate')).metadata.uid).not.toBe(metadata.uid));
  await scene.delete('jobs/migrate');
  expect((await scene.condition('Stalled', 'True/HookFailed')).message).toContain('deleted before it ended');
  await work.has('jobs');
  expect(await work.hooks()).toEqual([
    'started dropped',
    'failed dropped',
    'started migrate',
    'started migrate',
    'failed migrate',
    'failed migrate',
  ]);
});

test.concurrent('a hook that the workspace refuses fails, and the plan says so first', async () => {
  const { scene } = await start();
  for (const hook of [
    { ...jobNamed('bad', argo('PreSync')), spec: {} },
    { ...mapNamed('bad', 1, argo('PreSync')), data: { 'no good': '' } },
  ]) {
    expect(actions(await scene.plan([hook, mapNamed('app', 1)]))).toEqual(['invalid bad', 'create app']);
    await scene.submit([hook, mapNamed('app', 1)]);
    await eventually(async () =>
      expect((await scene.condition('Applied', 'False/HookFailed')).message).toContain(`${hook.kind}/bad has failed`),
    );
  }
  expect(await scene.get('configmaps/app')).toBeUndefined();
});

test.concurrent("an adoption is an upgrade, and only that replaces another's Job", async () => {
  const { scene, work } = await start();
  const manifests = [
    jobNamed('first', helm('pre-install')),
    jobNamed('migrate', helm('pre-install,pre-upgrade', -1)),
    jobNamed('wipe', helm('pre-delete')),
    mapNamed('app', 1),
  ];
  await scene.create('configmaps', mapNamed('app', 1));
  const { metadata } = await scene.create('jobs', jobNamed('migrate', helm('pre-install')));
  expect(actions(await scene.plan(manifests))).toEqual(['conflict app', 'skip first', 'skip migrate', 'skip wipe']);
  expect(actions(await scene.plan(manifests.filter(({ metadata }) => metadata.name === 'migrate')))).toEqual([
    'conflict migrate',
  ]);
  await scene.submit(manifests);
  expect((await scene.condition('Stalled', 'True/AlreadyExists')).message).toMatch(/^ConfigMap\/app: .* no hook runs/);
  await scene.remove();
  expect([await work.names('jobs'), (await scene.get('jobs/migrate')).metadata.uid]).toEqual([
    ['migrate'],
    metadata.uid,
  ]);

  await scene.submit(manifests, { mode: 'observe' });
  await scene.condition('ComponentDrift', 'False');
  await scene.submit(manifests, { adopt: true });
  await eventually(async () => expect((await work.running('migrate')).metadata.uid).not.toBe(metadata.uid));
  await work.end('migrate');
  await scene.condition('Ready', 'True');
  await scene.remove('?children=orphan');
  expect(await work.started()).toEqual(['migrate']);
  const left = (await scene.get('jobs/migrate')).metadata;
  expect(JSON.stringify([left.labels, left.annotations, left.finalizers])).not.toContain('plumbline');
});

test.concurrent('the hooks of a deletion run around the children, and a failed one holds it', async () => {
  const { scene, work } = await start();
  const manifests = [
    account('runner', helm('pre-delete,post-delete', -1)),
    jobNamed('drain', helm('pre-delete')),
    jobNamed('sweep', argo('PostDelete')),
    mapNamed('key', 1, helm('pre-install')),
    mapNamed('app', 1),
  ];
  await scene.compose(manifests);
  expect([await work.names('serviceaccounts'), await work.names('jobs')]).toEqual([[], []]);
  await world.api.ok('DELETE', scene.route);
  await work.end('drain', 'Failed');
  await scene.condition('Stalled', 'True/HookFailed');
  expect(await plumbline(`delete ${scene.name} --yes --wait`, { env: world.clientEnv })).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('--orphan'),
  });
  expect([await work.names('serviceaccounts'), await work.names('configmaps')]).toEqual([['runner'], ['app', 'key']]);

  await scene.post('reconcile');
  await work.end('drain');
  await work.running('sweep');
  expect([await work.names('serviceaccounts'), await work.names('configmaps')]).toEqual([['runner'], ['key']]);
  await work.end('sweep');
  await scene.gone();
  for (const plural of ['serviceaccounts', 'configmaps', 'jobs']) expect(await work.names(plural)).toEqual([]);
});

test.concurrent('orphaning ends a deletion that a hook holds, and leaves no finalizer', async () => {
  const { scene, work } = await start();
  await scene.compose([jobNamed('drain', helm('pre-delete')), mapNamed('app', 1)]);
  await world.api.ok('DELETE', scene.route);
  await work.running('drain');
  await scene.remove('?children=orphan');
  expect([(await scene.get('jobs/drain')).metadata.finalizers, await work.versionOf('app')]).toEqual([undefined, '1']);
});

test.concurrent(
  '`ordering: ignore` makes children of the hooks of an install, and a Job passes from one to the other',
  async () => {
    const { scene, work } = await start();
    const revision = (n: number) => [
      jobNamed('migrate', helm('pre-install,pre-upgrade')),
      jobNamed('wipe', argo('PostDelete')),
      mapNamed('app', n),
    ];
    await scene.compose(revision(1), { ordering: 'ignore' });
    const child = await work.end('migrate');
    await scene.submit(revision(2));
    const run = await work.end('migrate');
    expect(run.metadata.uid).not.toBe(child.metadata.uid);
    await scene.condition('Ready', 'True');
    await scene.compose(revision(2), { ordering: 'ignore' });
    expect(await scene.children()).toContainEqual(expect.objectContaining({ name: 'migrate', uid: run.metadata.uid }));
    await scene.remove();
    expect([await work.started(), await work.names('jobs'), await scene.records()]).toEqual([['migrate'], [], []]);
  },
);

test.concurrent("a blueprint's hooks run for new values, and after its children are gone", async () => {
  const { scene, work } = await start();
  const sweep = jobNamed('sweep', { ...helm('post-delete'), of: '${settings.data.version}' });
  const resources = [
    { id: 'migrate', template: jobNamed('migrate', helm('pre-upgrade')) },
    { id: 'settings', template: { ...mapNamed('settings', 0), data: { version: '${schema.spec.version}' } } },
    { id: 'sweep', template: sweep },
  ];
  const spec = { schema: { apiVersion: 'v1alpha1', kind: 'Hooked', spec: { version: 'string' } }, resources };
  await world.api.ok('PUT', `${world.tenant}/blueprints/hooked`, {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    metadata: { name: 'hooked' },
    spec,
  });
  const put = (version: string) =>
    world.api.ok('PUT', scene.route, { namespace: scene.name, blueprint: { name: 'hooked' }, values: { version } });
  await put('1');
  await scene.condition('Ready', 'True');
  await put('2');
  await work.running('migrate');
  expect(await work.versionOf('settings')).toBe('1');
  await work.end('migrate');
  await scene.condition('Ready', 'True');
  await world.api.ok('DELETE', scene.route);
  await work.running('sweep');
  expect(await work.names('configmaps')).toEqual([]);
  expect((await work.end('sweep')).metadata.annotations.of).toBe('2');
  await scene.gone();
});

test.concurrent("a blueprint's hook in place holds no revision back, even with an edit that stands", async () => {
  const { scene, work } = await start();
  const data = { version: '${schema.spec.version}' };
  const resources = [
    { id: 'key', template: { ...mapNamed('key', 0, helm('pre-install')), data } },
    { id: 'settings', template: { ...mapNamed('settings', 0), data } },
  ];
  await world.api.ok('PUT', `${world.tenant}/blueprints/keyed`, {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    metadata: { name: 'keyed' },
    spec: { schema: { apiVersion: 'v1alpha1', kind: 'Keyed', spec: { version: 'string' } }, resources },
  });
  const compose = async (version: string) => {
    const spec = { namespace: scene.name, mode: 'report', blueprint: { name: 'keyed' }, values: { version } };
    await world.api.ok('PUT', scene.route, spec);
    await scene.condition('Applied', 'True');
    return [await work.versionOf('key'), await work.versionOf('settings')];
  };
  await compose('1');
  expect(await compose('2')).toEqual(['1', '2']);
  await scene.edit('configmaps/key', { data: { version: '9' } });
  await scene.record('open');
  expect(await compose('3')).toEqual(['9', '3']);
});

test.concurrent("no hook of an adoption runs while a child is another composition's", async () => {
  const [{ scene, work }, other] = [await start(), await start()];
  await other.scene.compose([mapNamed('app', 1)], { namespace: scene.name });
  const manifests = [jobNamed('migrate', helm('pre-upgrade')), mapNamed('app', 2)];
  expect(actions(await scene.plan(manifests, { adopt: true }))).toEqual(['conflict app', 'skip migrate']);
  await scene.submit(manifests, { adopt: true });
  await scene.condition('Stalled', 'True/OwnedElsewhere');
  expect(await work.started()).toEqual([]);
  await other.scene.remove('?children=orphan');
  await scene.post('reconcile');
  await work.end('migrate');
  await work.reaches('app', 2);
});

test.concurrent("whether a viewer's plan lists a hook does not depend on a secret", async () => {
  const { scene } = await start();
  const revision = (word: string) => [
    jobNamed('migrate', helm('pre-upgrade')),
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { word } },
  ];
  await scene.compose(revision('right'));
  const viewer = await viewerIn(world);
  const planOf = (word: string) =>
    viewer.ok('POST', `${scene.route}/plan`, { namespace: scene.name, manifests: revision(word) });
  expect(await planOf('wrong')).toEqual(await planOf('right'));
  expect(actions(await scene.plan(revision('wrong')))).toEqual(['hook migrate', 'update db']);
});

test.concurrent(
  'a crash around the create, and a time to live during it, run no hook twice and lose no result',
  async () => {
    const own = await startWorld();
    const relay = await startKubeRelay(own.cluster);
    await own.api.ok('PUT', own.workspace, { kubeconfig: own.account.kubeconfig({ server: relay.url }) });
    const [landed, unsent, expired, old] = [await start(own), await start(own), await start(own), await start(own)];
    const manifests = (n: number) => [
      jobNamed('migrate', helm('pre-install,pre-upgrade')),
      mapNamed('seed', 1, helm('pre-install')),
      mapNamed('app', n),
    ];

    // Release 0.1.0 applied hooks as children, and its revisions have no cause.
    await old.scene.compose(manifests(1), { ordering: 'ignore' });
    const child = await old.work.end('migrate');
    await old.scene.post('pause', { reason: 'upgrade' });
    await old.scene.submit(manifests(1));
    await query(own.settings, `UPDATE revisions SET cause = NULL`);

    const requestOf =
      ({ scene }: typeof old, verb: string) =>
      (request: { verb: string; path: string }) =>
        request.verb === verb && request.path === scene.path('jobs/migrate');
    const traps = [
      relay.trap(requestOf(landed, 'apply'), 'hold reply'),
      relay.trap(requestOf(unsent, 'get'), 'hold reply'),
    ];
    for (const { scene } of [landed, unsent, expired]) await scene.submit(manifests(1));
    await Promise.all([landed.work.running('migrate'), expired.work.running('migrate')]);
    await eventually(() => expect(traps.map(({ caught }) => caught.length)).toEqual([1, 1]));
    await own.replica.kill();
    await Promise.all(traps.map((trap) => trap.release()));
    await expired.work.end('migrate');
    await expired.scene.delete('jobs/migrate');
    await query(own.settings, 'UPDATE replicas SET expires_at = now()');
    await query(own.settings, 'DELETE FROM permits');
    await startReplica(own.replica.settings);

    await Promise.all([landed.work.end('migrate'), unsent.work.end('migrate')]);
    for (const { scene, work } of [landed, unsent, expired]) {
      await scene.condition('Ready', 'True');
      expect(await work.hooks()).toEqual(['started migrate', 'succeeded migrate', 'started seed', 'succeeded seed']);
      await eventually(() => expect(scene.writes().filter((write) => write === 'patch jobs/migrate')).toHaveLength(2));
    }
    expect(await expired.work.names('jobs')).toEqual([]);

    await old.scene.post('resume');
    await old.scene.condition('Ready', 'True');
    expect(actions(await old.scene.plan(manifests(1))).sort()).toEqual([
      'unchanged app',
      'unchanged migrate',
      'unchanged seed',
    ]);
    expect((await old.scene.get('jobs/migrate')).metadata.uid).toBe(child.metadata.uid);
    await old.scene.submit(manifests(2));
    await old.work.end('migrate');
    await old.scene.condition('Ready', 'True');
    expect([await old.work.started(), await old.work.names('configmaps'), await old.scene.records()]).toEqual([
      ['migrate'],
      ['app', 'seed'],
      [],
    ]);
  },
);

test.concurrent(
  'a hook for the install stays as it is, through an accepted edit, observe mode and a spec that lacks it',
  async () => {
    const { scene, work } = await start();
    const revision = (n: number) => [mapNamed('key', n, helm('pre-install')), mapNamed('app', n)];
    await scene.compose(revision(1));
    await scene.compose(revision(2));
    await scene.edit('configmaps/key', { metadata: { labels: { team: 'a' } } });
    await world.api.ok('POST', `${world.tenant}/drift/${(await scene.record('reverted')).id}/accept`, {
      reason: 'ours',
    });
    await scene.condition('Applied', 'True');
    expect(await scene.get('configmaps/key')).toMatchObject({
      metadata: { labels: { team: 'a', 'plumbline.dev/composition': expect.any(String) } },
      data: { version: '1' },
    });

    await world.api.ok('PATCH', scene.route, { mode: 'observe' });
    await scene.condition('Applied', 'False/Observing');
    await scene.edit('configmaps/key', { data: { version: '9' } });
    await scene.settle();
    await world.api.ok('PATCH', scene.route, { mode: 'revert', adopt: true });
    await scene.record('reverted', 'reverted');
    expect(await work.versionOf('key')).toBe('1');

    expect(actions(await scene.plan([mapNamed('app', 2)]))).toEqual(['unchanged app']);
    await scene.compose([mapNamed('app', 2)]);
    await scene.delete('configmaps/key');
    await work.reaches('key', 1);
    await scene.remove();
    expect([await work.names('configmaps'), await work.started()]).toEqual([[], ['key']]);
  },
);

test.concurrent(
  'a hook for the install is applied again to rotate it or to move it, and no policy deletes a claim',
  async () => {
    const [{ scene, work }, other] = [await start(), await start()];
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'disk', annotations: helm('pre-install', 0, 'hook-succeeded') },
      spec,
    };
    const revision = (n: number) => [mapNamed('key', n, helm('pre-install')), claim, mapNamed('app', 1)];
    const setOnce = [
      { target: { name: 'key' }, paths: ['.data'] },
      { target: { name: 'typo' }, paths: ['.data'] },
    ];
    expect(await scene.plan(revision(1), { setOnce })).toContainEqual(
      expect.objectContaining({ message: 'this target of setOnce matches no child' }),
    );
    await scene.compose(revision(1), { setOnce });
    await scene.compose(revision(2), { setOnce, rotate: ['ConfigMap/key'] });
    expect([await work.versionOf('key'), await work.names('persistentvolumeclaims')]).toEqual(['2', ['disk']]);
    await scene.compose(revision(3), { namespace: other.scene.name });
    expect([await work.names('configmaps'), await other.work.names('configmaps')]).toEqual([[], ['app', 'key']]);
  },
);

test.concurrent(
  "no delete hook runs against another's objects, and one takes over what Helm has left of it",
  async () => {
    const { scene, work } = await start();
    const left = [account('runner', helm('pre-install,pre-delete', -1)), jobNamed('wipe', helm('pre-delete'))];
    await scene.create('configmaps', mapNamed('app', 1));
    await scene.submit([left[1], mapNamed('app', 1), mapNamed('new', 1)]);
    await scene.condition('Stalled', 'True/AlreadyExists');
    await work.reaches('new', 1);
    await scene.remove();
    expect([await work.started(), await work.names('configmaps')]).toEqual([[], ['app']]);

    await scene.create('serviceaccounts', left[0]);
    await scene.compose([...left, mapNamed('app', 1)], { adopt: true });
    await scene.compose([...left, mapNamed('app', 2)]);
    const broken = await scene.plan([{ ...left[1], spec: {} }, mapNamed('app', 2)]);
    expect(broken[1].message).toContain('it would fail, and hold the deletion');
    await world.api.ok('DELETE', scene.route);
    await work.end('wipe');
    await scene.gone();
    expect(await work.names('serviceaccounts')).toEqual([]);
  },
);

test.concurrent(
  'a hook that the credential may not even read is called off by the revision that mends it',
  async () => {
    const { scene, work } = await start();
    const narrow = await world.cluster.account({
      namespaces: { [scene.name]: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }] },
    });
    const route = `${await world.api.register('acme', 'narrow', narrow.kubeconfig())}/compositions/${scene.name}`;
    const hook = jobNamed('migrate', helm('pre-install'));
    const put = (namespace: string) =>
      world.api.ok('PUT', route, {
        namespace: scene.name,
        manifests: [{ ...hook, metadata: { ...hook.metadata, namespace } }, mapNamed('app', 1)],
      });
    await put('default');
    await world.api.condition(route, 'Stalled', 'True/HookFailed');
    expect(await world.api.list(`${route}/hooks`)).toMatchObject([{ state: 'pending' }]);
    await put(scene.name);
    await work.end('migrate');
    await world.api.condition(route, 'Ready', 'True');
  },
);

test.concurrent("a root's delete hook does not keep its namespace from being deleted", async () => {
  const { scene, work } = await start();
  const schema = { apiVersion: 'v1alpha1', kind: 'Tenancy', group: scene.group, spec: {} };
  const resources = [
    account('runner', helm('pre-delete', -1)),
    jobNamed('drain', helm('pre-delete')),
    mapNamed('app', 1),
  ].map((template) => ({ id: template.metadata.name, template }));
  await world.api.ok('PUT', `${world.tenant}/blueprints/tenancy`, {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    metadata: { name: 'tenancy' },
    spec: { schema, resources },
  });
  await world.api.ok('PUT', `${world.workspace}/publications/tenancy`, {});
  const roots = `/apis/${scene.group}/v1alpha1/namespaces/${scene.name}/tenancies`;
  await eventually(() =>
    scene.create(roots, {
      apiVersion: `${scene.group}/v1alpha1`,
      kind: 'Tenancy',
      metadata: { name: 'one' },
      spec: {},
    }),
  );
  await work.reaches('app', 1);
  await scene.delete(`${roots}/one`);
  await work.running('drain');
  await scene.delete(`/api/v1/namespaces/${scene.name}`);
  await eventually(async () => expect(await scene.get(`${roots}/one`)).toBeUndefined());
  for (const plural of ['serviceaccounts', 'configmaps', 'jobs']) expect(await work.names(plural)).toEqual([]);
});

test.concurrent(
  'an edit that is accepted during a pause is no drift any more, also where there are hooks',
  async () => {
    const { scene, work } = await start();
    await scene.submit([jobNamed('migrate', helm('pre-install,pre-upgrade'), 1), mapNamed('settings', 1)]);
    await work.end('migrate');
    await scene.condition('Applied', 'True');
    await scene.post('pause', { reason: 'an incident' });
    await scene.edit('configmaps/settings', { data: { version: '9' } });
    const { id } = await scene.record('open');
    await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'needed' });
    await eventually(async () =>
      expect((await world.api.ok('GET', `${world.tenant}/drift/${id}`)).state).toBe('resolved'),
    );

    await scene.post('resume');
    await scene.condition('Applied', 'True');
    expect([await work.started(), await work.versionOf('settings')]).toEqual([['migrate'], '9']);
  },
);
