// One export, on the real kcp where PLUMBLINE_TEST_KCP names one, and else on the stand-in. The tests go in order, since
// each workspace of the stand-in is an API server, and each takes a namespace of its own in the consumers.
import { load } from 'js-yaml';
import { eventually, plumbline } from '../support';
import { API_BINDINGS, API_EXPORTS, API_SCHEMAS, IS_REAL_KCP } from '../support/kcp';
import { DETAILS, EXPORT, P, PAGE, SLOW_MS, SPEC, startExport, T, TO_CONSUMER, W } from './export-stage';
import type { ExportStage } from './export-stage';
import { absent, CRDS, definitionOf, FINALIZER, historyTypes, map, Objects, refusal, tokenOf } from './fixtures';

jest.setTimeout(SLOW_MS);
const onStandIn = IS_REAL_KCP ? test.skip : test;
const LIMITS = { PLUMBLINE_MAX_ROOTS_PER_CONSUMER: '6', PLUMBLINE_MAX_ROOTS: '8' };
const ORPHAN = { propagationPolicy: 'Orphan' };

let stage: ExportStage;
beforeAll(async () => {
  stage = await startExport(['north', 'south'], LIMITS);
  stage.kcp.standIn?.place('root:south', 1);
  await stage.upload();
});
afterEach(() => stage.kcp.standIn?.forceEndpoint(1, undefined));

const client = (args: string) => {
  const { url, token } = stage.api;
  const env = { PLUMBLINE_URL: url, PLUMBLINE_TOKEN: token, PLUMBLINE_TENANT: 'acme', PLUMBLINE_WORKSPACE: 'provider' };
  return plumbline(args, { env });
};
const both = (namespace: string) => Promise.all([stage.tenancy('north', namespace), stage.tenancy('south', namespace)]);
const decoded = ({ data }) => Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(`${value}`)]));
const setClaims = async (consumer: string, state: string) => {
  const { spec } = await stage.api.ok('GET', `${P}/binding`);
  const permissionClaims = spec.permissionClaims.map((claim) => ({ ...claim, state }));
  await new Objects(stage.kcp.in(`root:${consumer}`), API_BINDINGS).edit(EXPORT, { spec: { permissionClaims } });
};
/** Deletes roots, so that the limits of this file leave room for the next test. */
async function clear(...places: { sites: Objects }[]) {
  for (const { sites } of places) await sites.cluster.ok('DELETE', sites.path);
  // The count follows with a delay, so it may still be the 0 from before these roots came.
  for (const { sites } of places)
    await eventually(async () => expect((await sites.cluster.ok('GET', sites.path)).items).toEqual([]));
  await stage.counts({ roots: 0 });
}

test('what cannot be exported is refused, with its cause', async () => {
  const { api } = stage;
  const put = (route: string, body: object) => refusal(api, 'PUT', route, body);
  expect(await put(`${T}/workspaces/backing/publications/site`, { export: true })).toMatch(
    /^422 .*no workspace of kcp/,
  );
  expect(await put(P, { export: true, defaultTarget: 'backing' })).toMatch(/^422 .*must be among `targets`/);
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'a', annotations: TO_CONSUMER } };
  await api.ok(
    'PUT',
    `${T}/blueprints/odd`,
    definitionOf({ kind: 'Odd', spec: SPEC }, [{ id: 'a', template: account }]),
  );
  expect(await put(`${W}/publications/odd`, { export: true })).toMatch(/^422 .*only for a Secret or a ConfigMap/);
});

test('one command exports a blueprint, and another prints the binding', async () => {
  const { api, kcp } = stage;
  expect(await client('blueprint publish site --export --default-target backing')).toMatchObject({ code: 0 });
  await api.condition(P, 'Ready', 'True');
  // Rules that are not given stay.
  const { stdout } = await client('blueprint publish site --overridable .metadata.annotations -o json');
  expect(JSON.parse(stdout)).toMatchObject({ export: true, defaultTarget: 'backing', targets: ['backing'] });
  await stage.publish({ overridable: ['.metadata.annotations'] });

  const provider = kcp.in('root:provider');
  const { spec } = await provider.get(`${API_EXPORTS}/${EXPORT}`);
  expect(spec.permissionClaims).toMatchObject([{ resource: 'secrets' }]);
  expect(await provider.get(`${API_SCHEMAS}/${spec.resources[0].schema}`)).toMatchObject({
    spec: { group: 'kro.run' },
  });
  expect(await provider.get(`${CRDS}/${EXPORT}`)).toBeUndefined();

  const binding = await (await tokenOf(api, T, 'viewer')).ok('GET', `${P}/binding`);
  expect(binding.spec).toMatchObject({
    reference: { export: { path: 'root:provider', name: EXPORT } },
    permissionClaims: [{ resource: 'secrets', state: 'Accepted' }],
  });
  expect(load((await client('blueprint binding site')).stdout)).toEqual(binding);
  expect(await refusal(await tokenOf(api, T, 'viewer', ['provider']), 'GET', `${P}/binding`)).toMatch(/^404/);
  await stage.counts({ consumers: 0, roots: 0 });
});

test('roots of one name get children of their own, which are guarded on both sides', async () => {
  const { api, kcp, ids } = stage;
  await Promise.all([stage.bind('north'), stage.bind('south')]);
  const [north, south] = await both('one');
  await north.secrets.create({ metadata: { name: 'private' }, stringData: { a: 'b' } });
  const [northPages, southPages] = await Promise.all([
    north.compose('blog', { extra: { a: '1' }, notes: { a: '1' } }),
    south.compose('blog'),
  ]);
  await northPages.shows('blog', { data: { title: 'north' } });
  await southPages.shows('blog', { data: { title: 'south' } });
  const secret = await north.secrets.get('blog');
  expect(decoded(secret)).toEqual({ a: '1', where: northPages.namespace });
  await stage.counts({ consumers: 2, roots: 2 });

  const consumer = { cluster: ids.north, path: 'root:north', namespace: 'one', targetNamespace: northPages.namespace };
  expect((await api.ok('GET', north.C('blog'))).owner).toEqual({ type: 'root', name: 'blog', consumer });
  expect(await api.list(`${north.C('blog')}/children`)).toEqual([
    expect.not.objectContaining({ inConsumer: true }),
    expect.objectContaining({ kind: 'Secret', workspace: 'provider', namespace: 'one', inConsumer: true }),
  ]);
  const shown = (await client(`status site.${ids.north}.one.blog`)).stdout;
  expect(shown).toMatch(/of consumer root:north/);
  expect((await client(`get children site.${ids.north}.one.blog`)).stdout).toContain('consumer:Secret/one/blog');
  expect(await historyTypes(api, T, `name=${northPages.namespace}`)).toEqual(['namespace.created']);

  // The claim opens nothing of the consumer's own.
  const endpoints = await kcp.untilEndpoints('root:provider', EXPORT, IS_REAL_KCP ? 1 : 2);
  const lists = await Promise.all(endpoints.map((url) => kcp.through(url).ok('GET', '/api/v1/secrets')));
  expect(lists.flatMap(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual(['blog', 'blog']);

  await northPages.edit('blog', { data: { title: 'edited' } });
  await north.secrets.edit('blog', {
    data: { where: btoa('else'), added: btoa('x') },
    metadata: { labels: { b: 'c' } },
  });
  await northPages.shows('blog', { data: { title: 'north' } });
  await eventually(async () => {
    const { data, metadata } = await north.secrets.get('blog');
    expect([data, metadata.labels]).toEqual([secret.data, secret.metadata.labels]);
  });
  await north.sites.condition('blog', 'ComponentDrift', 'True/ChildEditReverted');
  await south.sites.condition('blog', 'ComponentDrift', 'False/NoDrift');
  await north.secrets.delete('blog');
  await north.secrets.shows('blog', { data: secret.data });

  // What a root no longer has leaves its Secret and its status, which an apply through kcp would not do.
  await north.sites.edit('blog', { spec: { extra: { a: null, b: '2' }, notes: { a: null, b: '2' } } });
  await eventually(async () => {
    expect(decoded(await north.secrets.get('blog'))).toEqual({ b: '2', where: northPages.namespace });
    expect((await north.sites.get('blog')).status.notes).toEqual({ b: '2' });
  });
  const records = await api.list(`${T}/drift?kind=Secret`);
  expect(records.map(({ state }) => state)).toEqual(['reverted', 'reverted']);

  // A restart writes nothing, and finds what was edited meanwhile.
  const versions = () => Promise.all([south.sites, south.secrets, southPages].map((objects) => objects.get('blog')));
  const before = await versions();
  await stage.whileDown(() => north.secrets.edit('blog', { data: { b: btoa('3') } }));
  await north.secrets.shows('blog', { data: { b: btoa('2') } });
  await eventually(async () => expect(await api.list(`${T}/drift?kind=Secret&state=reverted`)).toHaveLength(3));
  expect(await versions()).toEqual(before);
  await clear(north, south);
  await Promise.all([northPages.gone('blog'), southPages.gone('blog'), north.secrets.gone('blog')]);
});

test('a root says when its claim is not accepted, or does not reach its child, and can be deleted all the same', async () => {
  const north = await stage.tenancy('north', 'claims');
  const pages = await north.compose('blog');
  const { labels } = (await north.secrets.get('blog')).metadata;
  await north.secrets.edit('blog', { metadata: { labels: { 'plumbline.dev/export': null } } });
  const blocked = await north.sites.condition('blog', 'ComponentDrift', 'True/RevertBlocked');
  expect(blocked.message).toContain(`put back the label plumbline.dev/export=${labels['plumbline.dev/export']}`);
  await north.secrets.edit('blog', {
    metadata: { labels: { 'plumbline.dev/export': labels['plumbline.dev/export'] } },
  });
  await eventually(async () => expect(await stage.api.list(`${T}/drift?namespace=claims&state=blocked`)).toEqual([]));

  await setClaims('north', 'Rejected');
  const { message } = await north.sites.condition('blog', 'Ready', 'False/Forbidden');
  expect(message).toContain('does not accept the permission claim for secrets');
  await north.create('late');
  await north.sites.condition('late', 'Ready', 'False/Forbidden');
  await north.sites.delete('blog');
  await Promise.all([north.sites.gone('blog'), pages.gone('blog'), north.secrets.gone('blog')]);

  await setClaims('north', 'Accepted');
  await north.sites.condition('late', 'Ready', 'True/Ready');

  // Until kcp has labelled a child again for a claim that is accepted again, it reads as absent. That is no deletion.
  for (const state of ['Rejected', 'Accepted', 'Rejected', 'Accepted']) {
    await setClaims('north', state);
    await north.sites.condition(
      'late',
      'ComponentDrift',
      state === 'Accepted' ? 'False/NoDrift' : 'Unknown/NotChecked',
    );
  }
  expect(await stage.api.list(`${T}/drift?namespace=claims&name=late`)).toEqual([]);
  await clear(north);
});

test("no value or override reaches another consumer's namespace, and no message names one", async () => {
  const { backing } = stage;
  const shared = await backing.namespace('platform');
  await Objects.maps(backing, shared).create(map('settings', { region: 'west' }));
  const reference = (id: string, metadata: object, kind = 'ConfigMap') => ({
    id,
    includeWhen: [`\${schema.spec.does == "${id}"}`],
    externalRef: { apiVersion: 'v1', kind, metadata },
  });
  const child = (id: string, template: object) => ({ id, includeWhen: [`\${schema.spec.does == "${id}"}`], template });
  const resources = [
    PAGE,
    {
      id: 'settings',
      externalRef: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings', namespace: shared } },
    },
    { id: 'region', template: map('${schema.metadata.name}-region', { region: '${settings.data.region}' }) },
    reference('read', { name: 'blog', namespace: '${schema.spec.where}' }),
    reference('select', { selector: { matchLabels: {} } }),
    reference('peek', { name: '${schema.spec.where}' }, 'Namespace'),
    { id: 'seen', template: map('seen', { all: '${select.map(one, one.metadata.namespace).join(" ")}' }) },
    child('write', map('planted', {}, { namespace: '${schema.spec.where}' })),
    child('own', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: '${schema.spec.where}' } }),
    child('annotate', map('annotated', {}, { annotations: '${schema.spec.extra}' })),
    child('share', map('common', {}, { namespace: shared })),
  ];
  await stage.upload(resources, { ...SPEC, does: 'string | default=""', where: 'string | default=""' });
  await stage.publish({ overridable: ['.metadata.annotations'] });
  const [north, south] = await both('bounds');
  const theirs = await north.compose('blog', { does: 'share' });
  const mine = await south.compose('blog', { does: 'select' });
  await mine.shows('blog-region', { data: { region: 'west' } });
  expect(new Set((await mine.get('seen')).data.all.split(' '))).toEqual(new Set([mine.namespace]));
  await Objects.maps(backing, shared).edit('settings', { data: { region: 'east' } });
  for (const maps of [mine, theirs]) await maps.shows('blog-region', { data: { region: 'east' } });

  const overrides = [{ target: { id: 'page' }, patch: { metadata: { annotations: TO_CONSUMER } } }];
  const tries: [object, string, string][] = [
    [{ does: 'write', where: theirs.namespace }, 'False/Invalid', 'a namespace that is not its own'],
    [{ does: 'write', where: 'default' }, 'False/Invalid', 'a namespace that is not its own'],
    [{ does: 'read', where: theirs.namespace }, 'False/Invalid', 'a namespace that is not its own'],
    [{ does: 'read', where: shared }, 'False/Invalid', 'a namespace that is not its own'],
    [{ does: 'own', where: theirs.namespace }, 'False/Invalid', 'cannot be a child'],
    [{ does: 'peek', where: theirs.namespace }, 'False/Progressing', 'to exist'],
    [{ does: 'annotate', extra: TO_CONSUMER }, 'False/Invalid', "only the blueprint's own text"],
    [{ does: 'share', extra: null }, 'False/OwnedElsewhere', 'it belongs to another composition'],
    [{ does: '', overrides }, 'False/Invalid', 'an override cannot change'],
  ];
  for (const [spec, wanted, text] of tries) {
    await south.sites.edit('blog', { spec });
    const { message } = await south.sites.condition('blog', 'Ready', wanted);
    expect(message).toContain(text);
    expect(message).not.toContain(stage.ids.north);
  }
  expect(await theirs.get('planted')).toBeUndefined();
  await clear(north, south);
});

test('a new version reaches every root, and may not lose a value unasked', async () => {
  const { api } = stage;
  await stage.upload();
  await stage.publish();
  const [north, south] = await both('versions');
  const [pages] = await Promise.all([north.compose('blog'), south.compose('blog')]);
  expect(await refusal(api, 'PUT', P, { targets: ['backing'] })).toMatch(/^409 .*before `export` is switched/);
  expect(await refusal(api, 'DELETE', P)).toMatch(/^409/);

  const { title: _title, ...untitled } = SPEC;
  await stage.upload([{ id: 'page', template: map('${schema.metadata.name}', { title: 'none' }) }], untitled);
  const breaking = await refusal(api, 'PUT', P, { export: true, targets: ['backing'], defaultTarget: 'backing' });
  expect(breaking).toMatch(new RegExp(`^409 .*site\\.${stage.ids.south}\\.versions\\.blog", .spec.title`));

  // This version has a new field, and nothing for the consumer. The claim stays until its children are pruned.
  const data = { title: '${schema.spec.title}', size: '${schema.spec.size}' };
  await stage.upload([{ id: 'page', template: map('${schema.metadata.name}', data) }], {
    ...SPEC,
    size: 'string | default="S"',
  });
  await stage.publish();
  await pages.shows('blog', { data: { size: 'S' } });
  await Promise.all([north.secrets.gone('blog'), south.secrets.gone('blog')]);
  await eventually(async () => expect((await north.sites.edit('blog', { spec: { size: 'L' } })).spec.size).toBe('L'));
  await pages.shows('blog', { data: { size: 'L' } });
  await clear(north, south);
  await stage.upload([PAGE, DETAILS]);
  await stage.publish();
});

test('a delete hook that reads a child in the consumer runs also where the claim is rejected', async () => {
  const annotations = { 'helm.sh/hook': 'pre-delete', 'plumbline.dev/prune': 'never' };
  const farewell = map('farewell', { of: '${details.metadata.name}' }, { annotations });
  await stage.upload([PAGE, DETAILS, { id: 'farewell', template: farewell }]);
  await stage.publish();
  const north = await stage.tenancy('north', 'hooks');
  const pages = await north.compose('blog');
  await setClaims('north', 'Rejected');
  await north.sites.condition('blog', 'Ready', 'False/Forbidden');
  await clear(north);
  expect(await pages.get('farewell')).toMatchObject({ data: { of: 'blog' } });
  await setClaims('north', 'Accepted');
  await stage.upload();
  await stage.publish();
});

test("a new root takes back what the last has released, and nothing of the provider's", async () => {
  const north = await stage.tenancy('north', 'again');
  const pages = await north.compose('blog');
  const uids = async () =>
    (await Promise.all([pages.get('blog'), north.secrets.get('blog')])).map(({ metadata }) => metadata.uid);
  const before = await uids();
  await north.cluster.ok('DELETE', `${north.sites.path}/blog`, ORPHAN);
  await north.sites.gone('blog');
  await north.compose('blog', { title: 'anew' });
  await pages.shows('blog', { data: { title: 'anew' } });
  expect(await uids()).toEqual(before);

  await pages.create(map('policy'));
  await north.create('policy');
  expect((await north.sites.condition('policy', 'Ready', 'False/AlreadyExists')).message).not.toContain('adopt');
  await clear(north);
  await pages.shows('policy', { data: { a: '1' } });
});

// The new target is the same cluster, by a credential that cannot list namespaces. It stays, so the test of leaving
// consumers below finds their namespaces deleted only if a former target is still swept after a restart.
test('another default target needs confirming', async () => {
  const { api, backing } = stage;
  const cluster = [
    { apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['*'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get', 'create'] },
  ];
  const account = await backing.account({ cluster });
  await api.register('acme', 'other', account.kubeconfig());
  const north = await stage.tenancy('north', 'moving');
  await north.compose('blog');
  const moved = { targets: ['other'], defaultTarget: 'other' };
  expect(await refusal(api, 'PUT', P, { export: true, ...moved })).toMatch(
    /^409 this drops the children in backing of "site\.\w+\.moving\.blog".*confirmPrune=true/,
  );
  // Also for a root that the new version would leave on its last good revision.
  await stage.upload([PAGE, DETAILS], { ...SPEC, owner: 'string | required=true' });
  expect(await refusal(api, 'PUT', `${P}?confirmBreaking=true`, { export: true, ...moved })).toMatch(
    /^409 this drops the children in backing/,
  );
  await stage.upload();
  await stage.publish(moved, '?confirmPrune=true');
  await eventually(async () => expect((await api.list(`${north.C('blog')}/children`))[0].workspace).toBe('other'));
  await clear(north);
});

test('the export and its schema are guarded, and roots outlast their deletion', async () => {
  const provider = stage.kcp.in('root:provider');
  const [exports, schemas] = [new Objects(provider, API_EXPORTS), new Objects(provider, API_SCHEMAS)];
  const north = await stage.tenancy('north', 'guard');
  const pages = await north.compose('blog');
  const { spec } = await exports.get(EXPORT);
  const added = { group: '', resource: 'configmaps', verbs: ['*'] };
  await exports.edit(EXPORT, { spec: { permissionClaims: [...spec.permissionClaims, added] } });
  await eventually(async () => expect((await exports.get(EXPORT)).spec).toEqual(spec));

  const schema = await schemas.get(spec.resources[0].schema);
  const { name } = schema.metadata;
  await stage.whileDown(async () => {
    await schemas.delete(name);
    const names = { ...schema.spec.names, shortNames: ['other'] };
    await schemas.create({ ...schema, metadata: { name }, spec: { ...schema.spec, names } });
  });
  await eventually(async () => expect((await schemas.get(name)).spec).toEqual(schema.spec));

  const { uid } = (await pages.get('blog')).metadata;
  await exports.delete(EXPORT);
  await exports.shows(EXPORT, { spec: { resources: spec.resources } });
  await eventually(() => north.sites.edit('blog', { spec: { title: 'later' } }));
  await pages.shows('blog', { metadata: { uid }, data: { title: 'later' } });
  await clear(north);
});

test('a root over a limit waits for room, and holds up no other consumer', async () => {
  const [north, south] = await both('limits');
  const states = async ({ sites }: typeof north) => {
    const { items } = await sites.cluster.ok('GET', sites.path);
    return items.map(({ status }) => status?.conditions[0].reason).sort();
  };
  const times = (count: number, reason: string) => Array<string>(count).fill(reason);
  // Past twice the limit, a root is not even cached until there is room.
  for (let index = 0; index < 13; index++) await north.create(`r${index}`, { details: false });
  await eventually(async () =>
    expect(await states(north)).toEqual([...times(6, 'LimitReached'), ...times(6, 'Ready'), undefined]),
  );
  for (const name of ['a', 'b']) await south.compose(name, { details: false });
  await south.create('c');
  expect((await south.sites.condition('c', 'Ready', 'False/LimitReached')).message).toContain('the provider serves');

  await south.sites.delete('a');
  await south.sites.condition('c', 'Ready', 'True/Ready');
  for (let index = 0; index < 12; index++) await north.sites.delete(`r${index}`);
  await north.sites.condition('r12', 'Ready', 'True/Ready');
  await clear(north, south);
});

onStandIn("an unused namespace stays while its consumer's binding cannot be seen", async () => {
  const { api, kcp, backing, account } = stage;
  const [north, south] = await both('unused');
  const { namespace } = await south.compose('blog', { details: false });
  await clear(south);
  const sweeps = () => account.requests().filter(({ verb, resource }) => `${verb} ${resource}` === 'list namespaces');
  // A root that goes brings a sweep, which begins with a list. So the last list shows that the sweeps before it have ended.
  for (const fault of ['down', 'retired', undefined] as const) {
    kcp.standIn!.forceEndpoint(1, fault);
    await api.condition(P, 'Ready', fault === 'down' ? 'False' : 'True');
    await north.compose('blog', { details: false });
    const before = sweeps().length;
    await north.sites.delete('blog');
    await north.sites.gone('blog');
    await eventually(() => expect(sweeps().length).toBeGreaterThan(before));
  }
  expect(await backing.get(`/api/v1/namespaces/${namespace}`)).toMatchObject({ status: { phase: 'Active' } });
});

onStandIn('an endpoint that is down, unlisted or empty proves nothing, and holds up no other', async () => {
  const { api, kcp } = stage;
  const [north, south] = await both('endpoints');
  const [northPages, southPages] = await Promise.all([north.compose('blog'), south.compose('blog')]);
  const { uid } = (await southPages.get('blog')).metadata;

  kcp.standIn!.forceEndpoint(1, 'down');
  await api.condition(P, 'Ready', 'False');
  await api.condition(south.C('blog'), 'ComponentDrift', 'Unknown/NotChecked');
  await north.sites.edit('blog', { spec: { title: 'meanwhile' } });
  await northPages.shows('blog', { data: { title: 'meanwhile' } });
  await southPages.edit('blog', { data: { title: 'edited' } });
  await southPages.shows('blog', { data: { title: 'south' } });

  await stage.whileDown(async () => kcp.standIn!.forceEndpoint(1, 'empty'));
  await api.condition(south.C('blog'), 'ComponentDrift', 'True');
  await south.sites.edit('blog', { spec: { title: 'unseen' } });
  await stage.whileDown(async () => kcp.standIn!.forceEndpoint(1, 'unlisted'));
  await southPages.shows('blog', { metadata: { uid }, data: { title: 'unseen' } });
  expect(await refusal(api, 'DELETE', south.C('blog'))).toMatch(/^409 .*change Site\/blog in root:south/);
  kcp.standIn!.forceEndpoint(1, undefined);
  await api.condition(P, 'Ready', 'True');
  expect(await historyTypes(api, T, `composition=${south.C('blog').split('/').at(-1)}`)).not.toContain(
    'composition.deleting',
  );

  // Where a shard is gone for good, only a user can say so. This one comes back, and its root starts anew.
  kcp.standIn!.forceEndpoint(1, 'retired');
  await eventually(() => api.ok('DELETE', south.C('blog')));
  await Promise.all([southPages.gone('blog'), absent(api, south.C('blog'))]);
  kcp.standIn!.forceEndpoint(1, undefined);
  await southPages.shows('blog', { data: { title: 'unseen' } });
  await clear(north, south);
});

test("the plan of a root's deletion reads its child in the consumer", async () => {
  const { api } = stage;
  const north = await stage.tenancy('north', 'planned');
  await north.compose('blog');
  const route = north.C('blog');
  expect(await refusal(api, 'POST', `${route}/delete/plan`, {})).toMatch(/^409 .*read-only/);
  await api.ok('POST', `${route}/pause`, { reason: 'audit' });
  await north.sites.delete('blog');
  const { items } = await eventually(() => api.ok('POST', `${route}/delete/plan?children=orphan`, {}));
  expect(items.map(({ action, child }) => `${action} ${child.kind}`).sort()).toEqual([
    'release ConfigMap',
    'release Secret',
  ]);
  await api.ok('POST', `${route}/resume`, {});
  await Promise.all([north.sites.gone('blog'), absent(api, route)]);
});

test('a root that is deleted while the service is down is judged by its child in the consumer', async () => {
  const { api } = stage;
  const north = await stage.tenancy('north', 'unseen');
  const [pages] = await Promise.all([
    north.compose('plain'),
    north.compose('orphan'),
    north.compose('bare', { details: false }),
  ]);
  await stage.whileDown(async () => {
    for (const name of ['plain', 'bare']) await north.sites.delete(name);
    await north.cluster.ok('DELETE', `${north.sites.path}/orphan`, ORPHAN);
    await north.sites.shows('orphan', { metadata: { finalizers: [FINALIZER] } });
  });
  await stage.counts({ roots: 0 });
  await Promise.all([pages.gone('plain'), north.secrets.gone('plain'), absent(api, north.C('orphan'))]);
  expect((await pages.get('orphan')).metadata.labels).toBeUndefined();
  expect(await north.secrets.get('orphan')).toBeDefined();
  await api.condition(north.C('bare'), 'Stalled', 'True/DeletionUnconfirmed');
  await api.ok('DELETE', north.C('bare'));
  await pages.gone('bare');
});

test('a binding or a workspace that is deleted during a crash takes the children along, and empty namespaces', async () => {
  const { api, kcp, backing } = stage;
  // An export that is never installed must not hold up the namespaces of this one.
  const odds = { apiVersion: 'apis.kcp.io/v1alpha2', kind: 'APIExport', metadata: { name: 'odds.kro.run' }, spec: {} };
  await kcp.in('root:provider').ok('POST', API_EXPORTS, odds);
  await api.ok('PUT', `${T}/blueprints/odd`, definitionOf({ kind: 'Odd', spec: SPEC }, [PAGE]));
  await api.ok('PUT', `${W}/publications/odd`, { export: true, targets: ['backing'], defaultTarget: 'backing' });
  await api.condition(`${W}/publications/odd`, 'Installed', 'False/AlreadyExists');
  const [north, south] = await both('leaving');
  const roots = [north, south].flatMap(({ compose }) => [compose('bare', { details: false }), compose('blog')]);
  const [northPages, , southPages] = await Promise.all(roots);
  await southPages.create(map('kept'));
  const [southReleased, southEmpty] = await Promise.all(
    ['a-released', 'z-empty'].map(async (name) => {
      const { compose, sites } = await stage.tenancy('south', name);
      const { namespace } = await compose('blog', { details: false });
      await sites.delete('blog');
      await sites.gone('blog');
      return namespace;
    }),
  );
  // What a released child looks like, of a kind that the cluster otherwise makes by itself.
  await backing.ok(
    'PATCH',
    `/api/v1/namespaces/${southReleased}/endpoints/released?fieldManager=plumbline`,
    { apiVersion: 'v1', kind: 'Endpoints', metadata: { name: 'released', labels: { app: 'db' } } },
    'application/apply-patch+yaml',
  );
  await stage.whileDown(async () => {
    await kcp.beginDeletion('root:north');
    await south.cluster.ok('DELETE', `${API_BINDINGS}/${EXPORT}`);
    for (const { sites } of [north, south])
      await sites.shows('bare', { metadata: { deletionTimestamp: expect.any(String) } });
  }, 'kill');
  await Promise.all([kcp.untilGone('root:north'), kcp.untilUnbound('root:south', EXPORT)]);
  for (const pages of [northPages, southPages])
    for (const name of ['bare', 'blog']) expect(await pages.get(name)).toBeUndefined();
  expect(await south.secrets.get('blog')).toBeUndefined();
  expect(await api.list(`${W}/compositions`)).toEqual([]);
  await stage.counts({ consumers: 0, roots: 0 });

  const namespaces = new Objects(backing, '/api/v1/namespaces');
  const ending = { status: { phase: 'Terminating' } };
  await Promise.all([namespaces.shows(northPages.namespace, ending), namespaces.shows(southEmpty, ending)]);
  // Namespaces are swept by name, so these two have had their turn.
  for (const name of [southPages.namespace, southReleased])
    expect(await namespaces.get(name)).toMatchObject({ status: { phase: 'Active' } });
  await eventually(async () =>
    expect(await historyTypes(api, T, `name=${northPages.namespace}`)).toEqual([
      'namespace.created',
      'namespace.deleted',
    ]),
  );
});

test('the last consumer leaves unseen, with its finalizers taken off, and its children still go', async () => {
  const { api, kcp } = stage;
  await stage.bind('south');
  const south = await stage.tenancy('south', 'forced');
  const pages = await south.compose('blog');
  await stage.whileDown(async () => {
    await south.sites.edit('blog', { metadata: { finalizers: null } });
    await kcp.deleteWorkspace('root:south');
    await kcp.untilEndpoints('root:provider', EXPORT, 0);
  });
  await Promise.all([pages.gone('blog'), absent(api, south.C('blog'))]);

  await api.ok('DELETE', P);
  expect(await kcp.in('root:provider').get(`${API_EXPORTS}/${EXPORT}`)).toBeDefined();
  expect(
    stage
      .replica()
      .log()
      .filter(({ level }) => level === 'error'),
  ).toEqual([]);
});
