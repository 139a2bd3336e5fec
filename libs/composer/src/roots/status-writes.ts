// Writes a root's status, also where the root no longer fits its CRD.
import { applyObject, failedWith, patchObject, type Connection, type WriteOptions } from '@plumbline/kube';
import { isObject, refOf, type JsonObject, type KubeObject } from '@plumbline/model';

type StatusWrite = (connection: Connection, options: WriteOptions) => Promise<KubeObject>;

function applying(root: KubeObject, status: JsonObject): StatusWrite {
  const { apiVersion, kind, namespace, name } = refOf(root);
  const body = { apiVersion, kind, metadata: { namespace, name }, status };
  return (connection, options) => applyObject(connection, body, root, { ...options, subresource: 'status' });
}

/**
 * A merge patch removes no field unless told to, so the old fields are set to null. It replaces a list whole, so the
 * conditions of others are sent along.
 */
function patching(root: KubeObject, status: JsonObject): StatusWrite {
  const shown = isObject(root.status) ? root.status : {};
  const ours = (status.conditions as JsonObject[]).map(({ type }) => type);
  const others = [shown.conditions ?? []].flat().filter((one) => isObject(one) && !ours.includes(one.type));
  const removals = Object.fromEntries(Object.keys(shown).map((name) => [name, null]));
  const patch = { status: { ...removals, ...status, conditions: [...others, ...(status.conditions as JsonObject[])] } };
  return (connection, options) => patchObject(connection, root, patch, { ...options, subresource: 'status' });
}

/**
 * Tries three writes in turn. An apply fails on a root with a value of another type than its CRD says, where a patch does
 * not. A patch fails if one of the blueprint's outputs does not fit the CRD, so the last write leaves those out.
 */
export async function writeStatus<T>(
  root: KubeObject,
  status: JsonObject,
  send: (write: StatusWrite) => Promise<T>,
): Promise<T> {
  const bare = { state: status.state, conditions: status.conditions };
  for (const write of [applying(root, status), patching(root, status)]) {
    try {
      return await send(write);
    } catch (error) {
      if (!failedWith(error, 'Invalid', 'SchemaMismatch')) throw error;
    }
  }
  return send(patching(root, bare));
}
