// A team's token, limited to its namespaces, against a real cluster.
import { follow, map } from '../api/fixtures';
import { job, version, widget, widgets } from '../composing/objects';
import { eventually, startReplica, startWorld, type World } from '../support';
import { CRDS, definitionOf, Objects, to } from '../workspaces/fixtures';
import { Issuer } from './issuer';

const RBAC = 'rbac.authorization.k8s.io';
let world: World;

beforeAll(async () => {
  world = await startWorld();
  await world.api.register('acme', 'stage', world.account.kubeconfig());
});

const clusterRole = (name, metadata?) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRole',
  metadata: { name, ...metadata },
  rules: [],
});
const clusterRoleNamed = (name) => world.cluster.get(`/apis/${RBAC}/v1/clusterroles/${name}`);

/** The team has the namespace `shop`, and a composition named after it. */
async function startTeam() {
  const { api, cluster, tenant, workspace } = world;
  const [shop, bank] = [await cluster.namespace('shop'), await cluster.namespace('bank')];
  const issue = async (namespaces, name = namespaces[0]) =>
    api.withToken((await api.ok('POST', `${tenant}/tokens`, { name, role: 'editor', namespaces })).token);
  const team = await issue([shop]);
  const route = `${workspace}/compositions/${shop}`;
  const blueprint = async (resources, spec = {}) => {
    await api.ok('PUT', `${tenant}/blueprints/${shop}`, definitionOf({ spec }, resources));
    return { name: shop };
  };
  const heldBack = async (who = team) => (await who.condition(route, 'Applied', 'False/Forbidden')).message;
  const status = async (...call) => (await team.send(...call)).status;
  return {
    shop,
    bank,
    team,
    route,
    issue,
    blueprint,
    heldBack,
    status,
    own: Objects.maps(cluster, shop),
    others: Objects.maps(cluster, bank),
  };
}

/** All that the lists and the history tell a caller. */
async function everythingSeenBy(api) {
  const lists = ['compositions', 'workspaces/prod/compositions', 'drift', 'history', 'drift-counts?by=composition'];
  return (await Promise.all(lists.map((list) => api.list(`${world.tenant}/${list}`)))).flat();
}

describe('what a team writes', () => {
  test('is refused, naming the object, where the body shows it to lie elsewhere (GHSA-2gvw-w6fj-7m3c)', async () => {
    const { shop, bank, team, route, blueprint } = await startTeam();
    const elsewhere = map('reach', {}, { namespace: bank });
    const specs = [
      { namespace: shop, manifests: [map('fine'), elsewhere] },
      { namespace: bank, mode: 'observe', manifests: [map('reach')] },
      { namespace: bank, adopt: true, manifests: [map('reach')] },
      { namespace: shop, manifests: [map('reach', {}, { namespace: bank, ...to('stage') })] },
      {
        namespace: shop,
        manifests: [map('reach', {}, { namespace: bank, annotations: { 'helm.sh/hook': 'pre-delete' } })],
      },
      { manifests: [clusterRole('reach')] },
      { namespace: bank, blueprint: await blueprint([{ id: 'a', template: map('reach') }]) },
    ];
    for (const spec of specs) {
      for (const [method, path] of [
        ['PUT', route],
        ['POST', `${route}/plan`],
      ]) {
        expect((await team.send(method, path, spec)).body).toMatchObject({
          status: 403,
          detail: expect.stringMatching(/^\w+\/reach would be in/),
        });
      }
    }
    await team.compose(route, { namespace: shop, manifests: [map('fine')] });
    expect((await team.send('PATCH', route, { namespace: bank })).status).toBe(403);
    expect((await team.send('PUT', `${route}?namespace=${bank}`, map('fine'))).status).toBe(403);
    const overrides = [{ target: {}, patch: { metadata: { namespace: bank } } }];
    expect((await team.send('PATCH', route, { overrides })).status).toBe(422);
  });

  test('is held back by any composer where only the render can tell (GHSA-6p4m-hw2h-6gmw)', async () => {
    const { shop, team, route, heldBack, own } = await startTeam();
    const spec = { namespace: shop, manifests: [map('fine'), clusterRole(shop, { namespace: shop })] };
    expect((await team.ok('POST', `${route}/plan`, spec)).items.map(({ action }) => action)).toEqual([
      'create',
      'invalid',
    ]);
    await team.ok('PUT', route, spec);
    expect(await heldBack()).toContain(
      `ClusterRole/${shop}: it is cluster-scoped, and this revision is limited to the namespaces ${shop}`,
    );

    // A replica that has only the database to go by.
    await world.replica.stop();
    const composer = await startReplica(world.settings, ['--role', 'composer']);
    await own.delete('fine');
    await own.shows('fine', { data: { a: '1' } });
    await composer.stop();
    world.replica = await startReplica(world.replica.settings);
    expect(await clusterRoleNamed(shop)).toBeUndefined();
    expect(world.account.requests().filter(({ uri }) => uri.includes(`clusterroles/${shop}`))).toEqual([]);

    // What is held back does not stand in the way of a deletion.
    await team.ok('DELETE', route);
    await own.gone('fine');
    await eventually(async () =>
      expect((await team.list(`${world.tenant}/history`))[0].type).toBe('composition.deleted'),
    );
  });

  test('cannot bring an operation or a definition of its own that goes around the limit (GHSA-g623-jcgg-mhmm)', async () => {
    const { shop, team, route, heldBack } = await startTeam();
    const names = { kind: 'ClusterRole', plural: 'clusterroles' };
    const lie = {
      ...widgets(RBAC, [version('v1', {})]),
      spec: { group: RBAC, scope: 'Namespaced', names, versions: [version('v1', {})] },
    };
    const hook = clusterRole(`${shop}-hook`, { annotations: { 'helm.sh/hook': 'pre-install' } });
    await team.ok('PUT', route, { namespace: shop, manifests: [lie, clusterRole(shop), hook] });
    await heldBack();
    expect([await clusterRoleNamed(shop), await clusterRoleNamed(`${shop}-hook`)]).toEqual([undefined, undefined]);
    for (const field of ['scope', 'namespaces', 'reach', 'owner', 'defaultTarget'])
      expect((await team.send('PUT', route, { namespace: shop, manifests: [map('a')], [field]: null })).status).toBe(
        422,
      );
  });

  test('keeps its limit when someone without one accepts an edit, changes a rule or rolls back', async () => {
    const { shop, bank, team, route, heldBack, own } = await startTeam();
    const { api, tenant } = world;
    const spec = { namespace: shop, manifests: [map('fine'), clusterRole(shop)] };
    await team.ok('PUT', route, spec);
    await own.shows('fine', {});
    await own.edit('fine', { data: { a: '2' } });
    const [record] = await eventually(async () => {
      const records = await team.list(`${tenant}/drift?state=reverted`);
      expect(records).toHaveLength(1);
      return records;
    });
    const changes = [
      ['POST', `${tenant}/drift/${record.id}/accept`, { reason: 'fine' }],
      ['DELETE', `${route}/accepted`],
      ['PATCH', route, { mode: 'report' }],
      ['PUT', `${route}?partial=true`, { mode: 'revert' }],
      ['PUT', route, { namespace: shop, manifests: [map('fine')] }],
      ['POST', `${route}/rollback`, { generation: 1 }],
    ];
    for (const [method, path, body] of changes) {
      await api.ok(method, path, body);
      if (!body?.manifests) await heldBack(api);
    }
    expect(await clusterRoleNamed(shop)).toBeUndefined();
    expect((await api.send('PATCH', route, { namespace: bank })).body.detail).toMatch(
      /came from a caller that is limited to .*send them anew/,
    );

    // Whoever sends the objects answers for them, even if the spec is the same.
    await api.compose(route, spec);
    expect(await clusterRoleNamed(shop)).toBeDefined();
    expect((await team.send('GET', route)).status).toBe(404);
  });

  test('through a blueprint neither writes nor reads elsewhere', async () => {
    const { shop, bank, team, route, blueprint, heldBack, own, others } = await startTeam();
    await others.create(map('ledger', { a: 'private' }));
    await own.create(map('ledger', { a: 'ours' }));
    const reading = (externalRef, value) => [
      { id: 'source', externalRef },
      { id: 'copy', template: map('copy', { a: value }) },
    ];
    const ledger = (metadata) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    const cases = [
      [
        [{ id: 'a', template: map('reach', {}, { namespace: '${schema.spec.place}' }) }],
        `it is in the namespace "${bank}"`,
      ],
      [
        reading(ledger({ name: 'ledger', namespace: '${schema.spec.place}' }), '${source.data.a}'),
        `reference to ConfigMap is in the namespace "${bank}"`,
      ],
      [
        reading(ledger({ selector: { matchLabels: {} } }), '${source[0].data.a}'),
        'reference to ConfigMap names no namespace',
      ],
      [
        reading({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: bank } }, '${source.metadata.uid}'),
        'reference to Namespace is cluster-scoped',
      ],
    ];
    for (const [resources, cause] of cases) {
      const spec = {
        namespace: shop,
        blueprint: await blueprint(resources, { place: 'string' }),
        values: { place: bank },
      };
      expect(JSON.stringify(await team.ok('POST', `${route}/plan?full=true`, spec))).not.toContain('private');
      await team.ok('PUT', route, spec);
      expect(await heldBack()).toContain(cause);
    }
    expect([await others.get('reach'), await own.get('copy')]).toEqual([undefined, undefined]);
    await team.compose(route, {
      namespace: shop,
      blueprint: await blueprint(cases[1][0], { place: 'string' }),
      values: { place: shop },
    });
    await own.shows('copy', { data: { a: 'ours' } });
  });

  test("is refused where it would stall someone else's composition that reads elsewhere", async () => {
    const { shop, bank, team, route, blueprint, own, others } = await startTeam();
    await others.create(map('ledger'));
    await own.create(map('ledger'));
    const references = [
      [403, { kind: 'ConfigMap', metadata: { name: 'ledger', namespace: bank } }],
      [403, { kind: 'Namespace', metadata: { name: bank } }],
      [200, { kind: 'ConfigMap', metadata: { name: 'ledger' } }],
    ];
    for (const [expected, reference] of references) {
      const resources = [
        { id: 'source', externalRef: { apiVersion: 'v1', ...reference } },
        { id: 'copy', template: map('copy', { a: '${source.metadata.uid}' }) },
      ];
      await world.api.compose(route, { namespace: shop, blueprint: await blueprint(resources) });
      expect((await team.send('PATCH', route, { mode: 'report' })).status).toBe(expected);
      await team.condition(route, 'Applied', 'True');
    }
  });

  test('is held back at once for a delete hook beyond the limit, which then stops no deletion', async () => {
    const { shop, team, route, heldBack, own } = await startTeam();
    await team.compose(route, { namespace: shop, manifests: [map('fine')] });
    const hook = clusterRole(shop, { annotations: { 'helm.sh/hook': 'pre-delete' } });
    await team.ok('PUT', route, { namespace: shop, manifests: [map('fine'), hook] });
    expect(await heldBack()).toContain(`ClusterRole/${shop}: it is cluster-scoped`);
    await team.ok('DELETE', route);
    await own.gone('fine');
    expect(await clusterRoleNamed(shop)).toBeUndefined();
  });

  test('cannot create its namespace, nor learn which others exist', async () => {
    const { shop, bank, issue, route } = await startTeam();
    const team = await issue([`${shop}*`], `${shop}-all`);
    const put = async (namespace) =>
      (await team.send('PUT', `${route}?createNamespace=true&namespace=${namespace}`, map('a'))).body;
    expect((await put(`${shop}-new`)).detail).toMatch(/^Namespace\/.* does not exist, and a caller that is limited/);
    expect((await put(bank)).detail.replace(bank, 'absent')).toBe((await put('absent')).detail);
    expect(await put(shop)).toMatchObject({ childCount: 1 });
  });
});

describe('what a team sees', () => {
  test('is nothing of a composition with one child elsewhere, and only a PUT says that the name is taken', async () => {
    const { shop, bank, team, route, own, status } = await startTeam();
    const { api, tenant, workspace } = world;
    const stream = await follow(team, `${tenant}/history/stream`);
    await api.compose(route, { namespace: shop, manifests: [map('near'), map('far', {}, { namespace: bank })] });
    await own.edit('near', { data: { a: '2' } });
    const { id } = await eventually(
      async () => (await api.list(`${tenant}/drift?composition=${shop}&state=reverted`))[0] ?? Promise.reject(),
    );
    expect(await everythingSeenBy(team)).toEqual([]);
    expect(
      (await team.ok('GET', `${tenant}/history/object?workspace=prod&kind=ConfigMap&name=near&namespace=${shop}`))
        .state,
    ).toBe('unknown');
    expect([
      await status('GET', `${tenant}/drift/${id}`),
      await status('POST', `${tenant}/drift/${id}/accept`, { reason: 'x' }),
    ]).toEqual([404, 404]);

    const mine = { namespace: shop, manifests: [map('mine')] };
    const calls = [
      ['GET', ''],
      ['PATCH', '', { mode: 'report' }],
      ['DELETE', ''],
      ['POST', '/plan', mine],
      ['POST', '/rollback', { generation: 1 }],
    ];
    for (const [method, suffix, body] of calls) {
      const [hidden, absent] = await Promise.all(
        [route, `${workspace}/compositions/absent`].map((one) => team.send(method, one + suffix, body)),
      );
      expect([hidden.status, hidden.text]).toEqual([absent.status, absent.text]);
    }
    expect(await status('PUT', route, mine)).toBe(409);
    expect((await api.ok('GET', route)).generation).toBe(1);

    const taking = `${workspace}/compositions/${shop}-taking`;
    await team.ok('PUT', taking, { namespace: shop, adopt: true, manifests: [map('near')] });
    expect((await team.condition(taking, 'Applied', 'False/OwnedElsewhere')).message).toContain(
      'it belongs to another composition',
    );
    await eventually(() =>
      expect(new Set(stream.entries().map(({ composition }) => composition))).toEqual(new Set([`${shop}-taking`])),
    );
    await stream.close();
  });

  test('comes and goes with the children, and leaves out what was elsewhere before', async () => {
    const { shop, bank, team, route, others, status, blueprint } = await startTeam();
    const { api, tenant } = world;
    const far = map('far', { a: 'private' }, { namespace: bank });
    const overrides = [{ target: { name: 'far' }, patch: { data: { b: 'private' } } }];
    await api.compose(route, { namespace: shop, manifests: [map('near'), far], overrides });
    await others.edit('far', { metadata: { finalizers: ['example.test/hold'] } });
    await api.ok('PUT', route, { namespace: shop, manifests: [map('near')] });
    await others.shows('far', { metadata: { deletionTimestamp: expect.any(String) } });
    expect(await status('GET', route)).toBe(404);

    await others.edit('far', { metadata: { finalizers: null } });
    await api.condition(route, 'Applied', 'True');
    expect(await status('GET', route)).toBe(200);
    await eventually(async () => {
      await team.ok('POST', `${route}/pause`, { reason: 'ours' });
      await team.ok('POST', `${route}/resume`);
      expect(await team.list(`${tenant}/history?type=pause.ended`)).not.toEqual([]);
    });
    const seen = JSON.stringify([await everythingSeenBy(team), await team.list(`${route}/children`)]);
    expect(seen).toContain('child.created');
    expect(seen).not.toMatch(/private|\bfar\b/);
    expect((await team.list(`${route}/revisions`)).map(({ generation }) => generation)).toEqual([2]);
    for (const path of ['revisions/1', 'revisions/2/diff?from=1'])
      expect(await status('GET', `${route}/${path}`)).toBe(404);
    expect(await status('POST', `${route}/rollback`, { generation: 1 })).toBe(404);

    // One of the team who may also view everything has the viewer's revisions, and the editor's plan.
    const issuer = new Issuer();
    await api.ok('PUT', `${tenant}/grants/${shop}`, issuer.grant({ role: 'editor', namespaces: [shop] }));
    await api.ok('PUT', `${tenant}/grants/${shop}-look`, issuer.grant({}));
    const lead = await issuer.login(api, tenant);
    expect((await lead.list(`${route}/revisions`)).map(({ generation }) => generation)).toEqual([2, 1]);
    const externalRef = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'near', namespace: shop } };
    const template = map('copy', { a: '${source.data.a}' }, { namespace: shop });
    const copying = {
      blueprint: await blueprint([
        { id: 'source', externalRef },
        { id: 'copy', template },
      ]),
    };
    expect((await lead.ok('POST', `${route}-copy/plan`, copying)).items).toMatchObject([{ action: 'create' }]);

    await api.ok('POST', `${route}/rollback`, { generation: 1 });
    expect([await status('GET', route), await everythingSeenBy(team)]).toEqual([404, []]);
  });

  test("has no refused write of another team's", async () => {
    const { shop, bank, team, route, issue } = await startTeam();
    await team.compose(route, { namespace: shop, manifests: [map('near')] });
    expect((await (await issue([bank])).send('PUT', route, { manifests: [map('private')] })).status).toBe(403);
    const refused = `${world.tenant}/history?type=write.refused&composition=${shop}`;
    expect([(await world.api.list(refused)).length, await team.list(refused)]).toEqual([1, []]);
  });

  test('has none of the history of an earlier composition with the same name, whose team keeps that', async () => {
    const { shop, bank, team, route, issue, others } = await startTeam();
    const { api, tenant } = world;
    const former = await issue([bank]);
    await former.compose(route, { namespace: bank, source: 'private', manifests: [map('far')] });
    await others.edit('far', { data: { a: '2' } });
    await eventually(async () => expect(await former.list(`${tenant}/drift?state=reverted`)).toHaveLength(1));
    await former.ok('DELETE', route);
    await eventually(async () => expect((await api.send('GET', route)).status).toBe(404));
    const past = await everythingSeenBy(former);

    await team.compose(route, { namespace: shop, manifests: [map('near')] });
    expect((await team.list(`${tenant}/history`)).at(-1)).toMatchObject({ type: 'composition.created', actor: shop });
    expect(JSON.stringify(await everythingSeenBy(team))).not.toMatch(/private|\bfar\b/);
    expect(await everythingSeenBy(former)).toEqual(past);
  });

  test("waits for a render where a kind's scope is not known, and then has the whole history", async () => {
    const { shop, team, route, status } = await startTeam();
    const { api, cluster, tenant } = world;
    const [namespaced, global] = [`${shop}.test`, `global.${shop}.test`];
    const spec = { namespace: shop, manifests: [widget(`${namespaced}/v1`, {})] };
    await api.ok('PUT', route, spec);
    await api.condition(route, 'Applied', 'False/KindNotFound');
    expect(await status('GET', route)).toBe(404);
    await cluster.ok('POST', CRDS, widgets(namespaced, [version('v1', {})]));
    await cluster.ok('POST', CRDS, widgets(global, [version('v1', {})], 'Cluster'));
    await api.condition(route, 'Applied', 'True');
    expect((await team.list(`${tenant}/history`)).at(-1).type).toBe('composition.created');

    // The kind is known by now, so the next revision hides nothing for a moment.
    await api.ok('PUT', route, { ...spec, source: 'again' });
    expect(await status('GET', route)).toBe(200);
    await api.ok('PUT', route, { ...spec, manifests: [...spec.manifests, widget(`${global}/v1`, {})] });
    expect(await status('GET', route)).toBe(404);
    await api.condition(route, 'Applied', 'True');
    expect(await status('GET', route)).toBe(404);
  });

  test('leaves out a composition whose hook or blueprint goes elsewhere', async () => {
    const { shop, bank, route, blueprint, status } = await startTeam();
    const { api, workspace } = world;
    const hook = job('image', {}, { 'helm.sh/hook': 'pre-delete' });
    await api.compose(route, {
      namespace: shop,
      manifests: [map('near'), { ...hook, metadata: { ...hook.metadata, namespace: bank } }],
    });
    expect(await status('GET', route)).toBe(404);

    const computed = `${workspace}/compositions/${shop}-computed`;
    const name = await blueprint([{ id: 'a', template: map('a', {}, { namespace: '${schema.spec.place}' }) }], {
      place: 'string',
    });
    for (const [place, expected] of [
      [shop, 200],
      [bank, 404],
      [shop, 200],
    ]) {
      await api.compose(computed, { blueprint: name, values: { place } });
      expect([place, await status('GET', computed)]).toEqual([place, expected]);
    }
  });

  test('of a dependency beyond its namespaces is only that it waits', async () => {
    const { shop, bank, team, route } = await startTeam();
    const { api, workspace } = world;
    const other = `${workspace}/compositions/${bank}`;
    await api.ok('PUT', other, { namespace: bank, manifests: [map('private', { 'no key': '' })] });
    await api.condition(other, 'Ready', 'False/Invalid');
    const spec = (composition) => ({ namespace: shop, manifests: [map('a')], dependsOn: [{ composition }] });
    for (const name of [bank, 'absent'])
      expect((await team.ok('POST', `${route}/plan`, spec(name))).waitsFor).toEqual([
        `composition prod/${name}: it does not exist, or is not ready`,
      ]);
    await api.ok('PUT', route, spec(bank));
    expect((await team.condition(route, 'Applied', 'False/Waiting')).message).toMatch(/it is not ready \(Invalid\)$/);
    await api.compose(other, { namespace: bank, manifests: [map('private')] });
    await team.condition(route, 'Applied', 'True');

    // One in the same namespace is quoted.
    await team.ok('PUT', `${route}-base`, { namespace: shop, manifests: [map('ours', { 'no key': '' })] });
    await team.ok('PUT', route, spec(`${shop}-base`));
    await eventually(async () =>
      expect((await team.condition(route, 'Applied', 'False/Waiting')).message).toContain('(Invalid): ConfigMap/ours'),
    );
  });
});
