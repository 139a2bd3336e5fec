// The servers and the service that a scenario starts from.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Condition } from '@plumbline/model';
import type { Cluster } from '@plumbline/sandbox';
import pLimit from 'p-limit';
import { freshSettings, ownCluster, ownPostgres, ownRedis } from '../../test/support';
import type { Account, Api, Settings, TestCluster } from '../../test/support';
import type { Run } from '../scenario';
import type { Manifest } from './objects';
import { startService, type Service } from './service';

export const TENANT = '/v1/tenants/bench';

const POLL_MS = 25;
const PATIENCE_MS = 300_000;

export interface Stage {
  cluster: TestCluster & { servers: Cluster };
  settings: Settings;
  service: Service;
  /** With `audit`, its requests are on record. Without, the service has the floor's own credential. */
  account?: Account;
  /** Registers the one cluster under another name, and returns the workspace's route. */
  register(name: string, kubeconfig?: string): Promise<string>;
}

/** The settings of an installation on a Postgres and a Redis of its own. */
export async function startStores(): Promise<Settings> {
  const [postgres, redis] = await Promise.all([ownPostgres(), ownRedis()]);
  return freshSettings({ PLUMBLINE_DATABASE_URL: postgres.url, PLUMBLINE_REDIS_URL: redis.url });
}

export async function startStage(run: Run, { audit = false } = {}): Promise<Stage> {
  run.progress('starting the servers');
  const [cluster, settings] = await Promise.all([ownCluster({ audit }), startStores()]);
  const service = await startService(run, settings);
  const account = audit ? await cluster.account() : undefined;
  await service.api.ok('PUT', TENANT, {});
  const register = async (name: string, kubeconfig = (account ?? cluster.api).kubeconfig()): Promise<string> => {
    await service.api.ok('PUT', `${TENANT}/workspaces/${name}`, { kubeconfig });
    return `${TENANT}/workspaces/${name}`;
  };
  return { cluster, settings, service, account, register };
}

/** Submits a composition that is named after its first child, and returns its route. */
export async function submit(api: Api, workspace: string, manifests: Manifest[]): Promise<string> {
  const route = `${workspace}/compositions/${manifests[0]!.metadata.name}`;
  await api.ok('PUT', route, { manifests });
  return route;
}

/** Polls one composition at a time, and only its conditions, so that waiting costs the service little. */
export async function untilApplied(api: Api, routes: string[]): Promise<void> {
  for (const route of routes) {
    for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
      const conditions: Condition[] = (await api.ok('GET', `${route}/conditions`)).items;
      const applied = conditions.find(({ type }) => type === 'Applied');
      if (applied?.status === 'True') break;
      assert.ok(performance.now() < deadline, `${route} is not applied: ${applied?.reason}, ${applied?.message}`);
    }
  }
}

/** Makes a composition of each group, and waits until all are applied. */
export async function compose(api: Api, workspace: string, groups: Manifest[][]): Promise<void> {
  await untilApplied(api, await pLimit(2).map(groups, (group) => submit(api, workspace, group)));
}
