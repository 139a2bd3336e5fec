// Between JSON and CEL. An int is a bigint, and a map is a Map, in which `constructor` is a key like any other.
import { Optional } from '@marcbachmann/cel-js';
import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { isObject, type Json } from '@plumbline/model';
import { checkDepth, Fault, type Budget } from './budget';

export type CelMap = Map<unknown, unknown>;

/** The part of a schema that tells whether a whole number is an int or a double. */
export interface ValueShape {
  type: 'string' | 'integer' | 'number' | 'boolean' | 'array' | 'object';
  items?: ValueShape;
  fields?: ReadonlyMap<string, ValueShape>;
  values?: ValueShape;
}

/** What `omit()` gives. */
export class Omitted {}

/** Converts JSON to CEL. A whole number becomes an int, unless `shape` gives it the type `number`. */
export function celOf(value: Json, budget: Budget, shape?: ValueShape, depth = 0): unknown {
  checkDepth(depth);
  budget.spend(1);
  if (typeof value === 'number') return Number.isSafeInteger(value) && shape?.type !== 'number' ? BigInt(value) : value;
  if (Array.isArray(value)) return Array.from(value, (item) => celOf(item, budget, shape?.items, depth + 1));
  if (!isObject(value)) return value;
  const map: CelMap = new Map();
  for (const [key, inner] of Object.entries(value)) {
    const innerShape = shape?.fields?.get(key) ?? shape?.values;
    if (inner !== undefined) map.set(key, celOf(inner, budget, innerShape, depth + 1));
  }
  return map;
}

export function timestampText(time: Date): string {
  return time.toISOString().replace(/\.?0+Z$/, 'Z');
}

/** A duration as Go and Kubernetes write it: `1h30m0s`. */
function durationText({ seconds, nanos }: Duration): string {
  const total = seconds * 1_000_000_000n + BigInt(nanos);
  const [sign, size] = total < 0n ? ['-', -total] : ['', total];
  if (size > 0n && size < 1_000_000_000n) return `${sign}${Number(size) / 1e6}ms`;
  const [hours, minutes] = [size / 3_600_000_000_000n, (size / 60_000_000_000n) % 60n];
  const rest = Number(size % 60_000_000_000n) / 1e9;
  return `${sign}${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${rest}s`;
}

function scalarOf(value: unknown): Json {
  if (value === null || typeof value === 'boolean' || typeof value === 'string') return value;
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (typeof value === 'bigint' || value instanceof UnsignedInt) {
    const number = Number(value.valueOf());
    if (!Number.isSafeInteger(number)) throw new Fault('the result holds an integer too large to keep exactly');
    return number;
  }
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (value instanceof Date) return timestampText(value);
  if (value instanceof Duration) return durationText(value);
  throw new Fault('the result has no JSON form');
}

/** Converts CEL to JSON, and `omit()` to undefined. Bytes become base64, as in any Kubernetes object. */
export function jsonOf(value: unknown, budget: Budget, depth = 0): Json | undefined {
  checkDepth(depth);
  budget.spend(1);
  if (value instanceof Omitted) return undefined;
  if (value instanceof Optional) return value.hasValue() ? jsonOf(value.value(), budget, depth + 1) : null;
  if (Array.isArray(value)) {
    return value.map((item) => jsonOf(item, budget, depth + 1)).filter((item) => item !== undefined);
  }
  if (value instanceof Map) {
    const entries = [...(value as CelMap)].map(([key, inner]) => {
      if (typeof key !== 'string') throw new Fault('the result holds a map whose keys are not strings');
      budget.spendOnText(key.length);
      return [key, jsonOf(inner, budget, depth + 1)] as const;
    });
    return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
  }
  const scalar = scalarOf(value);
  if (typeof scalar === 'string') budget.spendOnText(scalar.length);
  return scalar;
}
