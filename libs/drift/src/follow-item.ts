// Where an item of a list without keys stands after a revision, so that an allowed value stays with its own item.
import { valueAt, type FieldPath, type Json, type Step } from '@plumbline/model';
import { matchItems, type Matches } from './match-items';

/** Gives the path in the manifest `after` of what a path names in the manifest `before`. Undefined where its item is gone. */
export function itemFollower(before: Json, after: Json): (path: FieldPath) => FieldPath | undefined {
  const known = new Map<Json[], Matches>();
  const newIndexOf = (index: number, from: Json | undefined, to: Json | undefined): number => {
    if (from === to || !Array.isArray(from) || !Array.isArray(to)) return index;
    if (!known.has(from)) known.set(from, matchItems(from, to));
    return known.get(from)![index] ?? -1;
  };
  return (path) => {
    const followed: Step[] = [];
    for (const [depth, step] of path.entries()) {
      if (step.type !== 'index') {
        followed.push(step);
        continue;
      }
      const index = newIndexOf(step.index, valueAt(before, path.slice(0, depth)), valueAt(after, followed));
      if (index < 0) return undefined;
      followed.push({ type: 'index', index });
    }
    return followed;
  };
}
