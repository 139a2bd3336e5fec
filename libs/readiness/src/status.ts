// Reads an object's status, which any controller may have filled with anything.
import {
  fields,
  isObject,
  storableText,
  valueAt,
  type JsonObject,
  type KubeObject,
  type Unready,
} from '@plumbline/model';

export const waits = (message: string): Unready => ({ message, failed: false });

export const UNSEEN = waits('its controller has not seen it yet');
export const STALE = waits('its controller has not seen its newest spec');

export function read(object: KubeObject, path: string): unknown {
  return valueAt(object, fields(...path.split('.')));
}

export function count(object: KubeObject, path: string, fallback = 0): number {
  const value = read(object, path);
  return typeof value === 'number' ? value : fallback;
}

export function conditionOf(object: KubeObject, type: string): JsonObject | undefined {
  const conditions = read(object, 'status.conditions');
  return Array.isArray(conditions) ? conditions.filter(isObject).find((one) => one.type === type) : undefined;
}

export const isTrue = (object: KubeObject, type: string): boolean => conditionOf(object, type)?.status === 'True';

/** A condition's message is a controller's free text and may quote a Secret, so only its reason is passed on. */
export function byCondition(condition: JsonObject | undefined, failed: boolean): Unready {
  const reason =
    typeof condition?.reason === 'string' && /^\w{1,100}$/.test(condition.reason) ? ` (${condition.reason})` : '';
  const [type, status] = [condition?.type, condition?.status].map((word) =>
    isObject(word) || Array.isArray(word) ? 'malformed' : word,
  );
  return { message: storableText(`${type} is ${status}${reason}`, 200), failed };
}
