// The differences between two states of an object, by value, with lists matched by their keys.
import {
  field,
  fieldOf,
  isObject,
  jsonEqual,
  printPath,
  type Change,
  type FieldPath,
  type Json,
  type Scalar,
  type Step,
} from '@plumbline/model';

export interface Difference {
  path: FieldPath;
  expected: Json | undefined;
  found: Json | undefined;
  /** The order of a list's items in both states, where that is what differs. */
  reorder?: { expected: Step[]; found: Step[] };
}

/** How the items of the list at a path are told apart. Undefined compares it whole. */
export type ListKeying = (path: FieldPath, items: Json[]) => string[] | 'set' | 'position' | undefined;

export function kindOfChange({ expected, found }: Pick<Difference, 'expected' | 'found'>): Change['change'] {
  if (expected === undefined) return 'added';
  return found === undefined ? 'removed' : 'changed';
}

const isScalar = (value: Json | undefined): value is Scalar =>
  value !== undefined && (value === null || typeof value !== 'object');

function stepOfItem(item: Json, index: number, keying: string[] | 'set' | 'position'): Step | undefined {
  if (keying === 'position') return { type: 'index', index };
  if (keying === 'set') return isScalar(item) ? { type: 'member', value: item } : undefined;
  const keys = keying.map((name) => [name, fieldOf(item, name)] as const).filter(([, value]) => isScalar(value));
  return keys.length ? { type: 'item', keys: Object.fromEntries(keys) as Record<string, Scalar> } : undefined;
}

type Items = Map<string, { step: Step; values: Json[] }>;

function itemsOf(list: Json[], keying: string[] | 'set' | 'position'): Items | undefined {
  const items: Items = new Map();
  for (const [index, item] of list.entries()) {
    const step = stepOfItem(item, index, keying);
    if (!step) return undefined;
    const key = printPath([step]);
    const twins = items.get(key);
    if (twins) twins.values.push(item);
    else items.set(key, { step, values: [item] });
  }
  return items;
}

function splitList(path: FieldPath, expected: Json[], found: Json[], keyingOf: ListKeying): Difference[] | undefined {
  const keying = keyingOf(path, [...expected, ...found]);
  if (!keying || (keying === 'position' && expected.length !== found.length)) return undefined;
  const [before, after] = [itemsOf(expected, keying), itemsOf(found, keying)];
  if (!before || !after) return undefined;

  // Items that share a key stand as one list.
  const valueIn = (items: Items, key: string): Json | undefined => {
    const values = items.get(key)?.values;
    return values?.length === 1 ? values[0] : values;
  };
  const parts: Difference[] = [...new Map([...before, ...after])].map(([key, { step }]) => ({
    path: [...path, step],
    expected: valueIn(before, key),
    found: valueIn(after, key),
  }));
  const common = (items: Items, other: Items): Step[] =>
    [...items].filter(([key]) => other.has(key)).map(([, { step }]) => step);
  const reorder = { expected: common(before, after), found: common(after, before) };
  const moved = keying !== 'set' && printPath(reorder.expected) !== printPath(reorder.found);
  return moved ? [...parts, { path, expected, found, reorder }] : parts;
}

/** A difference one level down, or undefined where it has no parts. An absent side counts as empty. */
export function split({ path, expected, found, reorder }: Difference, keyingOf: ListKeying): Difference[] | undefined {
  if (reorder) return undefined;
  const sides = [expected, found].filter((side) => side !== undefined);
  let parts: Difference[] | undefined;
  if (sides.every(isObject)) {
    const names = new Set(sides.flatMap((side) => Object.keys(side)));
    parts = [...names].map((name) => ({
      path: [...path, field(name)],
      expected: fieldOf(expected, name),
      found: fieldOf(found, name),
    }));
  } else if (sides.every(Array.isArray) && path.at(-1)?.type === 'field') {
    parts = splitList(path, (expected ?? []) as Json[], (found ?? []) as Json[], keyingOf);
  }
  return parts?.filter((part) => !jsonEqual(part.expected, part.found));
}

/** An added or removed subtree is one difference, at its top. */
export function compare(expected: Json, found: Json, keyingOf: ListKeying): Difference[] {
  const descend = (difference: Difference): Difference[] => {
    const parts = kindOfChange(difference) === 'changed' ? split(difference, keyingOf) : undefined;
    return parts ? parts.flatMap(descend) : [difference];
  };
  return descend({ path: [], expected, found });
}
