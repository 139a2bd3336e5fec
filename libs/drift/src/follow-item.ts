// Where an item of a list without keys stands after a revision, so that an allowed value stays with its own item.
import { fieldOf, isObject, jsonEqual, valueAt, type FieldPath, type Json, type Step } from '@plumbline/model';

const NAMES_AN_ITEM = /^(name|id|key|[a-z][A-Za-z]*(Name|Id|ID|Key))$/;

function tellsApart(name: string, list: Json[]): boolean {
  const values = list.map((item) => fieldOf(item, name));
  return values.every((value) => typeof value === 'string') && new Set(values).size === list.length;
}

/** By a field that names the items, else by its content, else by its place in a list that has kept its length. */
function newIndexOf(index: number, before: Json[], after: Json[]): number {
  const item = before[index];
  if (jsonEqual(item, after[index])) return index;
  const key = Object.keys(isObject(item) ? item : {}).find(
    (name) => NAMES_AN_ITEM.test(name) && tellsApart(name, before) && tellsApart(name, after),
  );
  if (key) return after.findIndex((one) => fieldOf(one, key) === fieldOf(item, key));
  const copiesIn = (list: Json[]): number => list.filter((one) => jsonEqual(one, item)).length;
  if (copiesIn(before) === 1 && copiesIn(after) === 1) return after.findIndex((one) => jsonEqual(one, item));
  const isTaken = before.some((one) => jsonEqual(one, after[index]));
  return before.length === after.length && !isTaken ? index : -1;
}

/** The path in the manifest `after` of what `path` names in the manifest `before`. Undefined where its item is gone. */
export function followItems(path: FieldPath, before: Json, after: Json): FieldPath | undefined {
  const followed: Step[] = [];
  for (const [depth, step] of path.entries()) {
    const lists = step.type === 'index' ? [valueAt(before, path.slice(0, depth)), valueAt(after, followed)] : [];
    const [from, to] = lists;
    if (step.type !== 'index' || !Array.isArray(from) || !Array.isArray(to)) {
      followed.push(step);
      continue;
    }
    const index = newIndexOf(step.index, from, to);
    if (index < 0) return undefined;
    followed.push({ type: 'index', index });
  }
  return followed;
}
