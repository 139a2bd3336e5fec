// An HTTPS relay in front of a real API server, which can stop one chosen request at an exact point.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { freePort } from '@plumbline/sandbox';
import { onCleanUp } from './clean-up';
import type { TestCluster } from './cluster';

export interface RelayedRequest {
  /** `apply` is a server-side apply, and `patch` any other patch. A list is a `get`. */
  verb: 'get' | 'watch' | 'apply' | 'patch' | 'post' | 'delete';
  /** Without the query. */
  path: string;
  body: string;
  at: number;
}

/** A held request goes on when it is released, even if its sender has gone by then. */
export type Fault = 'hold request' | 'hold reply' | 'drop reply' | { status: number; retryAfter?: number };

export interface Trap {
  /** The requests that have reached the fault. */
  readonly caught: RelayedRequest[];
  /** Catches no more, and passes on what is held. Resolves once the server has answered those. */
  release(): Promise<void>;
}

interface Rule {
  matches(request: RelayedRequest): boolean;
  fault: Fault;
  left: number;
  caught: RelayedRequest[];
  released: Promise<unknown>;
  passing: Promise<unknown>[];
}

function verbOf({ method = '', url = '', headers }: IncomingMessage): RelayedRequest['verb'] {
  if (/[?&]watch=/.test(url)) return 'watch';
  return headers['content-type']?.includes('apply-patch') ? 'apply' : (method.toLowerCase() as RelayedRequest['verb']);
}

export class KubeRelay {
  readonly requests: RelayedRequest[] = [];
  private readonly rules: Rule[] = [];
  private readonly watches = new Map<ServerResponse, IncomingMessage>();

  constructor(
    readonly url: string,
    private readonly upstream: string,
    private readonly agent: Agent,
  ) {}

  trap(matches: Rule['matches'], fault: Fault, times = 1): Trap {
    let open = (): void => {};
    const released = new Promise<void>((resolve) => (open = resolve));
    const rule: Rule = { matches, fault, left: times, caught: [], released, passing: [] };
    this.rules.push(rule);
    const release = async () => {
      rule.left = 0;
      open();
      await Promise.all(rule.passing);
    };
    return { caught: rule.caught, release };
  }

  /** Holds back the events of the open watches. The function that it returns passes on those up to a matching one. */
  delayWatches(): (last: RegExp) => void {
    const delayed = [...this.watches];
    for (const [client, reply] of delayed) reply.unpipe(client);
    return (last) => {
      for (const [client, reply] of delayed) {
        const events = String(reply.read() ?? '').split(/(?<=\n)/);
        client.write(events.splice(0, events.findIndex((event) => last.test(event)) + 1).join(''));
        reply.unshift(events.join(''));
      }
    };
  }

  /** Ends the open watches as a server does once their version is too old. */
  expireWatches(): void {
    const object = { kind: 'Status', code: 410, reason: 'Expired', message: 'too old resource version' };
    for (const [client, reply] of this.watches) {
      reply.unpipe(client);
      client.end(`${JSON.stringify({ type: 'ERROR', object })}\n`);
    }
  }

  async serve(incoming: IncomingMessage, client: ServerResponse): Promise<void> {
    const body = await buffer(incoming);
    const path = incoming.url!.replace(/\?.*/, '');
    const seen = { verb: verbOf(incoming), path, body: body.toString(), at: performance.now() };
    this.requests.push(seen);
    const rule = this.rules.find(({ left, matches }) => left > 0 && matches(seen));
    if (!rule) return this.pass(seen, await this.forward(incoming, body), client);

    rule.left -= 1;
    const { fault } = rule;
    const replying =
      typeof fault === 'object'
        ? undefined
        : Promise.resolve(fault === 'hold request' && rule.released).then(() => this.forward(incoming, body));
    if (replying) rule.passing.push(replying);
    if (fault !== 'hold request') await replying;
    rule.caught.push(seen);
    if (typeof fault === 'object') {
      client.writeHead(fault.status, fault.retryAfter ? { 'retry-after': `${fault.retryAfter}` } : {}).end();
    } else if (fault === 'drop reply') {
      client.destroy();
    } else {
      await rule.released;
      this.pass(seen, await replying!, client);
    }
  }

  private forward({ method, url, headers }: IncomingMessage, body: Buffer): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      request(this.upstream + url, { method, headers, agent: this.agent }, resolve)
        .on('error', reject)
        .end(body);
    });
  }

  private pass({ verb }: RelayedRequest, reply: IncomingMessage, client: ServerResponse): void {
    reply.on('error', () => client.destroy());
    if (client.destroyed) return void reply.destroy();
    client.writeHead(reply.statusCode!, reply.headers).flushHeaders();
    reply.pipe(client);
    if (verb === 'watch') this.watches.set(client, reply);
    client.on('close', () => {
      this.watches.delete(client);
      reply.destroy();
    });
  }
}

/** It shows the cluster's own certificate, so a kubeconfig needs only its `url` as the server. */
export async function startKubeRelay({ address }: TestCluster): Promise<KubeRelay> {
  const read = (name: string) => readFileSync(join(dirname(address.kubeconfig), 'certs', name));
  const agent = new Agent({ keepAlive: true, ca: address.access.certificateAuthority });
  const port = await freePort();
  const relay = new KubeRelay(`https://127.0.0.1:${port}`, address.access.server, agent);
  const options = { cert: read('apiserver.crt'), key: read('apiserver.key'), keepAliveTimeout: 0 };
  const server = createServer(options, (incoming, client) => {
    relay.serve(incoming, client).catch(() => client.destroy());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onCleanUp(() => {
    server.close().closeAllConnections();
    agent.destroy();
  });
  return relay;
}
