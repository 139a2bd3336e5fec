// An accepted path lasts until the manifests change it.
import { canonicalJson, groupBy, groupKindOf, identityOfTarget, matchesTarget } from '@plumbline/model';
import { parsePath, Problem, refOf, valueAt } from '@plumbline/model';
import type { FieldPath, Json, KubeObject, Override, Spec, ObjectMatcher } from '@plumbline/model';
import { acceptedOverride, isAcceptable, withoutPaths } from './accepted';
import { applyOverride } from './apply-overrides';
import { itemize, type Edited } from './itemize';

/** Finds the manifest of an accepted edit's child. */
export function finderOf({ manifests = [], namespace }: Spec): (target: ObjectMatcher) => KubeObject | undefined {
  const byName = groupBy(manifests, ({ metadata }) => metadata.name);
  return (target) => {
    const groupKind = groupKindOf({ apiVersion: target.apiVersion ?? '', kind: target.kind ?? '' });
    return byName
      .get(target.name ?? '')
      ?.find(
        (object) =>
          groupKindOf(object) === groupKind &&
          (target.namespace === undefined || target.namespace === (object.metadata.namespace ?? namespace)),
      );
  };
}

/** Many paths may lead through one large value, which is written out only once. */
const texts = new WeakMap<object, string>();
const itemTexts = new WeakMap<Json[], Set<string | undefined>>();

function textOf(value: Json | undefined): string | undefined {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (!texts.has(value)) texts.set(value, canonicalJson(value));
  return texts.get(value);
}

function contains(list: Json[], item: Json): boolean {
  if (!itemTexts.has(list)) itemTexts.set(list, new Set(list.map(textOf)));
  return itemTexts.get(list)!.has(textOf(item));
}

/** Whether the manifests changed the value, dropped an item on the way to it, or moved one that goes by its position. */
function hasLapsed(path: FieldPath, before: KubeObject, after: KubeObject): boolean {
  let was: Json | undefined = before;
  let is: Json | undefined = after;
  for (const step of path) {
    const oldPart: Json | undefined = valueAt(was, [step]);
    const newPart: Json | undefined = valueAt(is, [step]);
    const passesItem = step.type !== 'field' && oldPart !== undefined;
    if (passesItem && newPart === undefined) return true;
    if (passesItem && step.type === 'index' && textOf(oldPart) !== textOf(newPart)) {
      // The position has another value now. That is another item if the list has another length, or has the old one elsewhere.
      const list = is as Json[];
      if (list.length !== (was as Json[]).length || contains(list, oldPart)) return true;
    }
    was = oldPart;
    is = newPart;
  }
  return textOf(was) !== textOf(is);
}

/**
 * An override may have accepted a list or a map whole, as release 0.1.0 did. Where the manifests now declare it
 * too, these are its parts that they leave alone.
 */
function survivorsOf(
  override: Override,
  lapsed: FieldPath[],
  was: KubeObject,
  is: KubeObject,
  { keys }: Spec,
): Edited[] {
  const declared = lapsed.filter((path) => valueAt(was, path) === undefined && typeof valueAt(is, path) === 'object');
  if (!declared.length) return [];
  try {
    const accepted = applyOverride(was, override, { keys });
    const parts = declared.flatMap((path) => itemize(was, { path, found: valueAt(accepted, path) }, { keys }));
    return parts.filter(({ path, found }) => found !== undefined && !hasLapsed(path, was, is));
  } catch (error) {
    if (error instanceof Problem) return []; // Only the workspace's schema could merge it.
    throw error;
  }
}

/** The overrides that were written by hand, and that come before the first accepted edit of this target. */
function writtenBefore(overrides: Override[], target: ObjectMatcher): Override[] {
  const at = overrides.findIndex((one) => one.accepted && identityOfTarget(one.target) === identityOfTarget(target));
  return overrides.slice(0, at < 0 ? undefined : at).filter(({ accepted }) => !accepted);
}

/** One that only the workspace's schema could merge is passed over. */
function withWritten(object: KubeObject, target: ObjectMatcher, written: Override[], { keys }: Spec): KubeObject {
  const ref = { ...refOf(object), namespace: target.namespace };
  return written.reduce((merged, override) => {
    try {
      return matchesTarget(override.target, ref) ? applyOverride(merged, override, { keys }) : merged;
    } catch (error) {
      if (error instanceof Problem) return merged;
      throw error;
    }
  }, object);
}

/**
 * Drops each accepted path that changed between two specs, by the manifests or by an override that the edit would
 * otherwise hide, and an override that has none left. `overrides` are those of `after`.
 */
export function withoutLapsed(overrides: Override[], before: Spec, after: Spec): Override[] {
  const findBefore = finderOf(before);
  const findAfter = finderOf(after);
  return overrides.flatMap((override) => {
    const { accepted, target } = override;
    const was = accepted && after.manifests && findBefore(target);
    if (!was) return [override];
    const is = findAfter(target);
    if (!is) return [];
    const pairs = [[was, is] as const];
    const [earlier, later] = [writtenBefore(before.overrides ?? [], target), writtenBefore(overrides, target)];
    const wasAccepted = earlier.length < (before.overrides?.length ?? 0);
    if (wasAccepted && canonicalJson(earlier) !== canonicalJson(later))
      pairs.push([withWritten(was, target, earlier, before), withWritten(is, target, later, after)]);
    const lapsed = accepted.paths.filter((path) => pairs.some((pair) => hasLapsed(parsePath(path), ...pair)));
    const moved = { ...override, target: { ...target, apiVersion: is.apiVersion } };
    const rest = withoutPaths(moved, (path) => lapsed.includes(path));
    const survivors = survivorsOf(override, lapsed.map(parsePath), was, is, after);
    if (!survivors.length || !isAcceptable(survivors)) return rest;
    const ref = { apiVersion: is.apiVersion, kind: is.kind, namespace: target.namespace, name: is.metadata.name };
    return [...rest, acceptedOverride(ref, survivors, accepted)];
  });
}
