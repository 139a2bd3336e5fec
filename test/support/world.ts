import type { Api } from './api';
import { sharedCluster, type Account, type TestCluster } from './cluster';
import { freshSettings, startReplica, type Replica, type Settings } from './service';

/** What most test files start from: one replica, with tenant `acme` and its workspace `prod`. */
export interface World {
  /** Without ports, so that more replicas can start from them. */
  settings: Settings;
  replica: Replica;
  api: Api;
  cluster: TestCluster;
  /** The workspace's credential, with the record of its requests. */
  account: Account;
  /** Routes. */
  tenant: string;
  workspace: string;
  /** What points the `plumbline` command at the workspace. */
  clientEnv: Settings;
}

export async function viewerIn({ api, tenant }: World, name = 'reader'): Promise<Api> {
  const { token } = await api.ok('POST', `${tenant}/tokens`, { name, role: 'viewer' });
  return api.withToken(token);
}

export async function startWorld(options: { settings?: Settings; cluster?: TestCluster } = {}): Promise<World> {
  const settings = await freshSettings(options.settings);
  const cluster = options.cluster ?? (await sharedCluster());
  const [replica, account] = await Promise.all([startReplica(settings), cluster.account()]);
  const { api } = replica;
  const workspace = await api.register('acme', 'prod', account.kubeconfig());
  const clientEnv = {
    PLUMBLINE_URL: api.url,
    PLUMBLINE_TOKEN: api.token,
    PLUMBLINE_TENANT: 'acme',
    PLUMBLINE_WORKSPACE: 'prod',
  };
  return { settings, replica, api, cluster, account, tenant: '/v1/tenants/acme', workspace, clientEnv };
}
