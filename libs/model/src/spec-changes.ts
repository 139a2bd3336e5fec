// What a revision changes in a spec, apart from its manifests. The entries of the children tell of those.
import type { Spec } from './composition';
import type { Change } from './drift-record';
import { valueAt } from './field-access';
import { field, printPath, type FieldPath } from './field-path';
import { fieldOf, isObject, jsonEqual, type Json, type JsonObject } from './json';
import { readNeighbours } from './passwords/in-values';
import type { ExactChange } from './recording';
import { redactSpec, withoutAcceptedPasswords } from './redaction';

/** A new composition's entry lists how it differs from this. */
const DEFAULTS: Spec = { namespace: 'default', mode: 'revert', adopt: false };

/** `source` is a field of the entry itself. */
const comparedPart = ({ manifests, source, ...rest }: Spec): Spec => rest;

/** A list is one value, so that an item which is put in does not change all those after it. Overrides are too large for that. */
function* differingPaths(before: Json | undefined, after: Json | undefined, path: FieldPath): Generator<FieldPath> {
  if (jsonEqual(before, after)) return;
  const isOverrides = path.length === 1 && printPath(path) === '.overrides';
  if (isOverrides) {
    const [earlier = [], later = []] = [before, after] as (Json[] | undefined)[];
    for (let index = 0; index < Math.max(earlier.length, later.length); index++)
      if (!jsonEqual(earlier[index], later[index])) yield [...path, { type: 'index', index }];
  } else if (isObject(before ?? {}) && isObject(after ?? {}) && before !== null && after !== null) {
    for (const name of new Set(Object.keys({ ...(before as JsonObject), ...(after as JsonObject) })))
      yield* differingPaths(fieldOf(before, name), fieldOf(after, name), [...path, field(name)]);
  } else {
    yield path;
  }
}

/** How some fields of two specs differ, each as a whole. They hold no secret. */
export function changesOfFields<T extends object>(before: T, after: T, names: readonly (keyof T & string)[]): Change[] {
  return names.flatMap((name) => {
    const [found, expected] = [before[name], after[name]] as (Json | undefined)[];
    if (jsonEqual(found, expected)) return [];
    return {
      path: printPath([field(name)]),
      change: typeOfChange(found, expected),
      expected,
      found,
      manager: null,
      operation: null,
    };
  });
}

const typeOfChange = (found: Json | undefined, expected: Json | undefined): Change['change'] =>
  found === undefined ? 'added' : expected === undefined ? 'removed' : 'changed';

/**
 * As for a child, `expected` is what is wanted now and `found` what stood there. By default all `values` are masked: only
 * their blueprint knows which of them reach a Secret, and its next version may send another there.
 */
export function* changesOfSpec(previous: Spec | undefined, next: Spec, secretValues = ['.']): Generator<ExactChange> {
  const specs = [previous ?? DEFAULTS, next].map(comparedPart);
  const [before, after] = specs as unknown as JsonObject[];
  const shown = specs.map((spec) => withoutAcceptedPasswords(redactSpec(spec, secretValues)) as unknown as JsonObject);
  for (const path of differingPaths(before, after, [])) {
    const [found, expected] = shown.map((spec) => valueAt(spec, path));
    const change = typeOfChange(found, expected);
    const isPassword = readNeighbours(path, shown).isPassword || undefined;
    yield { path: printPath(path), change, expected, found, manager: null, operation: null, isPassword };
  }
}
