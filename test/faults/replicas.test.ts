import { eventually, freshSettings, sharedCluster, startKubeRelay, startReplica } from '../support';
import type { Api, KubeRelay, Replica, Settings } from '../support';
import { lapseLeases, query } from './database';
import { Sample, type Setting } from './sample';

const WORKSPACES = ['one', 'two', 'three', 'four', 'five'];

let settings: Settings;
let api: Api;
let relay: KubeRelay;
let places: Setting[];
let composer: Replica;

const startComposer = () => startReplica(settings, ['--role', 'composer']);

/** The workspaces whose composers a replica runs, as its metrics tell. */
async function workspacesOf({ metricsUrl }: Replica): Promise<string[]> {
  const metrics = await (await fetch(metricsUrl)).text();
  return [...metrics.matchAll(/^plumbline_workspace_reachable\{.*workspace="(\w+)".* 1$/gm)].map((match) => match[1]!);
}

function spread(replicas: Replica[], counts: number[]): Promise<void> {
  return eventually(async () => {
    const held = await Promise.all(replicas.map(workspacesOf));
    expect(held.map(({ length }) => length).sort()).toEqual(counts);
    expect(held.flat().sort()).toEqual([...WORKSPACES].sort());
  });
}

const sampleInEach = () => Promise.all(places.map((place) => Sample.create(place, { a: '1' })));

beforeAll(async () => {
  settings = await freshSettings();
  const cluster = await sharedCluster();
  const [replica, account] = await Promise.all([startReplica(settings, ['--role', 'api']), cluster.account()]);
  api = replica.api;
  relay = await startKubeRelay(cluster);
  places = [];
  for (const name of WORKSPACES) {
    places.push({
      api,
      cluster,
      workspace: await api.register('acme', name, account.kubeconfig({ server: relay.url })),
    });
  }
});

test('an API replica takes work and writes nothing; a composer does the work and serves no API', async () => {
  const sample = await Sample.create(places[0]!);
  await sample.submit({ a: '1' });
  expect(await query(settings, 'SELECT id FROM replicas')).toEqual([]);
  expect(relay.requests).toEqual([]);

  composer = await startComposer();
  await sample.settles({ a: '1' });
  expect((await composer.api.send('GET', sample.route)).status).toBe(404);
});

test('workspaces spread evenly over replicas that join, and one that stops hands over without a write', async () => {
  const samples = await sampleInEach();
  const before = relay.requests.length;
  const [second, third] = await Promise.all([startComposer(), startComposer()]);
  await spread([composer, second, third], [1, 2, 2]);

  await Promise.all([composer.stop(), third.stop()]);
  composer = second;
  // Their rows are gone, so nobody waits for a lease to run out.
  expect(await query(settings, 'SELECT id FROM replicas')).toHaveLength(1);
  await spread([composer], [5]);
  expect(relay.requests.slice(before).filter(({ verb }) => verb !== 'get' && verb !== 'watch')).toEqual([]);
  await Promise.all(samples.map((sample) => sample.edit('a').then(() => sample.revertsOnce('a'))));
});

test('a pause made through another replica waits for the write under way, and then holds', async () => {
  const sample = await Sample.create(places[0]!, { a: '1' });
  const trap = relay.trap(sample.request('apply', 'a'), 'hold request');
  await sample.submit({ a: '2' });
  await eventually(() => expect(trap.caught).toHaveLength(1));

  const pausing = api.ok('POST', `${places[0]!.workspace}/pause`, { reason: 'incident' }).then(() => sample.live());
  await sample.condition('Paused', 'True');
  await trap.release();
  expect(await pausing).toEqual({ a: '2' });

  await sample.edit('a');
  await sample.condition('ComponentDrift', 'True/ChildEditDetected');
  expect(await sample.live()).toEqual({ a: 'edited+stray' });
  await api.ok('POST', `${places[0]!.workspace}/resume`, {});
  await sample.revertsOnce('a');
});

test('a token that is revoked on one replica is refused by another at once', async () => {
  const other = await startReplica(settings, ['--role', 'api']);
  const { id, token } = await api.ok('POST', '/v1/tenants/acme/tokens', { name: 'ci', role: 'viewer' });
  const read = async () => (await other.api.withToken(token).send('GET', places[0]!.workspace)).status;
  expect(await read()).toBe(200);
  await api.ok('DELETE', `/v1/tenants/acme/tokens/${id}`);
  expect(await read()).toBe(401);
  await other.stop();
});

test('a frozen replica is replaced, and neither its late write nor its waking undoes anything', async () => {
  const sample = await Sample.create(places[0]!, { a: '1' });
  const trap = relay.trap(sample.request('apply', 'a'), 'hold request');
  await sample.submit({ a: '2' });
  await eventually(() => expect(trap.caught).toHaveLength(1));
  const frozen = composer;
  frozen.signal('SIGSTOP');
  await lapseLeases(settings);
  composer = await startComposer();
  await sample.compose({ a: '3' });

  await trap.release();
  frozen.signal('SIGCONT');
  await spread([frozen, composer], [2, 3]);
  expect(await sample.live()).toEqual({ a: '3' });
  await sample.compose({ a: '4' });
  expect(await sample.history()).toEqual(['child.created a', 'child.updated a', 'child.updated a']);
  await frozen.stop();
});

test('a replica that gets a workspace back reverts to what another applied meanwhile', async () => {
  const sample = await Sample.create(places[0]!, { a: '1' });
  composer.signal('SIGSTOP');
  await lapseLeases(settings);
  const other = await startComposer();
  await sample.compose({ a: '2' });
  await other.stop();
  composer.signal('SIGCONT');
  await sample.edit('a');
  await sample.revertsOnce('a');
  expect(await sample.live()).toEqual({ a: '2' });
});

test("a killed replica's leases run out by themselves, and its create that lands late is still pruned", async () => {
  await spread([composer], [5]);
  const samples = await sampleInEach();
  const late = await Sample.create(places[0]!);
  const trap = relay.trap(late.request('apply', 'a'), 'hold request');
  await late.submit({ a: '1' });
  await eventually(() => expect(trap.caught).toHaveLength(1));
  await composer.kill();
  await Promise.all([late.submit({ b: '1' }), ...samples.map((sample) => sample.edit('a'))]);
  // So that the create may still arrive after the takeover, however slow this machine is.
  await query(settings, `UPDATE children SET intent_until = now() + interval '1 hour' WHERE intent IS NOT NULL`);

  composer = await startComposer();
  await Promise.all(samples.map((sample) => sample.revertsOnce('a')));
  await eventually(async () => expect((await late.condition('Applied', 'False')).message).toMatch(/unanswered write/));
  await trap.release();
  await late.settles({ b: '1' });
});
