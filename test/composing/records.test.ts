import { hash, randomBytes } from 'node:crypto';
import { jsonBytes, MASK } from '@plumbline/model';
import { eventually, plumbline, program, run, startReplica, startWorld, viewerIn, type World } from '../support';
import { Scene } from './scene';

let world: World;

beforeAll(async () => {
  world = await startWorld();
});

const map = (data: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'app' }, data });

const deployment = (container: object = {}, metadata: object = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: {
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' }, ...metadata },
      spec: { containers: [{ name: 'web', image: 'web:1', ...container }] },
    },
  },
});

const envOf = (variables: Record<string, string>) => ({
  env: Object.entries(variables).map(([name, value]) => ({ name, value })),
});
const editContainer = (scene: Scene, container: object) =>
  scene.edit(
    'deployments/web',
    { spec: { template: { spec: { containers: [{ name: 'web', ...container }] } } } },
    'kubectl-edit',
    'strategic',
  );
const containerOf = async (scene: Scene) => (await scene.get('deployments/web')).spec.template.spec.containers[0];
const dataOf = async (scene: Scene) => (await scene.get('configmaps/app')).data;
const accept = ({ id }, paths?: string[]) =>
  world.api.send('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'agreed', paths });
const lines = (count: number, edits = {}) =>
  Array.from({ length: count }, (_, i) => edits[i + 1] ?? `setting${i + 1}: on`).join('\n');

/** Sends objects alone, which keeps the overrides. */
const deploy = (scene: Scene, object: object) => world.api.compose(scene.route, JSON.stringify(object));

const looseCrd = (group: string) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `widgets.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { plural: 'widgets', kind: 'Widget' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

/** The passwords in a dump of the database, and in the log. */
async function leaks() {
  const { stdout } = await run(await program('pg_dump'), [world.settings.PLUMBLINE_DATABASE_URL]);
  expect(stdout).toContain(MASK);
  return (stdout + world.replica.output()).match(/hunter-\d/g);
}

describe('passwords', () => {
  test('stay out of all that is kept in the clear, and are accepted after a new key', async () => {
    const scene = await Scene.start(world, [
      deployment({ ...envOf({ DB_PASSWORD: 'hunter-1' }), args: ['--token', 'hunter-2'] }),
    ]);
    const wanted = {
      ...envOf({ DB_PASSWORD: 'hunter-3', URL: 'amqp://me:hunter-4@mq' }),
      args: ['--token', 'hunter-5'],
    };
    await editContainer(scene, wanted);
    const record = await scene.record('reverted');
    expect(record.changes.map(({ found }) => found)).toEqual(
      expect.arrayContaining([MASK, { name: 'URL', value: `amqp://me:${MASK}@mq` }]),
    );

    const key = `new:${randomBytes(32).toString('base64')}`;
    const both = `${key},${world.settings.PLUMBLINE_ENCRYPTION_KEYS}`;
    await world.replica.stop();
    expect(await plumbline('rekey', { env: { ...world.settings, PLUMBLINE_ENCRYPTION_KEYS: both } })).toMatchObject({
      code: 0,
    });
    world.replica = await startReplica({ ...world.replica.settings, PLUMBLINE_ENCRYPTION_KEYS: key });
    expect((await accept(record)).status).toBe(200);
    await eventually(async () => expect(await containerOf(scene)).toMatchObject(wanted));

    await scene.settle();
    expect(await leaks()).toBeNull();
  });

  test('stay out of the messages that name a path', async () => {
    const scene = await Scene.start(world);
    const widget = {
      apiVersion: `${scene.group}/v1`,
      kind: 'Widget',
      metadata: { name: 'w' },
      spec: { upstreams: {} },
    };
    const source = 'https://ci:hunter-6@git/shop.git';
    await scene.compose([looseCrd(scene.group), widget], { mode: 'report', source });
    await scene.edit('widgets/w', { spec: { upstreams: { 'http://me:hunter-7@one': 1 } } });
    const { message } = await scene.condition('ComponentDrift', 'True/ChildEditDetected');
    expect(message).toContain(`http://me:${MASK}@one`);
    await scene.compose([looseCrd(scene.group), widget]);
    const record = await scene.record('reverted');
    expect((await accept(record, [record.changes[0].path])).status).toBe(200);
    await eventually(async () =>
      expect((await scene.get('widgets/w')).spec.upstreams).toEqual({ 'http://me:hunter-7@one': 1 }),
    );
    expect(await leaks()).toBeNull();
  });

  test("are masked in a viewer's plan, and not in an editor's", async () => {
    const secret = (word) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { word } });
    const scene = await Scene.start(world, [map({ conf: 'user: app\npassword: one' }), secret('one')]);
    const manifests = [map({ conf: 'user: app\npassword: two' }), secret('two')];
    const [{ changes }, ofSecret] = await scene.plan(manifests);
    expect(changes).toMatchObject([{ found: 'user: app\npassword: one' }]);
    expect(Object.keys(ofSecret.changes[0]).sort().join()).toBe('change,expected,found,manager,operation,path');

    const viewer = await viewerIn(world, scene.name);
    const plan = await viewer.ok('POST', `${scene.route}/plan`, { namespace: scene.name, manifests });
    expect(plan.items[0].changes).toMatchObject([{ found: `user: app\npassword: ${MASK}` }]);
  });

  test('a second edit is on record though both look alike, and a restart records none', async () => {
    const scene = await Scene.start(world, [map({ token: 'a', big: 'b' })], { mode: 'report' });
    const types = async () => (await scene.history('name=app&type=drift.detected&type=drift.changed')).length;
    const big = randomBytes(300_000).toString('base64');
    await scene.edit('configmaps/app', { data: { token: 'b', big } });
    await scene.record('open');
    await scene.edit('configmaps/app', { data: { token: 'c' } });
    await eventually(async () => expect(await types()).toBe(2));

    await world.replica.stop();
    world.replica = await startReplica(world.replica.settings);
    await scene.settle();
    expect(await types()).toBe(2);

    // The large value is not kept, and comes from the live object.
    const { body } = await accept(await scene.record('open'));
    expect(body.override.patch).toEqual({ data: { token: 'c', big } });
  });
});

describe('large edits', () => {
  test('a value is recorded by its differing lines, and accepted whole', async () => {
    const [before, after] = [lines(3000), lines(3000, { 7: 'setting7: off' })];
    const scene = await Scene.start(world, [map({ conf: before })]);
    await scene.edit('configmaps/app', { data: { conf: after } });
    const record = await scene.record('reverted');
    expect(record.changes[0].found).toBeUndefined();
    expect(record.changes[0].foundExcerpt).toEqual({
      bytes: after.length,
      sha256: hash('sha256', after),
      lines: [{ number: 7, text: 'setting7: off' }],
      omittedLines: 0,
    });
    const env = world.clientEnv;
    expect((await plumbline(`drift ${record.id}`, { env })).stdout).toContain(
      '- 7: setting7: on\n+ 7: setting7: off\n',
    );
    await accept(record);
    await eventually(async () => expect((await dataOf(scene)).conf).toBe(after));
  });

  test('a value that was too large to keep is refused, and the rest of its edit is not', async () => {
    const scene = await Scene.start(world, [map({ conf: 'a', token: 'a' })]);
    await scene.edit('configmaps/app', { data: { conf: lines(50_000), token: 'b' } });
    const record = await scene.record('reverted');
    expect(await accept(record)).toMatchObject({ status: 409, text: expect.stringContaining('too large to keep') });
    expect((await accept(record, ['.data.token'])).body.override.patch).toEqual({ data: { token: 'b' } });
  });

  test('changes that do not fit are counted, and never accepted in part by surprise', async () => {
    const scene = await Scene.start(world, [map({ a: '1' })]);
    const data = Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`key-${i}`, 'x']));
    await scene.edit('configmaps/app', { data, metadata: { labels: { extra: 'x' } } });
    const record = await scene.record('reverted');
    for (const one of [record, ...(await scene.history('path=.metadata.labels.extra'))]) {
      expect([one.changes.length + one.omittedChanges, jsonBytes(one) <= 256 * 1024]).toEqual([3001, true]);
    }
    expect((await accept(record, ['.data'])).status).toBe(409);
    expect((await accept(record, ['.metadata.labels.extra'])).status).toBe(200);
    expect((await world.api.ok('GET', `${world.tenant}/history/verify`)).intact).toBe(true);
  });
});

describe('an accepted edit covers its own items', () => {
  test('of a list and a map that it added', async () => {
    const scene = await Scene.start(world, [deployment()]);
    await editContainer(scene, { ...envOf({ HOTFIX: 'on' }), resources: { limits: { cpu: '1' } } });
    await accept(await scene.record('reverted'));
    await deploy(scene, deployment({ ...envOf({ REGION: 'eu' }), resources: { limits: { memory: '1Gi' } } }));
    expect(await containerOf(scene)).toMatchObject({
      ...envOf({ REGION: 'eu', HOTFIX: 'on' }),
      resources: { limits: { cpu: '1', memory: '1Gi' } },
    });
    await deploy(scene, deployment(envOf({ HOTFIX: 'off' })));
    expect(await containerOf(scene)).toMatchObject(envOf({ HOTFIX: 'off' }));
  });

  test('of a list that it removed', async () => {
    const scene = await Scene.start(world, [deployment(envOf({ DEBUG: 'on' }))]);
    await editContainer(scene, { env: null });
    await accept(await scene.record('reverted'));
    await deploy(scene, deployment(envOf({ DEBUG: 'on', REGION: 'eu' })));
    expect(await containerOf(scene)).toMatchObject(envOf({ REGION: 'eu' }));
  });

  test('of a list that it also put in another order', async () => {
    const scene = await Scene.start(world, [deployment(envOf({ A: '1', B: '1' }))]);
    const value = envOf({ HOTFIX: 'on', B: '2', A: '1' }).env;
    const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/env', value }];
    await scene.edit('deployments/web', patch, 'kubectl-edit', 'json');
    await accept(await scene.record('reverted'));
    await eventually(async () => expect((await containerOf(scene)).env).toEqual(value));
    await deploy(scene, deployment(envOf({ A: '1', B: '1', C: '1' })));
    expect((await containerOf(scene)).env).toEqual(expect.arrayContaining([...value, { name: 'C', value: '1' }]));
  });

  test("of a list whose keys only the workspace's schema tells", async () => {
    const account = (secrets?) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'app' }, secrets });
    const scene = await Scene.start(world, [account()]);
    await scene.edit('serviceaccounts/app', { secrets: [{ name: 'hotfix' }] });
    await accept(await scene.record('reverted'));
    await deploy(scene, account([{ name: 'declared' }]));
    expect((await scene.get('serviceaccounts/app')).secrets).toEqual([{ name: 'declared' }, { name: 'hotfix' }]);
  });
});
