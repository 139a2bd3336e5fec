// Telling the items of a list apart, and putting them in order.
import { canonicalJson, fieldOf, type Json, type Scalar } from '@plumbline/model';
import { isListMarker, isRemoval } from './directives';
import type { ListRule } from './merge-schema';
import { refusal, type Cursor } from './cursor';

export type KeyedRule = Extract<ListRule, { type: 'keyed' }>;

/** Undefined where a key is missing and has no default. */
export function keysOf(item: Json, { keys, defaults }: KeyedRule): Record<string, Scalar> | undefined {
  const entries = keys.map((name) => [name, fieldOf(item, name) ?? fieldOf(defaults, name)] as const);
  const isWhole = entries.every(([, value]) => value !== undefined && typeof value !== 'object');
  return isWhole ? (Object.fromEntries(entries) as Record<string, Scalar>) : undefined;
}

export function identityIn(rule: ListRule | undefined, item: Json): string {
  return canonicalJson(rule?.type === 'keyed' ? keysOf(item, rule) : item);
}

/** `$setElementOrder`. As in kubectl, an item that it leaves out stays ahead of the listed ones that it was ahead of. */
export function reordered(
  list: { before: Json[]; patch: Json[]; merged: Json[] },
  order: Json[],
  rule: ListRule | undefined,
  cursor: Cursor,
): Json[] {
  const identify = (item: Json): string => identityIn(rule, item);
  const positionsIn = (items: Json[]): Map<string, number> => new Map(items.map((item, at) => [identify(item), at]));
  const wanted = positionsIn(order);
  const former = positionsIn(list.before);

  const patched = list.patch
    .filter((item) => !isRemoval(item) && !isListMarker(item, 'replace') && !isListMarker(item, 'merge'))
    .map((item) => wanted.get(identify(item)) ?? -1);
  if (patched.some((position, at) => position < (patched[at - 1] ?? 0))) {
    throw refusal(cursor, '$setElementOrder must list every item of the patch, in the same order');
  }

  const entries = list.merged.map((item) => ({
    item,
    wanted: wanted.get(identify(item)),
    former: former.get(identify(item)),
  }));
  const listed = entries.filter((entry) => entry.wanted !== undefined).sort((a, b) => a.wanted! - b.wanted!);
  const others = entries.filter((entry) => entry.wanted === undefined).reverse();
  const result: Json[] = [];
  for (const { item, former = -1 } of listed) {
    while ((others.at(-1)?.former ?? Infinity) < former) result.push(others.pop()!.item);
    result.push(item);
  }
  return [...result, ...others.reverse().map(({ item }) => item)];
}
