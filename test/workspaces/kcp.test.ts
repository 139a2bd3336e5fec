// A kcp tree, on the real program where PLUMBLINE_TEST_KCP names one, and else on the stand-in.
import { eventually, freshSettings, startReplica, type Api } from '../support';
import { IS_REAL_KCP, startKcp, WORKSPACES, type Kcp, type Mode, type Situation } from '../support/kcp';
import { absent, definitionOf, historyTypes, map, Objects, refusal, to } from './fixtures';

const SLOW_MS = 300_000;
const T = '/v1/tenants/acme';
const W = (name: string) => `${T}/workspaces/${name}`;

/** What docs/guides/kcp.md says that `discover` needs, and what the children of these tests do. */
const RULES = [
  { apiGroups: ['core.kcp.io'], resources: ['logicalclusters'], verbs: ['get'] },
  { apiGroups: ['tenancy.kcp.io'], resources: ['workspaces'], verbs: ['list', 'watch'] },
  { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'] },
];
/** What docs/reference/roots.md says that a publication needs. */
const PUBLISHING = [
  {
    apiGroups: ['apiextensions.k8s.io'],
    resources: ['customresourcedefinitions'],
    verbs: ['get', 'list', 'watch', 'create', 'patch'],
  },
  { apiGroups: ['kro.run'], resources: ['sites', 'sites/status'], verbs: ['get', 'list', 'watch', 'patch'] },
];

let kcp: Kcp, api: Api, cluster: string;
const mapsIn = (path: string) => Objects.maps(kcp.in(path));

beforeAll(async () => {
  // One revert must still show in the condition when the last of these slow tests runs.
  const settings = await freshSettings({ PLUMBLINE_DRIFT_WINDOW: '1h' });
  [kcp, { api }] = await Promise.all([startKcp(), startReplica(settings)]);
  await kcp.grant('root', RULES);
  cluster = await kcp.createWorkspace('root:a', { tier: 'prod' });
  await eventually(() => kcp.in('root:a').ok('GET', '/api/v1/namespaces/default'), SLOW_MS);
  await api.register('acme', 'top', kcp.kubeconfig('limited', null), {
    path: 'root',
    discover: true,
    labels: { site: 'one' },
  });
  await api.ok('PUT', `${T}/fleets/base`, {
    selector: { matchLabels: { tier: 'prod' } },
    composition: { manifests: [map('base')] },
  });
}, SLOW_MS);

test(
  'a discovered workspace is Forbidden until the credential may enter, and then gets its fleet',
  async () => {
    await api.condition(W('top.a'), 'Reachable', 'False/Forbidden');
    const found = await api.ok('GET', W('top.a'));
    expect(found).toMatchObject({ path: 'root:a', discoveredBy: 'top', status: { identity: cluster } });
    expect(found.labels).toEqual({ site: 'one', tier: 'prod' });
    await eventually(async () =>
      expect((await api.ok('GET', `${T}/fleets/base`)).status.members).toMatchObject([
        { workspace: 'top.a', state: 'skipped' },
      ]),
    );
    expect(await refusal(api, 'PATCH', W('top.a'), { labels: {} })).toMatch(/^409/);

    await kcp.grant('root:a', [...RULES, ...PUBLISHING]);
    await api.condition(`${W('top.a')}/compositions/base`, 'Ready', 'True');
    await mapsIn('root:a').edit('base', { data: { a: 'edited' } });
    await mapsIn('root:a').shows('base', { data: { a: '1' } });
    await eventually(async () =>
      expect(await api.list(`${T}/drift`)).toMatchObject([{ state: 'reverted', changes: [{ path: '.data.a' }] }]),
    );
  },
  SLOW_MS,
);

test(
  'the tree is followed downwards within the limit of workspaces, and labels flow down it',
  async () => {
    await api.ok('PUT', T, { limits: { workspaces: 2 } });
    await kcp.createWorkspace('root:a:b', { tier: 'dev' });
    expect((await api.condition(W('top.a'), 'Discovering', 'False/LimitReached')).message).toContain('top.a.b');
    await api.ok('PUT', T, {});
    await api.condition(W('top.a'), 'Discovering', 'True');
    await api.ok('PATCH', W('top'), { labels: { site: 'two' } });
    await new Objects(kcp.in('root'), WORKSPACES).edit('a', { metadata: { labels: { team: 'x' } } });
    await eventually(async () =>
      expect((await api.ok('GET', W('top.a.b'))).labels).toEqual({ site: 'two', team: 'x', tier: 'dev' }),
    );
  },
  SLOW_MS,
);

const REPLIES: [Mode, Situation, string][] = [
  ['shard', 'unknown', 'Gone'],
  ['front-proxy', 'unknown', 'Forbidden'],
  ['shard', 'scheduling', 'Gone'],
  ['shard', 'forbidden', 'Forbidden'],
  ['shard', 'unavailable', 'Unreachable'],
  ['shard', 'inactive', 'Unreachable'],
  ['shard', 'migrating', 'Unreachable'],
  ['shard', 'otherShard', 'Unreachable'],
];

// The real program cannot be made to give these.
(IS_REAL_KCP ? test.skip : test).each(REPLIES)(
  'through a %s, %s reads as %s and loses nothing',
  async (mode, situation, reason) => {
    const C = `${W('top.a')}/compositions/base`;
    const { uid } = await api.ok('GET', C);
    kcp.standIn!.mode = mode;
    kcp.standIn!.force('root:a', situation);
    try {
      await api.condition(W('top.a'), 'Reachable', `False/${reason}`);
      await api.condition(C, 'ComponentDrift', 'Unknown');
    } finally {
      kcp.standIn!.force('root:a', undefined);
      kcp.standIn!.mode = 'shard';
    }
    await api.condition(C, 'ComponentDrift', 'True/ChildEditReverted');
    expect(await api.ok('GET', C)).toMatchObject({ uid });
    expect(await historyTypes(api, T, 'type=workspace.gone&type=child.pruned&type=drift.detected')).toEqual([
      'drift.detected',
    ]);
  },
);

test(
  'a deleted workspace is Gone, its roots take their children elsewhere along, and its name can come again',
  async () => {
    const resources = [
      { id: 'near', template: map('near') },
      { id: 'far', template: map('far', undefined, to('top')) },
    ];
    await api.ok('PUT', `${T}/blueprints/site`, definitionOf({ spec: {} }, resources));
    await api.ok('PUT', `${W('top.a')}/publications/site`, { targets: ['top'] });
    const sites = new Objects(kcp.in('root:a'), '/apis/kro.run/v1/namespaces/default/sites');
    await sites.create({ apiVersion: 'kro.run/v1', kind: 'Site', metadata: { name: 'blog' }, spec: {} });
    await sites.condition('blog', 'Ready', 'True/Ready');
    expect((await mapsIn('root').get('far')).metadata.ownerReferences).toBeUndefined();
    await api.compose(`${W('top.a')}/compositions/mine`, { manifests: [map('mine')] });
    const { uid } = await api.ok('GET', W('top.a'));
    // The same workspace, registered by its path in another tenant.
    const registered = await api.register('other', 'direct', kcp.kubeconfig('admin'), { path: 'root:a' });
    await api.compose(`${registered}/compositions/direct`, { manifests: [map('direct')] });

    await kcp.deleteWorkspace('root:a');
    for (const route of [W('top.a'), W('top.a.b'), registered]) await api.condition(route, 'Reachable', 'False/Gone');
    await mapsIn('root').gone('far');
    await absent(api, `${W('top.a')}/compositions/site.default.blog`);
    expect(await historyTypes(api, T, 'workspace=top.a&type=workspace.discovered&type=workspace.gone')).toEqual([
      'workspace.discovered',
      'workspace.gone',
    ]);

    const again = await kcp.createWorkspace('root:a', { tier: 'prod' });
    await eventually(() => kcp.in('root:a').ok('GET', '/api/v1/namespaces/default'), SLOW_MS);
    await kcp.grant('root:a', RULES);
    await api.condition(`${W('top.a')}/compositions/base`, 'Ready', 'True');
    expect((await api.ok('GET', W('top.a'))).status.identity).toBe(again);
    await api.condition(registered, 'Reachable', 'False/IdentityChanged');
    for (const name of ['mine', 'direct']) expect(await mapsIn('root:a').get(name)).toBeUndefined();

    const former = W(`top.a-gone-${uid.slice(0, 8)}`);
    for (const route of [`${former}/compositions/mine`, `${registered}/compositions/direct`]) {
      await api.ok('DELETE', route);
      await absent(api, route);
    }
    await api.ok('DELETE', former);
  },
  SLOW_MS,
);
