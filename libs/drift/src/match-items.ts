// Which items of two lists without keys are the same item.
import { canonicalJson, fieldOf, groupBy, isObject, type Json } from '@plumbline/model';

const NAMES_AN_ITEM = /^(name|id|key|[a-z][A-Za-z]*(Name|Id|ID|Key))$/;

/** For each position in one list, the position in the other, or -1. */
export type Matches = readonly number[];

function tellsApart(name: string, list: readonly Json[]): boolean {
  const isNamed = list.every((item) => typeof fieldOf(item, name) === 'string');
  return isNamed && new Set(list.map((item) => fieldOf(item, name))).size === list.length;
}

export function namingField(before: readonly Json[], after: readonly Json[]): string | undefined {
  const names = Object.keys(isObject(before[0]) ? before[0] : {});
  return names.find((name) => NAMES_AN_ITEM.test(name) && tellsApart(name, before) && tellsApart(name, after));
}

/** Items with the same identity are paired in their order. */
function pairBy(before: readonly Json[], after: readonly Json[], identity: (item: Json) => unknown): number[] {
  const free = groupBy([...after.keys()].reverse(), (position) => identity(after[position]!));
  return before.map((item) => free.get(identity(item))?.pop() ?? -1);
}

/** By a field that names the items, else by their content. */
export function matchSurely(before: readonly Json[], after: readonly Json[]): Matches {
  const name = namingField(before, after);
  return pairBy(before, after, name ? (item) => fieldOf(item, name) : canonicalJson);
}

/** Where nothing names the items and the list has kept its length, one that has changed is also known by its place. */
export function matchItems(before: readonly Json[], after: readonly Json[]): Matches {
  const matches = matchSurely(before, after);
  if (before.length !== after.length || namingField(before, after)) return matches;
  const taken = new Set(matches);
  const isChangedInPlace = (position: number): boolean => !taken.has(position) && typeof before[position] === 'object';
  return matches.map((match, position) => (match < 0 && isChangedInPlace(position) ? position : match));
}
