// The shards, as far as exports show them: an address for each, the consumers on it, and its fault.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { freePort } from '@plumbline/sandbox';
import type { Backend } from '../backend';
import { send } from '../replies';
import type { Workspace } from '../tree';

/**
 * - `down` cuts the open requests and answers 503. The slice still lists it.
 * - `unlisted` takes it out of the slice, though it serves on.
 * - `retired` is both.
 * - `empty` is a shard that does not serve the exported kinds. Their open wildcard watches expire, a wildcard list is
 *   empty and has no version, and a new watch is silent for as long as it lasts, also after the fault has ended.
 */
export type EndpointFault = 'down' | 'unlisted' | 'retired' | 'empty';

const isDown = (fault?: EndpointFault) => fault === 'down' || fault === 'retired';
const isListed = (fault?: EndpointFault) => fault !== 'unlisted' && fault !== 'retired';

type Handler = (shard: number, request: IncomingMessage, response: ServerResponse) => Promise<void>;

export class Endpoints {
  /** By path. */
  private readonly shards = new Map<string, number>();
  private readonly faults = new Map<number, EndpointFault | undefined>();
  private readonly addresses = new Map<number, Promise<string>>();
  private readonly servers: Server[] = [];
  private readonly open = new Map<ServerResponse, number>();

  /** Shard 0 has the front's own `address`. */
  constructor(
    address: string,
    private readonly tls: Backend['tls'],
    private readonly handler: Handler,
  ) {
    this.addresses.set(0, Promise.resolve(address));
  }

  place(path: string, shard: number): void {
    this.shards.set(path, shard);
  }

  shardOf({ path }: Workspace): number {
    return this.shards.get(path) ?? 0;
  }

  force(shard: number, fault: EndpointFault | undefined): void {
    this.faults.set(shard, fault);
    if (isDown(fault)) for (const [response, at] of this.open) if (at === shard) response.destroy();
  }

  faultOf(shard: number): EndpointFault | undefined {
    return this.faults.get(shard);
  }

  /** The addresses that a slice has for these consumers, in the order of their shards. */
  listedFor(consumers: Workspace[]): Promise<string[]> {
    const shards = [...new Set(consumers.map((consumer) => this.shardOf(consumer)))].sort((a, b) => a - b);
    return Promise.all(shards.filter((shard) => isListed(this.faultOf(shard))).map((one) => this.addressOf(one)));
  }

  async serve(shard: number, request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (isDown(this.faultOf(shard))) return send(response, { code: 503, body: 'Service Unavailable' });
    this.open.set(response, shard);
    response.on('close', () => this.open.delete(response));
    await this.handler(shard, request, response).catch(() => response.destroy());
  }

  stop(): void {
    for (const server of this.servers) server.close().closeAllConnections();
  }

  private addressOf(shard: number): Promise<string> {
    if (!this.addresses.has(shard)) this.addresses.set(shard, this.listen(shard));
    return this.addresses.get(shard)!;
  }

  private async listen(shard: number): Promise<string> {
    const port = await freePort();
    const server = createServer(this.tls, (request, response) => void this.serve(shard, request, response));
    server.keepAliveTimeout = 0;
    this.servers.push(server);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return `https://127.0.0.1:${port}`;
  }
}
