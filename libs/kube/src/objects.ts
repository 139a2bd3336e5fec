// Reads and writes of objects, as raw JSON.
import { z } from 'zod';
import {
  FIELD_MANAGER,
  isObject,
  mapPaced,
  refOf,
  type Json,
  type JsonObject,
  type KubeObject,
  type ObjectRef,
} from '@plumbline/model';
import type { Connection } from './connection';
import { apiPathOf, type Resource } from './discovery';
import { failedWith, KubeError } from './kube-error';
import { objectOfReply, parseReply, refuseIfCut } from './replies';
import type { KubeRequest } from './transport';

/** Applying with this version creates the object if it is absent, and is a conflict otherwise. */
const ONLY_IF_ABSENT = '1';
const APPLY = 'application/apply-patch+yaml';
const PAGE_SIZE = 250;
const MAX_PAGES = 5000;

export interface WriteOptions {
  dryRun?: boolean;
  subresource?: 'status';
  /** Throws if the write may no longer be sent. */
  beforeSend?: () => void;
}

export interface Selection {
  apiVersion: string;
  kind: string;
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export function collectionPath(resource: Resource, namespace: string | undefined): string {
  const namespacePath = resource.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${apiPathOf(resource.apiVersion)}${namespacePath}/${resource.plural}`;
}

export function queryOf(parameters: Record<string, string | number | boolean | undefined>): string {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length
    ? `?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join('&')}`
    : '';
}

async function requestObject(
  connection: Connection,
  ref: ObjectRef,
  request: Omit<KubeRequest, 'path'>,
  suffix = '',
  beforeSend?: () => void,
): Promise<unknown> {
  const resource = await connection.discovery.require(ref.apiVersion, ref.kind);
  const name = request.verb === 'create' ? '' : `/${encodeURIComponent(ref.name)}`;
  const path = collectionPath(resource, ref.namespace) + name + suffix;
  try {
    return await connection.send({ ...request, path, asked: { plural: resource.plural, name: ref.name } }, beforeSend);
  } catch (error) {
    if (failedWith(error, 'KindNotFound')) connection.discovery.forget(ref.apiVersion);
    throw error;
  }
}

async function write(
  connection: Connection,
  ref: ObjectRef,
  request: Omit<KubeRequest, 'path'>,
  options: WriteOptions,
): Promise<KubeObject> {
  const query = queryOf({
    fieldManager: FIELD_MANAGER,
    force: request.verb === 'apply',
    dryRun: options.dryRun && 'All',
  });
  const suffix = (options.subresource ? `/${options.subresource}` : '') + query;
  return objectOfReply(await requestObject(connection, ref, request, suffix, options.beforeSend), ref);
}

/** Undefined only where the server says that this very object, or its namespace, is absent. */
export async function getObject(connection: Connection, ref: ObjectRef): Promise<KubeObject | undefined> {
  try {
    return objectOfReply(await requestObject(connection, ref, { verb: 'get' }), ref);
  } catch (error) {
    if (failedWith(error, 'NotFound', 'NamespaceNotFound')) return undefined;
    throw error;
  }
}

/** The server reads an apply as YAML, which refuses or folds these characters unless they are escaped. */
function asYaml(object: Json): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(object).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}

/** A forced apply that succeeds only on `live` as it was read, or, without one, only where nothing exists. */
export async function applyObject(
  connection: Connection,
  object: KubeObject,
  live: KubeObject | undefined,
  options: WriteOptions = {},
): Promise<KubeObject> {
  refuseIfCut(object);
  const { uid, resourceVersion = ONLY_IF_ABSENT } = live?.metadata ?? {};
  const body = asYaml({ ...object, metadata: { ...object.metadata, uid, resourceVersion } });
  return write(connection, refOf(object), { verb: 'apply', body, contentType: APPLY }, options);
}

/** A merge patch that succeeds only on `live` as it was read. */
export function patchObject(
  connection: Connection,
  live: KubeObject,
  patch: JsonObject,
  options: WriteOptions = {},
): Promise<KubeObject> {
  const { uid, resourceVersion } = live.metadata;
  const body = JSON.stringify({ ...patch, metadata: { ...(patch.metadata as JsonObject), uid, resourceVersion } });
  return write(connection, refOf(live), { verb: 'patch', body, contentType: 'application/merge-patch+json' }, options);
}

/** Puts `object` in place of the live one whose resourceVersion it has. It needs only the `patch` permission. */
export async function replaceObject(
  connection: Connection,
  object: KubeObject,
  options: WriteOptions,
): Promise<KubeObject> {
  if (!options.dryRun) refuseIfCut(object);
  const body = JSON.stringify([{ op: 'replace', path: '', value: object }]);
  return write(connection, refOf(object), { verb: 'patch', body, contentType: 'application/json-patch+json' }, options);
}

/** What the server would make of `object` in place of the live one. */
export function dryRunReplace(connection: Connection, object: KubeObject): Promise<KubeObject> {
  return replaceObject(connection, object, { dryRun: true });
}

export function createObject(
  connection: Connection,
  object: KubeObject,
  options: WriteOptions = {},
): Promise<KubeObject> {
  return write(connection, refOf(object), { verb: 'create', body: JSON.stringify(object) }, options);
}

/** A forced apply with no precondition, for what is ours alone and no child: an Event, a status. */
export function applyOwn(connection: Connection, object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
  return write(connection, refOf(object), { verb: 'apply', body: asYaml(object), contentType: APPLY }, options);
}

/** Deletes `live` as it was read, and returns what is left of it. Without the background policy, a Job would orphan its pods. */
export async function deleteObject(
  connection: Connection,
  live: KubeObject,
  options: WriteOptions = {},
): Promise<KubeObject | undefined> {
  const { uid, resourceVersion } = live.metadata;
  const body = JSON.stringify({ propagationPolicy: 'Background', preconditions: { uid, resourceVersion } });
  const reply = await requestObject(connection, refOf(live), { verb: 'delete', body }, '', options.beforeSend);
  if (isObject(reply) && reply.kind === 'Status') return undefined;
  // The delete has been taken, so a failed read must not look like its failure.
  const left = await getObject(connection, refOf(live)).catch(() => live);
  return left?.metadata.uid === uid ? left : undefined;
}

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string().max(253), continue: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});

export async function* listPages(
  connection: Connection,
  selection: Selection,
): AsyncGenerator<{ objects: KubeObject[]; resourceVersion: string }> {
  const { labelSelector, fieldSelector } = selection;
  const resource = await connection.discovery.require(selection.apiVersion, selection.kind);
  let limit = PAGE_SIZE;
  let next: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const path =
      collectionPath(resource, selection.namespace) + queryOf({ labelSelector, fieldSelector, limit, continue: next });
    let reply: unknown;
    try {
      reply = await connection.send({ verb: 'list', path });
    } catch (error) {
      if (!failedWith(error, 'ReplyTooLarge') || limit === 1) throw error;
      limit = Math.ceil(limit / 8);
      continue;
    }
    const { metadata, items } = parseReply(pageSchema, reply);
    yield {
      objects: await mapPaced(items ?? [], (item) => objectOfReply(item, selection)),
      resourceVersion: metadata.resourceVersion,
    };
    next = metadata.continue;
    if (!next) return;
  }
  throw new KubeError('ReplyTooLarge', `a list is over the limit of ${MAX_PAGES} pages`);
}

/** Stops once it has `most` objects, so a caller that asks for one more than it takes can tell an excess. */
export async function listObjects(connection: Connection, selection: Selection, most: number): Promise<KubeObject[]> {
  const found: KubeObject[] = [];
  for await (const { objects } of listPages(connection, selection)) {
    found.push(...objects);
    if (found.length >= most) break;
  }
  return found.slice(0, most);
}
