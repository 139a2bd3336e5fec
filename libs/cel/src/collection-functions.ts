// Lists and maps.
import { Optional } from '@marcbachmann/cel-js';
import { canonicalJson } from '@plumbline/model';
import { checkDepth, Fault } from './budget';
import type { FunctionTable } from './function-table';
import { budget, spendOnWhole } from './meter';
import { jsonOf, type CelMap } from './value';

type Ordered = string | number | bigint | boolean;

function isNumber(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

function compare(a: unknown, b: unknown): number {
  budget().spendOnText(typeof a === 'string' ? a.length : 0);
  const alike = isNumber(a) ? isNumber(b) : typeof a === typeof b && typeof a !== 'object';
  if (!alike) throw new Fault('only numbers, strings or booleans can be ordered, each among themselves');
  return Number((a as Ordered) > (b as Ordered)) - Number((a as Ordered) < (b as Ordered));
}

/** A text that is the same for equal values, so that they can be compared and put in a set. */
function fingerprint(value: unknown): string {
  budget().spend(4);
  spendOnWhole(value);
  return canonicalJson(jsonOf(value, budget()));
}

function within(index: bigint, most: number): number {
  if (index < 0 || index > most) throw new Fault(`the index ${index} is out of range`);
  return Number(index);
}

function extreme(list: unknown[], sign: number): unknown {
  if (list.length === 0) throw new Fault('an empty list has no min() or max()');
  return list.reduce((best, item) => (compare(item, best) === sign ? item : best));
}

function sum(list: unknown[]): number | bigint {
  budget().spend(list.length);
  if (!list.every(isNumber)) throw new Fault('sum() needs a list of numbers');
  if (!list.every((item) => typeof item === 'bigint')) return list.reduce<number>((all, item) => all + Number(item), 0);
  const total = list.reduce((all, item) => all + item, 0n);
  if (BigInt.asIntN(64, total) !== total) throw new Fault('integer overflow');
  return total;
}

function flatten(list: unknown[], levels = 1n): unknown[] {
  if (levels < 0) throw new Fault('flatten() needs a depth of 0 or more');
  spendOnWhole(list);
  return list.flat(Number(levels));
}

function range(size: bigint): bigint[] {
  const length = Math.max(Number(size), 0);
  budget().spend(length);
  return Array.from({ length }, (_, index) => BigInt(index));
}

function mapOf(entries: [unknown, unknown][]): CelMap {
  budget().spend(2 * entries.length);
  if (entries.some(([key]) => typeof key === 'object' || typeof key === 'number')) {
    throw new Fault("a map's key is a string, an int or a boolean");
  }
  for (const [key] of entries) spendOnWhole(key);
  const map = new Map(entries);
  if (map.size < entries.length) throw new Fault('a map has the same key twice');
  return map;
}

function entriesOf(collection: unknown): [unknown, unknown][] {
  if (!(collection instanceof Map || Array.isArray(collection))) throw new Fault('expected a list or a map');
  budget().spend(2 * (collection instanceof Map ? collection.size : collection.length));
  return collection instanceof Map ? [...collection] : collection.map((item, index) => [BigInt(index), item]);
}

function merge(left: CelMap, right: CelMap, deep: boolean, depth = 0): CelMap {
  checkDepth(depth);
  const merged = new Map(entriesOf(left));
  for (const [key, value] of entriesOf(right)) {
    const old = merged.get(key);
    merged.set(key, deep && old instanceof Map && value instanceof Map ? merge(old, value, deep, depth + 1) : value);
  }
  return merged;
}

function has(container: unknown, name: string): boolean {
  if (container instanceof Optional) return container.hasValue() && has(container.value(), name);
  return container instanceof Map && container.has(name);
}

export const COLLECTION_FUNCTIONS: FunctionTable = {
  'list.slice(int, int): list': (list: unknown[], from: bigint, to: bigint) =>
    list.slice(within(from, within(to, list.length)), Number(to)),
  'list.flatten(): list': flatten,
  'list.flatten(int): list': flatten,
  'list.reverse(): list': (list: unknown[]) => list.toReversed(),
  'list.sort(): list': (list: unknown[]) => list.toSorted(compare),
  'list.distinct(): list': (list: unknown[]) => [...new Map(list.map((item) => [fingerprint(item), item])).values()],
  'list.isSorted(): bool': (list: unknown[]) => list.every((item, i) => i === 0 || compare(list[i - 1], item) <= 0),
  'list.sum(): dyn': sum,
  'list.min(): dyn': (list: unknown[]) => extreme(list, -1),
  'list.max(): dyn': (list: unknown[]) => extreme(list, 1),
  'list.indexOf(dyn): int': (list: unknown[], item: unknown) =>
    BigInt(list.map(fingerprint).indexOf(fingerprint(item))),
  'list.lastIndexOf(dyn): int': (list: unknown[], item: unknown) =>
    BigInt(list.map(fingerprint).lastIndexOf(fingerprint(item))),
  'lists_range(int): list': range,
  'lists_setAtIndex(list, int, dyn): list': (list: unknown[], index: bigint, item: unknown) =>
    list.with(within(index, list.length - 1), item),
  'lists_insertAtIndex(list, int, dyn): list': (list: unknown[], index: bigint, item: unknown) =>
    list.toSpliced(within(index, list.length), 0, item),
  'lists_removeAtIndex(list, int): list': (list: unknown[], index: bigint) =>
    list.toSpliced(within(index, list.length - 1), 1),
  'map.merge(map): map': (left: CelMap, right: CelMap) => merge(left, right, false),
  'map.deepMerge(map): map': (left: CelMap, right: CelMap) => merge(left, right, true),
};

/** What macros and map literals are rewritten to. */
export const REWRITE_FUNCTIONS: FunctionTable = {
  'has(dyn, string): bool': has,
  'entries(dyn): list': entriesOf,
  'mapOf(list): map': mapOf,
  'union(list): map': (maps: unknown[]) => mapOf(maps.flatMap(entriesOf)),
  'sortPairs(list): list': (pairs: [unknown, unknown][]) =>
    pairs.toSorted(([a], [b]) => compare(a, b)).map(([, item]) => item),
};
