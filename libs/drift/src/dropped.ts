// The paths in managedFields that an apply no longer names.
import { valueAt, type FieldPath, type Json, type Step } from '@plumbline/model';
import { MAX_STEPS } from './compare';
import { stepOfKey, type FieldSet } from './field-set';

/** Whether a path that goes must go whole. A map's other keys may be someone else's, but an item's are not. */
function isIndivisible(step: Step, below: FieldSet, depth: number): boolean {
  return step.type !== 'field' || !below.children.size || depth >= MAX_STEPS;
}

/**
 * The paths of `applied` that `body` leaves out. With `tops`, a dropped subtree is one path. With `leaves`, it is the paths of
 * its indivisible parts. `applied` and `body` both describe the value at `path`.
 */
export function droppedPaths(
  applied: FieldSet,
  body: Json | undefined,
  as: 'tops' | 'leaves',
  path: FieldPath = [],
): FieldPath[] {
  const dropped: FieldPath[] = [];
  const trail = [...path];
  const visit = (set: FieldSet, parent: Json | undefined): void => {
    for (const [key, below] of set.children) {
      const step = stepOfKey(key);
      const value = valueAt(parent, [step]);
      trail.push(step);
      if (value === undefined && (as === 'tops' || isIndivisible(step, below, trail.length))) dropped.push([...trail]);
      else visit(below, value);
      trail.pop();
    }
  };
  visit(applied, body);
  return dropped;
}

/** The leaves of `managed` that the manifest `was` declared and `body` leaves out. */
export function undeclaredPaths(managed: FieldSet, was: Json, body: Json): FieldPath[] {
  return droppedPaths(managed, body, 'leaves').filter((path) => valueAt(was, path) !== undefined);
}
