// The tree of paths in one managedFields entry (FieldsV1). No function here changes its arguments.
import { canonicalJson, isObject, type FieldPath, type JsonObject, type Scalar, type Step } from '@plumbline/model';

export interface FieldSet {
  /** The path itself is in the set, not only something below it. */
  readonly member: boolean;
  readonly children: ReadonlyMap<string, FieldSet>;
}

export const NO_FIELDS: FieldSet = { member: false, children: new Map() };
export const LEAF: FieldSet = { member: true, children: new Map() };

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

function parseNode(node: JsonObject): FieldSet {
  const children = new Map<string, FieldSet>();
  for (const [key, inner] of Object.entries(node)) {
    // Go escapes some characters that JavaScript does not, so keys are spelled anew.
    if (key !== '.' && isObject(inner))
      children.set(key.startsWith('f:') ? key : keyOfStep(stepOfKey(key)), parseNode(inner));
  }
  return { member: '.' in node || !children.size, children };
}

export function parseFieldSet(fieldsV1: JsonObject | undefined): FieldSet {
  return isObject(fieldsV1) ? { ...parseNode(fieldsV1), member: false } : NO_FIELDS;
}

export function printFieldSet({ member, children }: FieldSet): JsonObject {
  const printed = Object.fromEntries([...children].map(([key, child]) => [key, printFieldSet(child)]));
  return member && children.size ? { '.': {}, ...printed } : printed;
}

export function fieldsAt(set: FieldSet, path: FieldPath): FieldSet | undefined {
  return path.reduce<FieldSet | undefined>((node, step) => node?.children.get(keyOfStep(step)), set);
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  const children = new Map(a.children);
  for (const [key, child] of b.children) {
    const existing = children.get(key);
    children.set(key, existing ? union(existing, child) : child);
  }
  return { member: a.member || b.member, children };
}

/** The set that holds `below` at `path`. */
export function nestAt(path: FieldPath, below: FieldSet): FieldSet {
  return path.reduceRight((inner, step) => ({ member: false, children: new Map([[keyOfStep(step), inner]]) }), below);
}

/** Without `path` and all below it. A parent that only led there goes too, or it would print as a member. */
export function without(set: FieldSet, [step, ...rest]: FieldPath): FieldSet {
  if (!step) return NO_FIELDS;
  const key = keyOfStep(step);
  const child = set.children.get(key);
  if (!child) return set;
  const left = without(child, rest);
  const children = new Map(set.children);
  if (left.member || left.children.size) children.set(key, left);
  else children.delete(key);
  return { member: set.member, children };
}
