import { z } from 'zod';

export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads an own field only, so that `__proto__` and `constructor` are plain data. */
export function fieldOf(value: Json | undefined, name: string): Json | undefined {
  return isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** A copy of `object` with one field set, or removed where `value` is undefined. */
export function withField(object: JsonObject, name: string, value: Json | undefined): JsonObject {
  const copy = { ...object, [name]: value };
  if (value === undefined) delete copy[name];
  return copy;
}

export function jsonEqual(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((one, i) => jsonEqual(one, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  return (
    Object.keys(a).every((name) => jsonEqual(a[name], fieldOf(b, name))) &&
    Object.keys(b).every((name) => b[name] === undefined || Object.hasOwn(a, name))
  );
}

export function nestsWithin(value: Json | undefined, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => nestsWithin(inner, depth - 1));
}

// zod's own record and json schemas copy their input and lose a `__proto__` key; these pass it through.
export const jsonSchema = z.unknown() as z.ZodType<Json>;
export const jsonObjectSchema = z
  .unknown()
  .refine(isObject, 'must be an object')
  .meta({ type: 'object', additionalProperties: true }) as unknown as z.ZodType<JsonObject>;
