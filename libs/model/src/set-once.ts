// How a path of `setOnce` finds its value, in an object and in each later revision of it.
import { field, type FieldPath, type Step } from './field-path';
import { fieldOf, type Json } from './json';
import type { ObjectRef } from './kube-object';

/** A Secret's `stringData` is stored as its `data`. */
export function setOncePathOf({ apiVersion, kind }: ObjectRef, path: FieldPath): FieldPath {
  const [first, ...rest] = path;
  const isStringData =
    apiVersion === 'v1' && kind === 'Secret' && first?.type === 'field' && first.name === 'stringData';
  return isStringData ? [field('data'), ...rest] : path;
}

/** How `setOnce` finds each item of a list again in a later revision: by name where all have their own, else by position. */
export function stepsToItems(list: readonly Json[]): Step[] {
  const names = list.map((item) => fieldOf(item, 'name')).filter((name) => typeof name === 'string');
  if (new Set(names).size === list.length) return names.map((name) => ({ type: 'item', keys: { name } }));
  return list.map((_, index) => ({ type: 'index', index }));
}
