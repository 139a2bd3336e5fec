// A fleet's stages, plans and revisions. The workspaces of a test share one cluster, so each has a child of its own name.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openDatabase, secret } from '../api/fixtures';
import { eventually, freePort, plumbline, program, scratchDir, startReplica, startWorld, type World } from '../support';
import { definitionOf, historyTypes, map, Objects, refusal, tokenOf } from './fixtures';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const BLUEPRINT = definitionOf(
  { spec: { name: 'string | required=true', a: 'string | default="1"', b: 'string | default="1"' } },
  [{ id: 'main', template: map('${schema.spec.name}', { a: '${schema.spec.a}', b: '${schema.spec.b}' }) }],
);

async function start(names: string[]) {
  const { api, cluster, account } = world;
  const namespace = await cluster.namespace('stages');
  const T = `/v1/tenants/${namespace}`;
  const F = `${T}/fleets/base`;
  for (const name of names) await api.register(namespace, name, account.kubeconfig(), { labels: { name } });
  await api.ok('PUT', `${T}/blueprints/site`, BLUEPRINT);
  const body = (values: object, soak?: string) => ({
    selector: {},
    composition: { namespace, blueprint: { name: 'site' }, values },
    perWorkspace: ['down', ...names].map((name) => ({ selector: { matchLabels: { name } }, values: { name } })),
    rollout: { stages: [{ name: 'canary', selector: { matchLabels: { name: 'z' } }, soak }] },
  });
  const stands = (wanted: string) =>
    eventually(async () => {
      const { status } = await api.ok('GET', F);
      expect([status.state, ...status.members.map((one) => `${one.workspace}:${one.state}`)].join(' ')).toBe(wanted);
      return status;
    });
  const cli = (args: string, stdin?: string, env?: object) =>
    plumbline(args, { stdin, env: { ...world.clientEnv, PLUMBLINE_TENANT: namespace, ...env } });
  return { api, namespace, T, F, body, stands, cli, maps: Objects.maps(cluster, namespace) };
}

test.concurrent(
  'a plan has the members in the order of the rollout, and one that is down does not fail it',
  async () => {
    const { api, namespace, T, F, body, cli } = await start(['a', 'b', 'z']);
    const kubeconfig = world.account.kubeconfig({ server: `https://127.0.0.1:${await freePort()}` });
    await api.register(namespace, 'down', kubeconfig, { labels: { name: 'down' } });
    const same = { ...body({}), perWorkspace: undefined, composition: { namespace, manifests: [map('app')] } };
    for (const caller of [api, await tokenOf(api, T, 'viewer')]) {
      const { items } = await caller.ok('POST', `${F}/plan`, same);
      expect(
        items.map(({ workspace, stage, plan, error }) => [workspace, stage, plan?.items[0].action ?? error]),
      ).toEqual([
        ['z', 'canary', 'create'],
        ['a', undefined, 'create'],
        ['b', undefined, 'create'],
        ['down', undefined, expect.stringMatching(/^the workspace cannot be read/)],
      ]);
    }
    expect(await refusal(await tokenOf(api, T, 'owner', ['a']), 'POST', `${F}/plan`, same)).toMatch(/^403/);
    expect(await refusal(api, 'POST', `${F}/plan?workspace=y`, same)).toBe('404 the fleet selects no workspace "y"');
    const { code, stdout } = await cli('fleet plan base -f -', JSON.stringify(same));
    expect([code, stdout.match(/^(==|\d\.|\+).*/gm)]).toEqual([
      1,
      [
        '1. stage canary: z',
        '2. the rest: a, b, down',
        '== 3 members: z, a, b',
        `+ ConfigMap/${namespace}/app  create`,
        '== 1 member: down',
      ],
    ]);
    expect(await refusal(api, 'GET', F)).toMatch(/^404/);
  },
);

test.concurrent(
  "an edit is accepted on one member, and outlasts the fleet's revisions until its path changes",
  async () => {
    const { api, T, F, body, stands, maps } = await start(['a', 'z']);
    await api.ok('PUT', F, body({}));
    await stands('complete z:ready a:ready');
    await maps.edit('a', { data: { a: 'hotfix' } });
    const id = await eventually(async () => (await api.list(`${T}/drift?state=reverted`))[0].id);
    await (await tokenOf(api, T, 'editor', ['a'])).ok('POST', `${T}/drift/${id}/accept`, { reason: 'incident' });
    await maps.shows('a', { data: { a: 'hotfix' } });
    await stands('complete z:ready a:ready');
    expect(await refusal(api, 'PATCH', `${T}/workspaces/a/compositions/base`, { mode: 'report' })).toMatch(/^409/);

    const fates = async (values) =>
      (await api.ok('POST', `${F}/plan`, body(values))).items.map(({ plan }) => plan.accepted.map(({ fate }) => fate));
    expect([await fates({ b: '2' }), await fates({ a: '2' })]).toEqual([
      [[], ['stays']],
      [[], ['lapses']],
    ]);
    await api.ok('PUT', F, body({ b: '2' }));
    await maps.shows('a', { data: { a: 'hotfix', b: '2' } });
    await maps.shows('z', { data: { a: '1', b: '2' } });
    expect((await api.ok('PUT', F, body({ a: '2' }))).accepted).toMatchObject([
      { child: { workspace: 'a' }, fate: 'lapses' },
    ]);
    await maps.shows('a', { data: { a: '2', b: '1' } });
    expect(await historyTypes(api, T, 'type=acceptance.lapsed&workspace=a')).toHaveLength(1);
  },
);

test.concurrent("an accept on a member does not cost it the fleet's confirmation of a prune", async () => {
  const { api, namespace, T, F, stands, maps } = await start(['a']);
  const sized = (count: number, rollout?: object) => ({
    selector: {},
    rollout,
    composition: { namespace, manifests: [...Array(count).keys()].map((at) => map(`m${at}`)) },
  });
  await api.ok('PUT', F, sized(8));
  await stands('complete a:ready');
  // A paused canary keeps the next spec from the member.
  await api.ok(
    'POST',
    `${await api.register(namespace, 'z', world.account.kubeconfig(), { labels: { name: 'z' } })}/pause`,
    { reason: 'x' },
  );
  await api.ok(
    'PUT',
    `${F}?confirmPrune=true`,
    sized(2, { stages: [{ name: 'canary', selector: { matchLabels: { name: 'z' } } }] }),
  );
  await maps.edit('m0', { data: { a: 'hotfix' } });
  const id = await eventually(async () => (await api.list(`${T}/drift?state=reverted`))[0].id);
  await api.ok('POST', `${T}/drift/${id}/accept`, { reason: 'x' });
  await maps.shows('m0', { data: { a: 'hotfix' } });
  await api.ok('DELETE', `${T}/workspaces/z?forget=true`);
  await maps.gone('m7');
});

test.concurrent('a hotfix on the canary stops its soak, which starts afresh when that is dropped', async () => {
  const { api, T, F, body, stands, maps } = await start(['a', 'z']);
  const soakEnd = () => eventually(async () => (await stands('progressing z:ready a:pending')).soak.until.toString());
  await api.ok('PUT', F, body({}, '1h'));
  const first = await soakEnd();
  await maps.edit('z', { data: { a: 'hotfix' } });
  const id = await eventually(async () => (await api.list(`${T}/drift?state=reverted`))[0].id);
  await api.ok('POST', `${T}/drift/${id}/accept`, { reason: 'the release is broken' });
  const { soak, members } = await stands('progressing z:ready a:pending');
  expect([soak, members[0].keptBy]).toEqual([{ stage: 'canary' }, 'hotfix']);
  const db = openDatabase(world.settings);
  const { uid } = await api.ok('GET', `${T}/workspaces/z`);
  await eventually(async () =>
    expect(await db.prisma.delivery.count({ where: { workspaceId: uid, passed: true } })).toBe(0),
  );
  await api.ok('PUT', F, body({ b: '2' }, '1h'));
  await maps.shows('z', { data: { a: 'hotfix', b: '2' } });
  expect((await stands('progressing z:ready a:pending')).members[0].keptBy).toBe('hotfix');
  await api.ok('DELETE', `${T}/workspaces/z/compositions/base/accepted`);
  expect((await soakEnd()) > first).toBe(true);

  const narrower = { ...body({}), selector: { matchLabels: { name: 'a' } } };
  const { changes, unmatched, emptyStages } = await api.ok('POST', `${F}/plan`, narrower);
  expect([changes.map(({ path }) => path), unmatched, emptyStages]).toEqual([
    ['.selector', '.rollout'],
    ['z'],
    ['canary'],
  ]);
});

test.concurrent('a hotfix on top of a complete rollout holds back no later one', async () => {
  const { api, T, F, body, stands, maps } = await start(['a', 'z']);
  await api.ok('PUT', F, body({}));
  await eventually(async () => expect((await api.ok('GET', `${F}/revisions/1`)).complete).toBe(true));
  await maps.edit('z', { data: { a: 'hotfix' } });
  const id = await eventually(async () => (await api.list(`${T}/drift?state=reverted`))[0].id);
  await api.ok('POST', `${T}/drift/${id}/accept`, { reason: 'debugging' });
  const next = body({}, '1ms');
  next.perWorkspace.push({ selector: { matchLabels: { name: 'a' } }, values: { b: '2' } });
  await api.ok('PUT', F, next);
  await maps.shows('a', { data: { b: '2' } });
  await stands('complete z:ready a:ready');
});

test.concurrent('an editor sends manifests or values, and only an owner where they go', async () => {
  const { api, namespace, T, F, body, stands, cli, maps } = await start(['z']);
  const editor = await tokenOf(api, T, 'editor');
  expect(await refusal(editor, 'PUT', F, body({}))).toMatch(/^403 creating a fleet/);
  expect(await refusal(api, 'PUT', F, map('z'))).toMatch(/^404 .*objects alone make none/);
  await api.ok('PUT', F, body({}));
  await editor.ok('PUT', `${F}?partial=true`, { composition: { values: { a: '2' } } });
  await maps.shows('z', { data: { a: '2' } });
  expect(await refusal(editor, 'PUT', F, body({}, '1s'))).toMatch(/^403 .*only an owner its rollout$/);
  expect(await refusal(editor, 'PUT', `${F}?mode=observe&adopt=true`, body({}))).toMatch(
    /its composition.mode, composition.adopt$/,
  );
  expect(await refusal(editor, 'POST', `${F}/rollback`, { generation: 1, skipSoak: true })).toMatch(/^403/);
  expect(await refusal(await tokenOf(api, T, 'editor', ['z']), 'PUT', F, body({}))).toMatch(/^403/);

  const folder = scratchDir();
  const files = {
    'fleet.yaml': `selector: {}\ncomposition: {namespace: ${namespace}}`,
    'chart/Chart.yaml': 'apiVersion: v2\nname: site\nversion: 1.0.0',
    'chart/templates/all.yaml': `${JSON.stringify(map('z', { a: '{{ .Values.a }}' }))}\n---\n${JSON.stringify(secret('{{ randAlpha 9 }}'))}`,
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const apply = async (flags: string, token = api.token) =>
    (
      await cli(`fleet apply base --chart ${folder}/chart --wait ${flags}`, '', {
        PATH: dirname(await program('helm')),
        PLUMBLINE_TOKEN: token,
      })
    ).stderr;
  expect(await apply(`--spec ${folder}/fleet.yaml --set a=3 --generated=keep`)).toContain(
    'Fleet base is ready in 1 workspace.',
  );
  expect(await apply('--set a=3', editor.token)).toContain('at generation 3,');
  // As for a composition, the file resets neither the namespace nor the mode.
  writeFileSync(join(folder, 'fleet.yaml'), 'selector: {}');
  expect(await apply(`--spec ${folder}/fleet.yaml --set a=3`, editor.token)).toContain('at generation 3,');
  const { spec } = await editor.ok('PUT', F, map('z', { a: 'piped' }));
  expect([spec.selector, spec.composition.namespace, spec.composition.manifests.length]).toEqual([{}, namespace, 1]);
  await stands('complete z:ready');
  await maps.shows('z', { data: { a: 'piped' } });
});

test('a soak outlasts a restart, and a rollback is a revision that goes by the stages', async () => {
  const { api, T, F, body, stands, cli, maps } = await start(['a', 'z']);
  await api.ok('PUT', F, body({}, '4s'));
  const { soak, members } = await eventually(async () => {
    const status = await stands('progressing z:ready a:pending');
    expect(status.soak).toEqual({ stage: 'canary', until: expect.any(String) });
    return status;
  });
  expect(members.map(({ stage }) => stage)).toEqual(['canary', undefined]);
  await world.replica.stop();
  world.replica = await startReplica(world.replica.settings);
  await stands('complete z:ready a:ready');
  const [created, soaked] = await api.list(`${T}/history?type=fleet.soaked&type=composition.created`);
  expect([created.workspace, soaked.type, soaked.time >= soak.until]).toEqual(['a', 'fleet.soaked', true]);

  await api.ok('PUT', `${F}?source=bad`, body({ a: '2' }, '1h'));
  await maps.shows('z', { data: { a: '2' } });
  await stands('progressing z:ready a:pending');
  const plan = await cli('fleet rollback base --to 1 --dry-run');
  expect([plan.code, plan.stdout.match(/^\d+ \w.*/gm)]).toEqual([1, ['1 to update', '1 unchanged']]);
  expect((await cli('fleet rollback base --to 1 --skip-soak --wait')).code).toBe(0);
  expect([
    (await maps.get('z')).data.a,
    (await api.ok('GET', `${T}/workspaces/a/compositions/base`)).generation,
  ]).toEqual(['1', 1]);
  expect((await api.list(`${F}/revisions`)).map(({ generation, source }) => [generation, source])).toEqual([
    [3, undefined],
    [2, 'bad'],
    [1, undefined],
  ]);
  expect(await api.ok('GET', `${F}/revisions/2`)).toMatchObject({
    complete: false,
    spec: { composition: { values: { a: '2' } } },
  });
  await eventually(async () => expect((await api.ok('GET', `${F}/revisions/3`)).complete).toBe(true));
});
