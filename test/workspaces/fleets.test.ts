// Fleets, on two replicas. The workspaces of a test share one cluster, so each gets a child of its own name.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findFleet, findFleetRevision, findTenant, rekey } from '@plumbline/store';
import { openDatabase, secret } from '../api/fixtures';
import { eventually, freshSettings, ROOT, sharedCluster, startReplica } from '../support';
import type { Account, Api, Settings, TestCluster } from '../support';
import { absent, definitionOf, historyTypes, map, Objects, refusal, tokenOf } from './fixtures';

let api: Api, cluster: TestCluster, account: Account, settings: Settings;
beforeAll(async () => {
  [cluster, settings] = [await sharedCluster(), await freshSettings()];
  [{ api }, , account] = await Promise.all([startReplica(settings), startReplica(settings), cluster.account()]);
});

const BLUEPRINT = definitionOf(
  { spec: { name: 'string | required=true', text: 'string | default="one"', gate: 'boolean | default=false' } },
  [
    {
      id: 'main',
      readyWhen: ['${main.data.gate == "false" || has(main.metadata.finalizers)}'],
      template: map('${schema.spec.name}', { text: '${schema.spec.text}', gate: '${string(schema.spec.gate)}' }),
    },
  ],
);
const NAMES = ['a', 'b', 'c', 'd'];

async function stage(workspaces: string[]) {
  const namespace = await cluster.namespace('fleets');
  const T = `/v1/tenants/${namespace}`;
  const F = `${T}/fleets/base`;
  const add = (name: string) => api.register(namespace, name, account.kubeconfig(), { labels: { name, tier: 'prod' } });
  for (const name of workspaces) await add(name);
  await api.ok('PUT', `${T}/blueprints/site`, BLUEPRINT);
  const body = (values?: object, more?: object, composition?: object) => ({
    selector: { matchLabels: { tier: 'prod' } },
    composition: { namespace, blueprint: { name: 'site' }, values, ...composition },
    perWorkspace: NAMES.map((name) => ({ selector: { matchLabels: { name } }, values: { name } })),
    ...more,
  });
  /** Waits for the fleet's state and its members', as in `halted a:stalled b:pending`. */
  const stands = (wanted: string) =>
    eventually(async () => {
      const { status } = await api.ok('GET', F);
      expect([status.state, ...status.members.map((one) => `${one.workspace}:${one.state}`)].join(' ')).toBe(wanted);
      return status;
    });
  const C = (workspace: string) => `${T}/workspaces/${workspace}/compositions/base`;
  return { namespace, T, F, C, add, body, stands, maps: Objects.maps(cluster, namespace) };
}

test.concurrent('a batch starts when the one before is Ready, and each member is written once', async () => {
  const { T, F, body, stands, maps } = await stage(['a', 'b', 'c']);
  const open = async (name) => {
    await maps.shows(name, {});
    await maps.edit(name, { metadata: { finalizers: ['test.test/open'] } });
  };
  expect((await api.send('PUT', F, body({ gate: true }, { rollout: { batch: 2 } }))).status).toBe(201);
  await open('a');
  await stands('progressing a:ready b:progressing c:pending');
  expect(await maps.get('c')).toBeUndefined();
  await open('b');
  await open('c');
  await stands('complete a:ready b:ready c:ready');
  expect(await api.ok('PUT', F, body({ gate: true }, { rollout: { batch: 2 } }))).toMatchObject({ generation: 1 });
  await eventually(async () =>
    expect(
      await historyTypes(api, T, 'type=composition.created&type=composition.updated&type=fleet.completed'),
    ).toEqual([...Array(3).fill('composition.created'), 'fleet.completed']),
  );
});

test.concurrent('a stalled member halts the rollout, drift is still reverted, and a fix goes on', async () => {
  const { T, F, add, body, stands, maps } = await stage(['a', 'b', 'c']);
  const rollout = { batch: 1 };
  await api.ok('PUT', F, body({}, { rollout }));
  await stands('complete a:ready b:ready c:ready');

  const broken = body({ text: 'two' }, { rollout });
  const overrides = [{ target: { id: 'main' }, patch: { data: { 'not a key': 'x' } } }];
  await api.ok('PUT', F, {
    ...broken,
    perWorkspace: [...broken.perWorkspace, { selector: { matchLabels: { name: 'b' } }, overrides }],
  });
  await stands('halted a:ready b:stalled c:pending');
  await add('d');
  for (const name of ['a', 'b', 'c']) await maps.edit(name, { data: { text: 'edited' } });
  for (const [name, text] of Object.entries({ a: 'two', b: 'one', c: 'one' }))
    await maps.shows(name, { data: { text } });
  await stands('halted a:ready b:stalled c:pending d:pending');
  await eventually(async () =>
    expect(await api.list(`${T}/history?type=fleet.halted`)).toMatchObject([{ workspace: 'b' }]),
  );

  await api.ok('PUT', F, body({ text: 'three' }, { rollout }));
  await stands('complete a:ready b:ready c:ready d:ready');
  const third = await api.list(`${T}/history?type=composition.updated`);
  expect(third.slice(0, 3).map(({ workspace }) => workspace)).toEqual(['c', 'a', 'b']);
});

test.concurrent(
  "members follow labels, a user's composition is left alone, and deleting takes only the fleet's",
  async () => {
    const { namespace, T, F, C, add, body, stands, maps } = await stage(['a', 'b']);
    await api.compose(C('b'), { namespace, manifests: [map('mine')] });
    await api.ok('PUT', F, body());
    await add('c');
    await stands('complete a:ready b:conflict c:ready');
    expect(await refusal(api, 'DELETE', C('a'))).toMatch(/^409 .*the fleet "base"/);
    expect(await refusal(api, 'POST', `${C('a')}/delete/plan`, {})).toMatch(/^409 .*the fleet "base"/);
    expect(await refusal(api, 'DELETE', `${T}/blueprints/site`)).toMatch(/^409/);

    await api.ok('PATCH', `${T}/workspaces/c`, { labels: { tier: 'dev' } });
    await api.ok('PUT', F, body({ text: 'two' }));
    expect((await stands('complete a:ready b:conflict c:unmatched')).unmatched).toEqual(['c']);
    expect([(await maps.get('a')).data.text, (await maps.get('c')).data.text]).toEqual(['two', 'one']);
    expect((await api.ok('POST', `${C('c')}/delete/plan`, {})).items).toMatchObject([
      { action: 'prune', child: { workspace: 'c', name: 'c' } },
    ]);
    await api.ok('DELETE', C('c'));
    await stands('complete a:ready b:conflict');
    await maps.gone('c');

    await api.ok('DELETE', F);
    await absent(api, F);
    expect(await maps.get('a')).toBeUndefined();
    expect(await api.ok('GET', C('b'))).toMatchObject({ generation: 1 });
    expect(await maps.get('mine')).toBeDefined();
  },
);

test.concurrent(
  'a tenant limit halts it until it is raised, a large prune needs confirming, and children can be left',
  async () => {
    const { namespace, T, F, stands, maps } = await stage(['a']);
    const sized = (count) => ({
      selector: {},
      composition: { namespace, manifests: Array.from({ length: count }, (_, i) => map(`m${i}`)) },
    });
    await api.ok('PUT', T, { limits: { children: 5 } });
    await api.ok('PUT', F, sized(8));
    expect((await stands('halted a:stalled')).members[0].message).toContain('its limit is 5 children');
    await api.ok('PUT', T, {});
    await stands('complete a:ready');

    expect(await refusal(api, 'PUT', F, sized(2))).toMatch(/^409 this drops 6 of the 8 children/);
    await api.ok('PUT', `${F}?confirmPrune=true`, sized(2));
    await maps.gone('m7');
    await api.ok('DELETE', `${F}?children=orphan`);
    await absent(api, F);
    expect((await maps.get('m0')).metadata.labels).toBeUndefined();
  },
);

test.concurrent('what is wrong for any member is refused, and a scoped token sees only its own', async () => {
  const { T, F, body, stands } = await stage(['a', 'b']);
  expect(await refusal(api, 'PUT', F, body({}, { perWorkspace: body().perWorkspace.slice(0, 1) }))).toMatch(
    /^422 \.composition\.values\.name: .*\(in workspace b\)/,
  );
  const stray = [{ selector: { matchLabels: { name: 'z' } }, overrides: [{ target: { kind: 'Job' }, patch: {} }] }];
  const plain = { selector: {}, composition: { manifests: [map('x')] }, perWorkspace: stray };
  expect(await refusal(api, 'PUT', F, plain)).toMatch(/^422 \.perWorkspace\[0\]\.overrides\[0\]/);
  expect(await refusal(api, 'PUT', F, { ...plain, composition: {} })).toMatch(/^422 \.composition/);
  const selector = { matchExpressions: [{ key: 'name', operator: 'In' }] };
  expect(await refusal(api, 'PUT', F, body({}, { selector }))).toMatch(/^422 .*need values/);
  await absent(api, F);

  const [inA, inNone] = [await tokenOf(api, T, 'owner', ['a']), await tokenOf(api, T, 'owner', ['z'])];
  expect(await refusal(inA, 'PUT', F, body())).toMatch(/^403/);
  await api.ok('PUT', F, body());
  await stands('complete a:ready b:ready');
  const { spec, status } = await inA.ok('GET', F);
  expect([spec, status.members]).toEqual([undefined, [{ workspace: 'a', state: 'ready' }]]);
  expect([await refusal(inNone, 'GET', F), await inNone.list(`${T}/fleets`)]).toEqual([
    '404 there is no such fleet',
    [],
  ]);
  expect(await refusal(inA, 'DELETE', F)).toMatch(/^403/);
});

test.concurrent('the example rolls out', async () => {
  const { namespace, F, stands, maps } = await stage(['a']);
  const text = readFileSync(join(ROOT, 'examples/fleet.yaml'), 'utf8');
  await api.ok('PUT', F, text.replace('namespace: default', `namespace: ${namespace}`));
  await stands('complete a:ready');
  await maps.shows('logging', { data: { level: 'warn' } });
});

test('its Secrets are masked, and it is sealed anew by rekey', async () => {
  const old = await startReplica(await freshSettings(), ['--role', 'api']);
  const F = '/v1/tenants/acme/fleets/base';
  await old.api.ok('PUT', '/v1/tenants/acme', {});
  const overrides = [{ target: { name: 'db' }, patch: { stringData: { password: 'hunter3' } } }];
  const body = {
    selector: {},
    composition: { manifests: [secret('hunter2')] },
    perWorkspace: [{ selector: {}, overrides }],
  };
  const { text } = await old.api.send('PUT', F, body);
  expect(text.match(/redacted by plumbline/g)).toHaveLength(2);
  expect(text).not.toMatch(/hunter|aHVudGVy/);

  const key = `next:${Buffer.alloc(32, 7).toString('base64')}`;
  await rekey(
    openDatabase({ ...old.settings, PLUMBLINE_ENCRYPTION_KEYS: `${key},${old.settings.PLUMBLINE_ENCRYPTION_KEYS}` }),
  );
  const db = openDatabase({ ...old.settings, PLUMBLINE_ENCRYPTION_KEYS: key });
  const fleet = await findFleet(db, (await findTenant(db, 'acme'))!.id, 'base');
  expect((await findFleetRevision(db, fleet!))?.spec.perWorkspace).toEqual(body.perWorkspace);
});
