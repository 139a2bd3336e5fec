// What the tests of the API share: small specs, an installation without composers, and a way into its database.
import { Cipher, Database } from '@plumbline/store';
import { freshSettings, onCleanUp, sharedCluster, startReplica, type Api, type Settings } from '../support';

export const map = (name: string, data: object = { a: '1' }, metadata?: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

export const maps = (count: number) => Array.from({ length: count }, (_, i) => map(`m${i}`));

export const secret = (password: string) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'db' },
  stringData: { password },
});

export const sentTo = (workspace: string) =>
  map('sent', undefined, { annotations: { 'plumbline.dev/target-workspace': workspace } });

export function definition(size = 2) {
  const spec = {
    password: 'string | default="none"',
    size: `integer | default=${size}`,
    pages: '[]string | default=[]',
  };
  return {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    metadata: { name: 'site' },
    spec: {
      schema: { apiVersion: 'v1alpha1', kind: 'Site', spec },
      resources: [
        { id: 'login', template: secret('${schema.spec.password}') },
        { id: 'pages', forEach: [{ page: '${schema.spec.pages}' }], template: map('${page}') },
      ],
    },
  };
}

export function openDatabase(settings: Settings): Database {
  const quiet = { info() {}, warn() {}, error() {} };
  const db = new Database(settings.PLUMBLINE_DATABASE_URL!, new Cipher(settings.PLUMBLINE_ENCRYPTION_KEYS!), quiet);
  onCleanUp(() => db.close());
  return db;
}

/** One replica with `--role api`: nothing happens but what a call does. */
export async function startApi(changes?: Settings) {
  const settings = await freshSettings({ KUBERNETES_SERVICE_HOST: undefined, ...changes });
  const [replica, account] = await Promise.all([
    startReplica(settings, ['--role', 'api']),
    sharedCluster().then((cluster) => cluster.account({})),
  ]);
  const { api } = replica;
  const kubeconfig = account.kubeconfig();
  const db = openDatabase(settings);
  let tenants = 0;

  /** A tenant of its own, with the workspaces `prod` and `stage`. */
  const newTenant = async (limits?: object) => {
    const name = `tenant-${++tenants}`;
    const T = `/v1/tenants/${name}`;
    await api.ok('PUT', T, { limits });
    const [prod, stage] = [await api.register(name, 'prod', kubeconfig), await api.register(name, 'stage', kubeconfig)];
    const { id } = await db.prisma.tenant.findUniqueOrThrow({ where: { name } });
    const issue = async (role: string, more?: object) => {
      const issued = await api.ok('POST', `${T}/tokens`, { name: role, role, ...more });
      return Object.assign(api.withToken(issued.token), { id: issued.id as string });
    };
    return { id, name, T, prod, stage, issue };
  };
  return { settings, replica, api, account, kubeconfig, db, newTenant };
}

export type Installation = Awaited<ReturnType<typeof startApi>>;

/** Opens the event stream, and gathers its entries as they come. */
export async function follow(api: Api, path: string, lastEventId?: string) {
  const response = await api.open('GET', path, undefined, lastEventId ? { 'last-event-id': lastEventId } : {});
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  const read = async () => {
    for (let part = await reader.read(); !part.done; part = await reader.read()) text += part.value;
  };
  return {
    status: response.status,
    ended: read(),
    close: () => reader.cancel(),
    entries: () => [...text.matchAll(/^id: (.*)\ndata: (.*)\n\n/gm)].map(([, , data]) => JSON.parse(data)),
  };
}
