// Keeps a composition's `setOnce` in step with what its chart generates.
import {
  covers,
  jsonEqual,
  matchesTarget,
  parsePath,
  printPath,
  refIn,
  refOf,
  setOncePathOf,
  valueAt,
} from '@plumbline/model';
import type { FieldPath, Json, KubeObject, ObjectMatcher, SetOnce } from '@plumbline/model';
import { keyOf, nameOf, type Varying } from './differences';

const PATHS_IN_ENTRY = 100;

/** One render, in the namespace that its objects get where they name none. */
export interface Render {
  objects: KubeObject[];
  namespace: string;
}

/** A path of an entry of `setOnce`. */
export interface KeptPath {
  entry: SetOnce;
  path: string;
}

function isTarget({ target }: SetOnce, object: KubeObject, namespace: string): boolean {
  const ref = { ...refIn(object, namespace), name: nameOf(object) };
  return matchesTarget(target, ref);
}

const pathIn = (object: KubeObject, text: string): FieldPath => setOncePathOf(refOf(object), parsePath(text));

/** A pattern may name a list's item otherwise than the comparison has, as by position or by another key. */
function coversIn(object: KubeObject, pattern: FieldPath, path: FieldPath): boolean {
  const isSameItem = (at: number): boolean => {
    const item = valueAt(object, path.slice(0, at + 1));
    return path[at]!.type !== 'field' && valueAt(valueAt(object, path.slice(0, at)), [pattern[at]!]) === item;
  };
  return pattern.length <= path.length && pattern.every((step, at) => covers([step], [path[at]!]) || isSameItem(at));
}

export function uncovered(varying: Varying[], setOnce: SetOnce[], namespace: string): Varying[] {
  return varying.flatMap(({ object, paths }) => {
    const entries = setOnce.filter((entry) => isTarget(entry, object, namespace));
    const patterns = entries.flatMap((entry) => entry.paths.map((text) => pathIn(object, text)));
    const left = paths.filter((path) => !patterns.some((pattern) => coversIn(object, pattern, path)));
    return left.length ? [{ object, paths: left }] : [];
  });
}

/** The paths that cover nothing that varies. */
export function fixedPaths(varying: Varying[], setOnce: SetOnce[], namespace: string): KeptPath[] {
  return setOnce.flatMap((entry) => {
    const targeted = varying.filter(({ object }) => isTarget(entry, object, namespace));
    const varies = (text: string): boolean =>
      targeted.some(({ object, paths }) => paths.some((path) => coversIn(object, pathIn(object, text), path)));
    return entry.paths.filter((text) => !varies(text)).map((path) => ({ entry, path }));
  });
}

function valuesAt({ entry, path }: KeptPath, { objects, namespace }: Render): Record<string, Json | undefined> {
  const targeted = objects.filter((object) => isTarget(entry, object, namespace));
  return Object.fromEntries(targeted.map((object) => [keyOf(object), valueAt(object, pathIn(object, path))]));
}

export const isSameIn = (kept: KeptPath, a: Render, b: Render): boolean =>
  jsonEqual(valuesAt(kept, a), valuesAt(kept, b));

export function without(setOnce: SetOnce[], dropped: KeptPath[]): SetOnce[] {
  return setOnce.flatMap((entry) => {
    const paths = entry.paths.filter((path) => !dropped.some((one) => one.entry === entry && one.path === path));
    return paths.length ? [{ ...entry, paths }] : [];
  });
}

/** It names a namespace only where it must: charts give one to kinds that have none, and such a target would match nothing. */
function targetOf(object: KubeObject, { objects, namespace }: Render): ObjectMatcher {
  const target = { kind: object.kind, name: nameOf(object) };
  const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace ?? namespace;
  const isNamesake = (other: KubeObject): boolean =>
    other.kind === target.kind && nameOf(other) === target.name && namespaceOf(other) !== namespaceOf(object);
  return objects.some(isNamesake) ? { ...target, namespace: namespaceOf(object) } : target;
}

export function withGenerated(setOnce: SetOnce[], added: Varying[], render: Render): SetOnce[] {
  const entries = setOnce.map((entry) => ({ ...entry, paths: [...entry.paths] }));
  for (const { object, paths } of added) {
    const target = targetOf(object, render);
    const hasRoom = (entry: SetOnce): boolean =>
      entry.generated === true && entry.paths.length < PATHS_IN_ENTRY && jsonEqual(entry.target, target);
    for (const path of paths.map(printPath)) {
      const entry = entries.find(hasRoom);
      if (entry) entry.paths.push(path);
      else entries.push({ target, paths: [path], generated: true });
    }
  }
  return entries;
}
