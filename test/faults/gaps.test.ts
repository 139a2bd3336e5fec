// The history's account of the times in which a workspace had no composer.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, freshDatabase, freshSettings, sharedCluster, startRelay } from '../support';
import { startReplica, type Api, type Relay, type Replica, type Settings } from '../support';
import { lapseLeases, query } from './database';
import { Sample, type Setting } from './sample';

const [LOST, RESTORED] = ['coverage.lost', 'coverage.restored'];

let settings: Settings;
let api: Api;
let kube: Relay;
let postgres: Relay;
let setting: Setting;
let sample: Sample;
let composer: Replica;
/** The `seq` of the newest entry before the test. */
let start: number;

async function startComposer(): Promise<Replica> {
  return (composer = await startReplica({ ...settings, PLUMBLINE_DATABASE_URL: postgres.url }, ['--role', 'composer']));
}

async function entries() {
  const all = await api.list('/v1/tenants/acme/history?pageSize=1000');
  return all.filter(({ seq }) => seq > start).reverse();
}

const gapEntries = async () => (await entries()).filter((one) => one.type.startsWith('coverage.') && !one.composition);
const gapsAre = (types: string[]) =>
  eventually(async () => expect((await gapEntries()).map(({ type }) => type)).toEqual(types));
const sinceOf = ({ message }: { message: string }) => Date.parse(/since (\S+)$/.exec(message)![1]!);
const noGapIsOpen = () => eventually(async () => expect(await query(settings, 'SELECT FROM gaps')).toEqual([]));

/** Moves the start of the open gap, to save waiting. */
const shiftGap = (by: string) => query(settings, 'UPDATE gaps SET since = since + $1::interval', [by]);

beforeAll(async () => {
  settings = await freshSettings({ PLUMBLINE_DATABASE_URL: await freshDatabase() });
  const cluster = await sharedCluster();
  const [replica, account] = await Promise.all([startReplica(settings, ['--role', 'api']), cluster.account()]);
  [kube, postgres] = await Promise.all([
    startRelay(cluster.address.access.server),
    startRelay(settings.PLUMBLINE_DATABASE_URL!),
  ]);
  api = replica.api;
  setting = { api, cluster, workspace: await api.register('acme', 'prod', account.kubeconfig({ server: kube.url })) };
});

beforeEach(async () => {
  start = (await api.ok('GET', '/v1/tenants/acme/history/verify')).head.seq;
});

test('a long wait for its first composer is a gap since the workspace was registered', async () => {
  const [{ registered }] = await query(
    settings,
    `UPDATE workspaces SET created_at = now() - interval '1 hour' RETURNING created_at AS registered`,
  );
  await startComposer();
  sample = await Sample.create(setting, { a: '1' });
  await Sample.create(setting, { a: '1' });
  await gapsAre([LOST, RESTORED]);
  expect((await gapEntries()).map(sinceOf)).toEqual([registered.getTime(), registered.getTime()]);
});

test('a handover that ends in time is no gap', async () => {
  const first = composer;
  await startComposer();
  await first.stop();
  await sample.compose({ a: '2' });
  await noGapIsOpen();
  await gapsAre([]);
});

test('a stop is one gap for the workspace, which ends after the edit made meanwhile is found', async () => {
  const stopping = Date.now();
  await composer.stop();
  const stopped = Date.now();
  await shiftGap('-1 min');
  await sample.edit('a');
  await startComposer();
  await gapsAre([LOST, RESTORED]);
  for (const entry of await gapEntries()) {
    expect(entry.workspace).toBe('prod');
    expect(sinceOf(entry) + 60_000).toBeGreaterThanOrEqual(stopping);
    expect(sinceOf(entry) + 60_000).toBeLessThanOrEqual(stopped);
  }
  const types = (await entries()).map(({ type }) => type);
  expect(types.slice(0, types.indexOf(RESTORED))).toContain('drift.detected');
});

test("a killed replica's gap begins at its last renewal, however long ago, and a crash within it adds no entry", async () => {
  await composer.kill();
  const [{ renewed }] = await query(
    settings,
    `UPDATE replicas SET expires_at = now() - interval '2 days', renewed_at = now() - interval '2 days 15 s'
     RETURNING renewed_at AS renewed`,
  );
  kube.cut();
  await startComposer();
  await sample.condition('ComponentDrift', 'Unknown');
  await gapsAre([LOST]);

  await composer.kill();
  await lapseLeases(settings);
  kube.mend();
  await startComposer();
  await gapsAre([LOST, RESTORED]);
  expect((await gapEntries()).map(sinceOf)).toEqual([renewed.getTime(), renewed.getTime()]);
});

test('a frozen replica is one gap, though it wakes after another has taken over', async () => {
  const frozen = composer;
  frozen.signal('SIGSTOP');
  await lapseLeases(settings);
  await startComposer();
  await gapsAre([LOST, RESTORED]);
  frozen.signal('SIGCONT');
  await eventually(() => expect(frozen.output()).toContain('joins anew'));
  await frozen.stop();
  await sample.compose({ a: '3' });
  await noGapIsOpen();
  await gapsAre([LOST, RESTORED]);
});

test('an outage of Postgres is a gap even where the lease outlasts it', async () => {
  postgres.cut();
  const cut = Date.now();
  await sleep(5100); // The length of the outage is what is tested.
  postgres.mend();
  await gapsAre([LOST, RESTORED]);
  expect(sinceOf((await gapEntries())[0])).toBeLessThanOrEqual(cut + 1000);
});

test('a composer that cannot start is a gap, on record while it lasts', async () => {
  const [{ credential }] = await query(settings, 'SELECT credential FROM workspaces');
  await query(settings, `UPDATE workspaces SET credential = 'unreadable', version = version + 1`);
  await eventually(() => expect(composer.log().map(({ msg }) => msg)).toContain('a composer could not start'));
  await shiftGap('-5 s');
  await gapsAre([LOST]);
  await query(settings, 'UPDATE workspaces SET credential = $1, version = version + 1', [credential]);
  await gapsAre([LOST, RESTORED]);
});
