import { eventually, startWorld, type World } from '../support';
import { configMap, deployment } from './objects';
import { brief, Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld({ settings: { PLUMBLINE_DRIFT_WINDOW: '3s' } });
});

const paint = (scene: Scene, colour: string, metadata?: object) =>
  scene.edit('configmaps/paint', { metadata, data: { colour } });
const colourOf = async (scene: Scene) => (await scene.get('configmaps/paint')).data.colour;
const accept = (scene: Scene, id: string, body = {}) =>
  world.api.send('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'incident', ...body });

test.concurrent(
  'report mode keeps each edit in the history, until someone undoes it or a revision changes the child',
  async () => {
    const scene = await Scene.start(world, [configMap('paint')], { mode: 'report' });
    await paint(scene, 'red');
    await scene.record('open');
    await paint(scene, 'blue');
    await eventually(async () =>
      expect((await scene.history('type=drift.changed'))[0].changes).toMatchObject([
        { expected: 'green', found: 'blue' },
      ]),
    );
    await paint(scene, 'green');
    await scene.record('resolved');

    await paint(scene, 'red');
    await scene.compose([configMap('paint'), configMap('other')], { mode: 'report' });
    await scene.condition('ComponentDrift', 'True/ChildEditDetected');
    expect(await colourOf(scene)).toBe('red');
    await scene.compose([configMap('paint', { colour: 'green', coats: '2' })], { mode: 'report' });
    await scene.record('reverted', 'resolved');
    expect(await colourOf(scene)).toBe('green');
  },
);

test.concurrent('going from report to revert reverts what stands', async () => {
  const scene = await Scene.start(world, [configMap('paint')], { mode: 'report' });
  await paint(scene, 'red');
  await scene.record('open');
  await scene.compose([configMap('paint')]);
  await scene.record('reverted');
});

test.concurrent('observe mode compares by dry run, writes nothing, and owns nothing', async () => {
  const scene = await Scene.start(world);
  const manifests = [deployment({}, { resources: { limits: { cpu: '2000m' } } }), configMap('paint')];
  await scene.create('deployments', manifests[0]!);
  await scene.create('configmaps', configMap('paint'));
  await scene.submit(manifests, { mode: 'observe' });
  await scene.condition('ComponentDrift', 'False/NoDrift');
  await scene.condition('Applied', 'False/Observing');

  await scene.edit('configmaps/paint', { immutable: true, data: { colour: 'red' } });
  expect(brief((await scene.record('open')).changes)).toEqual(['.data.colour changed kubectl-edit']);
  await scene.delete('configmaps/paint');
  await eventually(async () => expect(brief((await scene.record('open')).changes)).toEqual(['. removed null']));
  expect(scene.writes()).toEqual([]);

  await scene.submit(manifests);
  await scene.condition('Applied', 'False/AlreadyExists');
  await scene.compose(manifests, { adopt: true });
  await scene.submit([configMap('paint')], { mode: 'observe' });
  await scene.condition('Applied', 'False/Observing');
  await scene.remove();
  expect([await scene.get('deployments/api'), await scene.get('configmaps/paint')]).toEqual([
    expect.anything(),
    expect.anything(),
  ]);
});

test.concurrent('a child that was ours before it was observed is taken back only with adopt', async () => {
  const manifests = [configMap('paint')];
  const scene = await Scene.start(world, manifests);
  await scene.submit(manifests, { mode: 'observe' });
  await scene.condition('Applied', 'False/Observing');
  await scene.edit('configmaps/paint', { data: { gloss: 'high' } }, 'helm');
  expect(await scene.plan(manifests)).toMatchObject([{ action: 'conflict' }]);
  await scene.submit(manifests);
  await scene.condition('Applied', 'False/AlreadyExists');
  await scene.compose(manifests, { adopt: true });
  expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'green' });
});

test.concurrent('a pause outlasts a revision, keeps recording, and ends at its time', async () => {
  const scene = await Scene.start(world, [configMap('paint'), configMap('old')]);
  await scene.post('pause', { reason: 'incident' });
  const before = scene.writes();
  await paint(scene, 'red');
  await scene.submit([configMap('paint'), configMap('new')]);
  await scene.record('open');
  await scene.settle();
  expect(scene.writes()).toEqual(before);

  await scene.post('pause', { for: '1s', reason: 'nearly done' });
  await scene.condition('Applied', 'True');
  await scene.record('reverted');
  expect(await scene.get('configmaps/old')).toBeUndefined();
  expect(await scene.history('type=pause.ended')).toHaveLength(1);
  await scene.condition('ComponentDrift', 'False/NoDrift');
});

test.concurrent('what a waiting revision changes is not drift, and is once that is rolled back', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  await scene.post('pause', { reason: 'incident' });
  await paint(scene, 'red');
  await scene.record('open');
  await scene.submit([configMap('paint', { colour: 'red' })]);
  await scene.record('resolved');
  await scene.post('rollback', { generation: 1 });
  await scene.post('resume');
  await scene.record('reverted', 'resolved');
  expect(await colourOf(scene)).toBe('green');
});

test.concurrent('an edit that a revision declares in other words is resolved, and its neighbour reverted', async () => {
  const scene = await Scene.start(world, [deployment({}, { stdin: true })], { mode: 'report' });
  const fix = { stdin: false, ports: [{ containerPort: 80 }], resources: { limits: { cpu: 2 } } };
  const edit = (spec: object, container: object) =>
    scene.edit('deployments/api', deployment(spec, container), 'kubectl-edit', 'strategic');
  await edit({}, fix);
  await scene.record('open');
  expect(await scene.plan([deployment({}, fix)])).toEqual([
    expect.not.objectContaining({ message: expect.anything() }),
  ]);
  await scene.compose([deployment({}, fix)], { mode: 'report' });
  await scene.record('resolved');

  await edit({ paused: true }, { resources: { limits: { cpu: 3 } } });
  await scene.record('open', 'resolved');
  await scene.compose([deployment({}, { ...fix, resources: { limits: { cpu: '3000m' } } })]);
  expect(brief((await scene.record('reverted', 'resolved')).changes)).toEqual(['.spec.paused added kubectl-edit']);
});

test.concurrent('a hold keeps an edit and a revision off one child until its time', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  const holdFor = (ms: number) => ({
    annotations: { 'plumbline.dev/hold-until': new Date(Date.now() + ms).toISOString() },
  });
  await paint(scene, 'red', holdFor(3_600_000));
  await scene.record('open');
  await scene.submit([configMap('paint', { colour: 'white' })]);
  await scene.settle();
  expect(await colourOf(scene)).toBe('red');
  await paint(scene, 'red', holdFor(1000));
  await scene.condition('Applied', 'True');
  expect(await colourOf(scene)).toBe('white');

  await scene.compose([configMap('paint')], { drift: { allowHold: false } });
  await paint(scene, 'red', holdFor(3_600_000));
  await scene.record('reverted', 'reverted');
});

test.concurrent(
  'a contested path backs off and names its rival, while its neighbours are reverted at once',
  async () => {
    const scene = await Scene.start(world, [configMap('paint', { colour: 'green', coats: '1' })]);
    const fight = () => scene.edit('configmaps/paint', { data: { colour: 'red' } }, 'rival');
    for (let round = 0; round < 6; round++) {
      await fight();
      await eventually(async () =>
        expect((await scene.records()).map(({ state }) => state)).toEqual(Array(round + 1).fill('reverted')),
      );
    }
    await fight();
    const { message } = await scene.condition('ComponentDrift', 'True/ChildEditContested');
    expect(message).toContain('"managers":["rival"],"paths":[".data.colour"]');
    await scene.edit('configmaps/paint', { data: { coats: '9' } });
    await eventually(async () =>
      expect((await scene.get('configmaps/paint')).data).toEqual({ colour: 'green', coats: '1' }),
    );

    const [coats, colour] = (await scene.record(...Array(8).fill('reverted')), await scene.records());
    expect([brief(coats.changes), brief(colour.changes)]).toEqual([
      ['.data.coats changed kubectl-edit'],
      ['.data.colour changed rival'],
    ]);
    expect(Date.parse(colour.closedAt) - Date.parse(colour.detectedAt)).toBeGreaterThanOrEqual(4000);
  },
);

test.concurrent('an accepted edit of several kinds of field comes back as it was made', async () => {
  const scene = await Scene.start(world, [
    deployment({ replicas: 2 }, { env: [{ name: 'OLD', value: '1' }], args: ['a'] }),
  ]);
  const container = {
    name: 'api',
    args: ['b', 'c'],
    env: [
      { name: 'OLD', $patch: 'delete' },
      { name: 'NEW', value: '2' },
    ],
  };
  const edited = await scene.edit(
    'deployments/api',
    { spec: { replicas: 4, template: { spec: { containers: [container] } } } },
    'kubectl-edit',
    'strategic',
  );
  expect((await accept(scene, (await scene.record('reverted')).id)).body.generation).toBe(2);
  await scene.condition('Applied', 'True');
  expect((await scene.get('deployments/api')).spec).toEqual(edited.spec);
  await scene.record('reverted');
});

test.concurrent('an accepted edit that is still open is resolved, and a replacement can be accepted too', async () => {
  const scene = await Scene.start(world, [configMap('paint')]);
  await scene.post('pause', { reason: 'incident' });
  await scene.delete('configmaps/paint');
  expect((await accept(scene, (await scene.record('open')).id)).status).toBe(409);
  await scene.create('configmaps', configMap('paint', { colour: 'red' }));
  await scene.post('resume');
  expect((await accept(scene, (await scene.record('reverted')).id)).body.override.patch).toEqual({
    data: { colour: 'red' },
  });
  await scene.compose([configMap('paint')], { mode: 'report' });

  await paint(scene, 'blue');
  await accept(scene, (await scene.record('open', 'reverted')).id);
  await scene.record('resolved', 'reverted');
  await scene.condition('Applied', 'True');
  expect(await colourOf(scene)).toBe('blue');
});

test.concurrent("an accepted edit that stands on an allowed manager's value stays", async () => {
  const drift = { allow: [{ managers: ['mixer'] }] };
  const scene = await Scene.start(world, [configMap('paint')], { mode: 'report', drift });
  await scene.edit('configmaps/paint', { data: { colour: 'blue' } }, 'mixer');
  await scene.settle();
  await paint(scene, 'red');
  await accept(scene, (await scene.record('open')).id);
  await scene.condition('Applied', 'True');
  expect(await colourOf(scene)).toBe('red');
});

test.concurrent("an accepted edit of a blueprint's child lapses when the values change its path", async () => {
  const scene = await Scene.start(world);
  const template = configMap('paint', { colour: '${schema.spec.colour}', coats: '${schema.spec.coats}' });
  const schema = { apiVersion: 'v1', kind: 'Paint', spec: { colour: 'string', coats: 'string' } };
  await world.api.ok('PUT', `${world.tenant}/blueprints/paint`, {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    spec: { schema, resources: [{ id: 'paint', template }] },
  });
  await world.api.compose(scene.route, {
    namespace: scene.name,
    blueprint: { name: 'paint' },
    values: { colour: 'green', coats: '1' },
  });
  await paint(scene, 'red');
  await accept(scene, (await scene.record('reverted')).id);
  const colourWith = async (values: object) => {
    await world.api.ok('PATCH', scene.route, { values });
    await scene.condition('Applied', 'True');
    return colourOf(scene);
  };
  expect([await colourWith({ coats: '2' }), await colourWith({ colour: 'white' })]).toEqual(['red', 'white']);
});
