// The real API server behind one workspace, with the controllers that kcp runs and kcp's own kinds as CRDs.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { keptSecret, KubeApi, Process, program, startCluster } from '@plumbline/sandbox';
import { eventually } from '../../eventually';
import { clusterTuning } from '../../tuning';
import { tokenFile, USERS, type Tokens } from '../installation';
import { KINDS } from './kinds';

export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

const CONTROLLER_FLAGS = [
  ...[
    '--kubeconfig=kubeconfig',
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=200',
    '--kube-api-burst=400',
  ],
  '--controllers=garbage-collector-controller,namespace-controller,clusterrole-aggregation-controller',
];

/** A client as `system:masters`, past the front. It lives as long as its backend, whatever the order of clean-up. */
export class Master extends KubeApi {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests read replies as they come
  async ok(method: string, path: string, body?: unknown): Promise<any> {
    const reply = await this.request(method, path, body);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(reply.body)}`);
    return reply.body;
  }
}

export interface Backend {
  master: Master;
  agent: Agent;
  /** Its certificate is good for any loopback port, so the front borrows the root's. */
  tls: { cert: string; key: string };
  /** Left alone, the garbage collector takes up to 30 s to learn of a new kind. */
  restartControllers(): Promise<void>;
  stop(): Promise<void>;
}

async function furnish(master: Master, logicalCluster: object): Promise<void> {
  for (const kind of KINDS) await master.ok('POST', CRDS, kind);
  await master.ok('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
    metadata: { name: 'workspace-admin' },
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'Group', name: USERS.admin.group }],
  });
  await eventually(() => master.ok('POST', '/apis/core.kcp.io/v1alpha1/logicalclusters', logicalCluster));
  for (const { spec } of KINDS) {
    await eventually(() => master.ok('GET', `/apis/${spec.group}/${spec.versions[0]!.name}/${spec.names.plural}`));
  }
}

export async function startBackend(dir: string, tokens: Tokens, logicalCluster: object): Promise<Backend> {
  mkdirSync(dir);
  const masterLine = `${keptSecret(join(dir, 'token'))},admin,admin,system:masters\n`;
  writeFileSync(join(dir, 'users.csv'), masterLine + tokenFile(tokens), { mode: 0o600 });
  const cluster = await startCluster(dir, { ...clusterTuning(), flags: ['--token-auth-file=users.csv'] });
  const master = new Master(cluster.access);
  await furnish(master, logicalCluster).catch(async (error) => {
    await cluster.stop();
    throw error;
  });
  const manager = await program('kube-controller-manager');
  const log = join(dir, 'kube-controller-manager.log');
  const startControllers = () => new Process(manager, CONTROLLER_FLAGS, { cwd: dir, log, stopSignal: 'SIGKILL' });
  let controllers = startControllers();
  let isStopped = false;
  const agent = new Agent({ keepAlive: true, ca: cluster.access.certificateAuthority });
  return {
    master,
    agent,
    tls: { cert: cluster.access.certificateAuthority, key: readFileSync(join(dir, 'certs/apiserver.key'), 'utf8') },
    async restartControllers() {
      await controllers.stop();
      if (!isStopped) controllers = startControllers();
    },
    async stop() {
      isStopped = true;
      agent.destroy();
      master.close();
      await controllers.stop();
      await cluster.stop();
    },
  };
}
