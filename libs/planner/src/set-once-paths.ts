// From the paths of `setOnce` to the single values that they cover in an object.
import {
  field,
  fieldOf,
  isObject,
  matchesTarget,
  parsePath,
  printPath,
  setOncePathOf,
  stepsToItems,
  valueAt,
  withValuesAt,
  type Edit,
  type FieldPath,
  type Json,
  type KubeObject,
  type ObjectMatcher,
  type ObjectRef,
  type SetOnce,
  type Step,
} from '@plumbline/model';

export class SetOnceRules {
  private readonly entries: { target: ObjectMatcher; paths: FieldPath[] }[];

  constructor(setOnce: readonly SetOnce[]) {
    this.entries = setOnce.map(({ target, paths }) => ({ target, paths: paths.map(parsePath) }));
  }

  patternsFor(ref: ObjectRef & { id?: string }): FieldPath[] {
    const matching = this.entries.filter(({ target }) => matchesTarget(target, ref));
    return matching.flatMap(({ paths }) => paths.map((path) => setOncePathOf(ref, path)));
  }
}

function stepsInto(value: Json): Step[] {
  if (Array.isArray(value)) return stepsToItems(value);
  return isObject(value) ? Object.keys(value).map(field) : [];
}

function* covered(value: Json | undefined, [step, ...rest]: FieldPath, path: FieldPath): Generator<Edit> {
  if (value === undefined) return;
  if (!step && !isObject(value)) return yield { path, value };
  for (const next of step && step.type !== 'any' ? [step] : stepsInto(value))
    yield* covered(valueAt(value, [next]), rest, [...path, next]);
}

/** Each key of a map counts by itself, so that a later revision can add one. A list at a path's end is one value. */
export function valuesIn(object: KubeObject, patterns: readonly FieldPath[]): Edit[] {
  const found = patterns.flatMap((pattern) => [...covered(object, pattern, [])]);
  return [...new Map(found.map((one) => [printPath(one.path), one])).values()];
}

/** Whether a value can be put at `path` by adding only maps. A list item that held nothing else would be invalid. */
export function hasPlaceFor(object: KubeObject, path: FieldPath): boolean {
  const inList = path.findLastIndex(({ type }) => type !== 'field') + 1;
  let parent = valueAt(object, path.slice(0, inList));
  if (parent === undefined) return false;
  for (const step of path.slice(inList)) {
    if (parent !== undefined && !isObject(parent)) return false;
    parent = step.type === 'field' ? fieldOf(parent, step.name) : undefined;
  }
  return true;
}

/** `object` with the values that `source` has at the patterns. */
export function withValuesFrom(object: KubeObject, source: KubeObject, patterns: readonly FieldPath[]): KubeObject {
  const edits = valuesIn(source, patterns).filter(({ path }) => hasPlaceFor(object, path));
  return withValuesAt(object, edits);
}
