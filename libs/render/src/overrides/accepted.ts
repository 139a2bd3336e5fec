// An accepted edit is an override that remembers its paths, so that each can lapse alone.
import {
  fieldOf,
  groupKindOf,
  indexIn,
  isObject,
  jsonEqual,
  parsePath,
  printPath,
  Problem,
  valueAt,
  withField,
  type FieldPath,
  type Json,
  type JsonObject,
  type KubeObject,
  type ListKeys,
  type ObjectRef,
  type Override,
  type Spec,
  type Step,
  type Target,
} from '@plumbline/model';
import { DELETE_FROM, isDirective } from './directives';

function holdsDirective(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([name, inner]) => isDirective(name) || holdsDirective(inner));
}

/** The patch that leaves exactly this value, whatever was there. */
function exactly(value: Json | undefined): Json {
  if (Array.isArray(value)) return [{ $patch: 'replace' }, ...value];
  return isObject(value) ? { $patch: 'replace', ...value } : (value ?? null);
}

/** The fields by which an item of a patch says which item it means. */
function headOf(step: Step): JsonObject {
  return step.type === 'item' ? step.keys : { $index: step.type === 'index' ? step.index : 0 };
}

/** `patch` with the instruction for `path` set, or, where `edit` is undefined, taken out with all that it alone needed. */
function withEdit(
  patch: Json | undefined,
  path: FieldPath,
  edit: { value: Json | undefined } | undefined,
): Json | undefined {
  const [step, next] = path;
  if (!step) return edit && exactly(edit.value);

  if (step.type === 'field') {
    let map = isObject(patch) ? patch : {};
    if (next?.type === 'member') {
      const target = edit && (edit.value === undefined ? DELETE_FROM + step.name : step.name);
      for (const name of [step.name, DELETE_FROM + step.name]) {
        const others = [fieldOf(map, name) ?? []].flat().filter((member) => member !== next.value && !isObject(member));
        const members = name === target ? [...others, next.value] : others;
        const marker = name === step.name ? [{ $patch: 'merge' }] : [];
        map = withField(map, name, members.length > 0 ? [...marker, ...members] : undefined);
      }
    } else {
      map = withField(map, step.name, withEdit(fieldOf(map, step.name), path.slice(1), edit));
    }
    return Object.keys(map).length > 0 ? map : undefined;
  }

  const head = headOf(step);
  const list = Array.isArray(patch) ? patch : [];
  const at = indexIn(list, { type: 'item', keys: head as Record<string, string> });
  let body: Json | undefined;
  if (next?.type === 'field') body = withEdit(list[at], path.slice(1), edit);
  else if (!next && edit && edit.value === undefined) body = { $patch: 'delete' };
  else if (!next && isObject(edit?.value)) body = exactly(edit.value);
  else body = withField({}, '$value', withEdit(fieldOf(list[at], '$value'), path.slice(1), edit));
  const item = { ...head, ...(body as JsonObject | undefined) };
  const kept = Object.keys(item).length > Object.keys(head).length ? [item] : [];
  const items = at < 0 ? [...list, ...kept] : list.toSpliced(at, 1, ...kept);
  return items.length > 0 ? items : undefined;
}

/** The paths tell the keys of their lists, so the override merges the same way with or without a schema. */
function keysAlong(paths: FieldPath[]): ListKeys | undefined {
  const entries = paths.flatMap((path) =>
    path.flatMap((step, at) => {
      const list = path.slice(0, at).map((one): Step => (one.type === 'field' ? one : { type: 'any' }));
      return step.type === 'item' ? [[printPath(list), Object.keys(step.keys)] as const] : [];
    }),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The override that makes `edits` the desired state. An undefined value is a removal. */
export function acceptedOverride(
  { apiVersion, kind, namespace, name }: ObjectRef,
  edits: { path: FieldPath; value: Json | undefined }[],
  reason: string,
): Override {
  for (const { path, value } of edits) {
    if (path.length === 0)
      throw new Problem('Conflict', 'to accept that a child is gone, remove it from the manifests');
    if (holdsDirective(value) || path.some((step) => step.type === 'field' && isDirective(step.name))) {
      throw new Problem(
        'Conflict',
        `${printPath(path)} holds a key that a patch takes as a directive; edit the manifests`,
      );
    }
  }
  const patch = edits.reduce<Json | undefined>((built, edit) => withEdit(built, edit.path, edit), undefined);
  const paths = edits.map(({ path }) => path);
  const keys = keysAlong(paths);
  return {
    target: { apiVersion, kind, ...(namespace && { namespace }), name },
    patch: isObject(patch) ? patch : {},
    ...(keys && { keys }),
    accepted: { reason, paths: paths.map(printPath) },
  };
}

function childIn({ manifests = [], namespace }: Spec, target: Target): KubeObject | undefined {
  const groupKind = groupKindOf({ apiVersion: target.apiVersion ?? '', kind: target.kind ?? '' });
  return manifests.find(
    (object) =>
      object.metadata.name === target.name &&
      groupKindOf(object) === groupKind &&
      (target.namespace === undefined || target.namespace === (object.metadata.namespace ?? namespace)),
  );
}

/** The manifests changed the value, dropped an item on the way to it, or moved one that goes by its position. */
function hasLapsed(path: FieldPath, before: KubeObject, after: KubeObject): boolean {
  const losesItem = (step: Step, at: number): boolean => {
    const [item, list] = [valueAt(before, path.slice(0, at + 1)), valueAt(after, path.slice(0, at))];
    if (step.type === 'field' || item === undefined) return false;
    const now = valueAt(list, [step]);
    if (now === undefined || step.type !== 'index') return now === undefined;
    const { length } = valueAt(before, path.slice(0, at)) as Json[];
    return (
      !jsonEqual(item, now) &&
      Array.isArray(list) &&
      (list.length !== length || list.some((one) => jsonEqual(one, item)))
    );
  };
  return !jsonEqual(valueAt(before, path), valueAt(after, path)) || path.some(losesItem);
}

/** Drops each accepted path that the manifests changed between two specs, and an override that has none left. */
export function withoutLapsed(overrides: Override[], before: Spec, after: Spec): Override[] {
  return overrides.flatMap((override) => {
    const { accepted, target } = override;
    const was = accepted && after.manifests && childIn(before, target);
    if (!was) return [override];
    const is = childIn(after, target);
    const lapsed = accepted.paths.filter((path) => !is || hasLapsed(parsePath(path), was, is));
    const patch = lapsed.reduce<Json | undefined>(
      (rest, path) => withEdit(rest, parsePath(path), undefined),
      override.patch,
    );
    if (!is || !isObject(patch)) return [];
    const paths = accepted.paths.filter((path) => !lapsed.includes(path));
    return [{ ...override, target: { ...target, apiVersion: is.apiVersion }, patch, accepted: { ...accepted, paths } }];
  });
}
