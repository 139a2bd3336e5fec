// Reads and writes of objects, as raw JSON.
import { z } from 'zod';
import {
  CREATE_MANAGER,
  FIELD_MANAGER,
  isObject,
  mapPaced,
  messageOf,
  refOf,
  type Json,
  type JsonObject,
  type KubeObject,
  type ObjectRef,
} from '@plumbline/model';
import type { Connection } from './connection';
import { apiPathOf, type Resource } from './discovery';
import { failedWith, following, KubeError } from './kube-error';
import { objectOfReply, parseReply, refuseIfCut } from './replies';
import { SLOW_MS } from './slots';
import { HungUp, type KubeRequest } from './transport';
import { causeOfSlowness } from './webhooks';
import { hearsWithdrawals } from './withdrawal';

/** Applying with this version creates the object if it is absent, and is a conflict otherwise. */
const ONLY_IF_ABSENT = '1';
/** How Calico's API server, and a server that passes the create on as kcp's virtual workspaces do, refuse that version. */
const REFUSES_VERSION = /resourceVersion.{0,80}(must|should) not be set (for a Create|on objects to be created)/i;
/**
 * An API server gives a write this long at most, with all its webhooks. As the request's `timeout`, it covers the time
 * in the server's queue too.
 */
const SERVER_TIMEOUT_S = 34;
/** For so long after it was sent a write can land, even if nobody waits for it any more. */
export const WRITE_LIFETIME_MS = (SERVER_TIMEOUT_S + 1) * 1000;
/** Longer, so that the server answers first. */
const WRITE_TIMEOUT_MS = 40_000;
const APPLY = 'application/apply-patch+yaml';
const PAGE_SIZE = 250;
const MAX_PAGES = 5000;

/** Hears of each write that has an object's version for its precondition. */
export interface Witness {
  /** It is about to be sent. The function is called at its end, with the version that it made if a reply has said so. */
  writing(live: KubeObject): (version: string | undefined) => void;
}

export interface WriteOptions {
  dryRun?: boolean;
  subresource?: 'status' | 'resize';
  /** In place of our own. */
  fieldManager?: string;
  /** Resolves when the write may be sent, and rejects if it no longer may. */
  beforeSend?: () => Promise<void>;
  /** Withdraws the request that is out, which then fails with `Expired` unless it has landed. */
  withdrawal?: AbortSignal;
  witness?: Witness;
  onWarning?: KubeRequest['onWarning'];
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
  let query = '';
  for (const name in parameters) {
    const value = parameters[name];
    if (value) query += `${query ? '&' : '?'}${name}=${encodeURIComponent(value)}`;
  }
  return query;
}

async function requestObject(
  connection: Connection,
  ref: ObjectRef,
  request: Omit<KubeRequest, 'path'>,
  suffix = '',
  beforeSend?: () => Promise<void>,
): Promise<unknown> {
  const resource = await connection.discovery.require(ref.apiVersion, ref.kind);
  const name = request.verb === 'create' ? '' : `/${encodeURIComponent(ref.name)}`;
  const path = collectionPath(resource, ref.namespace) + name + suffix;
  try {
    return await connection.send({ path, asked: { plural: resource.plural, name: ref.name }, ...request }, beforeSend);
  } catch (error) {
    if (failedWith(error, 'KindNotFound')) connection.discovery.forget(ref.apiVersion);
    throw error;
  }
}

/** Every write goes through here, also a dry run, since the server calls the same webhooks for it. */
async function requestWrite(
  connection: Connection,
  ref: ObjectRef,
  request: Omit<KubeRequest, 'path'>,
  { dryRun, subresource, fieldManager, beforeSend, withdrawal, onWarning }: WriteOptions,
): Promise<unknown> {
  const force = request.verb === 'apply';
  // For an apply, validation only parses the body again to find keys that occur twice, and ours has none.
  const fieldValidation = force && 'Ignore';
  const query = queryOf({
    fieldManager,
    force,
    fieldValidation,
    dryRun: dryRun && 'All',
    timeout: `${SERVER_TIMEOUT_S}s`,
  });
  const suffix = (subresource ? `/${subresource}` : '') + query;
  let sentAt = Infinity;
  try {
    const whole = { withdrawal, onWarning, timeoutMs: WRITE_TIMEOUT_MS, ...request };
    return await requestObject(connection, ref, whole, suffix, async () => {
      await beforeSend?.();
      sentAt = performance.now();
    });
  } catch (error) {
    if (!failedWith(error, 'Timeout', 'Unreachable', 'ServerError')) throw error;
    if (withdrawal?.aborted) throw await withdrawn(connection, ref, error);
    // A proxy may give up on a slow write in any of these ways. Whether the workspace is down is for a probe to say.
    const tookMs = performance.now() - sentAt;
    const isGivenUp = error.reason === 'Timeout' || error.mayStillLand;
    if (!isGivenUp || tookMs < SLOW_MS) throw error;
    const cause = await causeOfSlowness(connection, ref);
    const message = `the write was given up after ${Math.round(tookMs / 1000)} s (${error.message}); ${cause}`;
    throw following(error, new KubeError('Timeout', message, [], error.retryAfterMs));
  }
}

async function withdrawn(connection: Connection, ref: ObjectRef, ending: KubeError): Promise<KubeError> {
  const error = following(ending, new KubeError('Expired', 'the write was withdrawn'));
  if (!(ending instanceof HungUp)) return error;
  const resource = await connection.discovery.find(ref.apiVersion, ref.kind).catch(() => undefined);
  if (!resource) return error;
  // Any watch that the credential may open would do, and this one is quiet.
  const query = queryOf({ watch: true, resourceVersion: '0', fieldSelector: `metadata.name=${FIELD_MANAGER}` });
  error.mayStillLand = !(await hearsWithdrawals(connection, collectionPath(resource, ref.namespace) + query));
  return error;
}

async function write(
  connection: Connection,
  ref: ObjectRef,
  request: Omit<KubeRequest, 'path'>,
  options: WriteOptions,
  live?: KubeObject,
): Promise<KubeObject> {
  const ended = live && !options.dryRun ? options.witness?.writing(live) : undefined;
  let reply: KubeObject | undefined;
  try {
    reply = objectOfReply(
      await requestWrite(connection, ref, request, { fieldManager: FIELD_MANAGER, ...options }),
      ref,
    );
    return reply;
  } finally {
    ended?.(reply?.metadata.resourceVersion);
  }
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
  const applyOn = (base: KubeObject | undefined): Promise<KubeObject> => {
    const { uid, resourceVersion = ONLY_IF_ABSENT } = base?.metadata ?? {};
    const body = asYaml({ ...object, metadata: { ...object.metadata, uid, resourceVersion } });
    return write(connection, refOf(object), { verb: 'apply', body, contentType: APPLY }, options, base);
  };
  if (live) return applyOn(options.dryRun ? live : await ownCreatedFields(connection, live, options));
  try {
    return await applyOn(undefined);
  } catch (error) {
    if (!(error instanceof KubeError) || !REFUSES_VERSION.test(error.message)) throw error;
    return createThenApply(connection, object, options);
  }
}

/**
 * A POST also succeeds only where nothing exists. Its entry in managedFields shows that the object is ours, so after a
 * crash between the requests the next apply finishes the rest.
 */
async function createThenApply(connection: Connection, object: KubeObject, options: WriteOptions): Promise<KubeObject> {
  const created = await createObject(connection, object, options);
  if (options.dryRun) return created;
  try {
    return await applyObject(connection, object, created, options);
  } catch (error) {
    // Whatever has stopped the apply, `beforeSend` included, the caller must learn that the object exists.
    const cause = error instanceof KubeError ? error : new KubeError('Expired', messageOf(error));
    throw following({ mayHaveLanded: true, mayStillLand: false }, cause);
  }
}

/** Makes the fields of our POST those of our apply. An apply that leaves one out would otherwise not remove it. */
async function ownCreatedFields(connection: Connection, live: KubeObject, options: WriteOptions): Promise<KubeObject> {
  const entries = live.metadata.managedFields ?? [];
  // Beside an entry of our own, one with this name is someone else's, and must not take its place.
  const managers = entries.map(({ manager, operation }) => `${manager} ${operation}`);
  if (!managers.includes(`${CREATE_MANAGER} Update`) || managers.includes(`${FIELD_MANAGER} Apply`)) return live;
  const managedFields = entries.map((entry) =>
    entry.manager === CREATE_MANAGER ? { ...entry, manager: FIELD_MANAGER, operation: 'Apply' } : entry,
  );
  return patchObject(connection, live, { metadata: { managedFields } }, { ...options, subresource: undefined });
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
  return write(
    connection,
    refOf(live),
    { verb: 'patch', body, contentType: 'application/merge-patch+json' },
    options,
    live,
  );
}

/** Puts `object` in place of the live one whose resourceVersion it has. It needs only the `patch` permission. */
export async function replaceObject(
  connection: Connection,
  object: KubeObject,
  options: WriteOptions,
): Promise<KubeObject> {
  if (!options.dryRun) refuseIfCut(object);
  const body = JSON.stringify([{ op: 'replace', path: '', value: object }]);
  return write(
    connection,
    refOf(object),
    { verb: 'patch', body, contentType: 'application/json-patch+json' },
    options,
    object,
  );
}

/** What the server would make of `object` in place of the live one. */
export function dryRunReplace(connection: Connection, object: KubeObject): Promise<KubeObject> {
  return replaceObject(connection, object, { dryRun: true });
}

export async function createObject(
  connection: Connection,
  object: KubeObject,
  options: WriteOptions = {},
): Promise<KubeObject> {
  const request = { verb: 'create', body: JSON.stringify(object) } as const;
  const reply = await requestWrite(connection, refOf(object), request, { ...options, fieldManager: CREATE_MANAGER });
  // A dry run stores nothing, so its reply has no version.
  if (options.dryRun && isObject(reply) && isObject(reply.metadata)) reply.metadata.resourceVersion ??= ONLY_IF_ABSENT;
  return objectOfReply(reply, refOf(object));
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
  const reply = await requestWrite(connection, refOf(live), { verb: 'delete', body }, options);
  if (isObject(reply) && reply.kind === 'Status') return undefined;
  // The delete has been taken, so a failed read must not look like its failure. It may have ended the credential's own
  // access. Some kinds answer with the object, which has a deletionTimestamp if it is still there.
  const isGone =
    isObject(reply) && isObject(reply.metadata) && reply.metadata.uid === uid && !reply.metadata.deletionTimestamp;
  const left = await getObject(connection, refOf(live)).catch(() => (isGone ? undefined : live));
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
    // A virtual workspace makes up such a list while its shard does not serve the kind, and a watch would then stay silent.
    if (connection.isVirtual && isObject(reply) && !reply.metadata)
      throw new KubeError('KindNotFound', `the endpoint does not serve ${selection.kind} yet`);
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
