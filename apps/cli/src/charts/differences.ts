// What differs between two renders of one chart, and so is generated.
import {
  field,
  fieldOf,
  groupKindOf,
  isObject,
  jsonEqual,
  printPath,
  stepsToItems,
  TARGET_ANNOTATION,
} from '@plumbline/model';
import type { FieldPath, Json, KubeObject } from '@plumbline/model';

export interface Varying {
  object: KubeObject;
  paths: FieldPath[];
}

export interface Differences {
  /** The values that can be kept. */
  varying: Varying[];
  /** Objects and maps that have a generated name or key, as texts that do not give it away. Nothing can keep those. */
  unstable: string[];
}

/** A hook may have only the start of a name. */
export const nameOf = ({ metadata }: KubeObject): string => metadata.name ?? String(metadata.generateName);

export function keyOf(object: KubeObject): string {
  const { namespace, annotations } = object.metadata;
  return JSON.stringify([annotations?.[TARGET_ANNOTATION], groupKindOf(object), namespace, nameOf(object)]);
}

interface Difference {
  path: FieldPath;
  /** The two maps have other keys. */
  isInKeys?: true;
}

function* differencesAt(a: Json | undefined, b: Json | undefined, path: FieldPath): Generator<Difference> {
  if (jsonEqual(a, b)) return;
  if (isObject(a) && isObject(b)) {
    if (!jsonEqual(Object.keys(a).sort(), Object.keys(b).sort())) yield { path, isInKeys: true };
    for (const name of Object.keys(a).filter((one) => Object.hasOwn(b, one)))
      yield* differencesAt(a[name], fieldOf(b, name), [...path, field(name)]);
  } else if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    const [steps, others] = [stepsToItems(a), stepsToItems(b)];
    const isSameItems = JSON.stringify(steps) === JSON.stringify(others);
    for (const [index, step] of steps.entries())
      yield* differencesAt(a[index], b[index], [...path, isSameItems ? step : { type: 'index', index }]);
  } else {
    yield { path };
  }
}

/** The name as far as the other render has it too, cut back to a whole word. */
function stableStart(object: KubeObject, others: KubeObject[]): string {
  const name = nameOf(object);
  const starts = [...name.matchAll(/[-.]/g)].map(({ index }) => name.slice(0, index + 1));
  const isShared = (start: string): boolean =>
    others.some((other) => other.kind === object.kind && nameOf(other).startsWith(start));
  return `${object.kind}/${starts.findLast(isShared) ?? ''}…`;
}

export function differencesOf(first: KubeObject[], second: KubeObject[]): Differences {
  const unmatched = new Map(second.map((object) => [keyOf(object), object]));
  const renamed: KubeObject[] = [];
  const varying: Varying[] = [];
  const unstable: string[] = [];
  for (const object of first) {
    const other = unmatched.get(keyOf(object));
    if (!unmatched.delete(keyOf(object))) {
      renamed.push(object);
      continue;
    }
    const found = [...differencesAt(object, other, [])];
    const paths = found.filter(({ isInKeys }) => !isInKeys).map(({ path }) => path);
    if (paths.length) varying.push({ object, paths });
    for (const { path } of found.filter(({ isInKeys }) => isInKeys))
      unstable.push(`${object.kind}/${nameOf(object)} has other keys in ${printPath(path)} at each render`);
  }
  const others = [...unmatched.values()];
  const names = [...renamed.map((one) => stableStart(one, others)), ...others.map((one) => stableStart(one, renamed))];
  return {
    varying,
    unstable: [...unstable, ...[...new Set(names)].map((name) => `${name} has another name at each render`)],
  };
}
