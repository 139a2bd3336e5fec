import { fieldOf, isObject, type Json, type JsonObject } from './json';

/** RFC 7386, on a copy. Keys such as `__proto__` are plain data. */
export function mergePatch(target: Json | undefined, patch: JsonObject): JsonObject {
  const merged = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) merged.delete(name);
    else merged.set(name, isObject(value) ? mergePatch(fieldOf(target, name), value) : value);
  }
  return Object.fromEntries(merged);
}
