// Compositions whose children come from a blueprint, and so from live objects.
import { Scene } from '../composing/scene';
import { eventually, startReplica, startWorld, type World } from '../support';
import { definitionOf, map, Objects } from './fixtures';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

async function stage(resources: object[], schema: object = {}, values?: object, workspace = world.workspace) {
  const scene = await Scene.start({ ...world, workspace });
  await world.api.ok(
    'PUT',
    `${world.tenant}/blueprints/${scene.name}`,
    definitionOf({ spec: {}, ...schema }, resources),
  );
  await world.api.ok('PUT', scene.route, { namespace: scene.name, blueprint: { name: scene.name }, values });
  return { scene, maps: Objects.maps(world.cluster, scene.name) };
}

const external = (id: string, kind: string, metadata: object) => ({
  id,
  externalRef: { apiVersion: 'v1', kind, metadata },
});

const CHAIN = [
  { id: 'first', template: map('first') },
  { id: 'second', template: map('second', { a: '${first.data.a}' }) },
];

test.concurrent('a dependent waits for readyWhen, and the outputs follow a status', async () => {
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  };
  const ip = '${service.status.loadBalancer.ingress[0].ip}';
  const resources = [
    { id: 'service', readyWhen: ['${size(service.status.loadBalancer.ingress) > 0}'], template: service },
    { id: 'dns', template: map('dns', { name: '${service.metadata.name}', ip }) },
  ];
  const { scene, maps } = await stage(resources, { status: { ip } });
  await eventually(async () =>
    expect((await scene.condition('Ready', 'False')).message).toContain('dns: waits for service'),
  );
  expect(await maps.get('dns')).toBeUndefined();
  for (const address of ['192.0.2.1', '192.0.2.2']) {
    await eventually(() =>
      scene.edit('services/web/status', { status: { loadBalancer: { ingress: [{ ip: address }] } } }, 'balancer'),
    );
    await maps.shows('dns', { data: { ip: address } });
    await eventually(async () =>
      expect((await world.api.ok('GET', scene.route)).status.outputs).toEqual({ ip: address }),
    );
  }
  await scene.condition('Ready', 'True');
  expect(await scene.records()).toEqual([]);
});

test.concurrent('an external object is waited for and followed, and losing it prunes nothing', async () => {
  const resources = [
    external('source', 'ConfigMap', { name: 'source' }),
    { id: 'copy', template: map('copy', { a: '${source.data.a}' }) },
  ];
  const { scene, maps } = await stage(resources);
  await eventually(async () => expect((await scene.condition('Applied', 'False')).message).toContain('source'));
  await maps.create(map('source'));
  await maps.shows('copy', { data: { a: '1' } });
  await maps.edit('source', { data: { a: '2' } });
  await maps.shows('copy', { data: { a: '2' } });
  await scene.condition('Applied', 'True');

  await maps.delete('source');
  await scene.condition('Applied', 'False/Progressing');
  await maps.edit('copy', { data: { a: 'edited' } });
  await maps.shows('copy', { data: { a: '2' } });
  expect(scene.writes().filter((write) => /source|^delete/.test(write))).toEqual([]);
});

test.concurrent('an external object that may be read but not watched is still followed', async () => {
  const account = await world.cluster.account({
    cluster: [
      { apiGroups: [''], resources: ['configmaps', 'namespaces'], verbs: ['*'] },
      { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get', 'list'] },
    ],
  });
  const resources = [
    external('source', 'ServiceAccount', { name: 'source' }),
    { id: 'copy', template: map('copy', { a: '${source.metadata.labels.a}' }) },
  ];
  const workspace = await world.api.register('acme', 'unwatched', account.kubeconfig());
  const { scene, maps } = await stage(resources, {}, undefined, workspace);
  await scene.create('serviceaccounts', { metadata: { name: 'source', labels: { a: '1' } } });
  await maps.shows('copy', { data: { a: '1' } });
  await scene.settle();
  await scene.edit('serviceaccounts/source', { metadata: { labels: { a: '2' } } });
  await maps.shows('copy', { data: { a: '2' } });
});

test.concurrent('an edit does not spread to the children that read it, even while it stands', async () => {
  const { scene, maps } = await stage(CHAIN);
  await scene.condition('Ready', 'True');
  await maps.edit('first', { data: { a: 'edited' } });
  await scene.record('reverted');
  await maps.edit('first', {
    metadata: { annotations: { 'plumbline.dev/hold-until': '2999-01-01T00:00:00Z' } },
    data: { a: 'held' },
  });
  await scene.record('open', 'reverted');
  await scene.settle();
  expect(scene.writes().filter((write) => write.endsWith('/second'))).toHaveLength(1);
});

test.concurrent('what is read from a Secret is redacted wherever it lands', async () => {
  const login = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'login' },
    stringData: { key: '${schema.spec.key}' },
  };
  const resources = [
    external('vault', 'Secret', { name: 'vault' }),
    { id: 'login', template: login },
    { id: 'copy', template: map('copy', { a: '${string(vault.data.word)}' }) },
  ];
  const schema = { spec: { key: 'string' }, status: { word: '${copy.data.a}' } };
  const { scene, maps } = await stage(resources, schema, { key: 'hunter1' });
  await scene.create('secrets', { metadata: { name: 'vault' }, stringData: { word: 'hunter2' } });
  await scene.condition('Ready', 'True');
  await maps.edit('copy', { data: { a: 'hunter3' } });
  await scene.record('reverted');
  await scene.edit('secrets/vault', { stringData: { word: 'hunter4' } });
  await maps.shows('copy', { data: { a: 'hunter4' } });
  await scene.settle();
  const seen = [
    await world.api.ok('GET', scene.route),
    await scene.records(),
    await scene.history(),
    world.replica.output(),
  ];
  expect(seen[0].status.outputs).toEqual({ word: '[redacted by plumbline]' });
  expect(JSON.stringify(seen)).not.toMatch(/hunter|aHVudGVy/);
});

test('a restart writes nothing and changes no condition', async () => {
  const { scene } = await stage(CHAIN, { status: { a: '${second.data.a}' } });
  await scene.condition('Ready', 'True');
  await scene.condition('ComponentDrift', 'False');
  const state = async () => [scene.writes(), await scene.history(), (await world.api.ok('GET', scene.route)).status];
  const before = await state();
  await world.replica.stop();
  await startReplica(world.replica.settings);
  await scene.settle();
  expect(await state()).toEqual(before);
});
