// etcd, kube-apiserver and, where asked, kube-controller-manager. There is no node, so no container runs.
import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KubeApi, type KubeAccess } from './kube-api';
import { freePort } from './ports';
import { Process } from './process';
import { program, type ProgramName } from './programs';
import { keptSecret } from './secrets';
import { Server } from './server';

export interface ClusterOptions {
  controllers?: boolean;
  /** Logs every request of a ServiceAccount. */
  audit?: boolean;
  /** Spares CPU and disk, at the cost of more memory, and of the data if the machine crashes. */
  disposable?: boolean;
  /** More flags for kube-apiserver. */
  flags?: string[];
}

export interface Cluster {
  /** The administrator's access, and the path of a kubeconfig that holds it. */
  access: KubeAccess;
  kubeconfig: string;
  /** A kubeconfig's text with the same rights, for the user `plumbline`. */
  serviceKubeconfig: string;
  auditLog: string;
  etcd: Server;
  apiServer: Server;
  controllerManager?: Server;
  stop(): Promise<void>;
}

const CERTIFICATE = 'certs/apiserver.crt';

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

/** Sends what the API server has for a node, a Pod or a Service's endpoints to a socket on which nothing listens. */
const NO_CLUSTER_NETWORK = {
  apiVersion: 'apiserver.k8s.io/v1beta1',
  kind: 'EgressSelectorConfiguration',
  egressSelections: [
    {
      name: 'cluster',
      connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: 'no-cluster-network' } } },
    },
  ],
};

const CONTROLLER_FLAGS = [
  '--kubeconfig=controllers.kubeconfig',
  '--service-account-private-key-file=signing.key',
  `--root-ca-file=${CERTIFICATE}`,
  '--leader-elect=false',
  '--secure-port=0',
  '--kube-api-qps=200',
  '--kube-api-burst=400',
  '--flex-volume-plugin-dir=plugins',
  // These look after nodes, and wake on a timer even when there is none.
  '--controllers=*,-node-lifecycle-controller,-persistentvolume-attach-detach-controller',
];

function etcdFlags(client: string, peer: string, { disposable }: ClusterOptions): string[] {
  return [
    '--data-dir=etcd',
    ...[`--listen-client-urls=${client}`, `--advertise-client-urls=${client}`],
    ...[`--listen-peer-urls=${peer}`, `--initial-advertise-peer-urls=${peer}`, `--initial-cluster=default=${peer}`],
    ...(disposable ? ['--unsafe-no-fsync'] : []),
  ];
}

function apiServerFlags(etcd: string, port: number, { audit, flags = [] }: ClusterOptions): string[] {
  return [
    `--etcd-servers=${etcd}`,
    ...['--bind-address=127.0.0.1', '--advertise-address=127.0.0.1', `--secure-port=${port}`, '--cert-dir=certs'],
    ...['--token-auth-file=tokens.csv', '--authorization-mode=RBAC', '--enable-priority-and-fairness=false'],
    '--service-account-issuer=https://kubernetes.default.svc',
    ...['--service-account-key-file=signing.key', '--service-account-signing-key-file=signing.key'],
    ...['--service-cluster-ip-range=10.96.0.0/16', '--endpoint-reconciler-type=none', '--allow-privileged'],
    // Otherwise the server dials the cluster IP of an APIService's Service, an address outside this machine. With this it
    // looks for the Service's endpoints, and finds none: a Pod here has no address. It refuses an ExternalName Service.
    '--enable-aggregator-routing',
    // A manifest can still name any address, in an EndpointSlice or a Node.
    '--egress-selector-config-file=egress.json',
    // Without controllers, no namespace has the account that this plugin demands of a Pod.
    '--disable-admission-plugins=ServiceAccount',
    ...(audit ? ['--audit-policy-file=audit.json', '--audit-log-path=audit.log', '--audit-log-maxsize=10000'] : []),
    ...flags,
  ];
}

function signingKey(): string {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return privateKey.export({ type: 'sec1', format: 'pem' }).toString();
}

/** The port of the last start if it is free, so that kubeconfigs from then still work. */
async function keptPort(file: string): Promise<number> {
  const port = await freePort(existsSync(file) ? Number(readFileSync(file, 'utf8')) : undefined);
  await writeFile(file, `${port}`);
  return port;
}

/** Starts a cluster on loopback, with its data in `dir`. */
export async function startCluster(dir: string, options: ClusterOptions = {}): Promise<Cluster> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const token = keptSecret(join(dir, 'token'));
  keptSecret(join(dir, 'signing.key'), signingKey);
  const serviceToken = keptSecret(join(dir, 'service-token'));
  const controllersToken = keptSecret(join(dir, 'controllers-token'));
  // All may do everything. Their names tell them apart in audit events.
  const tokens = { admin: token, plumbline: serviceToken, 'system:kube-controller-manager': controllersToken };
  const users = Object.entries(tokens).map(([name, secret]) => `${secret},${name},${name},system:masters\n`);
  await writeFile(join(dir, 'tokens.csv'), users.join(''), { mode: 0o600 });
  await writeFile(join(dir, 'audit.json'), JSON.stringify(AUDIT_POLICY));
  await writeFile(join(dir, 'egress.json'), JSON.stringify(NO_CLUSTER_NETWORK));
  const port = await keptPort(join(dir, 'port'));
  const client = `http://127.0.0.1:${await freePort()}`;
  const peer = `http://127.0.0.1:${await freePort()}`;

  // The API server writes its certificate as it starts.
  const admin = (): KubeApi => {
    const certificateAuthority = readFileSync(join(dir, CERTIFICATE), 'utf8');
    return new KubeApi({ server: `https://127.0.0.1:${port}`, certificateAuthority, token });
  };
  const serves = async (path: string): Promise<boolean> => {
    const api = admin();
    return (await api.request('GET', path).finally(() => api.close())).status === 200;
  };

  // A webhook's URL goes to a proxy that is not there, unless it is on loopback, for which Go uses no proxy. No name is
  // exempt, not even a Service's: the server would ask DNS for a URL that has it.
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${await freePort()}`,
    ETCD_UNSUPPORTED_ARCH: process.arch,
    ...(options.disposable && { GOGC: '400' }),
  };
  const started: Server[] = [];
  const start = async (name: ProgramName, args: string[], answers: () => Promise<boolean>): Promise<Server> => {
    const path = await program(name);
    // Only etcd has state. The API server would wait a minute for open watches, so it is not asked nicely.
    const stopSignal = name === 'etcd' ? 'SIGTERM' : 'SIGKILL';
    const log = join(dir, `${name}.log`);
    const server = new Server(() => new Process(path, args, { cwd: dir, env, log, stopSignal }), answers);
    started.unshift(server);
    return server.start();
  };
  const stop = async (): Promise<void> => {
    for (const server of started) await server.stop();
  };

  try {
    const etcd = await start(
      'etcd',
      etcdFlags(client, peer, options),
      async () => (await fetch(`${client}/health`)).ok,
    );
    const apiServer = await start(
      'kube-apiserver',
      apiServerFlags(client, port, options),
      async () => (await serves('/readyz')) && serves('/api/v1/namespaces/default'),
    );
    const kubeconfig = join(dir, 'kubeconfig');
    await writeFile(kubeconfig, admin().kubeconfig(), { mode: 0o600 });
    await writeFile(join(dir, 'controllers.kubeconfig'), admin().kubeconfig({ token: controllersToken }), {
      mode: 0o600,
    });
    const controllerManager = options.controllers
      ? await start('kube-controller-manager', CONTROLLER_FLAGS, () =>
          serves('/api/v1/namespaces/default/serviceaccounts/default'),
        )
      : undefined;
    const auditLog = join(dir, 'audit.log');
    const serviceKubeconfig = admin().kubeconfig({ token: serviceToken });
    return {
      access: admin().access,
      kubeconfig,
      serviceKubeconfig,
      auditLog,
      etcd,
      apiServer,
      controllerManager,
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
