// Publications and their roots. Each test has a tenant, a namespace and an API group of its own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, freshDatabase, freshSettings, ownCluster, ROOT, sharedCluster } from '../support';
import { startKubeRelay, startRelay, startReplica } from '../support';
import type { Api, Replica, TestCluster } from '../support';
import { query } from '../faults/database';
import { absent, CRDS, definitionOf, FINALIZER, historyTypes, map, Objects, refusal, to, tokenOf } from './fixtures';

let cluster: TestCluster;
let shared: Replica;
beforeAll(async () => {
  cluster = await sharedCluster();
  shared = await startReplica(await freshSettings());
});

const SPEC = { title: 'string | required=true', pages: '[]string | default=[]', mirror: 'string | default=""' };
const RESOURCES = [
  { id: 'main', template: map('${schema.metadata.name}', { title: '${schema.spec.title}', size: '1' }) },
  { id: 'pages', forEach: [{ page: '${schema.spec.pages}' }], template: map('${schema.metadata.name}-${page}') },
  {
    id: 'mirror',
    includeWhen: ['${schema.spec.mirror != ""}'],
    template: map('${schema.metadata.name}-mirror', undefined, to('${schema.spec.mirror}')),
  },
];

async function stage(api: Api = shared.api, grants?: object, server?: string) {
  const [name, account] = await Promise.all([cluster.namespace('roots'), cluster.account(grants)]);
  const [T, group] = [`/v1/tenants/${name}`, `${name}.test`];
  const W = await api.register(name, 'home', account.kubeconfig(server ? { server } : {}));
  const sites = new Objects(cluster, `/apis/${group}/v1/namespaces/${name}/sites`);
  const upload = (schema?: object, resources = RESOURCES) =>
    api.ok(
      'PUT',
      `${T}/blueprints/site`,
      definitionOf({ group, spec: SPEC, status: { title: '${main.data.title}' }, ...schema }, resources),
    );
  const P = `${W}/publications/site`;
  const publish = async (body: object = {}) => {
    const { generation } = await api.ok('PUT', P, body);
    await eventually(async () => {
      const { conditions } = (await api.ok('GET', P)).status;
      expect(conditions[1]).toMatchObject({ type: 'Ready', status: 'True', observedGeneration: generation });
    });
  };
  const create = (root: string, spec: object = { title: 'one' }, metadata?: object) =>
    sites.create({ apiVersion: `${group}/v1`, kind: 'Site', metadata: { name: root, ...metadata }, spec });
  const ready = (root: string) => sites.condition(root, 'Ready', 'True/Ready');
  const C = (root: string) => `${W}/compositions/site.${name}.${root}`;
  const addEdge = () => api.register(name, 'edge', account.kubeconfig());
  await upload();
  const [maps, crds, crd] = [Objects.maps(cluster, name), new Objects(cluster, CRDS), `sites.${group}`];
  return { api, name, account, group, T, W, P, C, sites, maps, crds, crd, upload, publish, create, ready, addEdge };
}

test.concurrent("an outage that a former composer stores after its successor's start does not stay", async () => {
  const { api, group, P, publish } = await stage();
  await publish();
  const { status } = await api.ok('GET', P);
  const conditions = status.conditions.map((one) => ({ ...one, status: 'False', reason: 'Unreachable' }));
  const written = await query(
    shared.settings,
    `UPDATE publications SET status = status || $1 WHERE root_type->>'apiVersion' = $2 RETURNING id`,
    [{ conditions }, `${group}/v1`],
  );
  expect(written).toHaveLength(1);
  await api.condition(P, 'Ready', 'True');
});

test.concurrent(
  'a root composes, follows its spec, reports drift, and keeps what others put in its status',
  async () => {
    const { api, sites, maps, publish, create, ready, C, P, T } = await stage();
    await publish();
    const { metadata } = await create('blog', { title: 'one', pages: ['a'] }, { finalizers: ['test.test/other'] });
    const { lastTransitionTime } = await ready('blog');
    const root = await sites.shows('blog', { status: { state: 'ACTIVE', title: 'one' } });
    expect(root.metadata.finalizers).toEqual(['test.test/other', FINALIZER]);
    expect((await maps.get('blog-a')).metadata.ownerReferences).toMatchObject([{ kind: 'Site', uid: metadata.uid }]);
    expect(await api.ok('GET', C('blog'))).toMatchObject({ owner: { type: 'root', name: 'blog' } });
    expect(await api.list(`${T}/compositions?blueprint=site`)).toMatchObject([{ owner: { name: 'blog' } }]);
    expect(await refusal(api, 'DELETE', C('blog'))).toMatch(/^409 .*change Site\/blog/);
    expect(await refusal(api, 'DELETE', P)).toMatch(/^409 .*has roots, such as site\..*\.blog/);

    const audited = { type: 'Audited', status: 'True', lastTransitionTime: '2020-01-01T00:00:00Z' };
    const add = [{ op: 'add', path: '/status/conditions/-', value: audited }];
    await cluster.ok('PATCH', `${sites.path}/blog/status`, add, 'application/json-patch+json');
    await maps.edit('blog', { data: { title: 'edited' } });
    expect((await sites.condition('blog', 'ComponentDrift', 'True/ChildEditReverted')).message).toBe(
      'ConfigMap/blog: data.title set by kubectl-edit is reverted to the spec Site blog composes',
    );
    expect((await sites.get('blog')).status.conditions).toEqual(
      expect.arrayContaining([audited, expect.objectContaining({ type: 'Ready', lastTransitionTime })]),
    );

    await sites.edit('blog', { spec: { title: 'two', pages: [] } });
    await sites.shows('blog', { status: { title: 'two' } });
    await maps.gone('blog-a');

    await maps.edit('blog', { metadata: { finalizers: ['test.test/slow'] } });
    await sites.delete('blog');
    await eventually(async () =>
      expect((await sites.condition('blog', 'Ready', 'False/Deleting')).message).toContain('test.test/slow'),
    );
    await sites.shows('blog', {
      metadata: { finalizers: ['test.test/other', FINALIZER] },
      status: { state: 'DELETING' },
    });
    await maps.edit('blog', { metadata: { finalizers: null } });
    await sites.shows('blog', { metadata: { finalizers: ['test.test/other'] } });
    await absent(api, C('blog'));
  },
);

test.concurrent('an orphaning delete keeps the children, however briefly the root bears that finalizer', async () => {
  const relay = await startKubeRelay(cluster);
  const { api, sites, maps, publish, create, ready, C } = await stage(shared.api, undefined, relay.url);
  await publish();
  await create('blog');
  await ready('blog');
  const passOn = relay.delayWatches();
  await cluster.ok('DELETE', `${sites.path}/blog?propagationPolicy=Orphan`);
  // As the garbage collector does. The service is then shown both changes at once.
  await sites.edit('blog', { metadata: { finalizers: [FINALIZER] } });
  await eventually(async () => {
    passOn(/^(?!.*"orphan").*deletionTimestamp/);
    expect((await api.send('GET', C('blog'))).status).toBe(404);
  });
  const kept = await maps.get('blog');
  expect(kept?.data).toEqual({ title: 'one', size: '1' });
  expect(kept.metadata.ownerReferences).toBeUndefined();
});

test.concurrent('a root reaches only the published paths and targets', async () => {
  const { api, T, P, sites, maps, publish, create, ready, addEdge } = await stage();
  await addEdge();
  const scoped = await tokenOf(api, T, 'owner', ['home']);
  expect(await refusal(scoped, 'PUT', P, { targets: ['edge'] })).toMatch(/^422 .*"edge" does not exist/);
  await publish({ overridable: ['.data.size'] });
  const overriding = (data) => ({ title: 'one', overrides: [{ target: { id: 'main' }, patch: { data } }] });
  await create('good', overriding({ size: '9' }));
  await create('bad', overriding({ size: '9', title: 'mine' }));
  await create('far', { title: 'one', mirror: 'edge' });
  await ready('good');
  expect((await maps.get('good')).data).toEqual({ title: 'one', size: '9' });
  expect((await sites.condition('bad', 'Ready', 'False/Invalid')).message).toContain('they change .data.title');
  await sites.condition('far', 'Ready', 'False/Forbidden');
  await sites.shows('far', { status: { state: 'ERROR' } });
  expect([await maps.get('bad'), await maps.get('far-mirror')]).toEqual([undefined, undefined]);

  await publish({ overridable: ['.data.size'], targets: ['edge'] });
  await ready('far');
  expect((await maps.get('far-mirror')).metadata.ownerReferences).toBeUndefined();
  expect(await refusal(scoped, 'PUT', P, {})).toMatch(/^404/);
});

test.concurrent('invalid values and the limit of children show in the status, and lose no child', async () => {
  const { api, T, P, sites, maps, upload, publish, create, ready } = await stage();
  await api.ok('PUT', T, { limits: { children: 2 } });
  await publish();
  await create('blog');
  await ready('blog');
  await create('big', { title: 'one', pages: ['a', 'b'] });
  expect((await sites.condition('big', 'Ready', 'False/Invalid')).message).toContain('limit of 2');
  await api.ok('PUT', T, {});
  await ready('big');

  await upload({ spec: { ...SPEC, title: 'string | minLength=5' } });
  await publish();
  expect((await sites.condition('blog', 'Ready', 'False/Invalid')).message).toContain('.values.title');
  await maps.edit('blog', { data: { title: 'edited' } });
  await maps.shows('blog', { data: { title: 'one' } });
  await sites.edit('blog', { spec: { title: 'longer' } });
  await ready('blog');

  await upload({ kind: 'Other' });
  expect(await refusal(api, 'PUT', P, {})).toMatch(/^409 .*published as Site/);
});

test.concurrent("another's CRD is left alone until it is handed over, and ours is kept as published", async () => {
  const { api, name, group, T, P, crds, crd, account, create, ready, sites } = await stage();
  const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } };
  const spec = { group, scope: 'Namespaced', names: { kind: 'Site', plural: 'sites' }, versions: [version] };
  await crds.create({ metadata: { name: crd }, spec });
  await api.ok('PUT', P, {});
  await api.condition(P, 'Installed', 'False/AlreadyExists');
  expect(account.writes()).toEqual([]);

  await crds.edit(crd, { metadata: { annotations: { 'plumbline.dev/publication': `${name}/home/site` } } });
  await api.condition(P, 'Ready', 'True');
  await crds.edit(crd, { spec: { versions: [version] } });
  await crds.shows(crd, { spec: { versions: [{ subresources: { status: {} } }] } });

  await eventually(async () => {
    const trial = { apiVersion: `${group}/v1`, kind: 'Site', metadata: { name: 'trial' }, spec: { title: 'one' } };
    expect((await cluster.ok('POST', `${sites.path}?dryRun=All`, trial)).spec.pages).toEqual([]);
  });
  await create('blog');
  await ready('blog');
  expect(await refusal(api, 'DELETE', `${T}/blueprints/site`)).toMatch(/^409/);
  await sites.delete('blog');
  await sites.gone('blog');
  await api.ok('DELETE', P);
  await absent(api, P);
  await api.ok('DELETE', `${T}/blueprints/site`);
  expect(await crds.get(crd)).toBeDefined();
});

test.concurrent('deleting the CRD deletes the roots with their children, and it is installed anew', async () => {
  const { api, P, crds, crd, maps, publish, create, ready } = await stage();
  await publish();
  await create('blog');
  await ready('blog');
  const { metadata } = await crds.delete(crd);
  await maps.gone('blog');
  await eventually(async () => expect((await crds.get(crd)).metadata.uid).not.toBe(metadata.uid));
  await api.condition(P, 'Installed', 'True');
  await create('blog');
  await ready('blog');
});

test.concurrent('a pause holds back the CRD, the finalizer and the status', async () => {
  const { api, W, P, C, account, sites, maps, create, ready } = await stage();
  await api.ok('POST', `${W}/pause`, { reason: 'test' });
  await api.ok('PUT', P, {});
  await api.condition(P, 'Installed', 'False/Paused');
  await api.ok('POST', `${W}/resume`, {});
  await api.condition(P, 'Ready', 'True');

  await api.ok('POST', `${W}/pause`, { reason: 'test' });
  const paused = Date.now();
  await create('blog');
  await api.condition(C('blog'), 'Applied', 'False/Progressing');
  expect(account.writesAfter(paused)).toEqual([]);
  await api.ok('POST', `${W}/resume`, {});
  await ready('blog');

  await api.ok('POST', `${C('blog')}/pause`, { reason: 'test' });
  await sites.delete('blog');
  await api.condition(C('blog'), 'Applied', 'False/Deleting');
  expect(await maps.get('blog')).toBeDefined();
  await sites.shows('blog', { status: { state: 'ACTIVE' } });
  await api.ok('POST', `${C('blog')}/resume`, {});
  await sites.gone('blog');
});

test.concurrent('a credential that may not write to roots is named in the publication', async () => {
  const rules = [
    { apiGroups: ['', 'apiextensions.k8s.io'], resources: ['*'], verbs: ['*'] },
    { apiGroups: ['*'], resources: ['sites'], verbs: ['get', 'list', 'watch'] },
  ];
  const { api, P, publish, create } = await stage(shared.api, { cluster: rules });
  await publish();
  await create('blog');
  expect((await api.condition(P, 'Ready', 'False/Forbidden')).message).toContain('cannot patch resource "sites"');
});

test.concurrent('a restart writes nothing, and catches up with roots that vanished or were replaced', async () => {
  const replica = await startReplica(await freshSettings());
  const { api, name, T, C, account, sites, maps, publish, create, ready } = await stage(replica.api);
  await publish();
  for (const root of ['stays', 'vanishes', 'replaced']) await create(root, { title: 'one', pages: ['old'] });
  for (const root of ['stays', 'vanishes', 'replaced']) await sites.condition(root, 'ComponentDrift', 'False/NoDrift');
  for (const root of ['stays', 'vanishes', 'replaced']) await ready(root);
  await replica.stop();

  for (const root of ['vanishes', 'replaced']) {
    await sites.edit(root, { metadata: { finalizers: null } });
    await sites.delete(root);
  }
  const { metadata } = await create('replaced', { title: 'two' });
  const restart = Date.now();
  await startReplica(replica.settings);
  await ready('replaced');
  await maps.shows('replaced', { metadata: { ownerReferences: [{ uid: metadata.uid }] }, data: { title: 'two' } });
  await absent(api, C('vanishes'));
  for (const child of ['vanishes', 'vanishes-old', 'replaced-old']) expect(await maps.get(child)).toBeUndefined();
  const touched = account.writesAfter(restart).map((write) => write.name!.replace(/-old$/, ''));
  expect(new Set(touched)).toEqual(new Set(['vanishes', 'replaced']));
  expect(await historyTypes(api, T, `composition=site.${name}.stays&type=composition.updated`)).toEqual([]);
});

test.concurrent('nothing is written to a root while Postgres is down', async () => {
  const relay = await startRelay(await freshDatabase());
  const replica = await startReplica(await freshSettings({ PLUMBLINE_DATABASE_URL: relay.url }));
  const { account, sites, publish, create, ready } = await stage(replica.api);
  await publish();
  await create('blog');
  await ready('blog');
  await sites.condition('blog', 'ComponentDrift', 'False/NoDrift');
  relay.cut();
  const [cut, tries] = [Date.now(), relay.connections];
  await sites.edit('blog', { metadata: { finalizers: null } });
  await create('late');
  await eventually(() => expect(relay.connections).toBeGreaterThan(tries + 8));
  expect(account.writesAfter(cut)).toEqual([]);
  relay.mend();
  await ready('late');
  await sites.shows('blog', { metadata: { finalizers: [FINALIZER] } });
});

test.concurrent('a cluster-scoped root has no namespace in its name, and owns children in any', async () => {
  const { api, name, group, W, maps, upload, publish } = await stage();
  await upload({ scope: 'Cluster' }, [{ id: 'main', template: map('wide', { title: 'x' }, { namespace: name }) }]);
  await publish();
  const sites = new Objects(cluster, `/apis/${group}/v1/sites`);
  await sites.create({ apiVersion: `${group}/v1`, kind: 'Site', metadata: { name: 'wide' }, spec: { title: 'x' } });
  await sites.condition('wide', 'Ready', 'True/Ready');
  await maps.shows('wide', { metadata: { ownerReferences: [{ name: 'wide' }] } });
  await api.condition(`${W}/compositions/site.wide`, 'Ready', 'True');
});

test.concurrent('the examples of a publication and its root work together', async () => {
  const { api, name, group, T, P, sites } = await stage();
  const example = (file) =>
    readFileSync(join(ROOT, 'examples', file), 'utf8')
      .replaceAll('example.com', group)
      .replaceAll('v1alpha1\n    kind', 'v1\n    kind');
  await api.ok('PUT', `${T}/blueprints/site`, example('blueprint.yaml'));
  await api.ok('PUT', P, example('publication.yaml'));
  await api.condition(P, 'Ready', 'True');
  const root = example('root.yaml').replace('v1alpha1', 'v1');
  await cluster.kubectl(`create -n ${name} --validate=false -f -`, { stdin: root });
  await sites.shows('blog', { status: { address: expect.stringMatching(/^10\./) } });
  const { spec } = await cluster.get(`/apis/apps/v1/namespaces/${name}/deployments/blog`);
  expect(spec.template.spec.containers).toMatchObject([{ name: 'web', resources: { limits: { memory: '256Mi' } } }]);
});

test.concurrent(
  'a default target takes the children that name no workspace, and answers external references',
  async () => {
    const { api, name, T, W, P, C, sites, maps, upload, publish, create, ready } = await stage();
    const backing = await ownCluster();
    await api.register(name, 'backing', backing.api.kubeconfig());
    await Objects.maps(backing).create(map('settings', { region: 'west' }));
    const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings', namespace: 'default' } };
    const beside = { annotations: { 'plumbline.dev/to-consumer': 'true' } };
    await upload(undefined, [
      ...RESOURCES,
      { id: 'settings', externalRef: settings },
      { id: 'details', template: map('${schema.metadata.name}', { region: '${settings.data.region}' }, beside) },
    ]);
    await publish({ targets: ['backing'], defaultTarget: 'backing' });
    // A root waits for a default target that is not registered.
    await api.ok('DELETE', `${T}/workspaces/backing`);
    await create('blog', { title: 'one', pages: ['a', 'b', 'c', 'd', 'e'] });
    await sites.condition('blog', 'Ready', 'False/Forbidden');
    await api.register(name, 'backing', backing.api.kubeconfig());
    await api.ok('POST', `${C('blog')}/reconcile`);
    await ready('blog');

    // The root's namespace is made in the target.
    const away = await Objects.maps(backing, name).shows('blog', { data: { title: 'one' } });
    expect(away.metadata.ownerReferences).toBeUndefined();
    await maps.shows('blog', { data: { region: 'west' }, metadata: { ownerReferences: [{ name: 'blog' }] } });
    await eventually(async () => expect((await api.ok('GET', P)).status).toMatchObject({ consumers: 0, roots: 1 }));
    expect(await refusal(api, 'GET', `${P}/binding`)).toMatch(/^409 .*without `export`/);
    expect((await api.ok('GET', C('blog'))).spec).not.toHaveProperty('defaultTarget');
    // Without it they would all move, which is a large prune.
    expect(await refusal(api, 'PUT', `${W}/publications/site`, { targets: ['backing'] })).toMatch(
      /^409 .*drops 6 of the 7/,
    );
  },
);
