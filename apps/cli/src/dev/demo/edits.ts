// The demo's drift: edits through the Kubernetes API, each by a user with a tool.
import { isTrue, type DriftRecord, type JsonObject } from '@plumbline/model';
import { KubeApi } from '@plumbline/sandbox';
import type { Composition } from '../../api/replies';
import { DEV_WORKSPACE } from '../env-file';
import { call, TENANT, WORKSPACE } from '../rest';
import { untouched, type Application } from './applications';
import type { Filling } from './filling';
import { kubeCall } from '../kube-call';

const COLLECTIONS = {
  Deployment: (namespace: string): string => `/apis/apps/v1/namespaces/${namespace}/deployments`,
  ConfigMap: (namespace: string): string => `/api/v1/namespaces/${namespace}/configmaps`,
  Secret: (namespace: string): string => `/api/v1/namespaces/${namespace}/secrets`,
  Service: (namespace: string): string => `/api/v1/namespaces/${namespace}/services`,
};

interface Live {
  data?: Record<string, string>;
}

/** An edit of the child that has its application's name. No child gets two, since edits that race may get no name. */
interface Edit {
  application: string;
  kind: keyof typeof COLLECTIONS;
  subresource?: '/scale';
  user: string;
  manager: string;
  /** A strategic merge patch. */
  patch(live: Live): JsonObject;
  acceptedBecause?: string;
}

const container = (fields: JsonObject): JsonObject => ({ spec: { template: { spec: { containers: [fields] } } } });

const EDITS: Edit[] = [
  {
    application: 'storefront',
    kind: 'Deployment',
    subresource: '/scale',
    user: 'alice',
    manager: 'kubectl',
    patch: () => ({ spec: { replicas: 8 } }),
  },
  {
    application: 'storefront',
    kind: 'ConfigMap',
    user: 'on-call',
    manager: 'kubectl-edit',
    patch: ({ data }) => ({
      data: { 'nginx.conf': (data?.['nginx.conf'] ?? '').replace('proxy_read_timeout 30s', 'proxy_read_timeout 300s') },
    }),
  },
  {
    application: 'orders',
    kind: 'Deployment',
    user: 'release-bot',
    manager: 'kubectl-set',
    patch: () => container({ name: 'orders', image: 'registry.example/orders:1.13.0-rc.1' }),
  },
  {
    application: 'orders',
    kind: 'Secret',
    user: 'release-bot',
    manager: 'helm',
    patch: () => ({ stringData: { POSTGRES_PASSWORD: 'changed-by-hand' } }),
  },
  {
    application: 'orders',
    kind: 'Service',
    user: 'alice',
    manager: 'kubectl-patch',
    patch: () => ({ spec: { selector: { app: 'orders-debug' } } }),
  },
  {
    application: 'search',
    kind: 'Deployment',
    user: 'on-call',
    manager: 'k9s',
    patch: () => container({ name: 'search', resources: { limits: { memory: '2Gi' } } }),
  },
  {
    application: 'mailer',
    kind: 'Deployment',
    subresource: '/scale',
    user: 'on-call',
    manager: 'kubectl',
    patch: () => ({ spec: { replicas: 4 } }),
    acceptedBecause: 'More senders until the backlog of mail is cleared',
  },
];

/** A name takes about 3 s. In doubt the service gives none, which is no reason for the demo to fail. */
const NAMING_MS = 15_000;

async function send({ cluster }: Filling, edit: Edit): Promise<void> {
  const user = { 'impersonate-user': edit.user, 'impersonate-group': 'system:masters' };
  const api = new KubeApi(cluster.access, edit.manager, user);
  const path = `${COLLECTIONS[edit.kind](edit.application)}/${edit.application}${edit.subresource ?? ''}`;
  try {
    const live = await kubeCall<Live>(api, 'GET', path);
    await kubeCall(api, 'PATCH', path, edit.patch(live), 'application/strategic-merge-patch+json');
  } finally {
    api.close();
  }
}

async function newestRecord({ info }: Filling, { application, kind }: Edit): Promise<DriftRecord | undefined> {
  const query = new URLSearchParams({ workspace: DEV_WORKSPACE, composition: application, kind, name: application });
  return (await call<{ items: DriftRecord[] }>(info, 'GET', `${TENANT}/drift?${query.toString()}`)).items[0];
}

async function make(filling: Filling, application: Application, edit: Edit): Promise<void> {
  if (!(await untouched(filling, application))) return;
  const earlier = await newestRecord(filling, edit);
  // An interrupted fill may have left this edit, or the user another since. What stands is not overwritten.
  if (earlier && earlier.state !== 'reverted') return;
  await send(filling, edit);

  const goal = application.mode === 'report' ? 'open' : 'reverted';
  const namedBy = performance.now() + NAMING_MS;
  await filling.until(async () => {
    const record = await newestRecord(filling, edit);
    if (!record || record.id === earlier?.id) return 'it is not on record';
    if (record.state !== goal) return `its record is ${record.state}, not ${goal}`;
    return record.users?.length || performance.now() > namedBy ? undefined : 'its user is not named';
  });
  if (edit.acceptedBecause) await accept(filling, application, edit);
}

async function accept(filling: Filling, application: Application, edit: Edit): Promise<void> {
  const path = `${TENANT}/drift/${(await newestRecord(filling, edit))?.id}/accept`;
  const { generation } = await call<{ generation: number }>(filling.info, 'POST', path, {
    reason: edit.acceptedBecause,
  });
  await filling.until(async () => {
    const { status } = await call<Composition>(filling.info, 'GET', `${WORKSPACE}/compositions/${application.name}`);
    const conditions = status.conditions.filter((one) => one.observedGeneration === generation);
    return isTrue(conditions, 'Ready') ? undefined : 'the accepted edit is not rolled out';
  });
}

export async function editByHand(filling: Filling, application: Application): Promise<void> {
  const edits = EDITS.filter((edit) => edit.application === application.name);
  await Promise.all(
    edits.map((edit) =>
      filling.once(`the edit of ${edit.kind}/${application.name}`, () => make(filling, application, edit)),
    ),
  );
}
