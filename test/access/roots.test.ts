// A team that is limited to its namespace, and the roots of a published blueprint that copies a ConfigMap.
import { map } from '../api/fixtures';
import { version, widget, widgets } from '../composing/objects';
import { eventually, startWorld, type World } from '../support';
import { CRDS, definitionOf, Objects } from '../workspaces/fixtures';

const LIMIT = 'plumbline.dev/namespaces';
const RESOURCES = [
  {
    id: 'source',
    externalRef: {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'ledger', namespace: '${schema.spec.from}' },
    },
  },
  {
    id: 'copy',
    template: map('${schema.metadata.name}', { a: '${source.data.a}' }, { namespace: '${schema.spec.to}' }),
  },
];
let world: World;
let published = 0;

beforeAll(async () => {
  world = await startWorld();
});

async function startTeam(resources = RESOURCES) {
  const { api, cluster, tenant, workspace } = world;
  const [shop, bank] = [await cluster.namespace('shop'), await cluster.namespace('bank')];
  const [own, others] = [Objects.maps(cluster, shop), Objects.maps(cluster, bank)];
  await own.create(map('ledger', { a: 'ours' }));
  await others.create(map('ledger', { a: 'private' }));
  const [group, kind] = [`${shop}.test`, `Copy${published++}`];
  const schema = { group, kind, spec: { from: 'string', to: 'string' } };
  await api.ok('PUT', `${tenant}/blueprints/${shop}`, definitionOf(schema, resources));
  await api.ok('PUT', `${workspace}/publications/${shop}`, {});
  const { token } = await api.ok('POST', `${tenant}/tokens`, { name: shop, role: 'editor', namespaces: [shop] });
  const routeOf = (name) => `${workspace}/compositions/${kind.toLowerCase()}.${shop}.${name}`;
  return {
    ...{ api, shop, bank, own, others },
    team: api.withToken(token),
    route: `${workspace}/compositions/${shop}`,
    roots: new Objects(cluster, `/apis/${group}/v1/namespaces/${shop}/${kind.toLowerCase()}s`),
    root: (name, from, to, metadata?) => ({
      apiVersion: `${group}/v1`,
      kind,
      metadata: { name, ...metadata },
      spec: { from, to },
    }),
    heldBack: (name) => api.condition(routeOf(name), 'Applied', 'False/Forbidden'),
  };
}

test("a team's root has its limit, whatever its rules say, and also once it is released", async () => {
  const { api, shop, bank, team, route, own, others, roots, root, heldBack } = await startTeam();
  const manifests = [
    root('fine', shop, shop),
    root('reads', bank, shop, { annotations: { [LIMIT]: '*' } }),
    root('writes', shop, bank, { annotations: { a: 'b' } }),
  ];
  await team.ok('PUT', route, { namespace: shop, manifests });
  await own.shows('fine', { data: { a: 'ours' } });
  for (const name of ['reads', 'writes']) await heldBack(name);

  await team.ok('PUT', route, {
    namespace: shop,
    manifests: manifests.map((one) => ({ ...one, metadata: { ...one.metadata, labels: { round: 'two' } } })),
    overrides: [{ target: { name: 'reads' }, patch: { metadata: { annotations: { [LIMIT]: null } } } }],
    setOnce: [{ target: { name: 'writes' }, paths: ['.metadata.annotations'] }],
  });
  for (const name of ['reads', 'writes']) await roots.shows(name, { metadata: { labels: { round: 'two' } } });
  await team.ok('DELETE', `${route}?children=orphan`);
  await eventually(async () => expect((await api.send('GET', route)).status).toBe(404));
  for (const name of ['reads', 'writes']) expect((await roots.get(name)).metadata.annotations[LIMIT]).toBe(shop);
  expect([await own.get('reads'), await others.get('writes')]).toEqual([undefined, undefined]);

  // Someone without a limit lifts it by sending the very same spec.
  const again = { namespace: shop, adopt: true, manifests };
  await team.ok('PUT', route, again);
  await team.condition(route, 'Applied', 'True');
  await api.ok('PUT', route, again);
  await others.shows('writes', { data: { a: 'ours' } });
});

test('it keeps the limit where an edit has taken the annotation off, and a rule lets that stand', async () => {
  const { shop, bank, team, route, others, roots, root, heldBack } = await startTeam();
  const spec = { namespace: shop, drift: { allow: [{ paths: ['.metadata.annotations'] }] } };
  await team.compose(route, { ...spec, manifests: [root('a', shop, shop)] });
  await roots.edit('a', { metadata: { annotations: { [LIMIT]: null } } });
  await team.ok('PUT', route, { ...spec, manifests: [root('a', shop, bank)] });
  await heldBack('a');
  expect(await others.get('a')).toBeUndefined();
});

test("an owner's apply that keeps a team's override keeps its limit", async () => {
  const { api, shop, bank, team, route, others, roots, root, heldBack } = await startTeam();
  await api.compose(route, { namespace: shop, manifests: [root('a', shop, shop)] });
  await roots.condition('a', 'Ready', 'True/Ready');
  const overrides = [{ target: { name: 'a' }, patch: { spec: { to: bank } } }];
  await team.ok('PATCH', route, { overrides });
  await heldBack('a');

  await api.ok('PUT', route, root('a', shop, shop, { labels: { round: 'two' } }));
  const { metadata } = await roots.shows('a', { metadata: { labels: { round: 'two' } } });
  expect([metadata.annotations[LIMIT], await others.get('a')]).toEqual([shop, undefined]);
  await api.ok('PUT', `${route}?partial=true`, { manifests: [root('a', shop, shop)], overrides });
  await others.shows('a', {});
});

test("a team cannot change, drop, delete or adopt someone else's root that reaches elsewhere", async () => {
  const { api, shop, bank, team, route, roots, root } = await startTeam();
  for (const [name, from, to] of [
    ['writes', shop, bank],
    ['reads', bank, shop],
  ]) {
    const parent = `${route}-${name}`;
    await api.compose(parent, { namespace: shop, manifests: [root(name, from, to)] });
    await roots.create(root(`${name}-by-hand`, from, to));
    for (const one of [name, `${name}-by-hand`]) await roots.condition(one, 'Ready', 'True/Ready');
    const calls = [
      ['PUT', parent, { namespace: shop, manifests: [root(name, shop, shop)] }],
      ['PUT', parent, { namespace: shop, manifests: [map('other')] }],
      ['PATCH', parent, { mode: 'report' }],
      ['DELETE', parent],
      ['PUT', route, { namespace: shop, adopt: true, manifests: [root(`${name}-by-hand`, shop, shop)] }],
    ];
    for (const call of calls)
      expect((await team.send(...call)).body).toMatchObject({ status: 403, detail: expect.stringContaining(name) });
  }
});

test("what someone else's root reads is judged by the root's own name", async () => {
  const resources = JSON.parse(JSON.stringify(RESOURCES).replace('schema.spec.from', 'schema.metadata.name'));
  const { api, shop, team, route, roots, root } = await startTeam(resources);
  await api.compose(route, { namespace: shop, manifests: [root(shop, '', shop)] });
  await roots.condition(shop, 'Ready', 'True/Ready');
  expect((await team.send('PATCH', route, { mode: 'report' })).status).toBe(200);
});

test("a custom resource that is no root is not written for its author's sake", async () => {
  const { api, shop, team, route } = await startTeam();
  const group = `widgets.${shop}.test`;
  await world.cluster.ok('POST', CRDS, widgets(group, [version('v1', {})]));
  const one = widget(`${group}/v1`, {});
  await api.compose(route, { namespace: shop, manifests: [one] });
  const read = () => new Objects(world.cluster, `/apis/${group}/v1/namespaces/${shop}/widgets`).get(one.metadata.name);
  const before = await read();
  await team.compose(route, { namespace: shop, manifests: [one, map('sibling')] });
  expect(await read()).toEqual(before);
});
