// `plumbline dev`. It is a bundle of its own, so that client verbs do not pay for loading it.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { freePort, installServers, markPodsReady, program } from '@plumbline/sandbox';
import { startCluster, startPostgres, startRedis, type Cluster, type Process } from '@plumbline/sandbox';
import { applyMarkingPolicy, AuditRelay } from './audit-feed';
import { fillDemo } from './demo/fill';
import { removeDevInfo, writeDevInfo, type DevInfo } from './env-file';
import { auditDestination, prepareService, spawnService } from './service';
import { claimStateDir, keptSecrets } from './state-dir';
import { welcome } from './welcome';

export interface DevOptions {
  dir: string;
  port: number;
  serversOnly?: boolean;
  demo?: boolean;
}

interface Servers {
  databaseUrl: string;
  redisUrl: string;
  cluster: Cluster;
  processes: Process[];
}

/** What must be undone at the end, newest first. */
type Undo = (() => unknown)[];

async function startServers(dir: string, flags: string[], undo: Undo): Promise<Servers> {
  const kept = async <T extends { stop(): Promise<unknown> }>(starting: Promise<T>): Promise<T> => {
    // Registered before it is up, so that a neighbour's failure stops it too.
    undo.unshift(() => starting.then((server) => server.stop()));
    return starting;
  };
  const [postgres, redis, cluster] = await Promise.all([
    kept(startPostgres(join(dir, 'postgres'))),
    kept(startRedis(join(dir, 'redis'))),
    kept(startCluster(join(dir, 'cluster'), { controllers: true, flags })),
  ]);
  undo.unshift(markPodsReady(cluster.access));
  const servers = [postgres, redis, cluster.etcd, cluster.apiServer, cluster.controllerManager];
  const processes = servers.flatMap((server) => server?.process ?? []);
  return { databaseUrl: postgres.url, redisUrl: redis.url, cluster, processes };
}

/** A folder for the PATH, with `kubectl` and `plumbline` and nothing else. Returns kubectl's path. */
async function linkCommands(dir: string): Promise<string> {
  const bin = join(dir, 'commands');
  mkdirSync(bin, { recursive: true });
  const targets = { kubectl: await program('kubectl'), plumbline: join(__dirname, 'plumbline.js') };
  for (const [name, target] of Object.entries(targets)) {
    rmSync(join(bin, name), { force: true });
    symlinkSync(target, join(bin, name));
  }
  return join(bin, 'kubectl');
}

async function describe(dir: string, port: number, servers: Servers): Promise<DevInfo> {
  const grpcPort = await freePort();
  const metricsPort = await freePort();
  const { token, keys } = keptSecrets(dir);
  return {
    url: `http://127.0.0.1:${port}`,
    grpc: `127.0.0.1:${grpcPort}`,
    metricsUrl: `http://127.0.0.1:${metricsPort}/metrics`,
    token,
    kubeconfig: servers.cluster.kubeconfig,
    kubectl: await linkCommands(dir),
    env: {
      PLUMBLINE_DATABASE_URL: servers.databaseUrl,
      PLUMBLINE_REDIS_URL: servers.redisUrl,
      PLUMBLINE_ENCRYPTION_KEYS: keys,
      PLUMBLINE_ADMIN_TOKEN: token,
      PLUMBLINE_ALLOWED_TARGETS: process.env.PLUMBLINE_ALLOWED_TARGETS ?? 'public,127.0.0.0/8',
      PLUMBLINE_ALLOWED_WEBHOOKS: process.env.PLUMBLINE_ALLOWED_WEBHOOKS ?? 'public,127.0.0.0/8,::1',
      PLUMBLINE_HOST: '127.0.0.1',
      PLUMBLINE_PORT: `${port}`,
      PLUMBLINE_GRPC_PORT: `${grpcPort}`,
      PLUMBLINE_METRICS_PORT: `${metricsPort}`,
    },
  };
}

/** Starts everything, and fails when any of it ends. */
async function run(options: DevOptions, undo: Undo, stopping: AbortSignal): Promise<never> {
  const dir = resolve(options.dir);
  undo.unshift(await claimStateDir(dir));
  removeDevInfo(dir);
  const port = await freePort(options.port);
  if (options.port && port !== options.port && !options.serversOnly) {
    throw new Error(`Port ${options.port} cannot be used. Choose another with --port N, or a free one with --port 0.`);
  }

  await installServers();
  console.error('Starting Postgres, Redis, etcd, kube-apiserver and kube-controller-manager…');
  const relay = new AuditRelay();
  undo.unshift(() => relay.stop());
  const servers = await startServers(dir, options.serversOnly ? [] : await relay.start(join(dir, 'audit')), undo);
  const info = await describe(dir, port, servers);
  stopping.throwIfAborted();
  const ends = servers.processes.map((server) => server.exited.then(() => server.failure('stopped')));
  if (!options.serversOnly) {
    console.error('Starting the service…');
    const service = spawnService(info);
    undo.unshift(() => service.stop());
    ends.push(service.exited.then(() => service.failure('stopped', 'The service')));
    await applyMarkingPolicy(servers.cluster.access);
    await prepareService(service, info, servers.cluster);
    relay.destination = await auditDestination(info, join(dir, 'audit/token'));
    stopping.throwIfAborted();
  }
  if (options.demo) {
    console.error('Filling in the demo: applications, a fleet, a blueprint and some edits by hand…');
    const ended = await Promise.race([fillDemo(dir, info, servers.cluster, stopping), ...ends]);
    if (ended) throw ended;
    stopping.throwIfAborted();
  }

  writeDevInfo(dir, info);
  undo.unshift(() => removeDevInfo(dir));
  console.error(welcome(dir, info, options));
  throw await Promise.race(ends);
}

/** Runs until a signal comes, and stops all that it started. */
export async function dev(options: DevOptions): Promise<void> {
  const undo: Undo = [];
  const stopping = new AbortController();
  // The handlers stay: npm passes on a signal that the terminal has already sent us.
  const signalled = new Promise((resolve) => ['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => process.on(name, resolve)));
  try {
    await Promise.race([signalled, run(options, undo, stopping.signal)]);
  } finally {
    stopping.abort();
    while (undo.length > 0) await Promise.allSettled([undo.shift()?.()]);
  }
}
