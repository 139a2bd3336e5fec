// The connections to each API server. Workspaces behind one server share them, unless their TLS identities differ.
import { Agent } from 'node:https';
import { isIP } from 'node:net';
import { createSecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { digestOf, type Credential } from '@plumbline/model';
import { hostOf, type AddressGuard } from '@plumbline/network';
import type { Authentication } from './authentication';
import { Sessions } from './sessions';

/** Longer than the time between two probes, and shorter than a proxy's usual limit, at which it may drop a socket in silence. */
const IDLE_SOCKET_MS = 25_000;
export const TCP_KEEPALIVE_MS = 15_000;

export class ServerAgent {
  /** For HTTP/1.1. A write needs a socket of its own, since it is withdrawn by closing half of that. */
  readonly sockets: Agent;
  readonly sessions: Sessions;
  /** When each socket last brought a reply, on the monotonic clock. */
  private readonly heardAt = new WeakMap<object, number>();

  constructor(credential: Credential, { ca, cert, key }: Authentication, guard: AddressGuard) {
    const url = new URL(credential.server);
    const host = hostOf(url);
    const tls = {
      // Built once: parsing the certificates anew was most of the cost of a connect.
      secureContext: createSecureContext({ ca, cert, key }),
      servername: credential.tlsServerName || (isIP(host) ? undefined : host),
      lookup: credential.inCluster ? undefined : guard.lookup,
    };
    const keeping = { keepAlive: true, keepAliveMsecs: TCP_KEEPALIVE_MS, maxFreeSockets: 128, timeout: IDLE_SOCKET_MS };
    this.sockets = new Agent({ ...keeping, ...tls });
    this.sockets.on('free', (socket: object) => this.heardAt.set(socket, performance.now()));
    this.sessions = new Sessions({ host, port: Number(url.port || 443), ...tls });
  }

  /**
   * Where one connection has died in silence its siblings may have too, and each would cost a timeout of its own. Those that
   * have answered `since` then are kept: a server that is only slow needs no further handshakes.
   */
  distrust(since: number): void {
    const idle = Object.values(this.sockets.freeSockets).flatMap((sockets) => sockets ?? []);
    for (const socket of idle) if ((this.heardAt.get(socket) ?? 0) < since) socket.destroy();
    this.sessions.distrust(since);
  }

  destroy(): void {
    this.sockets.destroy();
    this.sessions.destroy();
  }
}

export class Agents {
  private readonly agents = new LRUCache<string, ServerAgent>({ max: 10_000 });

  constructor(readonly guard: AddressGuard) {}

  agentFor(credential: Credential, authentication: Authentication): ServerAgent {
    const { server, token: _token, ...tls } = credential;
    const id = digestOf([new URL(server).origin, tls]);
    const agent = this.agents.get(id) ?? new ServerAgent(credential, authentication, this.guard);
    this.agents.set(id, agent);
    return agent;
  }

  close(): void {
    this.agents.forEach((agent) => agent.destroy());
  }
}
