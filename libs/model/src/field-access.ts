// Reading and writing the value at a field path, without changing the object.
import { printPath, type FieldPath, type Step } from './field-path';
import { groupBy } from './group-by';
import { fieldOf, isObject, type Json, type JsonObject } from './json';
import { indexIn } from './list-lookup';

/** An undefined value takes the path out. */
export interface Edit {
  path: FieldPath;
  value: Json | undefined;
}

function follow(value: Json | undefined, step: Step): Json | undefined {
  if (step.type === 'field') return fieldOf(value, step.name);
  return Array.isArray(value) ? value[indexIn(value, step)] : undefined;
}

export function valueAt(root: Json | undefined, path: FieldPath): Json | undefined {
  return path.reduce(follow, root);
}

function editedMap(map: JsonObject, edits: Edit[], depth: number): JsonObject {
  const entries = new Map(Object.entries(map));
  for (const [name, below] of groupBy(edits, ({ path }) => (path[depth] as Step & { type: 'field' }).name)) {
    const value = edited(entries.get(name), below, depth + 1);
    if (value === undefined) entries.delete(name);
    else entries.set(name, value);
  }
  return Object.fromEntries(entries);
}

function editedList(list: Json[], edits: Edit[], depth: number): Json[] {
  const items: (Json | undefined)[] = [...list];
  const positionOrKeyOf = ({ path }: Edit): number | string => {
    const position = indexIn(list, path[depth]!);
    return position < 0 ? printPath([path[depth]!]) : position;
  };
  for (const [position, below] of groupBy(edits, positionOrKeyOf)) {
    const step = below[0]!.path[depth]!;
    if (typeof position === 'number') items[position] = edited(list[position], below, depth + 1);
    else if (below.some(setsValue)) items.push(edited(step.type === 'item' ? step.keys : undefined, below, depth + 1));
  }
  return items.filter((item) => item !== undefined);
}

const setsValue = ({ value }: Edit): boolean => value !== undefined;

/** `given` stands at the first `depth` steps of every edit's path. */
function edited(given: Json | undefined, all: readonly Edit[], depth: number): Json | undefined {
  const replacing = all.findLastIndex(({ path }) => path.length === depth);
  const node = replacing < 0 ? given : all[replacing]!.value;
  const edits = all.slice(replacing + 1);
  // Taking out what is not there creates no parent.
  const leading = edits.findLast((edit) => setsValue(edit) || follow(node, edit.path[depth]!) !== undefined);
  if (!leading) return node;
  const isField = ({ path }: Edit): boolean => path[depth]!.type === 'field';
  const fitting = edits.filter((edit) => isField(edit) === isField(leading));
  if (isField(leading)) return editedMap(isObject(node) ? node : {}, fitting, depth);
  return editedList(Array.isArray(node) ? node : [], fitting, depth);
}

/**
 * A copy of `root` with the edits made in order, at the cost of one copy. Parents are created. Every step names an
 * item as its list had it before, so that taking one out moves no other edit.
 */
export function withValuesAt<T extends Json>(root: T, edits: readonly Edit[]): T {
  return edited(root, edits, 0) as T;
}

export function withValueAt<T extends Json>(root: T, path: FieldPath, value: Json | undefined): T {
  return withValuesAt(root, [{ path, value }]);
}
