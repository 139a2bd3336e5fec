// The one gate for Secret values. Whatever leaves for a reply, record, Event, log or trace passes it, on a copy.
import type { Override, Spec } from './composition';
import type { Change } from './drift-record';
import { valueAt, withValueAt } from './field-access';
import { covers, fields, parsePath, reachesInto, type FieldPath } from './field-path';
import { isObject, type Json } from './json';
import type { KubeObject } from './kube-object';
import { storableText } from './text';

export const MASK = '[redacted by plumbline]';

const MAX_MESSAGE_LENGTH = 800;
const SECRET_VALUES = [fields('data'), fields('stringData')];

/** Annotations in which other tools keep a copy of the whole object. */
const COPIES = [
  'kubectl.kubernetes.io/last-applied-configuration',
  'kapp.k14s.io/original',
  'objectset.rio.cattle.io/applied',
].map((name) => fields('metadata', 'annotations', name));

/** The paths of an object whose values never leave. `derived` are those that a blueprint filled from a Secret. */
export function secretPathsOf({ kind }: { kind: string }, derived: readonly string[] = []): FieldPath[] {
  return [...COPIES, ...(kind === 'Secret' ? SECRET_VALUES : []), ...derived.map(parsePath)];
}

/** Keys stay, so that a record can say which of them changed. */
function mask(value: Json | undefined): Json | undefined {
  if (value === undefined || value === null) return value;
  if (!isObject(value)) return MASK;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, key === '$patch' ? inner : mask(inner)]));
}

/** Redacts `value`, which stands at `path` in its object. */
export function redact<T extends Json | undefined>(value: T, secrets: readonly FieldPath[], path: FieldPath = []): T {
  // A list item goes by its index in one path and by its keys in another, so any item counts.
  const loose = secrets.map((secret) =>
    secret.map((step) => (step.type === 'field' ? step : ({ type: 'any' } as const))),
  );
  if (loose.some((secret) => covers(secret, path))) return mask(value) as T;
  const below = loose.filter((secret) => reachesInto(secret, path));
  return below.reduce<Json | undefined>((inner, secret) => maskBelow(inner, secret.slice(path.length)), value) as T;
}

function maskBelow(value: Json | undefined, [step, ...rest]: FieldPath): Json | undefined {
  if (!step) return mask(value);
  if (step.type === 'any') return Array.isArray(value) ? value.map((item) => maskBelow(item, rest) ?? null) : value;
  const inner = valueAt(value, [step]);
  return value === undefined || inner === undefined ? value : withValueAt(value, [step], maskBelow(inner, rest));
}

export function redactChange(change: Change, secrets: readonly FieldPath[]): Change {
  const path = parsePath(change.path);
  return { ...change, expected: redact(change.expected, secrets, path), found: redact(change.found, secrets, path) };
}

/** `secretValues` are the paths of a blueprint's values that reach a Secret. */
export function redactSpec(spec: Spec, secretValues: readonly string[] = []): Spec {
  const mayHoldSecret = !spec.manifests || spec.manifests.some(({ kind }) => kind === 'Secret');
  const redactOverride = (override: Override): Override => {
    const kind = override.target.kind ?? (mayHoldSecret ? 'Secret' : '');
    return { ...override, patch: redact(override.patch, secretPathsOf({ kind })) };
  };
  return {
    ...spec,
    manifests: spec.manifests?.map((object) => redact(object, secretPathsOf(object))),
    values: redact(spec.values, secretValues.map(parsePath)),
    overrides: spec.overrides?.map(redactOverride),
  };
}

function leavesAt(value: Json | undefined, [step, ...rest]: FieldPath): string[] {
  if (value === undefined || value === null) return [];
  if (step?.type === 'field') return leavesAt(valueAt(value, [step]), rest);
  if (step) return Array.isArray(value) ? value.flatMap((item) => leavesAt(item, rest)) : [];
  return typeof value === 'object' ? Object.values(value).flatMap((inner) => leavesAt(inner, [])) : [String(value)];
}

/** The ways in which an API server or a webhook may quote a value. */
function spellingsOf(value: string): string[] {
  const forms = [value, Buffer.from(value, 'base64').toString(), Buffer.from(value).toString('base64')];
  return forms.flatMap((form) => [form, JSON.stringify(form).slice(1, -1), Buffer.from(form).join(', ')]);
}

/** Redacts what an API server said about `objects`, which may quote their values. */
export function redactText(
  text: string,
  objects: readonly (KubeObject | undefined)[],
  secrets: readonly FieldPath[],
): string {
  const values = objects.flatMap((object) => secrets.flatMap((path) => leavesAt(object, path)));
  const spellings = values.flatMap(spellingsOf).filter((spelling) => spelling.length >= 4);
  const longestFirst = spellings.sort((a, b) => b.length - a.length);
  // The mask goes in last, or a value such as "line" would be found in the mask of another.
  const pieces = longestFirst.reduce((rest, spelling) => rest.flatMap((piece) => piece.split(spelling)), [text]);
  const redacted = pieces.join(MASK);
  // The server quotes a whole value before it says what is wrong with it, so a long text loses its middle.
  const half = MAX_MESSAGE_LENGTH / 2 - 1;
  const isLong = redacted.length > MAX_MESSAGE_LENGTH;
  return storableText(isLong ? `${redacted.slice(0, half)}…${redacted.slice(-half)}` : redacted, MAX_MESSAGE_LENGTH);
}
