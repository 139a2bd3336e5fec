// From the paths of `setOnce` to the single values that they cover in an object.
import {
  field,
  fieldOf,
  invalid,
  isObject,
  matchesTarget,
  parsePath,
  printPath,
  refOf,
  setOncePathOf,
  shortNameOf,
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

/** These bound the work that a spec can ask for: in all, and for one object, which is done in one turn of the event loop. */
const MAX_MATCHED_PATHS = 500_000;
const MAX_STEPS = 100_000;

/** For one pass over a spec's children. */
export class SetOnceRules {
  private matchedPaths = 0;
  private readonly entries: { target: ObjectMatcher; paths: FieldPath[] }[];

  constructor(setOnce: readonly SetOnce[]) {
    this.entries = setOnce.map(({ target, paths }) => ({ target, paths: paths.map(parsePath) }));
  }

  patternsFor(ref: ObjectRef & { id?: string }): FieldPath[] {
    const matching = this.entries.filter(({ target }) => matchesTarget(target, ref));
    this.matchedPaths += matching.reduce((sum, { paths }) => sum + paths.length, 0);
    if (this.matchedPaths > MAX_MATCHED_PATHS)
      throw invalid('.setOnce', `its paths, counted for each child, are over the limit of ${MAX_MATCHED_PATHS}`);
    return matching.flatMap(({ paths }) => paths.map((path) => setOncePathOf(ref, path)));
  }
}

function stepsInto(value: Json): Step[] {
  if (Array.isArray(value)) return stepsToItems(value);
  return isObject(value) ? Object.keys(value).map(field) : [];
}

/** Each key of a map counts by itself, so that a later revision can add one. A list at a path's end is one value. */
export function valuesIn(object: KubeObject, patterns: readonly FieldPath[]): Edit[] {
  const found = new Map<string, Edit>();
  let steps = 0;
  const visit = (value: Json | undefined, pattern: FieldPath, path: FieldPath): void => {
    if (++steps > MAX_STEPS) throw invalid('.setOnce', `covers too many values of ${shortNameOf(refOf(object))}`);
    if (value === undefined) return;
    const step = pattern[path.length];
    if (!step && !isObject(value)) return void found.set(printPath(path), { path, value });
    for (const next of step && step.type !== 'any' ? [step] : stepsInto(value))
      visit(valueAt(value, [next]), pattern, [...path, next]);
  };
  for (const pattern of patterns) visit(object, pattern, []);
  return [...found.values()];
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
