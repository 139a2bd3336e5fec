// Which items of two lists without keys are the same item.
import { canonicalJson, fieldOf, groupBy, isObject, type Json } from '@plumbline/model';

const NAMES_AN_ITEM = /^(name|id|key|[a-z][A-Za-z]*(Name|Id|ID|Key))$/;

/** Each changed item is likened to every other, so only this many are. */
const MAX_LIKENED = 64;
const MAX_NAME_LENGTH = 64;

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

/** Each scalar in a value, with the name of its field. */
function leavesOf(item: Json): Set<string> {
  const leaves = new Set<string>();
  const visit = (value: Json | undefined, name: string): void => {
    if (Array.isArray(value)) for (const inner of value) visit(inner, name);
    else if (isObject(value)) for (const [key, inner] of Object.entries(value)) visit(inner, key);
    else leaves.add(`${name.slice(0, MAX_NAME_LENGTH)}=${value}`);
  };
  visit(item, '');
  return leaves;
}

/** Pairs of positions whose later item has at least half of what the earlier one did. The closest come first. */
function likenesses(before: Map<number, Json>, after: Map<number, Json>): [number, number][] {
  if (before.size > MAX_LIKENED || after.size > MAX_LIKENED) return [];
  const candidates = [...after].map(([to, item]) => ({ to, leaves: leavesOf(item) }));
  const pairs = [...before].flatMap(([from, item]) => {
    const had = [...leavesOf(item)];
    return candidates.flatMap(({ to, leaves }) => {
      const shared = had.filter((leaf) => leaves.has(leaf)).length;
      return shared * 2 >= had.length ? { from, to, likeness: shared / (had.length + leaves.size - shared) } : [];
    });
  });
  return pairs.sort((a, b) => b.likeness - a.likeness).map(({ from, to }) => [from, to]);
}

/** Where nothing names the items, one that has changed is also known by its likeness, or else by its position in a list of the same length. */
export function matchItems(before: readonly Json[], after: readonly Json[]): Matches {
  const matches = [...matchSurely(before, after)];
  if (namingField(before, after)) return matches;
  const taken = new Set(matches);
  const leftOf = (list: readonly Json[], isLeft: (position: number) => boolean): Map<number, Json> =>
    new Map([...list.entries()].filter(([position, item]) => typeof item === 'object' && isLeft(position)));
  const changed = leftOf(before, (position) => matches[position]! < 0);
  const unmatched = leftOf(after, (position) => !taken.has(position));
  const samePositions = before.length === after.length ? [...changed.keys()].map((one) => [one, one] as const) : [];
  for (const [from, to] of [...likenesses(changed, unmatched), ...samePositions]) {
    if (matches[from]! >= 0 || taken.has(to)) continue;
    matches[from] = to;
    taken.add(to);
  }
  return matches;
}
