// Leaves of an object only what its author declared, so that Plumbline owns nothing else.
import {
  COMPOSITION_LABEL,
  field,
  HOLD_ANNOTATION,
  HOOK_RUN_ANNOTATION,
  invalid,
  isObject,
  LAST_APPLIED_ANNOTATION,
  LIMIT_ANNOTATION,
  MASK,
  OWNER_ANNOTATION,
  parseOrRefuse,
  printPath,
  WORKSPACE_LABEL,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@plumbline/model';
import { MASKED_VALUE } from '../text/document';
import { hookOf } from './hooks';
import { objectHeadSchema } from './object-head';
import { isSecret, withoutStringData } from './secret-data';

const SERVER_SET = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];

const UNDECLARED = {
  labels: [WORKSPACE_LABEL, COMPOSITION_LABEL],
  annotations: [
    OWNER_ANNOTATION,
    LIMIT_ANNOTATION,
    HOLD_ANNOTATION,
    HOOK_RUN_ANNOTATION,
    LAST_APPLIED_ANNOTATION,
    'deployment.kubernetes.io/revision',
    'deprecated.daemonset.template.generation',
    'kcp.io/cluster',
  ],
};

/** A copy with no null field. A null in a list stays, because it holds a position. */
function withoutNulls(value: Json, trail: (string | number)[]): Json {
  if (value === MASK) {
    const path = trail.map((part) =>
      typeof part === 'string' ? field(part) : { type: 'index' as const, index: part },
    );
    throw invalid(printPath(path), MASKED_VALUE);
  }
  if (typeof value !== 'object' || value === null) return value;
  const below = (inner: Json, part: string | number): Json => {
    trail.push(part);
    const copy = withoutNulls(inner, trail);
    trail.pop();
    return copy;
  };
  if (Array.isArray(value)) return value.map(below);
  // Spreading first makes `__proto__` an own field, which can then be assigned like any other.
  const copy = { ...value };
  for (const name of Object.keys(copy)) {
    const inner = copy[name];
    if (inner === null || inner === undefined) delete copy[name];
    else copy[name] = below(inner, name);
  }
  return copy;
}

function dropUndeclared(metadata: JsonObject): void {
  // An export's owners are UIDs of another time or place. The garbage collector would delete the child for them.
  if (metadata.uid || metadata.resourceVersion) delete metadata.ownerReferences;
  if (metadata.namespace === '') delete metadata.namespace;
  for (const name of SERVER_SET) delete metadata[name];
  for (const [name, keys] of Object.entries(UNDECLARED)) {
    const map = metadata[name];
    if (!isObject(map)) continue;
    for (const key of keys) delete map[key];
    if (Object.keys(map).length === 0) delete metadata[name];
  }
}

/** Every manifest has a name, so a hook that leaves its own to each run goes by its `generateName`. */
function nameHook(object: JsonObject): void {
  const { metadata } = object;
  if (!isObject(metadata) || metadata.name !== undefined || typeof metadata.generateName !== 'string') return;
  const named = { ...object, metadata: { ...metadata, name: metadata.generateName } };
  parseOrRefuse(objectHeadSchema, named);
  if (hookOf(named as KubeObject)) metadata.name = metadata.generateName;
}

/** Checks one object, and returns a copy without its status, server-set metadata, nulls and Plumbline's own marks. */
export function cleanObject({ status, ...declared }: JsonObject): KubeObject {
  const object = withoutNulls(declared, []) as JsonObject;
  if (isObject(object.metadata)) dropUndeclared(object.metadata);
  nameHook(object);
  parseOrRefuse(objectHeadSchema, object);
  return (isSecret(object) ? withoutStringData(object) : object) as KubeObject;
}
