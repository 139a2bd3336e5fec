// The tree of paths in one managedFields entry (FieldsV1). No function here changes its arguments.
import {
  canonicalJson,
  groupBy,
  isObject,
  type FieldPath,
  type JsonObject,
  type Scalar,
  type Step,
} from '@plumbline/model';

export interface FieldSet {
  /** The path itself is in the set, not only something below it. */
  readonly member: boolean;
  readonly children: ReadonlyMap<string, FieldSet>;
}

export const NO_FIELDS: FieldSet = { member: false, children: new Map() };
const LEAF: FieldSet = { member: true, children: NO_FIELDS.children };

export function keyOfStep(step: Step): string {
  switch (step.type) {
    case 'field':
      return `f:${step.name}`;
    case 'item':
      return `k:${canonicalJson(step.keys)}`;
    case 'member':
      return `v:${JSON.stringify(step.value)}`;
    case 'index':
      return `i:${step.index}`;
    case 'any':
      return '*';
  }
}

export function stepOfKey(key: string): Step {
  const rest = key.slice(2);
  if (key.startsWith('k:')) return { type: 'item', keys: JSON.parse(rest) as Record<string, Scalar> };
  if (key.startsWith('v:')) return { type: 'member', value: JSON.parse(rest) as Scalar };
  return key.startsWith('i:') ? { type: 'index', index: Number(rest) } : { type: 'field', name: rest };
}

/** Go escapes some characters that JavaScript does not, so the server's keys are spelled anew. */
export function respell(key: string): string {
  return key.startsWith('f:') ? key : keyOfStep(stepOfKey(key));
}

function parseNode(node: JsonObject): FieldSet {
  const children = new Map<string, FieldSet>();
  for (const [key, inner] of Object.entries(node)) {
    if (key !== '.' && isObject(inner)) children.set(respell(key), parseNode(inner));
  }
  return children.size ? { member: '.' in node, children } : LEAF;
}

export function parseFieldSet(fieldsV1: JsonObject | undefined): FieldSet {
  return isObject(fieldsV1) ? { ...parseNode(fieldsV1), member: false } : NO_FIELDS;
}

export function printFieldSet({ member, children }: FieldSet): JsonObject {
  const printed: JsonObject = member && children.size ? { '.': {} } : {};
  for (const [key, child] of children) printed[key] = printFieldSet(child);
  return printed;
}

export function fieldsAt(set: FieldSet, path: FieldPath): FieldSet | undefined {
  return path.reduce<FieldSet | undefined>((node, step) => node?.children.get(keyOfStep(step)), set);
}

export function union(sets: readonly FieldSet[]): FieldSet {
  const member = sets.some((set) => set.member);
  const parents = sets.filter(({ children }) => children.size);
  if (parents.length < 2) return { member, children: (parents[0] ?? NO_FIELDS).children };
  const children = new Map<string, FieldSet>();
  const shared = new Map<string, FieldSet[]>();
  for (const parent of parents) {
    for (const [key, child] of parent.children) {
      const first = children.get(key);
      if (!first) children.set(key, child);
      else if (shared.has(key)) shared.get(key)!.push(child);
      else if (first !== child) shared.set(key, [first, child]);
    }
  }
  for (const [key, all] of shared) children.set(key, union(all));
  return { member, children };
}

/** The set whose members are `paths`, each from its step at `depth`. */
export function fieldSetOf(paths: readonly FieldPath[], depth = 0): FieldSet {
  const longer = paths.filter(({ length }) => length > depth);
  if (!longer.length) return paths.length ? LEAF : NO_FIELDS;
  // Paths mostly share the very step that leads to them, which then needs spelling only once.
  let lastStep: Step | undefined;
  let lastKey = '';
  const keyOf = (path: FieldPath): string => {
    const step = path[depth]!;
    if (step !== lastStep) {
      lastStep = step;
      lastKey = keyOfStep(step);
    }
    return lastKey;
  };
  const children = new Map<string, FieldSet>();
  for (const [key, below] of groupBy(longer, keyOf)) children.set(key, fieldSetOf(below, depth + 1));
  return { member: longer.length < paths.length, children };
}

const isEmpty = ({ member, children }: FieldSet): boolean => !member && !children.size;

/** What of `set` is at or below a member of `tops`, and the rest. A parent that leads nowhere goes, or it would print as a member. */
export function partition(set: FieldSet, tops: FieldSet | undefined): { inside: FieldSet; outside: FieldSet } {
  if (!tops) return { inside: NO_FIELDS, outside: set };
  if (tops.member) return { inside: set, outside: NO_FIELDS };
  const inside = new Map<string, FieldSet>();
  const outside = new Map<string, FieldSet>();
  for (const [key, child] of set.children) {
    const parts = partition(child, tops.children.get(key));
    if (!isEmpty(parts.inside)) inside.set(key, parts.inside);
    if (!isEmpty(parts.outside)) outside.set(key, parts.outside);
  }
  return { inside: { member: false, children: inside }, outside: { member: set.member, children: outside } };
}
