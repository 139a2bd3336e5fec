// One workspace's API root: its identity, its limits and its discovery.
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { workspaceUrl, type Credential, type WorkspaceIdentity } from '@plumbline/model';
import type { AddressGuard } from '@plumbline/network';
import { Agents } from './agents';
import { Discovery } from './discovery';
import { credentialAt } from './endpoint-credential';
import { confirmIdentity, identify, prefixOf } from './identity';
import { failedWith, KubeError, notSent } from './kube-error';
import { loginOf, type Login } from './login';
import { RateLimit } from './rate-limit';
import { Slots } from './slots';
import { isWrite, Transport, type KubeRequest } from './transport';

const WATCH_BYTES_PER_SECOND = 16 * 1024 * 1024;
/**
 * To list by label, a server reads every object of the kind. If all its workspaces list at once, as after a restart, each
 * list times out before any has ended, and the retries keep it so. Each tenant and kind has turns of its own, so that
 * lists which hang hold up no others.
 */
const LISTS_AT_ONCE = 8;
/**
 * Where a workspace is pinned without an id, its credential may not read that, and asking would double the requests of every
 * probe. So it is asked only once the connection has lasted a while, and then seldom.
 */
const ASK_FOR_ID_MS = { first: 15_000, again: 300_000 };

/**
 * A server that slows down would otherwise get ever more probes at once, each on a new socket, until the handshakes left it
 * no time to answer. One that has had no answer for `slowMs` makes way, so that a dead workspace holds up no other.
 */
const PROBES = { atOnce: 32, slowMs: 250 };

type ListTurns = LRUCache<string, LimitFunction>;

export interface ConnectionLimits {
  concurrency: number;
  requestsPerSecond: number;
}

export interface WorkspaceAddress {
  id: string;
  tenantId: string;
  version: number;
  credential: Credential;
  path?: string | null;
}

/** What all connections of a process share. */
interface Pool {
  agents: Agents;
  listTurns: ListTurns;
  /** By the server's origin. */
  probeSlots: LRUCache<string, Slots>;
  limits: ConnectionLimits;
}

/** The sockets and limits for one server. The consumers behind one virtual workspace share a line. */
interface Line extends Pool {
  address: WorkspaceAddress;
  transport: Transport;
  slots: Slots;
  requestRate: RateLimit;
  watchRate: RateLimit;
}

function lineTo(address: WorkspaceAddress, { agents, listTurns, probeSlots, limits }: Pool): Line {
  return {
    ...{ address, agents, listTurns, probeSlots, limits },
    transport: new Transport(address.credential, agents),
    slots: new Slots(limits.concurrency),
    requestRate: new RateLimit(limits.requestsPerSecond),
    watchRate: new RateLimit(WATCH_BYTES_PER_SECOND),
  };
}

const NOT_PROBED = notSent('the workspace has not answered yet');

export class Connection {
  readonly discovery: Discovery;
  /** It goes through an export's virtual workspace, where an apply removes nothing. */
  readonly isVirtual: boolean;
  /** A probe has shown that kcp is deleting the pinned workspace. */
  isEnding = false;
  /** The workspace's id, where a probe has found it to be one of kcp. */
  logicalCluster?: string;
  private readonly url: string;
  /** Tells API servers apart. kcp's workspaces share one, whereas the clusters behind one host, as with Rancher, do not. */
  private server: string;
  /** Where requests go, or why they do not: nothing is sent to a server that has not shown its identity. */
  private route: string | KubeError = NOT_PROBED;
  /** On the monotonic clock. */
  private asksForIdAt = performance.now() + ASK_FOR_ID_MS.first;

  /** With `virtual`, the line leads to a virtual workspace, and `cluster` is one consumer or `*`. */
  constructor(
    private readonly line: Line,
    virtual?: { cluster: string; discovery?: Discovery },
  ) {
    this.url = workspaceUrl(line.address.credential.server, line.address.path);
    this.server = this.url;
    const get = (path: string): Promise<unknown> => this.send({ verb: 'get', path });
    this.discovery = virtual?.discovery ?? new Discovery(get, `${line.address.tenantId} ${this.url}`);
    this.isVirtual = virtual !== undefined;
    if (virtual) this.route = `${prefixOf(this.url)}/clusters/${virtual.cluster}`;
  }

  /** Keeps a server that floods its watches from taking the process. */
  get watchRate(): RateLimit {
    return this.line.watchRate;
  }

  get hasSlowWrite(): boolean {
    return this.line.slots.hasSlow;
  }

  login(): Promise<Login | undefined> {
    return loginOf(this.line.address.credential);
  }

  /** Lists and watches all consumers at one endpoint of an export, with this connection's credential. Shut it when done. */
  toEndpoint(url: string): Connection {
    const { address, agents } = this.line;
    const { credential, refusal } = credentialAt(url, address.credential, agents.guard);
    const connection = new Connection(lineTo({ ...address, credential, path: null }, this.line), { cluster: '*' });
    if (refusal) connection.shut(refusal);
    return connection;
  }

  /** Of a connection to an endpoint: one of its consumers. */
  toConsumer(cluster: string): Connection {
    const connection = new Connection(this.line, { cluster, discovery: this.discovery });
    if (this.route instanceof KubeError) connection.route = this.route;
    return connection;
  }

  /** Checks that the pinned workspace answers, and returns the identity to pin. A failure stops all new requests. */
  async probe(pinned: WorkspaceIdentity | undefined): Promise<WorkspaceIdentity> {
    try {
      const asksForId = !pinned || pinned.id !== undefined || performance.now() >= this.asksForIdAt;
      const seen = await identify(this.line.transport, this.url, asksForId);
      if (asksForId && !seen.id && !seen.starting) this.asksForIdAt = performance.now() + ASK_FOR_ID_MS.again;
      const identity = confirmIdentity(pinned, seen);
      // A kcp path can come to name another workspace at any time; its id cannot.
      this.route = prefixOf(workspaceUrl(this.url, seen.logicalCluster));
      if (seen.logicalCluster) this.server = workspaceUrl(this.url, '*');
      this.logicalCluster = seen.logicalCluster;
      this.isEnding ||= seen.ending === true;
      return identity;
    } catch (error) {
      this.asksForIdAt = 0;
      // A server that is only busy keeps what is open: every watch that is cut would cost it another list.
      if (failedWith(error, 'Throttled')) this.route = notSent(error.message);
      else if (error instanceof KubeError) this.shut(error.message);
      throw error;
    }
  }

  /** `beforeSend` runs when the request's turn has come, and may still delay it, or stop it by rejecting. */
  send(request: KubeRequest, beforeSend?: () => Promise<void>): Promise<unknown> {
    let isSent = false;
    const work = async (): Promise<unknown> => {
      await this.line.requestRate.spend(1);
      await beforeSend?.();
      isSent = true;
      return this.line.transport.send({ beforeResend: beforeSend, ...this.routed(request) });
    };
    // Only a write waits for webhooks. Slow reads show a server under load, which must not get more.
    return this.line.slots.run(work, () => isSent && isWrite(request));
  }

  async watch(request: KubeRequest, consume: (events: Readable) => Promise<void>, signal: AbortSignal): Promise<void> {
    await this.line.requestRate.spend(1);
    await this.line.transport.watch(this.routed(request), consume, signal);
  }

  /** For a reply that is read as it comes, on a socket of its own. */
  async stream(request: KubeRequest, consume: (response: IncomingMessage) => Promise<void>): Promise<void> {
    await this.line.requestRate.spend(1);
    await this.line.transport.exchange(this.routed(request), consume);
  }

  /** Runs the list that a watch begins with, once its turn has come. See `LISTS_AT_ONCE`. */
  limitingLists<T>(apiVersion: string, kind: string, list: () => Promise<T>): Promise<T> {
    return this.line.listTurns.memo(`${this.line.address.tenantId} ${this.server} ${apiVersion} ${kind}`)(list);
  }

  /** Runs a probe that is not the first, once its turn has come. See `PROBES`. */
  limitingProbes<T>(probe: () => Promise<T>): Promise<T> {
    return this.line.probeSlots.memo(new URL(this.url).origin).run(probe, () => true);
  }

  shut(reason: string): void {
    this.route = notSent(reason);
    this.line.transport.abort(reason);
  }

  private routed(request: KubeRequest): KubeRequest {
    if (this.route instanceof KubeError) throw this.route;
    return { ...request, path: this.route + request.path };
  }
}

export interface BorrowedConnection {
  connection: Connection;
  giveBack(): void;
}

/** Everything in this process that talks to one workspace shares one connection, and so its limits. */
export class Connections {
  private readonly pool: Pool;
  private readonly open = new Map<string, { connection: Connection; borrowers: number }>();

  constructor(guard: AddressGuard, limits: ConnectionLimits) {
    this.pool = {
      agents: new Agents(guard),
      listTurns: new LRUCache({ max: 10_000, memoMethod: () => pLimit(LISTS_AT_ONCE) }),
      probeSlots: new LRUCache({ max: 10_000, memoMethod: () => new Slots(PROBES.atOnce, PROBES.slowMs) }),
      limits,
    };
  }

  borrow(address: WorkspaceAddress): BorrowedConnection {
    const key = `${address.id}/${address.version}`;
    const entry = this.open.get(key) ?? {
      connection: new Connection(lineTo(address, this.pool)),
      borrowers: 0,
    };
    this.open.set(key, entry);
    entry.borrowers += 1;
    const giveBack = (): void => {
      if (--entry.borrowers > 0) return;
      this.open.delete(key);
      entry.connection.shut('the connection was closed');
    };
    return { connection: entry.connection, giveBack };
  }

  close(): void {
    this.pool.agents.close();
  }
}
