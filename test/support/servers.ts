// One Postgres, Redis and API server serve a whole run. A test that breaks a server starts its own.
import { randomBytes } from 'node:crypto';
import { startCluster, startPostgres, startRedis } from '@plumbline/sandbox';
import type { Cluster, Postgres, Redis } from '@plumbline/sandbox';
import { Client } from 'pg';
import { onCleanUp, scratchDir } from './clean-up';
import { clusterTuning, postgresTuning } from './tuning';

export type ClusterAddress = Pick<Cluster, 'access' | 'kubeconfig' | 'auditLog'>;

export interface SharedServers {
  postgresUrl: string;
  redisUrl: string;
  cluster: ClusterAddress;
}

/** How jest's workers learn of the servers that its main process started. */
export const SERVERS_VARIABLE = 'PLUMBLINE_TEST_SERVERS';

export async function untilCleanUp<T extends { stop(): Promise<unknown> }>(starting: Promise<T>): Promise<T> {
  const server = await starting;
  onCleanUp(() => server.stop());
  return server;
}

export function ownPostgres(settings?: Record<string, string | number>): Promise<Postgres> {
  return untilCleanUp(startPostgres(scratchDir(), { ...postgresTuning(), ...settings }));
}

export function ownRedis(settings?: string[]): Promise<Redis> {
  return untilCleanUp(startRedis(scratchDir(), settings));
}

async function startShared(): Promise<SharedServers> {
  const [postgres, redis, { access, kubeconfig, auditLog }] = await Promise.all([
    ownPostgres(),
    ownRedis(),
    untilCleanUp(startCluster(scratchDir(), { ...clusterTuning(), audit: true })),
  ]);
  return { postgresUrl: postgres.url, redisUrl: redis.url, cluster: { access, kubeconfig, auditLog } };
}

let shared: Promise<SharedServers> | undefined;

/** The servers of this run. Outside jest, the first call starts them. */
export function sharedServers(): Promise<SharedServers> {
  const known = process.env[SERVERS_VARIABLE];
  return (shared ??= known ? Promise.resolve(JSON.parse(known)) : startShared());
}

/** Creates an empty database, on the shared Postgres unless another is given, and returns its URL. */
export async function freshDatabase(postgresUrl?: string): Promise<string> {
  const url = new URL(postgresUrl ?? (await sharedServers()).postgresUrl);
  const name = `test_${randomBytes(6).toString('hex')}`;
  const client = new Client(url.href);
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
  url.pathname = name;
  return url.href;
}
