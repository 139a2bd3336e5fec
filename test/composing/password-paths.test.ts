// A password stays hidden where a path or the server's words spell it out, and from a viewer who guesses it.
import { MASK } from '@plumbline/model';
import { eventually, program, run, startWorld, viewerIn, type Api, type World } from '../support';
import { configMap, deployment } from './objects';
import { Scene } from './scene';

let world: World;
let viewer: Api;
beforeAll(async () => {
  world = await startWorld();
  viewer = await viewerIn(world);
});

const ARGS = '.spec.template.spec.containers[name="api"].args';
const byMember = { drift: { allow: [{ paths: [`${ARGS}[="--verbose"]`] }] } };
const containerOf = (word: string) => ({ args: ['--password', word], env: [{ name: 'DB_PASSWORD', value: word }] });

const edit = (scene: Scene, container: object) =>
  scene.edit(
    'deployments/api',
    { spec: { template: { spec: { containers: [{ name: 'api', ...container }] } } } },
    'kubectl-edit',
    'strategic',
  );

const plan = async ({ route, name }: Scene, spec: object) =>
  (await viewer.ok('POST', `${route}/plan`, { namespace: name, ...spec })).items[0];

async function leaks() {
  const { stdout } = await run(await program('pg_dump'), [world.settings.PLUMBLINE_DATABASE_URL]);
  return (stdout + world.replica.output()).match(/hunter-\d/g);
}

test('a member of a list is masked in its path, and can be accepted by that path', async () => {
  const scene = await Scene.start(world, [deployment({}, { args: ['--password', 'hunter-1'] })], byMember);
  await edit(scene, { args: ['--password', 'hunter-2'] });
  const { id, changes } = await scene.record('reverted');
  const path = `${ARGS}[="${MASK}"]`;
  expect(changes).toMatchObject([
    { path, expected: MASK },
    { path, found: MASK },
  ]);
  await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'agreed', paths: [path] });
  await eventually(async () => {
    const { spec } = await scene.get('deployments/api');
    expect(spec.template.spec.containers[0].args).toEqual(['--password', 'hunter-2']);
  });
  expect(await leaks()).toBeNull();
});

test("a viewer's own rules and guesses tell nothing of an edited password", async () => {
  const scene = await Scene.start(world, [deployment({}, containerOf('declared'))], { mode: 'report' });
  await edit(scene, containerOf('hunter-3'));
  await scene.record('open');
  const guess = (word: string) => plan(scene, { manifests: [deployment({}, containerOf(word))], ...byMember });
  const [right, wrong] = [await guess('hunter-3'), await guess('hunter-4')];
  expect(right).toEqual(wrong);
  expect(wrong).toMatchObject({ action: 'update', uncompared: 'secretValues' });
  expect(JSON.stringify([wrong, await guess('declared')])).not.toContain('hunter');
});

test('an accepted password is hidden from a viewer in the spec, its revision and a plan', async () => {
  const scene = await Scene.start(world, [deployment()]);
  await edit(scene, { ...containerOf('hunter-9'), workingDir: '/srv' });
  const { id } = await scene.record('reverted');
  await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'agreed' });
  await scene.condition('Applied', 'True');
  for (const route of [scene.route, `${scene.route}/revisions/2`]) {
    expect(JSON.stringify(await world.api.ok('GET', route))).toContain('hunter-9');
    expect((await viewer.ok('GET', route)).spec.overrides[0].patch.spec.template.spec.containers).toMatchObject([
      {
        args: [{ $patch: 'replace' }, '--password', MASK],
        env: [{ name: 'DB_PASSWORD', value: MASK }],
        workingDir: '/srv',
      },
    ]);
  }

  const guess = (word: string) =>
    plan(scene, { manifests: [deployment({}, { ...containerOf(word), workingDir: '/srv' })] });
  expect(await guess('hunter-9')).toEqual(await guess('hunter-0'));
  expect((await viewer.ok('POST', `${scene.route}/plan`, deployment())).items).toMatchObject([
    { action: 'unchanged', uncompared: 'secretValues' },
  ]);
  const revised = await viewer.ok('POST', `${scene.route}/plan`, deployment({}, { image: 'other' }));
  expect(revised.items[0].changes).toMatchObject([{ expected: 'other' }]);
  expect(await leaks()).toBeNull();
});

test("a viewer's plan compares an observed child, apart from its passwords", async () => {
  const scene = await Scene.start(world, [configMap('app', { token: 'hunter-5', colour: 'red' })]);
  await scene.remove('?children=orphan');
  await scene.submit([configMap('app', { token: 'other' })], { mode: 'observe' });
  await scene.record('open');
  const guess = (token: string) =>
    plan(scene, { mode: 'observe', manifests: [configMap('app', { token, colour: 'blue' })] });
  expect(await guess('hunter-5')).toEqual(await guess('hunter-6'));
  expect((await guess('hunter-6')).changes).toMatchObject([{ path: '.data.colour', expected: 'blue', found: 'red' }]);
});

test('a password that the server quotes with escapes is masked', async () => {
  const word = 'hunter-7&<more>';
  const manifest = deployment({}, { args: ['--password', word] });
  // The server quotes labels that miss the selector as JSON.
  Object.assign(manifest.spec.template, { metadata: { labels: { other: word } } });
  const scene = await Scene.start(world);
  await scene.submit([manifest]);
  const { message } = await scene.condition('Applied', 'False/Invalid');
  expect(message).toContain('{"other":"[redacted');
  expect(await leaks()).toBeNull();
});

test('a password in the reason for a pause or an accept is masked', async () => {
  const scene = await Scene.start(world, [configMap('app')], { mode: 'report' });
  await scene.edit('configmaps/app', { data: { colour: 'red' } });
  const { id } = await scene.record('open');
  const reason = 'rotating DB_PASSWORD=hunter-8 today';
  await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason });
  await scene.post('pause', { reason });
  const { message } = await scene.condition('Paused', 'True');
  expect(message).toContain(`rotating DB_PASSWORD=${MASK} today`);
  expect(await leaks()).toBeNull();
});
