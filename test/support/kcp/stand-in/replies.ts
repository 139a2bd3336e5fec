// What kcp answers in place of a workspace.
import type { ServerResponse } from 'node:http';

/** Whether clients talk to a shard, as with `kcp start`, or to the front-proxy of a sharded installation. */
export type Mode = 'shard' | 'front-proxy';

/**
 * What a test can force on a path. `scheduling` and `initializing` also keep a new workspace in that phase.
 * A malformed path, an unknown id and a deletion need no forcing.
 */
export type Situation =
  'unknown' | 'scheduling' | 'initializing' | 'forbidden' | 'unavailable' | 'inactive' | 'migrating' | 'otherShard';

export interface Reply {
  code: number;
  /** A Status, or plain text. */
  body: object | string;
  retryAfter?: number;
}

export interface Call {
  user: string;
  method: string;
  /** The path or id after `/clusters/`, and the rest of the URL. */
  cluster: string;
  url: URL;
}

const RESOURCE_PATH = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?/;
const VERBS: Record<string, string> = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };

export const NO_SUCH_PAGE: Reply = { code: 404, body: '404 page not found' };

export function resourceOf(url: URL): { group: string; namespace?: string; resource?: string; name?: string } {
  const [, group = '', namespace, resource, name] = RESOURCE_PATH.exec(url.pathname) ?? [];
  return { group, namespace, resource, name };
}

export function isWatch(url: URL): boolean {
  return ['1', 'true'].includes(url.searchParams.get('watch') ?? '');
}

export function verbOf({ method, url }: Call): string {
  const { resource, name } = resourceOf(url);
  if (method === 'DELETE' && !name) return 'deletecollection';
  return VERBS[method] ?? (isWatch(url) ? 'watch' : resource && !name ? 'list' : 'get');
}

export function failure(code: number, reason: string, message: string, details?: object): Reply {
  return {
    code,
    body: { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, details, code },
  };
}

export function forbidden(call: Call, cause = 'access denied'): Reply {
  const { user, url } = call;
  const { group, namespace, resource, name } = resourceOf(url);
  if (!resource)
    return failure(403, 'Forbidden', `forbidden: User "${user}" cannot get path "${url.pathname}": ${cause}`, {});
  const verb = verbOf(call);
  const subject = `${resource}${group && `.${group}`}${name ? ` "${name}"` : ''}`;
  const scope = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope';
  const message = `${subject} is forbidden: User "${user}" cannot ${verb} resource "${resource}" in API group "${group}" ${scope}: ${cause}`;
  return failure(403, 'Forbidden', message, { name, group: group || undefined, kind: resource });
}

export function malformed(call: Call, mode: Mode): Reply {
  if (mode === 'front-proxy') return unknown(call, mode);
  return failure(400, 'BadRequest', `invalid cluster: "${call.cluster}" does not match the regex`);
}

export function unknown(call: Call, mode: Mode): Reply {
  const name = call.cluster;
  if (mode === 'front-proxy') return forbidden(call, 'workspace access not permitted');
  if (!name.includes(':')) return forbidden(call);
  return failure(404, 'NotFound', `workspaces.tenancy.kcp.io "${name}" not found`, {
    name,
    group: 'tenancy.kcp.io',
    kind: 'workspaces',
  });
}

export function terminating(namespace: string, resource: string): Reply {
  const message = `${resource} is forbidden: unable to create new content in namespace ${namespace} because it is being terminated`;
  const causes = [
    {
      reason: 'NamespaceTerminating',
      message: `namespace ${namespace} is being terminated`,
      field: 'metadata.namespace',
    },
  ];
  return failure(403, 'Forbidden', message, { kind: resource, causes });
}

/** Undefined where the request is served all the same. */
export function replyIn(situation: Situation, call: Call, mode: Mode, id: string): Reply | undefined {
  const { namespace, resource, name } = resourceOf(call.url);
  switch (situation) {
    case 'unknown':
    case 'scheduling':
      return unknown(call, mode);
    case 'initializing':
      if (!namespace || call.method === 'GET') return undefined;
      return failure(404, 'NotFound', `namespaces "${namespace}" not found`, { name: namespace, kind: 'namespaces' });
    case 'forbidden':
      return forbidden(call);
    case 'unavailable':
      return call.cluster.includes(':') ? { code: 503, body: 'Not available.' } : undefined;
    case 'inactive': {
      if (resource === 'logicalclusters' || call.url.pathname.startsWith('/openapi')) return undefined;
      const message = `logicalclusters.core.kcp.io "${id}" is forbidden: logical cluster is marked inactive`;
      return failure(403, 'Forbidden', message, { name: id, group: 'core.kcp.io', kind: 'logicalclusters' });
    }
    case 'migrating':
      if (call.method === 'GET' && !name && Number(call.url.searchParams.get('resourceVersion')) > 0) {
        return failure(410, 'Expired', 'logical cluster is being migrated to another shard; relist required');
      }
      return { code: 503, body: 'logical cluster is being migrated', retryAfter: 1 };
    case 'otherShard':
      return mode === 'shard' ? { code: 429, body: 'Not found on this shard', retryAfter: 1 } : undefined;
  }
}

export function send(response: ServerResponse, { code, body, retryAfter }: Reply): void {
  const isText = typeof body === 'string';
  response.writeHead(code, {
    'content-type': isText ? 'text/plain; charset=utf-8' : 'application/json',
    ...(retryAfter && { 'retry-after': `${retryAfter}` }),
  });
  response.end(`${isText ? body : JSON.stringify(body)}\n`);
}
