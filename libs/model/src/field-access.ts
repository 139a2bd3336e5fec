// Reading and writing the value at a field path, without changing the object.
import type { FieldPath, Step } from './field-path';
import { fieldOf, isObject, withField, type Json } from './json';

/** A manifest may leave out a key that the server defaults. Only the default protocol is known here. */
function lacksOnlyDefault(item: Json, name: string, value: Json): boolean {
  return fieldOf(item, name) === undefined && (name !== 'protocol' || value === 'TCP');
}

/** The position that a step names in a list, or -1. */
export function indexIn(list: readonly Json[], step: Step): number {
  if (step.type === 'index') return step.index < list.length ? step.index : -1;
  if (step.type === 'member') return list.indexOf(step.value);
  if (step.type !== 'item') return -1;
  const keys = Object.entries(step.keys);
  const exact = list.findIndex((item) => keys.every(([name, value]) => fieldOf(item, name) === value));
  if (exact >= 0) return exact;
  return list.findIndex(
    (item) =>
      keys.some(([name, value]) => fieldOf(item, name) === value) &&
      keys.every(([name, value]) => fieldOf(item, name) === value || lacksOnlyDefault(item, name, value)),
  );
}

function follow(value: Json | undefined, step: Step): Json | undefined {
  if (step.type === 'field') return fieldOf(value, step.name);
  return Array.isArray(value) ? value[indexIn(value, step)] : undefined;
}

export function valueAt(root: Json | undefined, path: FieldPath): Json | undefined {
  return path.reduce(follow, root);
}

function replaced(node: Json | undefined, [step, ...rest]: FieldPath, value: Json | undefined): Json | undefined {
  if (!step) return value;
  const current = follow(node, step);
  if (current === undefined && value === undefined) return node;
  const next = replaced(current ?? (step.type === 'item' ? step.keys : undefined), rest, value);
  if (step.type === 'field') return withField(isObject(node) ? node : {}, step.name, next);
  const list = Array.isArray(node) ? node : [];
  const index = indexIn(list, step);
  if (next === undefined) return list.toSpliced(index, 1);
  return index < 0 ? [...list, next] : list.with(index, next);
}

/** A copy of `root` with `value` at `path`, or without that path where `value` is undefined. Parents are created. */
export function withValueAt<T extends Json>(root: T, path: FieldPath, value: Json | undefined): T {
  return replaced(root, path, value) as T;
}
