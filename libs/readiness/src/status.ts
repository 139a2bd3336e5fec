// Reads an object's status, which any controller may have filled with anything.
import {
  counted,
  fields,
  isObject,
  valueAt,
  type Json,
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

/** Of a status, or of an item in one. */
export function conditionsIn(holder: Json | undefined): JsonObject[] {
  return isObject(holder) && Array.isArray(holder.conditions) ? holder.conditions.filter(isObject) : [];
}

export function conditionOf(object: KubeObject, type: string): JsonObject | undefined {
  return conditionsIn(object.status).find((one) => one.type === type);
}

export const isTrue = (object: KubeObject, type: string): boolean => conditionOf(object, type)?.status === 'True';

/** Whether a status or a condition names an older generation than the object's. */
export function isStale(holder: Json | undefined, { metadata }: KubeObject): boolean {
  const seen = isObject(holder) && holder.observedGeneration;
  return typeof seen === 'number' && seen < (metadata.generation ?? 0);
}

const wordOf = (value: unknown, form: RegExp): string | undefined =>
  typeof value === 'string' && form.test(value) ? value : undefined;

/** A condition's message is a controller's free text and may quote a Secret, so only its reason is passed on. */
export function textOf(condition: JsonObject | undefined): string {
  const type = wordOf(condition?.type, /^[\w./-]{1,80}$/) ?? 'a condition';
  const status =
    typeof condition?.status === 'boolean'
      ? condition.status
      : wordOf(condition?.status, /^(true|false|unknown|degraded)$/i);
  const reason = wordOf(condition?.reason, /^\w{1,100}$/);
  return `${type} is ${status ?? 'malformed'}${reason ? ` (${reason})` : ''}`;
}

export function byCondition(condition: JsonObject | undefined, failed: boolean): Unready {
  return { message: textOf(condition), failed };
}

/** `2 of 3 pods are`, `1 of 3 pods is` or `0 of 1 pod is`. */
export function someOf(some: number, all: number, noun: string): string {
  return `${some} of ${counted(all, noun)} ${some === 1 || all === 1 ? 'is' : 'are'}`;
}
