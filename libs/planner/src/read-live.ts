// Absence must be proven: whatever leaves it in doubt throws.
import { failedWith, getObject, KubeError, type Connection } from '@plumbline/kube';
import { groupOf, type KubeObject, type ObjectRef } from '@plumbline/model';

/** The object in the version of `ref` or, where that is no longer served, in another. */
export async function readLive(
  connection: Connection,
  ref: ObjectRef,
  plural?: string,
): Promise<KubeObject | undefined> {
  try {
    return await getObject(connection, ref);
  } catch (error) {
    if (!failedWith(error, 'KindNotFound')) throw error;
    const resource = await connection.discovery.findInAnyVersion(ref.apiVersion, ref.kind);
    if (resource) return getObject(connection, { ...ref, apiVersion: resource.apiVersion });
    if (!plural) throw error;
    // A CRD that serves no version still keeps its objects.
    const name = `${plural}.${groupOf(ref.apiVersion)}`;
    const crd = await getObject(connection, {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      name,
    });
    if (crd)
      throw new KubeError('KindNotFound', `the CRD ${name} exists, but the workspace does not serve ${ref.kind}`);
    return undefined;
  }
}
