// A write that bears its plan's tag prunes nothing that the plan has not named.
import { eventually, startKubeRelay, startWorld, type World } from '../support';
import { Scene } from './scene';
import { helm, jobNamed, mapNamed, Workloads } from './workloads';

let world: World;
beforeAll(async () => void (world = await startWorld()));

const FIRST = [mapNamed('plain', 1)];

function callsOf({ route, name }: Scene) {
  const spec = { namespace: name, manifests: FIRST };
  return {
    apply: { planAt: 'plan', method: 'PUT', path: route, body: spec },
    rollback: { planAt: 'rollback/plan', method: 'POST', path: `${route}/rollback`, body: { generation: 1 } },
    delete: { planAt: 'delete/plan', method: 'DELETE', path: route, body: undefined },
  };
}

test.concurrent.each([
  ['apply', 'child'],
  ['rollback', 'child'],
  ['rollback', 'hook'],
  ['delete', 'child'],
])('%s is refused where a %s has come since its plan', async (action, what) => {
  const scene = await Scene.start(world, FIRST);
  const { planAt, method, path, body } = callsOf(scene)[action];
  const plan = () => scene.post(planAt, body ?? {});
  const write = ({ etag }) => world.api.send(method, path, body, { 'if-match': etag });
  await scene.post('pause', { reason: 'not yet' });
  await scene.submit([...FIRST, what === 'hook' ? jobNamed('late', helm('pre-upgrade')) : mapNamed('late', 1)]);
  const early = await plan();

  await scene.post('resume');
  if (what === 'hook') await new Workloads(scene).end('late');
  await scene.condition('Applied', 'True');
  expect(await write(early)).toMatchObject({
    status: 412,
    body: { detail: expect.stringContaining('since the plan') },
  });
  const { generation, deletion } = await world.api.ok('GET', scene.route);
  expect([generation, deletion]).toEqual([2, undefined]);

  // A revert brings no object, and so leaves the tag as it is.
  const late = await plan();
  expect(late.items).toContainEqual(
    expect.objectContaining({ action: 'prune', child: expect.objectContaining({ name: 'late' }) }),
  );
  await scene.edit('configmaps/plain', { data: { added: 'by hand' } });
  await eventually(async () => expect(await scene.history('type=drift.reverted')).toHaveLength(1));
  expect((await write(late)).status).toBeLessThan(300);
});

test.concurrent("a plan's tag does not hold for a later revision", async () => {
  const scene = await Scene.start(world, FIRST);
  const { path, body } = callsOf(scene).apply;
  const { etag } = await scene.post('plan', body);
  await scene.compose([mapNamed('plain', 2)]);
  expect((await world.api.send('PUT', path, body, { 'if-match': etag })).status).toBe(412);
});

test.concurrent('a plan names a child or a Job whose create is still on its way', async () => {
  const own = await startWorld();
  const relay = await startKubeRelay(own.cluster);
  await own.api.ok('PUT', own.workspace, { kubeconfig: own.account.kubeconfig({ server: relay.url }) });
  for (const slow of [mapNamed('slow', 1), jobNamed('slow', helm('pre-upgrade'))]) {
    const scene = await Scene.start(own, FIRST);
    const trap = relay.trap(
      ({ path, body }) => path.includes(scene.name) && body.includes('"slow"'),
      'hold request',
      9,
    );
    await scene.submit([...FIRST, slow]);
    await eventually(() => expect(trap.caught).not.toEqual([]));
    expect((await scene.plan(FIRST)).filter(({ child }) => child.name === 'slow')).toMatchObject([
      { action: 'unknown', message: expect.stringContaining('still on its way') },
    ]);
    await trap.release();
  }
});
