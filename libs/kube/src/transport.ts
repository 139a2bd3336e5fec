// Kept-alive HTTPS to one API server, with replies bounded in size and time.
import type { IncomingMessage } from 'node:http';
import type { ClientHttp2Stream, IncomingHttpHeaders, IncomingHttpStatusHeader } from 'node:http2';
import { request as httpsRequest } from 'node:https';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { messageOf, type Credential } from '@plumbline/model';
import { hostOf } from '@plumbline/network';
import { TCP_KEEPALIVE_MS, type Agents, type ServerAgent } from './agents';
import { authenticate } from './authentication';
import { errorOfReply, following, KubeError, notSent, type Asked } from './kube-error';
import { RateLimit } from './rate-limit';
import { countRequest } from './request-counts';
import { SLOW_MS } from './slots';
import { warningsIn } from './warnings';

const REQUEST_TIMEOUT_MS = 15_000;
/** How long a withdrawn request waits for the server to confirm that. */
const WITHDRAWAL_MS = 3000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const REPLY_BYTES_PER_SECOND = 16 * 1024 * 1024;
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

function replyHeadersOf(stream: ClientHttp2Stream): Promise<IncomingHttpHeaders & IncomingHttpStatusHeader> {
  return new Promise((resolve, reject) => {
    stream.once('response', resolve).once('error', reject);
    stream.once('close', () => reject(new Error('the server closed the connection')));
  });
}

/** It listens for events, since an async iterator would cost a small reply more than its parsing does. */
async function readText(response: Readable, rate: RateLimit): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  response.on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES)
      return response.destroy(new KubeError('ReplyTooLarge', `a reply is over the limit of ${MAX_REPLY_BYTES} bytes`));
    chunks.push(chunk);
    const waitMs = rate.charge(chunk.length);
    if (!waitMs) return;
    response.pause();
    setTimeout(() => response.resume(), waitMs).unref();
  });
  await finished(response, { writable: false });
  return Buffer.concat(chunks).toString();
}

/** What requests are sent with, until the credential is read again. */
interface Access {
  agent: ServerAgent;
  headers: Record<string, string>;
  until: number;
}

export class Transport {
  private readonly authority: string;
  private readonly host: string;
  private readonly port: string;
  private readonly inFlight = new Set<(reason: string) => void>();
  /** Keeps a server that answers every request at full size from taking the process. */
  private readonly replyRate = new RateLimit(REPLY_BYTES_PER_SECOND);
  private access?: Access;

  constructor(
    private readonly credential: Credential,
    private readonly agents: Agents,
  ) {
    const url = new URL(credential.server);
    this.authority = url.host;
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

  /** As `exchange`, over a shared session where the server speaks HTTP/2. */
  async watch(request: KubeRequest, consume: (events: Readable) => Promise<void>, signal: AbortSignal): Promise<void> {
    const attempt = (): Promise<void> => this.attemptOnSession(request, consume, signal);
    await attempt().catch((error: unknown) => (error instanceof StaleSocket ? attempt() : Promise.reject(error)));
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
    const { agent, headers } = await this.currentAccess();
    if (request.withdrawal?.aborted) throw notSent('the write was withdrawn');
    // Without a length, the server ignores the body of a DELETE, and with it the preconditions.
    const content = request.body && {
      'content-type': request.contentType ?? 'application/json',
      'content-length': Buffer.byteLength(request.body),
    };
    const outgoing = httpsRequest({
      agent: agent.sockets,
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
      agent.distrust(sentAt);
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
      countRequest(request.verb, code);
      if (code < 300) return await consume(response);
      throw errorOfReply(
        code,
        await readText(response, this.replyRate),
        request.asked,
        response.headers['retry-after'],
      );
    } catch (error) {
      if (code === undefined) countRequest(request.verb, 'none');
      if (code !== undefined || cutOff || !isReset(error)) throw asUnreachable(cutOff ?? error);
      if (request.withdrawal?.aborted) throw new HungUp('Unreachable', messageOf(error));
      if (!outgoing.reusedSocket || performance.now() - sentAt >= SLOW_MS) throw asUnreachable(error);
      agent.distrust(performance.now());
      throw new StaleSocket('Unreachable', messageOf(error));
    } finally {
      clearTimeout(timer);
      request.withdrawal?.removeEventListener('abort', withdraw);
      this.inFlight.delete(cut);
    }
  }

  private async attemptOnSession(
    request: KubeRequest,
    consume: (events: Readable) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    const { agent, headers } = await this.currentAccess();
    let stream: ClientHttp2Stream | undefined;
    let cutOff: Error | undefined;
    const cut = (reason: string): void => {
      cutOff ??= new Error(reason);
      stream?.destroy(cutOff);
    };
    const stop = (): void => cut('the watch was stopped');
    const timeoutMs = request.timeoutMs ?? REQUEST_TIMEOUT_MS;
    const timer = setTimeout(() => {
      cut(`no answer within ${timeoutMs / 1000} s`);
      agent.distrust(performance.now() - REQUEST_TIMEOUT_MS);
    }, timeoutMs);
    signal.addEventListener('abort', stop);
    this.inFlight.add(cut);
    let code: number | undefined;
    try {
      stream = await agent.sessions.request({ ':authority': this.authority, ':path': request.path, ...headers });
      // Whoever reads the stream hears of its errors.
      stream?.on('error', () => {});
      signal.throwIfAborted();
      if (cutOff) throw cutOff;
      if (!stream) return await this.exchange(request, consume, signal);
      const reply = await replyHeadersOf(stream);
      code = reply[':status'] ?? 0;
      countRequest(request.verb, code);
      if (code < 300) return await consume(stream);
      throw errorOfReply(code, await readText(stream, this.replyRate), request.asked, reply['retry-after']);
    } catch (error) {
      if (error instanceof KubeError) throw error;
      if (code === undefined) countRequest(request.verb, 'none');
      if (code !== undefined || cutOff || !stream) throw asUnreachable(cutOff ?? error);
      // The session was ending as the request went out, perhaps for another workspace's sake.
      agent.sessions.distrust(performance.now());
      throw new StaleSocket('Unreachable', messageOf(error));
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
      this.inFlight.delete(cut);
      stream?.destroy();
    }
  }

  private async currentAccess(): Promise<Access> {
    if (this.access && this.access.until > Date.now()) return this.access;
    const { credential, host, agents } = this;
    if (!credential.inCluster && agents.guard.refusesLiteral(host)) {
      throw new KubeError('Unreachable', agents.guard.refusal(host));
    }
    const authentication = await authenticate(credential).catch((error: unknown) =>
      Promise.reject(asUnreachable(error)),
    );
    this.access = {
      agent: agents.agentFor(credential, authentication),
      headers: { ...authentication.headers, accept: 'application/json', 'user-agent': 'plumbline' },
      until: credential.inCluster ? Date.now() + TOKEN_FILE_MS : Infinity,
    };
    return this.access;
  }
}
