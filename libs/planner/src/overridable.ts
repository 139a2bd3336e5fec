// Whoever may create a root acts with the workspace's credential, so its overrides reach only the published paths.
// The check is on what a merge has changed, never on its patch: directives, keys and atomic lists all change more than they name.
import { covers, fieldOf, invalid, isObject, jsonEqual, parsePath, printPath, withField } from '@plumbline/model';
import type { FieldPath, Json, JsonObject, Scalar, Step } from '@plumbline/model';

/** Whether the step of a pattern names this item of a list. */
function namesItem(step: Step, item: Json, index: number): boolean {
  const own: Step = isObject(item)
    ? { type: 'item', keys: item as Record<string, Scalar> }
    : { type: 'member', value: item as Scalar };
  return covers([step], [own]) || covers([step], [{ type: 'index', index }]);
}

function fieldsNamed(step: Step, object: JsonObject): string[] {
  if (step.type === 'any') return Object.keys(object);
  return step.type === 'field' ? [step.name] : [];
}

/** `value` without what the pattern covers, and without the parents that this leaves empty. */
function without(value: Json | undefined, [step, ...rest]: FieldPath): Json | undefined {
  if (!step) return undefined;
  if (Array.isArray(value)) {
    const items = value.flatMap((item, index) => {
      const left = namesItem(step, item, index) ? without(item, rest) : item;
      // An item stays, however empty, unless the pattern ends at it: adding one is more than changing its field.
      return left === undefined && !rest.length ? [] : [left === undefined ? {} : left];
    });
    return items.length ? items : undefined;
  }
  if (!isObject(value)) return value;
  const left = fieldsNamed(step, value).reduce(
    (object, name) => withField(object, name, without(fieldOf(object, name), rest)),
    value,
  );
  return Object.keys(left).length ? left : undefined;
}

function firstDifference(a: Json | undefined, b: Json | undefined): FieldPath {
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    const index = a.findIndex((item, at) => !jsonEqual(item, b[at]));
    return [{ type: 'index', index }, ...firstDifference(a[index], b[index])];
  }
  if (!isObject(a) || !isObject(b)) return [];
  const name = Object.keys({ ...a, ...b }).find((one) => !jsonEqual(fieldOf(a, one), fieldOf(b, one)))!;
  return [{ type: 'field', name }, ...firstDifference(fieldOf(a, name), fieldOf(b, name))];
}

export function checkOverridable(before: JsonObject, after: JsonObject, overridable: string[]): void {
  const patterns = overridable.map(parsePath);
  const lockedBefore = patterns.reduce<Json | undefined>(without, before);
  const lockedAfter = patterns.reduce<Json | undefined>(without, after);
  if (jsonEqual(lockedBefore, lockedAfter)) return;
  const allowed = overridable.join(', ') || 'none';
  throw invalid(
    '.overrides',
    `they change ${printPath(firstDifference(lockedBefore, lockedAfter))}, and the overridable paths are ${allowed}`,
  );
}
