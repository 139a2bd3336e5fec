// The single questions that an API call asks of a workspace.
import { capabilitiesOf, KubeError, type Capabilities } from '@plumbline/kube';
import type { KubeObject, ObjectRef } from '@plumbline/model';
import type { MergeSchema } from '@plumbline/render';
import { withConnections, type PlannerServices } from './call-connections';
import { mergeSchemasIn } from './merge-schemas';
import { readLive } from './read-live';

export function readChild(
  services: PlannerServices,
  workspaceId: string,
  ref: ObjectRef,
): Promise<KubeObject | undefined> {
  return withConnections(services, async (connections) =>
    readLive((await connections.targetById(workspaceId)).connection, ref),
  );
}

export function readIsNamespaced(
  services: PlannerServices,
  workspaceId: string,
  { apiVersion, kind }: Pick<ObjectRef, 'apiVersion' | 'kind'>,
): Promise<boolean> {
  return withConnections(services, async (connections) => {
    const { connection } = await connections.targetById(workspaceId);
    return (await connection.discovery.require(apiVersion, kind)).namespaced;
  });
}

export function readCapabilities(services: PlannerServices, workspaceId: string): Promise<Capabilities> {
  return withConnections(services, async (connections) =>
    capabilitiesOf((await connections.targetById(workspaceId)).connection),
  );
}

/** Undefined for a workspace that does not show itself to be one of kcp. */
export function readLogicalCluster(services: PlannerServices, workspaceId: string): Promise<string | undefined> {
  return withConnections(
    services,
    async (connections) => (await connections.targetById(workspaceId)).connection.logicalCluster,
  );
}

/** Undefined also where the workspace does not answer: known shapes and a spec's `keys` still tell most lists. */
export function readMergeSchema(
  services: PlannerServices,
  workspaceId: string,
  { apiVersion, kind }: ObjectRef,
): Promise<MergeSchema | undefined> {
  return withConnections(services, async (connections) => {
    try {
      const workspace = await connections.workspace(workspaceId);
      return (await mergeSchemasIn(workspace.tenantId, await connections.targetOf(workspace), apiVersion)).get(
        `${apiVersion}/${kind}`,
      );
    } catch (error) {
      if (error instanceof KubeError) return undefined;
      throw error;
    }
  });
}
