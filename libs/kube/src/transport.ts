// Kept-alive HTTPS to one API server, with replies bounded in size and time.
import type { IncomingMessage } from 'node:http';
import { Agent, request as httpsRequest } from 'node:https';
import { createSecureContext } from 'node:tls';
import { metrics, type Counter } from '@opentelemetry/api';
import { LRUCache } from 'lru-cache';
import { digestOf, messageOf, type Credential } from '@plumbline/model';
import { hostOf, type AddressGuard } from '@plumbline/network';
import { authenticate, type Authentication } from './authentication';
import { errorOfReply, following, KubeError, notSent, type Asked } from './kube-error';
import { RateLimit } from './rate-limit';
import { SLOW_MS } from './slots';
import { warningsIn } from './warnings';

const REQUEST_TIMEOUT_MS = 15_000;
/** How long a withdrawn request waits for the server to confirm that. */
const WITHDRAWAL_MS = 3000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const REPLY_BYTES_PER_SECOND = 16 * 1024 * 1024;
/** Longer than the time between two probes, and shorter than a proxy's usual limit, at which it may drop a socket in silence. */
const IDLE_SOCKET_MS = 25_000;
const TCP_KEEPALIVE_MS = 15_000;
const TOKEN_FILE_MS = 60_000;

export interface KubeRequest {
  verb: 'get' | 'list' | 'watch' | 'apply' | 'patch' | 'create' | 'delete';
  path: string;
  body?: string;
  contentType?: string;
  asked?: Asked;
  timeoutMs?: number;
  /**
   * Withdraws the request, by closing our half of its connection. An API server then cancels it and mostly says so, or
   * sends the reply that it already has. Either shows that the request is over, which a closed socket would not.
   */
  withdrawal?: AbortSignal;
  /** Rejects if the request may not be sent a second time, as after a stale socket. */
  beforeResend?: () => Promise<void>;
  /** Gets each warning of a successful reply. */
  onWarning?: (text: string) => void;
}

const METHODS = {
  get: 'GET',
  list: 'GET',
  watch: 'GET',
  apply: 'PATCH',
  patch: 'PATCH',
  create: 'POST',
  delete: 'DELETE',
};

export const isWrite = ({ verb }: KubeRequest): boolean => METHODS[verb] !== 'GET';

/** The other side had closed a kept-alive socket, and we learned of it only by using it. */
class StaleSocket extends KubeError {}

/** The other side has met a withdrawal by closing its half too, with no reply. */
export class HungUp extends KubeError {}

let requests: Counter | undefined;

function count(verb: string, code: number | 'none'): void {
  requests ??= metrics
    .getMeter('plumbline')
    .createCounter('plumbline_kube_requests_total', { description: 'Requests to API servers' });
  requests.add(1, { verb, code: String(code) });
}

/** Workspaces behind one server share its sockets, unless their TLS identities differ. */
export class Agents {
  private readonly agents = new LRUCache<string, Agent>({ max: 10_000 });

  constructor(readonly guard: AddressGuard) {}

  agentFor({ server, token: _token, ...tls }: Credential, { ca, cert, key }: Authentication): Agent {
    const id = digestOf([new URL(server).origin, tls]);
    const agent =
      this.agents.get(id) ??
      new Agent({
        keepAlive: true,
        keepAliveMsecs: TCP_KEEPALIVE_MS,
        maxFreeSockets: 32,
        timeout: IDLE_SOCKET_MS,
        // Built once: parsing the certificates anew was most of the cost of a connect.
        secureContext: createSecureContext({ ca, cert, key }),
        ...(tls.tlsServerName && { servername: tls.tlsServerName }),
        ...(!tls.inCluster && { lookup: this.guard.lookup }),
      });
    this.agents.set(id, agent);
    return agent;
  }

  close(): void {
    this.agents.forEach((agent) => agent.destroy());
  }
}

function asUnreachable(error: unknown): KubeError {
  if (error instanceof KubeError) return error;
  const cause = (error instanceof AggregateError ? error.errors[0] : error) as NodeJS.ErrnoException;
  const hadNoSocket = cause.syscall === 'connect' || cause.syscall === 'getaddrinfo';
  return hadNoSocket ? notSent(messageOf(cause)) : new KubeError('Unreachable', messageOf(cause));
}

function isReset(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ECONNRESET' || code === 'EPIPE';
}

/** Where one socket has died in silence its idle siblings have too, and each would cost a timeout of its own. */
function dropIdleSockets({ freeSockets }: Agent): void {
  for (const socket of Object.values(freeSockets).flat()) socket?.destroy();
}

async function readText(response: IncomingMessage, rate: RateLimit): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES)
      throw new KubeError('ReplyTooLarge', `a reply is over the limit of ${MAX_REPLY_BYTES} bytes`);
    chunks.push(chunk);
    await rate.spend(chunk.length);
  }
  return Buffer.concat(chunks).toString();
}

export class Transport {
  private readonly host: string;
  private readonly port: string;
  private readonly inFlight = new Set<(reason: string) => void>();
  /** Keeps a server that answers every request at full size from taking the process. */
  private readonly replyRate = new RateLimit(REPLY_BYTES_PER_SECOND);
  private session?: { agent: Agent; headers: Record<string, string>; until: number };

  constructor(
    private readonly credential: Credential,
    private readonly agents: Agents,
  ) {
    const url = new URL(credential.server);
    this.host = hostOf(url);
    this.port = url.port;
  }

  /** Resolves with the parsed reply. */
  send(request: KubeRequest): Promise<unknown> {
    return this.exchange(request, async (response) => {
      if (request.onWarning) for (const text of warningsIn(response.headers.warning)) request.onWarning(text);
      const text = await readText(response, this.replyRate);
      try {
        return JSON.parse(text) as unknown;
      } catch {
        throw new KubeError('Unreachable', 'the reply is not JSON'); // The parser's message would quote it.
      }
    });
  }

  /** Runs `consume` on a successful reply. The request's time limit covers both. */
  async exchange<T>(
    request: KubeRequest,
    consume: (response: IncomingMessage) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    try {
      return await this.attempt(request, consume, signal);
    } catch (error) {
      if (!(error instanceof StaleSocket)) throw error;
      try {
        await request.beforeResend?.();
      } catch {
        throw error;
      }
      // The first request may have arrived after all. A write is repeated too, since its preconditions let only one land.
      return this.attempt(request, consume, signal).catch((second: KubeError) => {
        throw isWrite(request) ? following(error, second) : second;
      });
    }
  }

  /** Ends every open request and watch. */
  abort(reason: string): void {
    for (const cut of this.inFlight) cut(reason);
  }

  private async attempt<T>(
    request: KubeRequest,
    consume: (response: IncomingMessage) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const { agent, headers } =
      this.session && this.session.until > Date.now() ? this.session : await this.openSession();
    if (request.withdrawal?.aborted) throw notSent('the write was withdrawn');
    // Without a length, the server ignores the body of a DELETE, and with it the preconditions.
    const content = request.body && {
      'content-type': request.contentType ?? 'application/json',
      'content-length': Buffer.byteLength(request.body),
    };
    const outgoing = httpsRequest({
      agent,
      signal,
      host: this.host,
      port: this.port,
      method: METHODS[request.verb],
      path: request.path,
      headers: { ...headers, ...content },
    });
    // The agent turns this on only once a socket is free. A quiet watch on a new one would be dropped by a NAT, unnoticed.
    if (request.verb === 'watch') outgoing.setSocketKeepAlive(true, TCP_KEEPALIVE_MS);
    const timeoutMs = request.timeoutMs ?? REQUEST_TIMEOUT_MS;
    // A reply that has begun would otherwise only say "aborted".
    let cutOff: Error | undefined;
    const cut = (reason: string): void => void outgoing.destroy((cutOff ??= new Error(reason)));
    const timer = setTimeout(() => {
      cut(`no answer within ${timeoutMs / 1000} s`);
      dropIdleSockets(agent);
    }, timeoutMs);
    const withdraw = (): void => {
      outgoing.socket?.end();
      setTimeout(cut, WITHDRAWAL_MS, 'the server did not confirm the withdrawal').unref();
    };
    request.withdrawal?.addEventListener('abort', withdraw);
    this.inFlight.add(cut);
    const sentAt = performance.now();
    let code: number | undefined;
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        outgoing.on('response', resolve).on('error', reject).end(request.body);
      });
      code = response.statusCode ?? 0;
      count(request.verb, code);
      if (code < 300) return await consume(response);
      throw errorOfReply(
        code,
        await readText(response, this.replyRate),
        request.asked,
        response.headers['retry-after'],
      );
    } catch (error) {
      if (code === undefined) count(request.verb, 'none');
      if (code !== undefined || cutOff || !isReset(error)) throw asUnreachable(cutOff ?? error);
      if (request.withdrawal?.aborted) throw new HungUp('Unreachable', messageOf(error));
      if (!outgoing.reusedSocket || performance.now() - sentAt >= SLOW_MS) throw asUnreachable(error);
      dropIdleSockets(agent);
      throw new StaleSocket('Unreachable', messageOf(error));
    } finally {
      clearTimeout(timer);
      request.withdrawal?.removeEventListener('abort', withdraw);
      this.inFlight.delete(cut);
    }
  }

  private async openSession(): Promise<NonNullable<Transport['session']>> {
    const { credential, host, agents } = this;
    if (!credential.inCluster && agents.guard.refusesLiteral(host)) {
      throw new KubeError('Unreachable', agents.guard.refusal(host));
    }
    const authentication = await authenticate(credential).catch((error: unknown) =>
      Promise.reject(asUnreachable(error)),
    );
    this.session = {
      agent: agents.agentFor(credential, authentication),
      headers: { ...authentication.headers, accept: 'application/json', 'user-agent': 'plumbline' },
      until: credential.inCluster ? Date.now() + TOKEN_FILE_MS : Infinity,
    };
    return this.session;
  }
}
