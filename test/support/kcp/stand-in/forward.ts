// Passes one request on to a workspace's API server, and disguises the reply.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { request } from 'node:https';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import type { Backend } from './backend';
import { disguise, emptyDiscovery, otherReply, withoutAnnotation } from './disguise';
import { isWatch, send } from './replies';
import type { Workspace } from './tree';

async function open(incoming: IncomingMessage, url: URL, { master, agent }: Backend): Promise<IncomingMessage> {
  const { host: _host, 'accept-encoding': _encoding, 'transfer-encoding': _chunked, ...headers } = incoming.headers;
  const received = await buffer(incoming);
  const payload = headers['content-type']?.startsWith('application/json') ? withoutAnnotation(received) : received;
  const accepted = headers.accept?.split(',').filter((type) => type.includes('json'));
  // kcp gives aggregated discovery for `/api` alone. kubectl reads OpenAPI v2 as protobuf.
  if (url.pathname === '/apis') headers.accept = 'application/json';
  else if (!url.pathname.startsWith('/openapi')) headers.accept = accepted?.join(',') || 'application/json';
  headers['content-length'] = String(payload.length);
  return new Promise((resolve, reject) => {
    const target = master.access.server + url.pathname + url.search;
    request(target, { method: incoming.method, headers, agent }, resolve).on('error', reject).end(payload);
  });
}

export function streamEvents(
  upstream: IncomingMessage,
  response: ServerResponse,
  url: URL,
  { id, watches }: Workspace,
): void {
  const end = () => {
    watches.delete(end);
    upstream.destroy();
    response.end();
  };
  watches.add(end);
  response.on('close', end).flushHeaders();
  const lines = createInterface({ input: upstream });
  lines.on('close', end).on('error', end);
  lines.on('line', (line) => {
    if (response.writableEnded) return;
    const event = JSON.parse(line);
    disguise(event.object, url, id);
    response.write(`${JSON.stringify(event)}\n`);
  });
}

export async function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  url: URL,
  workspace: Workspace,
  backend: Backend,
): Promise<void> {
  const upstream = await open(incoming, url, backend);
  const { 'content-length': _length, 'transfer-encoding': _chunked, ...headers } = upstream.headers;
  const code = upstream.statusCode!;
  if (code === 200 && isWatch(url)) return streamEvents(upstream, response.writeHead(code, headers), url, workspace);

  const received = await buffer(upstream);
  const noSuchGroup = code === 404 && emptyDiscovery(url);
  if (noSuchGroup) return send(response, noSuchGroup);
  const isDocument = /^\/openapi\/(v2|v3\/)/.test(url.pathname);
  const isJson = url.pathname === '/openapi/v3' ? code === 200 : headers['content-type']?.includes('json');
  if (isDocument || !isJson) return void response.writeHead(code, headers).end(received);
  const body = JSON.parse(received.toString());
  const other = otherReply(body, url);
  if (other) return send(response, other);
  disguise(body, url, workspace.id);
  response.writeHead(code, headers).end(JSON.stringify(body));
}
