// Finds the item that a step names in a list. A long list is indexed once, so that finding all its items is linear.
import type { Step } from './field-path';
import { fieldOf, type Json } from './json';

/** Up to this length, a scan costs less than an index. */
const SHORT = 8;

/** The items that have the same of the key fields, by their values. */
interface Group {
  present: string[];
  positions: Map<string, number>;
}

interface Index {
  length: number;
  members?: Map<Json, number>;
  groupsByKeys: Map<string, Group[]>;
}

const indexes = new WeakMap<readonly Json[], Index>();

function indexOf(list: readonly Json[]): Index {
  const known = indexes.get(list);
  if (known?.length === list.length) return known;
  const index = { length: list.length, groupsByKeys: new Map() };
  indexes.set(list, index);
  return index;
}

const valuesOf = (item: Json, names: string[]): string => JSON.stringify(names.map((name) => fieldOf(item, name)));

function groupItems(list: readonly Json[], names: string[]): Group[] {
  const groups = new Map<string, Group>();
  for (const [position, item] of list.entries()) {
    const present = names.filter((name) => fieldOf(item, name) !== undefined);
    const id = JSON.stringify(present);
    const values = valuesOf(item, present);
    const group = groups.get(id) ?? { present, positions: new Map<string, number>() };
    groups.set(id, group);
    if (!group.positions.has(values)) group.positions.set(values, position);
  }
  return [...groups.values()];
}

function positionOfItem(list: readonly Json[], keys: Record<string, Json>): number {
  const names = Object.keys(keys);
  if (list.length <= SHORT) {
    const position = list.findIndex((item) => names.every((name) => fieldOf(item, name) === keys[name]));
    if (position >= 0) return position;
  }
  const { groupsByKeys } = indexOf(list);
  const id = JSON.stringify(names);
  if (!groupsByKeys.has(id)) groupsByKeys.set(id, groupItems(list, names));

  let first = -1;
  for (const { present, positions } of groupsByKeys.get(id)!) {
    const position = positions.get(valuesOf(keys, present));
    if (position === undefined) continue;
    if (present.length === names.length) return position;
    // A manifest may leave out a key that the server defaults. Only the default protocol is known here.
    const lacksOnlyDefaults = present.includes('protocol') || !names.includes('protocol') || keys.protocol === 'TCP';
    if (present.length && lacksOnlyDefaults && (first < 0 || position < first)) first = position;
  }
  return first;
}

function positionOfMember(list: readonly Json[], member: Json): number {
  if (list.length <= SHORT) return list.indexOf(member);
  const index = indexOf(list);
  // Reversed, so that the first of two equal members is set last.
  index.members ??= new Map(list.map((item, position) => [item, position] as const).reverse());
  return index.members.get(member) ?? -1;
}

/** The position that a step names in a list, or -1. The list's items must not change afterwards. */
export function indexIn(list: readonly Json[], step: Step): number {
  if (step.type === 'index') return step.index < list.length ? step.index : -1;
  if (step.type === 'member') return positionOfMember(list, step.value);
  return step.type === 'item' ? positionOfItem(list, step.keys) : -1;
}
