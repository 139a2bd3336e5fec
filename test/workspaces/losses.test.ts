// What publications, roots and fleets ask before they delete. Each test has a tenant, a namespace and an API group of its own.
import { eventually, freshSettings, plumbline, sharedCluster, startReplica } from '../support';
import type { Api, Replica, TestCluster } from '../support';
import { absent, definitionOf, FINALIZER, map, Objects, refusal, tokenOf } from './fixtures';

let cluster: TestCluster;
let shared: Replica;
beforeAll(async () => {
  cluster = await sharedCluster();
  shared = await startReplica(await freshSettings());
});

const TEN = Array.from({ length: 10 }, (_, i) => `p${i}`);
const NEVER = { annotations: { 'plumbline.dev/prune': 'never' } };
const SPEC = { pages: '[]string | default=[]', size: 'string', prune: 'string | default=always' };
const MARKED = { annotations: { 'plumbline.dev/prune': '${schema.spec.prune}' } };
const MAIN = { id: 'main', template: map('${schema.metadata.name}', undefined, MARKED) };
const PAGES = {
  id: 'pages',
  forEach: [{ page: '${schema.spec.pages}' }],
  template: map('${schema.metadata.name}-${page}'),
};

async function stage(api: Api = shared.api) {
  const [name, account] = await Promise.all([cluster.namespace('losses'), cluster.account()]);
  const [T, group] = [`/v1/tenants/${name}`, `${name}.test`];
  const W = await api.register(name, 'home', account.kubeconfig(), { labels: { size: 'large' } });
  const P = `${W}/publications/site`;
  const sites = new Objects(cluster, `/apis/${group}/v1/namespaces/${name}/sites`);
  const maps = Objects.maps(cluster, name);
  const upload = (spec: object = SPEC, resources: object[] = [MAIN, PAGES]) =>
    api.ok('PUT', `${T}/blueprints/site`, definitionOf({ group, spec }, resources));
  const create = async (root: string, spec: object = {}) => {
    await sites.create({ apiVersion: `${group}/v1`, kind: 'Site', metadata: { name: root }, spec });
    await sites.condition(root, 'Ready', 'True/Ready');
  };
  const publish = async (spec?: object, resources?: object[]) => {
    await upload(spec, resources);
    await api.ok('PUT', P, {});
  };
  const C = (root: string) => `${W}/compositions/site.${name}.${root}`;
  const names = async (): Promise<string[]> =>
    (await cluster.get(maps.path)).items.map(({ metadata }) => metadata.name);
  const left = (expected: string[]) => eventually(async () => expect(await names()).toEqual(expected));
  const env = {
    PLUMBLINE_URL: api.url,
    PLUMBLINE_TOKEN: api.token,
    PLUMBLINE_TENANT: name,
    PLUMBLINE_WORKSPACE: 'home',
  };
  return { api, name, T, W, P, C, sites, maps, upload, publish, create, names, left, env };
}

test.concurrent("a version that drops most of a root's children is asked about once", async () => {
  const { api, P, sites, upload, publish, create, names, left, env } = await stage();
  await publish();
  await create('blog', { pages: TEN });
  await upload(SPEC, [MAIN]);
  expect(await refusal(api, 'PUT', P, {})).toMatch(
    /^409 .*10 of the 11 children of "site\..*\.blog".*confirmPrune=true/,
  );
  const refused = await plumbline('blueprint publish site', { env });
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('pass --confirm-prune')]);
  expect(await names()).toHaveLength(11);
  expect((await plumbline('blueprint publish site --confirm-prune', { env })).code).toBe(0);
  await left(['blog']);
  await sites.condition('blog', 'Ready', 'True/Ready');
});

test.concurrent(
  'a version that drops or retypes a field that a root sets is refused until that is confirmed',
  async () => {
    const { api, T, P, sites, upload, publish, create, names } = await stage();
    await publish();
    await create('sized', { size: 'large' });
    await create('plain');
    const { size, ...rest } = SPEC;
    await upload({ ...rest, extent: size });
    const refused = await refusal(api, 'PUT', `${P}?confirmPrune=true`, {});
    expect(refused).toMatch(/^409 .*\.sized", \.spec\.size is dropped.*confirmBreaking=true/);
    expect(refused).not.toContain('plain');

    await upload({ ...rest, size: 'integer' });
    expect(await refusal(api, 'PUT', P, {})).toMatch(/^409 .*\.spec\.size changes its type/);
    await api.ok('PUT', `${P}?confirmBreaking=true`, {});
    expect((await sites.condition('sized', 'Ready', 'False/Invalid')).message).toContain('.values.size');
    await sites.shows('sized', { status: { state: 'ERROR' } });
    expect(await names()).toEqual(['plain', 'sized']);
    expect((await api.list(`${T}/history?type=publication.updated`))[0].message).toContain('confirmed to break');

    await sites.edit('sized', { spec: { size: 3 } });
    await sites.condition('sized', 'Ready', 'True/Ready');
    await sites.shows('sized', { status: { state: 'ACTIVE' } });
  },
);

test.concurrent('a root whose value no longer fits can still be deleted', async () => {
  const { api, P, sites, upload, publish, create, left } = await stage();
  await publish();
  await create('sized', { size: 'large' });
  await upload({ ...SPEC, size: 'integer' });
  await api.ok('PUT', `${P}?confirmBreaking=true`, {});
  await sites.condition('sized', 'Ready', 'False/Invalid');
  await sites.delete('sized');
  await sites.gone('sized');
  await left([]);
});

test.concurrent(
  "a root's large prune waits, across a restart, for the annotation of its generation or an editor",
  async () => {
    const replica = await startReplica(await freshSettings());
    const { api, T, C, sites, publish, create, names, left } = await stage(replica.api);
    const annotate = (value: number) =>
      sites.edit('blog', { metadata: { annotations: { 'plumbline.dev/confirm-prune': `${value}` } } });
    await publish();
    await create('blog', { pages: TEN });
    await annotate(1);
    await sites.edit('blog', { spec: { pages: TEN.map((page) => `new-${page}`) } });
    expect((await sites.condition('blog', 'Ready', 'False/PruneUnconfirmed')).message).toContain('confirm-prune=2');

    await replica.stop();
    await sites.edit('blog', { spec: { size: 'large' } });
    await startReplica(replica.settings);
    await sites.condition('blog', 'Ready', 'False/PruneUnconfirmed');
    expect(await names()).toHaveLength(21);
    await annotate(3);
    await left(['blog', ...TEN.map((page) => `blog-new-${page}`)]);

    await sites.edit('blog', { spec: { pages: [] } });
    await sites.condition('blog', 'Ready', 'False/PruneUnconfirmed');
    const [viewer, editor] = [await tokenOf(api, T, 'viewer'), await tokenOf(api, T, 'editor')];
    expect((await viewer.send('POST', `${C('blog')}/confirm-prune`)).status).toBe(403);
    expect((await editor.ok('POST', `${C('blog')}/confirm-prune`)).children).toHaveLength(10);
    await left(['blog']);
  },
);

test.concurrent("a version's mark counts though the next version overtakes it", async () => {
  const { api, W, publish, create, left } = await stage();
  await publish();
  await create('blog', { pages: ['a'] });
  await api.ok('POST', `${W}/pause`, { reason: 'test' });
  await publish({ ...SPEC, extra: 'string' }, [
    MAIN,
    { ...PAGES, template: map(PAGES.template.metadata.name, undefined, NEVER) },
  ]);
  await publish({ ...SPEC, extra: 'string' }, [{ ...MAIN, template: map('next') }]);
  await api.ok('POST', `${W}/resume`, {});
  await left(['blog-a', 'next']);
});

test.concurrent('roots that were deleted while the service was down lose only what was meant to go', async () => {
  const replica = await startReplica(await freshSettings());
  const { api, C, sites, maps, publish, create, names } = await stage(replica.api);
  // A child in another namespace has no owner reference.
  const elsewhere = await cluster.namespace('losses');
  const far = Objects.maps(cluster, elsewhere);
  const placed = { ...MARKED, namespace: `\${has(schema.spec.size) ? "${elsewhere}" : schema.metadata.namespace}` };
  await publish(SPEC, [{ id: 'main', template: map('${schema.metadata.name}', undefined, placed) }]);
  for (const root of ['deleted', 'marked', 'orphaned']) await create(root);
  for (const root of ['kept', 'dropped']) await create(root, { size: 'far' });
  await replica.stop();

  await sites.edit('marked', { spec: { prune: 'never' } });
  for (const root of ['deleted', 'marked', 'kept', 'dropped']) await sites.delete(root);
  await cluster.ok('DELETE', `${sites.path}/orphaned?propagationPolicy=Orphan`);
  // As the garbage collector does.
  await maps.edit('orphaned', { metadata: { ownerReferences: null } });
  await sites.edit('orphaned', { metadata: { finalizers: [FINALIZER] } });

  await startReplica(replica.settings);
  for (const root of ['deleted', 'marked', 'orphaned', 'kept', 'dropped']) await sites.gone(root);
  expect(await names()).toEqual(['marked', 'orphaned']);
  for (const child of ['marked', 'orphaned']) expect((await maps.get(child)).metadata.ownerReferences).toBeUndefined();
  for (const root of ['kept', 'dropped']) {
    await api.condition(C(root), 'Stalled', 'True/DeletionUnconfirmed');
    expect(await far.get(root)).toBeDefined();
  }

  await api.ok('DELETE', `${C('kept')}?children=orphan`);
  await api.ok('DELETE', C('dropped'));
  for (const root of ['kept', 'dropped']) await absent(api, C(root));
  expect([(await far.get('kept'))?.data, await far.get('dropped')]).toEqual([{ a: '1' }, undefined]);
});

describe('a fleet', () => {
  const fleetOf = (namespace: string, pages: string[]) => ({
    selector: {},
    composition: { namespace, blueprint: { name: 'site' } },
    perWorkspace: [{ selector: { matchLabels: { size: 'large' } }, values: { pages } }],
  });

  test.concurrent("asks once for its own large prune, and waits with one that a workspace's labels cause", async () => {
    const { api, name, T, W, upload, names, left } = await stage();
    const [F, C] = [`${T}/fleets/base`, `${W}/compositions/base`];
    const others = TEN.map((page) => `new-${page}`);
    await upload();
    await api.ok('PUT', F, fleetOf(name, TEN));
    await left(['base', ...TEN.map((page) => `base-${page}`)]);
    expect(await refusal(api, 'PUT', F, fleetOf(name, others))).toMatch(/^409 .*in workspace home/);
    await api.ok('PUT', `${F}?confirmPrune=true`, fleetOf(name, others));
    await left(['base', ...others.map((page) => `base-${page}`)]);

    await api.ok('PATCH', W, { labels: { size: 'small' } });
    await api.condition(C, 'Applied', 'False/PruneUnconfirmed');
    expect(await names()).toHaveLength(11);
    await api.ok('POST', `${C}/confirm-prune`);
    await left(['base']);
  });

  test.concurrent('keeps what its newest spec marks, also in a member that never got that spec', async () => {
    const { api, name, T, W, left } = await stage();
    const F = `${T}/fleets/base`;
    const body = (metadata?: object) => ({
      selector: { matchLabels: { size: 'large' } },
      composition: { namespace: name, manifests: [map('a', undefined, metadata), map('b')] },
    });
    await api.ok('PUT', F, body());
    await left(['a', 'b']);
    await api.ok('PATCH', W, { labels: { size: 'small' } });
    await api.ok('PUT', F, body(NEVER));
    await api.ok('DELETE', F);
    await absent(api, F);
    await left(['a']);
  });
});
