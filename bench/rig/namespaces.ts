// Many workspaces on one API server. Each has a namespace, a ServiceAccount that reaches nothing else, and a composition
// of two ConfigMaps.
import pLimit from 'p-limit';
import type { Api, TestCluster } from '../../test/support';
import type { Editor } from './editor';
import { declare, type Manifest } from './objects';
import { range } from './sampling';
import { submit, TENANT, untilApplied } from './stage';

const CALLERS = 8;
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const ROLE = { kind: 'ClusterRole', name: 'composing' };
const PATIENCE_MS = 1_800_000;

export interface Namespaced {
  maps: Manifest[];
  kubeconfig: string;
}

async function makeNamespace(cluster: TestCluster): Promise<Namespaced> {
  const maps = await declare(cluster, 2);
  const { namespace } = maps[0]!.metadata;
  const metadata = { name: 'plumbline' };
  const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  const subjects = [{ kind: 'ServiceAccount', namespace, ...metadata }];
  await cluster.ok('POST', accounts, { metadata });
  await cluster.ok('POST', `${RBAC}/namespaces/${namespace}/rolebindings`, { metadata, roleRef: ROLE, subjects });
  const { status } = await cluster.ok('POST', `${accounts}/plumbline/token`, { spec: { expirationSeconds: 86_400 } });
  return { maps, kubeconfig: cluster.api.kubeconfig({ ...cluster.address.access, token: status.token }) };
}

export async function makeNamespaces(cluster: TestCluster, count: number): Promise<Namespaced[]> {
  const rules = [{ apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['*'] }];
  await cluster.ok('POST', `${RBAC}/clusterroles`, { metadata: { name: ROLE.name }, rules });
  return pLimit(CALLERS).map(range(count), () => makeNamespace(cluster));
}

/** Registers a workspace for each, and waits until its composition is applied. The replicas take turns. */
export async function composeIn(apis: Api[], namespaces: Namespaced[]): Promise<void> {
  const routes = await pLimit(CALLERS).map(namespaces, async ({ maps, kubeconfig }, index) => {
    const [api, workspace] = [apis[index % apis.length]!, `${TENANT}/workspaces/${maps[0]!.metadata.namespace}`];
    await api.ok('PUT', workspace, { kubeconfig });
    return submit(api, workspace, maps);
  });
  await untilApplied(apis[0]!, routes);
}

/** Edits a child in each, and then runs `start`. Returns the seconds from that until each revert. */
export async function timeRecovery(
  editor: Editor,
  edited: Manifest[],
  start: () => Promise<unknown>,
): Promise<{ first: number; last: number }> {
  const edits = await editor.editAll(edited, PATIENCE_MS);
  const began = performance.now();
  await start();
  const seconds = (await Promise.all(edits.map((edit) => edit.revertedAt))).map((at) => (at - began) / 1000);
  return { first: Math.min(...seconds), last: Math.max(...seconds) };
}
