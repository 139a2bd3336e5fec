// The children that scenarios declare.
import type { TestCluster } from '../../test/support';
import { range } from './sampling';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { namespace: string; name: string };
  data?: Record<string, string>;
}

type Shape = Omit<Manifest, 'metadata'> & Record<string, unknown>;

export const DECLARED = 'as declared';

const CONFIG_MAP: Shape = { apiVersion: 'v1', kind: 'ConfigMap', data: { setting: DECLARED } };
const labels = { app: 'shop' };

/** What an application is usually made of. */
export const MIXED: Shape[] = [
  CONFIG_MAP,
  { apiVersion: 'v1', kind: 'Secret', data: { password: btoa('example') } },
  { apiVersion: 'v1', kind: 'Service', spec: { selector: labels, clusterIP: 'None', ports: [{ port: 8080 }] } },
  {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'shop', image: 'shop:1' }] } },
    },
  },
  {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'Role',
    rules: [{ verbs: ['list'], apiGroups: [''], resources: ['configmaps'] }],
  },
];

/** Objects in a new namespace, not yet created. Each name is unique in the cluster. */
export async function declare(cluster: TestCluster, length: number, shapes = [CONFIG_MAP]): Promise<Manifest[]> {
  const namespace = await cluster.namespace('bench');
  return range(length).map((index) => ({
    ...shapes[index % shapes.length]!,
    metadata: { namespace, name: `${namespace}-${index}` },
  }));
}

export function inGroupsOf<Item>(size: number, items: Item[]): Item[][] {
  return range(Math.ceil(items.length / size)).map((index) => items.slice(index * size, (index + 1) * size));
}

export function collectionOf({ apiVersion, kind, metadata }: Manifest): string {
  const root = apiVersion.includes('/') ? 'apis' : 'api';
  return `/${root}/${apiVersion}/namespaces/${metadata.namespace}/${kind.toLowerCase()}s`;
}

export const pathOf = (object: Manifest): string => `${collectionOf(object)}/${object.metadata.name}`;
