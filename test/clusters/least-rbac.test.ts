// Runs each mode with exactly the roles that docs/operations/security.md gives.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { configMap, deployment } from '../composing/objects';
import { Scene } from '../composing/scene';
import { eventually, ROOT, startWorld, type World } from '../support';

const page = readFileSync(join(ROOT, 'docs/operations/security.md'), 'utf8');
const roles = [...page.matchAll(/```yaml\n(.*?)```/gs)].flatMap(([, text]) => loadAll(text));
const rulesOf = (...names: string[]) =>
  names.flatMap((name) => roles.find(({ metadata }) => metadata.name === `plumbline-${name}`).rules);

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

/** A scene in a workspace of its own, whose credential has the grants for its namespace. */
async function sceneWith(grants: (namespace: string) => object): Promise<Scene> {
  const own = { ...world };
  const name = await world.cluster.namespace('workspace');
  own.workspace = `${world.tenant}/workspaces/${name}`;
  const scene = await Scene.start(own);
  own.account = await world.cluster.account(grants(scene.name));
  await world.api.register('acme', name, own.account.kubeconfig());
  return scene;
}

const refused = ({ world: { account } }: Scene) => [
  ...new Set(account.requests().flatMap(({ code, verb, resource }) => (code === 403 ? `${verb} ${resource}` : []))),
];
const actions = (items) => items.map(({ child, action }) => `${action} ${child.kind}`).sort();

async function liveThrough(scene: Scene, mode: string) {
  const manifests = [deployment({ replicas: 2 }), configMap('paint')];
  await scene.create('configmaps', configMap('paint'), 'helm');
  expect(actions(await scene.plan(manifests, { adopt: true }))).toEqual(['adopt ConfigMap', 'create Deployment']);
  await scene.compose(manifests, { mode, adopt: true });

  await scene.edit('deployments/api', { spec: { paused: true } });
  await scene.record(mode === 'revert' ? 'reverted' : 'open');
  if (mode === 'revert') {
    await eventually(async () => expect((await scene.get('events')).items).toMatchObject([{ count: 1 }]));
    await scene.edit('deployments/api', { spec: { replicas: 5 } });
    await eventually(async () => expect((await scene.get('events')).items).toMatchObject([{ count: 2 }]));
  }

  expect(actions(await scene.plan([deployment()]))).toEqual(['prune ConfigMap', 'update Deployment']);
  await scene.compose([deployment()], { mode });
  expect([await scene.get('configmaps/paint'), (await scene.get('deployments/api')).spec.replicas]).toEqual([
    undefined,
    1,
  ]);
  await scene.remove();
  expect(await scene.get('deployments/api')).toBeUndefined();
}

test.concurrent.each(['revert', 'report'])(
  'mode %s plans, adopts, guards, prunes and deletes, and is refused nothing',
  async (mode) => {
    const scene = await sceneWith(() => ({ cluster: rulesOf('identity', 'apply', 'events') }));
    await liveThrough(scene, mode);
    expect(refused(scene)).toEqual([]);
  },
);

test.concurrent('so does a credential for one namespace, which is told when a child lies outside it', async () => {
  const scene = await sceneWith((namespace) => ({ namespaces: { [namespace]: rulesOf('apply', 'events') } }));
  await liveThrough(scene, 'revert');
  expect(refused(scene).sort()).toEqual(['get namespaces', 'list configmaps', 'list deployments']);

  await scene.submit([configMap('paint'), configMap('stray', undefined, { namespace: 'default' })]);
  expect((await scene.condition('Applied', 'False/Forbidden')).message).toContain('stray');
  await eventually(async () => expect(await scene.get('configmaps/paint')).toBeDefined());
});

test.concurrent('mode observe finds an edit and an absence, and is refused nothing', async () => {
  const scene = await sceneWith((namespace) => ({
    cluster: rulesOf('identity'),
    namespaces: { [namespace]: rulesOf('observe') },
  }));
  await scene.create('configmaps', configMap('paint'));
  await scene.submit([configMap('paint')], { mode: 'observe' });
  await scene.condition('ComponentDrift', 'False/NoDrift');
  await scene.edit('configmaps/paint', { data: { colour: 'red' } });
  await scene.record('open');
  expect(actions(await scene.plan([configMap('paint')], { mode: 'observe' }))).toEqual(['skip ConfigMap']);
  await scene.submit([configMap('paint'), deployment()], { mode: 'observe' });
  await scene.record('open', 'open');
  expect([refused(scene), scene.world.account.writes()]).toEqual([[], []]);
});

test.concurrent('a new credential takes over the watches, and writes to no child', async () => {
  const grants = { cluster: rulesOf('identity', 'apply', 'events') };
  const scene = await sceneWith(() => grants);
  await scene.compose([deployment(), configMap('paint')]);
  const next = await world.cluster.account(grants);
  await world.api.ok('PUT', scene.world.workspace, { kubeconfig: next.kubeconfig() });
  await eventually(() => expect(next.requests().filter(({ verb }) => verb === 'watch')).toHaveLength(2));
  await world.cluster.ok('DELETE', `/api/v1/namespaces/default/serviceaccounts/${scene.world.account.name}`);
  await scene.settle();
  expect([scene.writes().length, next.writes(), await scene.records()]).toEqual([2, [], []]);

  await scene.edit('configmaps/paint', { data: { colour: 'red' } });
  await scene.record('reverted');
  expect(next.writes()[0]).toMatchObject({ name: 'paint', code: 200 });
});
