// A provider with the least rights that docs/guides/exports.md gives, its consumers, and a plain cluster for the children.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { eventually, freshSettings, sharedCluster, startReplica, type Settings } from '../support';
import { API_BINDINGS, startKcp } from '../support/kcp';
import { definitionOf, map, Objects } from './fixtures';

export const SLOW_MS = 300_000;
export const T = '/v1/tenants/acme';
export const W = `${T}/workspaces/provider`;
export const P = `${W}/publications/site`;
export const EXPORT = 'sites.kro.run';
export const TO_CONSUMER = { 'plumbline.dev/to-consumer': 'true' };

const PROVIDING = [
  { apiGroups: ['core.kcp.io'], resources: ['logicalclusters'], verbs: ['get'] },
  {
    apiGroups: ['apis.kcp.io'],
    resources: ['apiexports', 'apiexports/content', 'apiresourceschemas'],
    verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'],
  },
  { apiGroups: ['apis.kcp.io'], resources: ['apiexportendpointslices'], verbs: ['get', 'list', 'watch'] },
];

const TEXTS = 'map[string]string | default={}';
export const SPEC = { title: 'string', extra: TEXTS, notes: TEXTS, details: 'boolean | default=true' };
export const PAGE = { id: 'page', template: map('${schema.metadata.name}', { title: '${schema.spec.title}' }) };
export const DETAILS = {
  id: 'details',
  includeWhen: ['${schema.spec.details}'],
  template: {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: '${schema.metadata.name}', annotations: TO_CONSUMER },
    stringData: '${schema.spec.extra.merge({"where": page.metadata.namespace})}',
  },
};
const STATUS = { title: '${page.data.title}', notes: '${schema.spec.notes}' };

export async function startExport(consumers: string[], changes?: Settings) {
  const settings = await freshSettings({ PLUMBLINE_DRIFT_WINDOW: '1h', ...changes });
  const [kcp, backing, first] = await Promise.all([startKcp(), sharedCluster(), startReplica(settings)]);
  const created = await Promise.all(['provider', ...consumers].map((name) => kcp.createWorkspace(`root:${name}`)));
  const ids = Object.fromEntries(['provider', ...consumers].map((name, index) => [name, created[index]!]));
  const account = await backing.account();
  await kcp.grant('root:provider', PROVIDING);
  const { api } = first;
  await api.register('acme', 'backing', account.kubeconfig());
  await api.register('acme', 'provider', kcp.kubeconfig('limited', 'root:provider'));
  let replica = first;

  /** One namespace of a consumer. */
  async function tenancy(consumer: string, namespace: string) {
    const cluster = kcp.in(`root:${consumer}`);
    await eventually(() => cluster.ok('POST', '/api/v1/namespaces', { metadata: { name: namespace } }));
    const sites = new Objects(cluster, `/apis/kro.run/v1/namespaces/${namespace}/sites`);
    const secrets = new Objects(cluster, `/api/v1/namespaces/${namespace}/secrets`);
    const C = (root: string) => `${W}/compositions/site.${ids[consumer]}.${namespace}.${root}`;
    // Until its binding has moved to a new version, a consumer would drop that version's fields.
    const create = (name: string, spec: object = {}) => {
      const root = { apiVersion: 'kro.run/v1', kind: 'Site', metadata: { name }, spec: { title: consumer, ...spec } };
      return eventually(() => cluster.ok('POST', `${sites.path}?fieldValidation=Strict`, root));
    };
    /** Creates a root and waits until it is ready. Returns the ConfigMaps of its namespace in the target. */
    const compose = async (name: string, spec?: object) => {
      await create(name, spec);
      await sites.condition(name, 'Ready', 'True/Ready');
      const { targetNamespace } = (await api.ok('GET', C(name))).owner.consumer;
      return Object.assign(Objects.maps(backing, targetNamespace), { namespace: targetNamespace as string });
    };
    return { cluster, sites, secrets, C, create, compose };
  }

  return {
    ...{ kcp, backing, account, api, ids, tenancy },
    replica: () => replica,
    upload: (resources: object[] = [PAGE, DETAILS], spec: object = SPEC) =>
      api.ok('PUT', `${T}/blueprints/site`, definitionOf({ spec, status: STATUS }, resources)),
    async publish(rules: object = {}, query = '') {
      const body = { export: true, targets: ['backing'], defaultTarget: 'backing', ...rules };
      const { generation } = await api.ok('PUT', P + query, body);
      await eventually(async () => {
        const { conditions } = (await api.ok('GET', P)).status;
        expect(conditions[1]).toMatchObject({ type: 'Ready', status: 'True', observedGeneration: generation });
      });
    },
    async bind(consumer: string) {
      const binding = await api.ok('GET', `${P}/binding`);
      await eventually(() => kcp.in(`root:${consumer}`).ok('POST', API_BINDINGS, binding));
      await kcp.untilBound(`root:${consumer}`, EXPORT);
    },
    counts: (wanted: { consumers?: number; roots?: number }): Promise<any> =>
      eventually(async () => expect((await api.ok('GET', P)).status).toMatchObject(wanted)),
    /** Stops the service, and starts it again once `meanwhile` is done. */
    async whileDown(meanwhile: () => Promise<unknown>, how: 'stop' | 'kill' = 'stop') {
      await replica[how]();
      await meanwhile();
      replica = await startReplica(replica.settings);
    },
  };
}

export type ExportStage = Awaited<ReturnType<typeof startExport>>;
