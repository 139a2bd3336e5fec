// A stand-in for kcp: one address in front of a real API server for each workspace. It cannot show kcp's timing,
// its own authorizers or service accounts across workspaces. Its replies are held to the real program's by
// kcp-harness.test.ts and kcp-exports-harness.test.ts, which run against either.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { freePort } from '@plumbline/sandbox';
import { onCleanUp } from '../../clean-up';
import { newTokens, userOf, USERS, type Installation } from '../installation';
import type { Backend } from './backend';
import { absentApi } from './disguise';
import { ExportController } from './exports/controller';
import { Endpoints, type EndpointFault } from './exports/endpoints';
import { Records } from './exports/records';
import { VirtualWorkspaces } from './exports/virtual-workspaces';
import { forward } from './forward';
import { forbidden, malformed, replyIn, resourceOf, send, terminating, unknown } from './replies';
import type { Call, Mode, Reply, Situation } from './replies';
import { Tree, type Workspace } from './tree';

const SEGMENT = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

export interface StandIn {
  installation: Installation;
  mode: Mode;
  /** The requests that named no workspace. Each was refused, and any that is left here fails the clean-up. */
  unprefixed: string[];
  /** Puts the workspace at `path` in a situation, also when it is asked for by id, and ends its watches. Undefined ends it. */
  force(path: string, situation: Situation | undefined): void;
  /** Has another endpoint serve the consumer at `path`, which must not have bound yet. All others are on shard 0. */
  place(path: string, shard: number): void;
  /** Gives a fault to the endpoints that exports have on a shard. Undefined ends it. */
  forceEndpoint(shard: number, fault: EndpointFault | undefined): void;
}

async function hasAccess(user: string, { master }: Backend): Promise<boolean> {
  const spec = { user, nonResourceAttributes: { verb: 'access', path: '/' } };
  return (await master.ok('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
}

function situationOf({ phase }: Workspace): Situation | undefined {
  return phase === 'Scheduling' ? 'scheduling' : phase === 'Initializing' ? 'initializing' : undefined;
}

/** The answer that needs no API server, if there is one. */
function refusalOf(call: Call, tree: Tree, mode: Mode): Reply | undefined {
  if (!call.cluster.split(':').every((segment) => SEGMENT.test(segment))) return malformed(call, mode);
  const workspace = tree.at(tree.pathOf(call.cluster));
  if (!workspace) return unknown(call, mode);
  const situation = tree.forced.get(workspace.path) ?? situationOf(workspace);
  const { namespace, resource = '' } = resourceOf(call.url);
  if (workspace.phase === 'Deleting' && namespace && call.method === 'POST') return terminating(namespace, resource);
  return situation && replyIn(situation, call, mode, workspace.id);
}

export async function startStandIn(): Promise<StandIn> {
  const tokens = newTokens();
  const port = await freePort();
  const address = `https://127.0.0.1:${port}`;
  const tree = new Tree(address, tokens, () => controller.wake());
  const { tls } = await tree.backendOf(tree.root);
  const records = new Records();
  const endpoints: Endpoints = new Endpoints(address, tls, (...request) => virtual.serve(...request));
  const virtual = new VirtualWorkspaces(tree, records, endpoints, tokens);
  const controller: ExportController = new ExportController(tree, records, endpoints);
  const standIn: StandIn = {
    installation: { server: address, certificateAuthority: tls.cert, tokens },
    mode: 'shard',
    unprefixed: [],
    force(path, situation) {
      if (!situation) return void tree.forced.delete(path);
      tree.forced.set(path, situation);
      tree.cutWatches(path);
    },
    place: (path, shard) => endpoints.place(tree.pathOf(path), shard),
    forceEndpoint(shard, fault) {
      endpoints.force(shard, fault);
      records.announce();
      controller.wake();
    },
  };

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url!.startsWith('/services/')) return endpoints.serve(0, request, response);
    const [, cluster = '', rest = request.url!] = /^\/clusters\/([^/?]+)(.*)$/.exec(request.url!) ?? [];
    const user = userOf(request.headers.authorization, tokens);
    const url = new URL(address + rest);
    const call = {
      user: user ? USERS[user].name : 'system:anonymous',
      method: request.method!,
      cluster: decodeURIComponent(cluster),
      url,
    };
    if (!cluster) standIn.unprefixed.push(`${request.method} ${request.url}`);
    const refusal = cluster ? refusalOf(call, tree, standIn.mode) : forbidden(call);
    if (refusal) return send(response, refusal);

    const workspace = tree.at(tree.pathOf(call.cluster))!;
    const backend = await tree.backendOf(workspace);
    if (user === 'limited' && !(await hasAccess(call.user, backend))) return send(response, forbidden(call));
    const absent = absentApi(url);
    if (absent) return send(response, absent);
    await forward(request, response, url, workspace, backend);
    if (call.method === 'GET') return;
    if (resourceOf(url).resource === 'workspaces') await tree.notice(workspace);
    controller.notice(workspace, url);
  }

  // A backend stops with its workspace, and the requests under way are then cut.
  const server = createServer(
    tls,
    (request, response) => void serve(request, response).catch(() => response.destroy()),
  );
  server.keepAliveTimeout = 0;
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onCleanUp(async () => {
    server.close().closeAllConnections();
    await controller.stop().finally(() => {
      endpoints.stop();
      return tree.stop();
    });
    if (standIn.unprefixed.length > 0) throw new Error(`Requests without /clusters/: ${standIn.unprefixed.join(', ')}`);
  });
  return standIn;
}
