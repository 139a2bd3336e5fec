// As many workspaces as kcp is tested with, over two replicas: composing, idling, reverting, an outage, a restart and a takeover.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { query } from '../../test/faults/database';
import { eventually, type Settings, type TestCluster } from '../../test/support';
import { Editor } from '../rig/editor';
import { composeIn, makeNamespaces, timeRecovery } from '../rig/namespaces';
import { inGroupsOf } from '../rig/objects';
import { millisecondsOf, percentile } from '../rig/sampling';
import { startService, type Service } from '../rig/service';
import { startStage, TENANT, type Stage } from '../rig/stage';
import { untilQuiet } from '../rig/watching';
import { count, MiB, type Figure, type Run } from '../scenario';

const STEPS = 10;
const PATIENCE_MS = 600_000;
const OUTAGE_MS = 40_000;

async function redisConnections({ PLUMBLINE_REDIS_URL }: Settings): Promise<number> {
  const redis = new Redis(PLUMBLINE_REDIS_URL!);
  const info = await redis.info('clients').finally(() => redis.disconnect());
  return Number(/connected_clients:(\d+)/.exec(info)![1]) - 1;
}

/** The API server's CPU so far, and its resident memory. */
async function readServer(cluster: TestCluster): Promise<{ cpuMs: number; rss: number }> {
  const text: string = await cluster.ok('GET', '/metrics');
  const valueOf = (name: string): number => Number(new RegExp(`^${name} (.*)`, 'm').exec(text)![1]);
  return { cpuMs: 1000 * valueOf('process_cpu_seconds_total'), rss: valueOf('process_resident_memory_bytes') };
}

async function* idle(run: Run, cluster: TestCluster, services: Service[]): AsyncIterable<Figure> {
  run.progress('idling');
  await Promise.all(services.map((service) => service.read()));
  const [began, before] = [performance.now(), await readServer(cluster)];
  await sleep(2 * run.scale.idleMs);
  const server = await readServer(cluster);
  const serverShare = (server.cpuMs - before.cpuMs) / (performance.now() - began);
  const readings = await Promise.all(services.map((service) => service.read()));
  const mean = (key: 'cpuShare' | 'rss' | 'heap' | 'sockets'): number =>
    readings.reduce((sum, reading) => sum + reading[key], 0) / readings.length;
  yield { name: "idle, a replica's use of one core", value: 100 * mean('cpuShare'), unit: '%' };
  yield { name: "idle, the API server's", value: 100 * serverShare, unit: '%' };
  yield { name: "a replica's RSS", value: mean('rss') / MiB, unit: 'MiB' };
  yield { name: "a replica's heap", value: mean('heap') / MiB, unit: 'MiB' };
  yield { name: "the API server's RSS", value: server.rss / MiB, unit: 'MiB' };
  yield { name: "a replica's sockets", value: mean('sockets'), unit: '' };
}

function untilShared(settings: Settings, size: number): Promise<void> {
  return eventually(async () => {
    const shares = await query(settings, 'SELECT count(replica_id)::int FROM leases GROUP BY replica_id');
    assert.deepEqual(shares, [{ count: size / 2 }, { count: size / 2 }]);
    assert.deepEqual(await query(settings, 'SELECT FROM gaps LIMIT 1'), []);
  }, PATIENCE_MS);
}

const UNHEALTHY = `SELECT FROM workspaces WHERE status @? '$.conditions[*] ? (@.status != "True")'
  UNION ALL SELECT FROM compositions WHERE health <> 'ready' LIMIT 1`;

/** The API server stands still until probes have timed out. All the while, someone calls the service. */
async function* outage(run: Run, { cluster, settings, service }: Stage): AsyncIterable<Figure> {
  run.progress('freezing the API server');
  const waits: number[] = [];
  let failures = 0;
  const callUntil = async (isOver: () => Promise<boolean>): Promise<void> => {
    while (!(await sleep(250).then(isOver)))
      waits.push(await millisecondsOf(() => service.api.ok('GET', TENANT).catch(() => (failures += 1))));
  };
  const { process } = cluster.servers.apiServer;
  const thawAt = performance.now() + OUTAGE_MS;
  process.signal('SIGSTOP');
  await callUntil(async () => performance.now() > thawAt).finally(() => process.signal('SIGCONT'));
  await callUntil(async () => {
    assert.ok(performance.now() < thawAt + PATIENCE_MS, 'the workspaces do not recover');
    return !(await query(settings, UNHEALTHY)).length;
  });
  yield {
    name: 'after a freeze of the API server, until all are ready',
    value: (performance.now() - thawAt) / 1000,
    unit: 's',
  };
  yield { name: "a caller's longest wait meanwhile", value: Math.max(...waits), unit: 'ms' };
  yield { name: 'its calls that failed', value: failures, unit: '', bound: 0 };
}

export async function* manyWorkspaces(run: Run): AsyncIterable<Figure> {
  const size = run.scale.manyWorkspaces;
  const stage = await startStage(run);
  const { cluster, settings, service } = stage;
  let services = [service, await startService(run, settings)];
  run.progress(`making ${count(size)} namespaces`);
  const namespaces = await makeNamespaces(cluster, size);

  const steps: { seconds: number; connections: number }[] = [];
  for (const step of inGroupsOf(size / STEPS, namespaces)) {
    const apis = services.map(({ api }) => api);
    const seconds = (await millisecondsOf(() => composeIn(apis, step))) / 1000;
    steps.push({ seconds, connections: await redisConnections(settings) });
    run.progress(`step ${steps.length} of ${STEPS} took ${seconds.toFixed(1)} s`);
  }
  const [first, last] = [steps[0]!, steps.at(-1)!];
  const ofFirst = (value: number): Figure['against'] => ({ name: 'the first tenth', value });
  const total = steps.reduce((sum, { seconds }) => sum + seconds, 0);
  yield { name: `time to register and apply ${count(size)} workspaces`, value: total, unit: 's' };
  yield { name: 'the last tenth of them', value: last.seconds, unit: 's', against: ofFirst(first.seconds) };
  const { connections } = last;
  yield { name: 'connections to Redis', value: connections, unit: '', against: ofFirst(first.connections), bound: 1 };
  await untilShared(settings, size);
  yield* idle(run, cluster, services);

  const editor = await Editor.start(cluster);
  const [firstMaps, secondMaps] = [0, 1].map((index) => namespaces.map(({ maps }) => maps[index]!));
  const reverts: number[] = [];
  while (reverts.length < run.scale.edits) reverts.push(await sleep(25).then(() => editor.timeRevert(firstMaps!)));
  for (const p of [50, 99]) yield { name: `revert, p${p}`, value: percentile(reverts, p), unit: 'ms' };

  yield* outage(run, stage);

  run.progress('restarting both replicas');
  await untilQuiet(cluster);
  await Promise.all(services.map((one) => one.stop()));
  let before = await readServer(cluster);
  const restart = await timeRecovery(editor, secondMaps!, async () => {
    before = await readServer(cluster);
    services = await Promise.all(services.map(() => startService(run, settings)));
  });
  const serverSeconds = ((await readServer(cluster)).cpuMs - before.cpuMs) / 1000;
  const readings = await Promise.all(services.map((one) => one.read()));
  yield { name: 'restart of both, until the first revert', value: restart.first, unit: 's' };
  yield { name: 'restart of both, until a revert in each', value: restart.last, unit: 's' };
  const replicaSeconds = readings.reduce((sum, { cpuMs }) => sum + cpuMs / 1000, 0);
  const against = { name: "the API server's", value: serverSeconds };
  yield { name: "the replicas' CPU for that", value: replicaSeconds, unit: 's', against };

  run.progress('killing one');
  await untilShared(settings, size);
  await untilQuiet(cluster);
  const takeover = await millisecondsOf(async () => {
    await services[1]!.kill();
    await untilTakenOver(settings);
  });
  yield {
    name: `one is killed, until its ${count(size / 2)} workspaces are compared`,
    value: takeover / 1000,
    unit: 's',
  };
}

function untilTakenOver(settings: Settings): Promise<void> {
  return eventually(async () => {
    const text =
      'SELECT count(DISTINCT replica_id)::int AS holders, (SELECT count(*)::int FROM gaps) AS gaps FROM leases';
    assert.deepEqual(await sleep(250).then(() => query(settings, text)), [{ holders: 1, gaps: 0 }]);
  }, PATIENCE_MS);
}
