// The part of an object that a rule reads. Only that is converted for CEL, so the rest of a large object costs nothing.
import { celOf, type Budget, type CelMap, type Read } from '@plumbline/cel';
import { isObject, type JsonObject } from '@plumbline/model';

/** For each field that is read, what is read of it. */
export type Selection = Map<string, Selection | 'whole'>;

function add(selection: Selection, name: string, [next, ...rest]: Read['path']): void {
  const inner = selection.get(name) ?? new Map();
  if (inner === 'whole' || next?.type !== 'field') {
    selection.set(name, 'whole');
    return;
  }
  selection.set(name, inner);
  add(inner, next.name, rest);
}

export function selectionOf(reads: Read[]): Selection {
  const selection: Selection = new Map();
  for (const { variable, path } of reads) add(selection, variable, path);
  return selection;
}

export function selected(object: JsonObject, selection: Selection, budget: Budget): CelMap {
  const map: CelMap = new Map();
  for (const [name, inner] of selection) {
    budget.spend(1);
    const value = Object.hasOwn(object, name) ? object[name] : undefined;
    if (value === undefined) continue;
    map.set(name, inner !== 'whole' && isObject(value) ? selected(value, inner, budget) : celOf(value, budget));
  }
  return map;
}
