import {
  fieldOf,
  inTurn,
  invalid,
  isObject,
  matchesTarget,
  Problem,
  refOf,
  shortNameOf,
  type Json,
  type JsonObject,
  type KubeObject,
  type ListKeys,
  type Override,
} from '@plumbline/model';
import { cleanObject } from '../manifests/clean-object';
import { childKeyOf } from '../manifests/read-manifests';
import { isSecret, toBase64 } from '../manifests/secret-data';
import { checkDirectives, isDirective } from './directives';
import { merge } from './merge';
import type { MergeSchema } from './merge-schema';
import { rootOf } from './cursor';

/** A child whose namespace is settled. `id` is that of a blueprint's resource. */
export interface Renderable {
  object: KubeObject;
  id?: string;
}

export interface MergeOptions {
  keys?: ListKeys;
  schema?: MergeSchema;
}

export function isTargetOf({ target }: Override, { object, id }: Renderable): boolean {
  return matchesTarget(target, { ...refOf(object), id });
}

function containsList(patch: Json | undefined): boolean {
  return Array.isArray(patch) || (isObject(patch) && Object.values(patch).some(containsList));
}

/** Whether the kind's schema could change the result. Where not, it need not be fetched. */
export function needsSchema(child: Renderable, overrides: Override[]): boolean {
  return overrides.some((override) => isTargetOf(override, child) && containsList(override.patch));
}

/** A clean Secret has only `data`, so that is where a patch of `stringData` must set and remove. */
function forSecret(patch: JsonObject): JsonObject {
  const { stringData, ...rest } = patch;
  if (!isObject(stringData)) return patch;
  const encoded = Object.entries(stringData).map(([key, value]) => [
    key,
    typeof value === 'string' && !isDirective(key) ? toBase64(value) : value,
  ]);
  // `data: null` removes the old keys, and must still do so once `data` has the new ones.
  const clearing = rest.data === null ? { $patch: 'replace' } : {};
  const data = isObject(rest.data) ? rest.data : clearing;
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}

export function applyOverride(object: KubeObject, override: Override, { keys, schema }: MergeOptions): KubeObject {
  checkDirectives(override.patch, []);
  const patch = isSecret(object) ? forSecret(override.patch) : override.patch;
  const merged = merge(object, patch, rootOf(object, [override.keys, keys], schema));
  if (!isObject(merged)) throw invalid('.', 'an override cannot remove a whole child');
  const result = cleanObject(merged);
  // What a caller may touch, and which objects collide, is settled before overrides are merged.
  if (childKeyOf(result) !== childKeyOf(object) || fieldOf(result, 'apiVersion') !== object.apiVersion) {
    throw invalid('.', "an override cannot change a child's apiVersion, kind, namespace, name or target workspace");
  }
  return result;
}

/** Says which override and child a refusal is about. */
export function aboutOverride(error: unknown, index: number, object: KubeObject): unknown {
  if (!(error instanceof Problem)) return error;
  const path = `.overrides[${index}]`;
  const message = `on ${shortNameOf(refOf(object))}, ${error.message}`;
  return new Problem(error.code, `${path}: ${message}`, [{ path, message }]);
}

/** Merges, in order, the overrides whose target matches the child. The result is clean. Each merge copies the object. */
export async function applyOverrides(
  child: Renderable,
  overrides: Override[],
  options: MergeOptions,
): Promise<KubeObject> {
  let object = await inTurn(() => cleanObject(child.object));
  for (const [index, override] of overrides.entries()) {
    try {
      if (isTargetOf(override, child)) object = await inTurn(() => applyOverride(object, override, options));
    } catch (error) {
      throw aboutOverride(error, index, object);
    }
  }
  return object;
}
