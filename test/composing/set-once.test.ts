// Values that are set once, the checksums that follow them, and the refusal of an immutable field.
import { lapseIntents, lapseLeases } from '../faults/database';
import { eventually, startKubeRelay, startReplica, startWorld, viewerIn } from '../support';
import type { Api, KubeRelay, RelayedRequest, World } from '../support';
import { definitionOf } from '../workspaces/fixtures';
import { configMap, deployment, job, podTemplate, service } from './objects';
import { Scene } from './scene';

let world: World;
let viewer: Api;
let relay: KubeRelay;
/** The same cluster, through the relay. */
let relayed: World;

beforeAll(async () => {
  world = await startWorld();
  [viewer, relay] = await Promise.all([viewerIn(world), startKubeRelay(world.cluster)]);
  const workspace = await world.api.register('acme', 'relayed', world.account.kubeconfig({ server: relay.url }));
  relayed = { ...world, workspace };
});

const secret = (stringData: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData });
const base64 = (text: string) => Buffer.from(text).toString('base64');
const once = (kind: string, ...paths: string[]) => ({ target: { kind }, paths });
const PIN = { setOnce: [once('Secret', '.stringData.pin')] };
const CHART = { setOnce: [...PIN.setOnce, once('Deployment', '.spec.template.metadata.annotations.sum')] };

function workload(sum: string) {
  const { metadata, spec } = podTemplate();
  return deployment({ template: { metadata: { ...metadata, annotations: { sum } }, spec } });
}

/** As a chart renders it: the pin is generated, and so the checksum differs too. */
const chart = (render: string, user = 'ann') => [secret({ pin: `pin-${render}`, user }), workload(render)];

async function loginOf(scene: Scene) {
  const { data } = await scene.get('secrets/login');
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value as string)]));
}

const sumOf = async (scene: Scene) => (await scene.get('deployments/api')).spec.template.metadata.annotations.sum;
const isApplyOf = (scene: Scene, object: string) => (request: RelayedRequest) =>
  request.verb === 'apply' && request.path === scene.path(object);

test.concurrent('a first value outlasts revisions, an edit, a deletion and a rollback', async () => {
  const scene = await Scene.start(world, [secret({ pin: 'unkept', user: 'ann' })]);
  await scene.compose([secret({ pin: 'first', user: 'ann' })]);
  await scene.compose([secret({ pin: 'second', user: 'bob' })], PIN);
  expect(await loginOf(scene)).toEqual({ pin: 'first', user: 'bob' });

  await scene.edit('secrets/login', { data: { pin: base64('edited') } });
  await scene.record('reverted');
  expect((await loginOf(scene)).pin).toBe('first');
  await scene.delete('secrets/login');
  await scene.record('reverted', 'reverted');
  expect((await loginOf(scene)).pin).toBe('first');

  await scene.post('rollback', { generation: 1 });
  await scene.condition('Applied', 'True');
  expect(await loginOf(scene)).toEqual({ pin: 'first', user: 'ann' });
});

test.concurrent('an edit that stands is no first value', async () => {
  const scene = await Scene.start(world, chart('1'), { ...CHART, mode: 'report' });
  await scene.edit('secrets/login', { data: { pin: base64('edited') } });
  await scene.record('open');
  await scene.compose(chart('2', 'bob'), CHART);
  expect(await loginOf(scene)).toEqual({ pin: 'pin-1', user: 'bob' });
});

test.concurrent('a new path takes its value, and a dropped one stays until setOnce drops it too', async () => {
  const all = { setOnce: [once('Secret', '.data')] };
  const scene = await Scene.start(world, [secret({ a: '1' })], all);
  await scene.compose([secret({ b: '2' })], all);
  await scene.compose([secret({ a: '3', b: '3', c: '3' })], all);
  expect(await loginOf(scene)).toEqual({ a: '1', b: '2', c: '3' });
  expect((await scene.submit([secret({ b: '4' })], all)).generation).toBe(4);
  await scene.compose([secret({ b: '4' })], { setOnce: [once('Secret', '.data.b')] });
  expect(await loginOf(scene)).toEqual({ b: '2' });
});

test.concurrent('an unchanged chart is no revision, and a real change renews the checksum once', async () => {
  const scene = await Scene.start(world, chart('1'), CHART);
  expect((await scene.submit(chart('2'), CHART)).generation).toBe(1);
  await scene.compose([...chart('3'), configMap('unused')], CHART);
  expect(scene.writes().filter((write) => !write.endsWith('/unused'))).toHaveLength(2);

  expect(await scene.plan(chart('4', 'bob'), CHART)).toContainEqual(expect.objectContaining({ restartsPods: true }));
  await scene.compose(chart('4', 'bob'), CHART);
  expect([await loginOf(scene), await sumOf(scene)]).toEqual([{ pin: 'pin-1', user: 'bob' }, '4']);
  await scene.compose([...chart('5', 'bob'), service()], CHART);
  expect(await sumOf(scene)).toBe('4');
});

test.concurrent('a rotation lasts one revision, and a rollback does not bring it back', async () => {
  const scene = await Scene.start(world, chart('1'), CHART);
  for (const render of ['2', '3']) {
    await scene.compose(chart(render), { ...CHART, rotate: ['secret/login'] });
    expect([(await loginOf(scene)).pin, await sumOf(scene)]).toEqual([`pin-${render}`, render]);
  }
  expect((await world.api.ok('PUT', scene.route, secret({ pin: 'x' }))).spec.rotate).toBeUndefined();
  await scene.post('rollback', { generation: 2 });
  await scene.condition('Applied', 'True');
  expect((await loginOf(scene)).pin).toBe('pin-3');
});

test.concurrent('an accepted edit becomes the value that is kept, and an override wins', async () => {
  const keep = { setOnce: [once('ConfigMap', '.data.colour')] };
  const scene = await Scene.start(world, [configMap('paint')], { ...keep, mode: 'report' });
  const colour = async () => (await scene.get('configmaps/paint')).data.colour;
  await scene.edit('configmaps/paint', { data: { colour: 'red' } });
  await world.api.ok('POST', `${world.tenant}/drift/${(await scene.record('open')).id}/accept`, { reason: 'agreed' });
  await scene.condition('Applied', 'True');
  await world.api.ok('PUT', `${scene.route}?mode=revert`, configMap('paint', { colour: 'blue', size: 'L' }));
  await scene.condition('Applied', 'True');
  expect(await colour()).toBe('red');

  const overrides = [{ target: { name: 'paint' }, patch: { data: { colour: 'pink' } } }];
  await scene.compose([configMap('paint', { colour: 'pink' })], { ...keep, overrides });
  expect(await colour()).toBe('pink');
});

test.concurrent('what is observed and then adopted keeps its live values, and its pods', async () => {
  const scene = await Scene.start(world);
  await scene.create('secrets', secret({ pin: 'live', user: 'ann' }));
  await scene.create('deployments', workload('live'));
  await scene.submit(chart('1'), { ...CHART, mode: 'observe' });
  await scene.condition('ComponentDrift', 'False');
  await scene.compose(chart('2'), { ...CHART, adopt: true });
  expect([(await loginOf(scene)).pin, await sumOf(scene)]).toEqual(['live', 'live']);
});

test.concurrent("another composition's child is taken as it is when that lets it go", async () => {
  const owner = await Scene.start(world, [secret({ pin: 'early' })]);
  const taker = await Scene.start(world);
  await taker.submit([secret({ pin: 'fresh' })], { ...PIN, namespace: owner.name, adopt: true });
  await taker.condition('Applied', 'False/OwnedElsewhere');
  await owner.compose([secret({ pin: 'late' })]);
  await owner.remove('?children=orphan');
  await taker.post('reconcile');
  await taker.condition('Applied', 'True');
  expect((await loginOf(owner)).pin).toBe('late');
});

test.concurrent("a blueprint's child keeps its first value, and its dependents read that", async () => {
  const scene = await Scene.start(world);
  const resources = [
    { id: 'seed', template: configMap('seed', { value: '${schema.spec.value}' }) },
    { id: 'copy', template: configMap('copy', { kept: '${seed.data.value}', given: '${schema.spec.value}' }) },
  ];
  await world.api.ok('PUT', `${world.tenant}/blueprints/site`, definitionOf({ spec: { value: 'string' } }, resources));
  const setOnce = [{ target: { id: 'seed' }, paths: ['.data.value'] }];
  for (const value of ['first', 'second'])
    await world.api.compose(scene.route, {
      namespace: scene.name,
      blueprint: { name: 'site' },
      values: { value },
      setOnce,
    });
  expect((await scene.get('configmaps/copy')).data).toEqual({ kept: 'first', given: 'second' });
});

test.concurrent.each([
  ['a create', false, 'pin-1'],
  ['a create that is then edited', true, 'pin-2'],
])('the next revision finds the first value after %s, whose outcome is lost', async (_, isEdited, expected) => {
  const scene = await Scene.start(relayed);
  const isApply = isApplyOf(scene, 'secrets/login');
  const lost = relay.trap(isApply, 'drop reply');
  const outage = relay.trap(isApply, { status: 500 }, Infinity);
  await scene.submit([secret({ pin: 'pin-1' })], PIN);
  await eventually(() => expect(lost.caught).toHaveLength(1));
  if (isEdited) await scene.edit('secrets/login', { data: { pin: base64('edited') } });
  await scene.submit([secret({ pin: 'pin-2', user: 'ann' })], PIN);
  await eventually(() => expect(outage.caught.at(-1)?.body).toContain('"user"'));
  await outage.release();
  await scene.post('reconcile');
  await scene.condition('Applied', 'True');
  expect(await loginOf(scene)).toEqual({ pin: expected, user: 'ann' });
});

test.concurrent("a viewer's plan confirms no guess at a first value, nor at what a checksum follows", async () => {
  const scene = await Scene.start(world);
  const [right, wrong] = ['live-4711', 'live-0000'];
  const objects = (password: string) => [
    secret({ pin: password, user: password }),
    configMap('settings', { DB_PASSWORD: password }),
    workload('1'),
  ];
  const setOnce = [...CHART.setOnce, once('ConfigMap', '.data')];
  const plansAlike = async (spec: object) => {
    const [a, b] = await Promise.all(
      [right, wrong].map((guess) =>
        viewer.send('POST', `${scene.route}/plan`, { namespace: scene.name, manifests: objects(guess), ...spec }),
      ),
    );
    expect([a.status, a.text]).toEqual([200, b.text]);
    expect(b.text).not.toMatch(new RegExp(`${right}|${base64(right)}`));
    return a.body.items.map(({ action }) => action);
  };
  await scene.create('secrets', objects(right)[0]);
  await scene.create('configmaps', objects(right)[1]);
  await plansAlike({ setOnce, adopt: true });

  const manifests = [
    secret({ pin: 'fresh', user: right }),
    configMap('settings', { DB_PASSWORD: 'fresh' }),
    workload('0'),
  ];
  await scene.compose(manifests, { setOnce, adopt: true });
  expect(await plansAlike({ setOnce })).toEqual(['unchanged', 'unchanged', 'unchanged']);
  await plansAlike({});
  await plansAlike({ setOnce, rotate: ['ConfigMap/settings', 'Secret/login'] });

  // The value is live until a revision that no longer keeps it has been applied.
  await scene.post('pause', { reason: 'a freeze' });
  await scene.submit(manifests);
  await plansAlike({});
});

test.concurrent('a path or a rotation that could never work is refused', async () => {
  const scene = await Scene.start(world);
  const refusalOf = async (spec: object) =>
    (await world.api.send('PUT', scene.route, { manifests: chart('1'), ...spec })).body;
  for (const path of ['.', '.metadata.name', '.status.phase', '[*]'])
    expect((await refusalOf({ setOnce: [once('Secret', path)] })).errors).toMatchObject([
      { path: '.setOnce[0].paths[0]' },
    ]);
  for (const name of ['login', 'Secret/other', 'Deployment/api'])
    expect((await refusalOf({ ...PIN, rotate: [name] })).errors).toMatchObject([{ path: '.rotate[0]' }]);
});

test.concurrent('an immutable field is named in one line, with the way out', async () => {
  const objects = (n: number) => {
    const labels = { role: `api-${n}` };
    const template = { ...podTemplate(), metadata: { labels } };
    return [
      job(`seed:${n}`),
      deployment({ selector: { matchLabels: labels }, template }),
      { ...deployment({ serviceName: `api-${n}` }), kind: 'StatefulSet' },
      service(n === 1 ? {} : { clusterIP: 'None' }),
      { ...configMap('paint', { n: `${n}` }), immutable: true },
    ];
  };
  const scene = await Scene.start(world, objects(1));
  const advice = 'is immutable: with the annotation plumbline.dev/recreate: "true" it is deleted and created anew';
  const expected = ['data', 'spec.clusterIPs[0]', 'spec.selector', 'spec.serviceName', 'spec.template'];
  const messages = (await scene.plan(objects(2))).map(({ message }) => message);
  expect(messages.sort()).toEqual(expected.map((name) => `${name} ${advice}`));
  await scene.submit([job('seed:2'), ...objects(1).slice(1)]);
  expect((await scene.condition('Applied', 'False/Invalid')).message).toBe(`Job/seed: spec.template ${advice}`);
});

// It restarts the service, so it runs by itself, after the others.
test('a restart between the Secret and the Deployment still renews the checksum, also in an adoption', async () => {
  const [owned, adopted] = await Promise.all([Scene.start(relayed, chart('1'), CHART), Scene.start(relayed)]);
  await adopted.create('secrets', chart('1')[0]);
  await adopted.create('deployments', chart('1')[1]);
  const scenes = [owned, adopted];
  const traps = scenes.map((scene) => relay.trap(isApplyOf(scene, 'deployments/api'), { status: 500 }, Infinity));
  for (const scene of scenes) await scene.submit(chart('2', 'bob'), { ...CHART, adopt: true });
  for (const [index, scene] of scenes.entries()) {
    await eventually(async () => {
      expect(traps[index].caught).not.toEqual([]);
      expect(await scene.children()).toContainEqual(expect.objectContaining({ kind: 'Secret', state: 'applied' }));
    });
  }
  await world.replica.kill();
  await Promise.all([
    lapseLeases(world.settings),
    lapseIntents(world.settings),
    ...traps.map((trap) => trap.release()),
  ]);
  await startReplica(world.replica.settings);
  for (const scene of scenes) {
    await scene.condition('Applied', 'True');
    expect([await loginOf(scene), await sumOf(scene)]).toEqual([{ pin: 'pin-1', user: 'bob' }, '2']);
  }
});
