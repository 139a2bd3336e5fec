// A workspace's server is not trusted: what it sends is checked here before anything reads it.
import { z } from 'zod';
import { isObject, nestsWithin, type KubeObject } from '@plumbline/model';
import { KubeError } from './kube-error';

const malformed = (): KubeError => new KubeError('Unreachable', 'the reply is not what a Kubernetes API server sends');

export function parseReply<T>(schema: z.ZodType<T>, reply: unknown): T {
  const { success, data } = schema.safeParse(reply);
  if (!success) throw malformed();
  return data;
}

/** Far above any real object, and far below what would exhaust the stack of the code that walks one. */
const MAX_DEPTH = 500;

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** Empties the lists and maps at the limit. The object then still shows its edit, and costs its neighbours nothing. */
function cutBelow(value: Record<string, unknown>, depth: number): void {
  for (const key in value) {
    const inner = value[key];
    if (!isContainer(inner)) continue;
    if (depth > 1) cutBelow(inner, depth - 1);
    else value[key] = Array.isArray(inner) ? [] : {};
  }
}

/** A value that reaches the limit may have been cut as it was read. Writing it back would lose the rest. */
export function refuseIfCut(object: KubeObject): void {
  if (!nestsWithin(object, MAX_DEPTH))
    throw new KubeError('Invalid', `it holds an allowed value that is nested over the limit of ${MAX_DEPTH} deep`);
}

/** In managedFields, the key of a list's item holds JSON. */
function isSoundKey(key: string): boolean {
  if (!key.startsWith('k:') && !key.startsWith('v:')) return true;
  try {
    const value: unknown = JSON.parse(key.slice(2));
    return key.startsWith('v:') || isObject(value);
  } catch {
    return false;
  }
}

function hasSoundKeys(fields: unknown): boolean {
  if (!isObject(fields)) return true;
  for (const key in fields) if (!isSoundKey(key) || !hasSoundKeys(fields[key])) return false;
  return true;
}

const token = z.string().regex(/^[\x20-\x7e]{1,253}$/);
const strings = z.record(z.string(), z.string()).optional();
const entrySchema = z.object({
  manager: z.string().max(256).optional(),
  operation: token.optional(),
  fieldsV1: z.unknown().refine(hasSoundKeys).optional(),
});
const objectSchema = z.compile(
  z.object({
    metadata: z.object({
      name: z.string(),
      uid: token,
      resourceVersion: token,
      labels: strings,
      annotations: strings,
      finalizers: z.array(z.string()).optional(),
      ownerReferences: z.array(z.custom(isObject)).optional(),
      managedFields: z.array(entrySchema).optional(),
    }),
  }),
  { strict: true },
);

/** The items of a built-in list name no kind, so it is taken from the request. */
export function objectOfReply(reply: unknown, { apiVersion, kind }: { apiVersion: string; kind: string }): KubeObject {
  if (isContainer(reply)) cutBelow(reply, MAX_DEPTH);
  if (!z.validate(objectSchema, reply)) throw malformed();
  return Object.assign(reply as KubeObject, { apiVersion, kind });
}

/** Resource versions of one kind are increasing integers. Anything else counts as newer, which costs only a comparison. */
export function isNewer(version: string | undefined, than: string | undefined): boolean {
  if (!version || !than || !/^\d+$/.test(version + than)) return true;
  return version.length === than.length ? version > than : version.length > than.length;
}
