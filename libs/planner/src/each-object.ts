import { KubeError, listPages, type Selection } from '@plumbline/kube';
import { mapPaced, type KubeObject } from '@plumbline/model';
import { CallConnections, type PlannerServices } from './call-connections';

/** Shows `take` every object of a kind, a page at a time. False where the workspace does not give them all. */
export async function forEachObject(
  services: PlannerServices,
  workspaceId: string,
  { apiVersion, kind }: Selection,
  take: (object: KubeObject) => void,
): Promise<boolean> {
  const connections = new CallConnections(services);
  try {
    const { connection } = await connections.targetById(workspaceId);
    for await (const { objects } of listPages(connection, { apiVersion, kind })) await mapPaced(objects, take);
    return true;
  } catch (error) {
    if (error instanceof KubeError) return false;
    throw error;
  } finally {
    connections.giveBack();
  }
}
