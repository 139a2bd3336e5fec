// Writes a root's status, also where the root no longer fits its CRD.
import { applyObject, failedWith, patchObject, type Connection, type WriteOptions } from '@plumbline/kube';
import { fieldOf, isObject, refOf, type Json, type JsonObject, type KubeObject } from '@plumbline/model';

type StatusWrite = (connection: Connection, options: WriteOptions) => Promise<KubeObject>;

function applying(root: KubeObject, status: JsonObject): StatusWrite {
  const { apiVersion, kind, namespace, name } = refOf(root);
  const body = { apiVersion, kind, metadata: { namespace, name }, status };
  return (connection, options) => applyObject(connection, body, root, { ...options, subresource: 'status' });
}

/** The merge patch that makes `wanted` of `shown`. It removes no field unless that is set to null. */
function patchBetween(shown: Json | undefined, wanted: JsonObject): JsonObject {
  const removals = Object.keys(isObject(shown) ? shown : {}).map((name) => [name, null]);
  const values = Object.entries(wanted).map(([name, value]) => [
    name,
    isObject(value) ? patchBetween(fieldOf(shown, name), value) : value,
  ]);
  return Object.fromEntries([...removals, ...values.filter(([, value]) => value !== undefined)]) as JsonObject;
}

/** A merge patch replaces a list whole, so the conditions of others are sent along. */
function patching(root: KubeObject, status: JsonObject): StatusWrite {
  const shown = isObject(root.status) ? root.status : {};
  const ours = (status.conditions as JsonObject[]).map(({ type }) => type);
  const others = [shown.conditions ?? []].flat().filter((one) => isObject(one) && !ours.includes(one.type));
  const conditions = [...others, ...(status.conditions as JsonObject[])];
  const patch = { status: patchBetween(shown, { ...status, conditions }) };
  return (connection, options) => patchObject(connection, root, patch, { ...options, subresource: 'status' });
}

/**
 * Tries three writes in turn. An apply fails on a root with a value of another type than its CRD says, where a patch does
 * not. A patch fails if one of the blueprint's outputs does not fit the CRD, so the last write leaves those out.
 * Through a virtual workspace an apply would remove no output, and is not tried.
 */
export async function writeStatus<T>(
  root: KubeObject,
  status: JsonObject,
  { isVirtual }: Connection,
  send: (write: StatusWrite) => Promise<T>,
): Promise<T> {
  const bare = { state: status.state, conditions: status.conditions };
  for (const write of [...(isVirtual ? [] : [applying(root, status)]), patching(root, status)]) {
    try {
      return await send(write);
    } catch (error) {
      if (!failedWith(error, 'Invalid', 'SchemaMismatch')) throw error;
    }
  }
  return send(patching(root, bare));
}
