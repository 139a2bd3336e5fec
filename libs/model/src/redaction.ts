// The one gate for Secret values. Whatever leaves for a reply, record, Event, log or trace passes it, on a copy.
import type { Override, Spec } from './composition';
import type { Change } from './drift-record';
import { fields, parsePath, type FieldPath, type Step } from './field-path';
import { isObject, type Json, type JsonObject } from './json';
import { LAST_APPLIED_ANNOTATION, type KubeObject } from './kube-object';
import { MASK } from './mask';
import { maskUrls } from './passwords/forms';
import { maskText } from './passwords/in-text';
import { maskPath, maskValue, passwordsIn } from './passwords/in-values';
import { withoutQuotations } from './quotations';

/** Annotations in which other tools keep a copy of the whole object. */
const COPIES = [LAST_APPLIED_ANNOTATION, 'kapp.k14s.io/original', 'objectset.rio.cattle.io/applied'].map((name) =>
  fields('metadata', 'annotations', name),
);

const PATHS_OF_SECRET = [...COPIES, fields('data'), fields('stringData')];

/** The paths of an object whose values never leave. `derived` are those that a blueprint filled from a Secret. */
export function secretPathsOf({ kind }: { kind: string }, derived: readonly string[] = []): readonly FieldPath[] {
  // Most objects share one of two lists, and so its tree.
  const ofKind = kind === 'Secret' ? PATHS_OF_SECRET : COPIES;
  return derived.length ? [...ofKind, ...derived.map(parsePath)] : ofKind;
}

/** Keys stay, so that a record can say which of them changed. */
function mask(value: Json | undefined): Json | undefined {
  if (value === undefined || value === null) return value;
  if (!isObject(value)) return MASK;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, key === '$patch' ? inner : mask(inner)]));
}

/** Secret paths that share their beginnings, so that a lookup costs the same however many there are. */
interface SecretTree {
  isSecret?: true;
  fields: Map<string, SecretTree>;
  /** A list item goes by its index in one path and by its keys in another, so any item counts. */
  items?: SecretTree;
}

const trees = new WeakMap<readonly FieldPath[], SecretTree>();

function treeOf(secrets: readonly FieldPath[]): SecretTree {
  const known = trees.get(secrets);
  if (known) return known;
  const root: SecretTree = { fields: new Map() };
  for (const path of secrets) {
    let node = root;
    for (const step of path) {
      const next = (step.type === 'field' ? node.fields.get(step.name) : node.items) ?? { fields: new Map() };
      if (step.type === 'field') node.fields.set(step.name, next);
      else node.items = next;
      node = next;
    }
    node.isSecret = true;
  }
  trees.set(secrets, root);
  return root;
}

function below(node: SecretTree, step: Step): SecretTree[] {
  if (node.isSecret) return [node];
  return [step.type === 'field' ? node.fields.get(step.name) : undefined, node.items].filter((next) => !!next);
}

/** A copy of `value` in which `replace` has had each secret part. */
function mapSecrets(value: Json | undefined, node: SecretTree, replace: typeof mask): Json | undefined {
  const { isSecret, fields: named, items } = node;
  if (isSecret) return replace(value);
  if (Array.isArray(value)) return items ? value.map((item) => mapSecrets(item, items, replace) ?? null) : value;
  if (!isObject(value) || !named.size) return value;
  const copy = { ...value };
  for (const name of Object.keys(value)) {
    const next = named.get(name);
    if (next) copy[name] = mapSecrets(value[name], next, replace);
  }
  return copy;
}

/** Redacts `value`, which stands at `path` in its object. */
export function redact<T extends Json | undefined>(value: T, secrets: readonly FieldPath[], path: FieldPath = []): T {
  const nodes = path.reduce((found, step) => found.flatMap((node) => below(node, step)), [treeOf(secrets)]);
  return nodes.reduce<Json | undefined>((inner, node) => mapSecrets(inner, node, mask), value) as T;
}

/** A path spells out the members and keys by which it finds list items, and those may be secret. */
export function redactPath(path: FieldPath, secrets: readonly FieldPath[]): FieldPath {
  return path.map((step, at) => {
    if (step.type === 'member') return { ...step, value: redact(step.value, secrets, path.slice(0, at + 1)) };
    return step.type === 'item' ? { ...step, keys: redact(step.keys, secrets, path.slice(0, at + 1)) } : step;
  });
}

export function redactChange(change: Change, secrets: readonly FieldPath[]): Change {
  const path = parsePath(change.path);
  return { ...change, expected: redact(change.expected, secrets, path), found: redact(change.found, secrets, path) };
}

/** `secretValues` are the paths of a blueprint's values that reach a Secret. */
export function redactSpec(spec: Spec, secretValues: readonly string[] = []): Spec {
  const mayContainSecret = !spec.manifests || spec.manifests.some(({ kind }) => kind === 'Secret');
  const redactOverride = (override: Override): Override => {
    const kind = override.target.kind ?? (mayContainSecret ? 'Secret' : '');
    return { ...override, patch: redact(override.patch, secretPathsOf({ kind })) };
  };
  return {
    ...spec,
    manifests: spec.manifests?.map((object) => redact(object, secretPathsOf(object))),
    values: redact(spec.values, secretValues.map(parsePath)),
    overrides: spec.overrides?.map(redactOverride),
  };
}

/** The passwords that came into a spec by an accepted edit, whose record had masked them. */
export function acceptedPasswords({ overrides = [] }: Spec): Set<string> {
  return new Set(overrides.flatMap(({ accepted, patch }) => (accepted ? passwordsIn(patch) : [])));
}

export function withoutAcceptedPasswords(spec: Spec): Spec {
  const overrides = spec.overrides?.map((override) => {
    if (!override.accepted) return override;
    const { reason, paths } = override.accepted;
    const accepted = { ...override.accepted, reason: maskText(reason), paths: paths.map(maskPath) };
    return { ...override, patch: maskValue(override.patch) as JsonObject, accepted };
  });
  return { ...spec, overrides };
}

function leavesOf(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

function secretValuesIn(object: KubeObject, secrets: readonly FieldPath[]): string[] {
  const parts: (Json | undefined)[] = [];
  const rest = mapSecrets(object, treeOf(secrets), (part) => void parts.push(part));
  return [...parts.flatMap(leavesOf), ...passwordsIn(rest ?? null)];
}

/** Redacts what an API server said about `objects`, which may quote their Secret values and passwords. */
export function redactText(
  text: string,
  objects: readonly (KubeObject | undefined)[],
  secrets: readonly FieldPath[],
): string {
  const values = objects.flatMap((object) => (object ? secretValuesIn(object, secrets) : []));
  return maskUrls(withoutQuotations(text, new Set(values)));
}
