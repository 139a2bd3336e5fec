import { clusterOf, ENDPOINT_SLICES, endpointsIn, getObject, KubeError, listPages } from '@plumbline/kube';
import type { Connection } from '@plumbline/kube';
import { compositionNameOf, definitionNameOf, mapPaced, refOf, type KubeObject } from '@plumbline/model';
import type { RootType } from '@plumbline/store';
import { CallConnections, type PlannerServices } from './call-connections';

async function endpointsOf(provider: Connection, name: string): Promise<Connection[]> {
  const slice = await getObject(provider, { ...ENDPOINT_SLICES, name });
  const urls = slice ? endpointsIn(slice, { provider: clusterOf(slice) ?? '', name }) : [];
  return urls.map((url) => provider.toEndpoint(url));
}

/** Shows `take` every root of a kind with its composition's name, a page at a time. False where they cannot all be read. */
export async function forEachRoot(
  services: PlannerServices,
  { workspaceId, rootType, isExport }: { workspaceId: string; rootType: RootType; isExport: boolean },
  take: (root: KubeObject, name: string) => void,
): Promise<boolean> {
  const { apiVersion, kind } = rootType;
  const connections = new CallConnections(services);
  const show = (root: KubeObject): void =>
    take(root, compositionNameOf(refOf(root), isExport ? clusterOf(root) : undefined));
  try {
    const { connection } = await connections.targetById(workspaceId);
    for (const source of isExport ? await endpointsOf(connection, definitionNameOf(rootType)) : [connection])
      for await (const { objects } of listPages(source, { apiVersion, kind })) await mapPaced(objects, show);
    return true;
  } catch (error) {
    if (error instanceof KubeError) return false;
    throw error;
  } finally {
    connections.giveBack();
  }
}
