// The connection that all queues share, and the one judge of whether Redis is usable. Every error comes here.
//
//   connected ─► the check passes ─► usable ─► checked again every 5 s
//       ▲              │ fails          │ a command is refused, or the connection is lost
//       └── reconnect ─┴────────────────┘
//
// Every refusal is met by reconnecting, since after a failover the name leads to another server.
import { EventEmitter, once } from 'node:events';
import { isIP } from 'node:net';
import { Redis, ReplyError, type RedisOptions } from 'ioredis';
import { LRUCache } from 'lru-cache';
import { messageOf, type Log } from '@plumbline/model';
import { checkFitness, UnsupportedRedis, type ServerFacts } from './fitness';
import { inTime } from './in-time';

const MAX_RECONNECT_MS = 1000;
const SILENCE_MS = 3000;
const CHECK_MS = 5000;
const REPEAT_LOG_MS = 60_000;

/** The client that all share. The worker takes a copy of it, on which it waits for jobs. */
class SharedClient extends Redis {
  /** A copy blocks, so silence is no outage for it. It reconnects at a refusal, or it would stay on a demoted primary. */
  override duplicate(options?: Partial<RedisOptions>): Redis {
    return super.duplicate({ ...options, socketTimeout: undefined, reconnectOnError: () => true });
  }
}

/** The client would send no server name, by which a managed Redis may choose its certificate. */
function tlsOptions(url: string): Pick<RedisOptions, 'tls'> {
  const { protocol, hostname } = new URL(url);
  if (protocol !== 'rediss:') return {};
  return { tls: isIP(hostname.replace(/^\[|\]$/g, '')) ? {} : { servername: hostname } };
}

/** The client deals with a script that is not loaded, and the check with an INFO that is not allowed. */
function isExpected(error: Error & { command?: { name: string } }): boolean {
  return error.message.startsWith('NOSCRIPT') || error.command?.name === 'info';
}

export class RedisConnection extends EventEmitter<{ usable: []; settled: [UnsupportedRedis?] }> {
  readonly client: Redis;
  /** Resolves when the first attempt to connect has ended, either way. It has the error of a server that will never do. */
  readonly firstAttempt: Promise<UnsupportedRedis | undefined>;
  /** Since the start. */
  errors = 0;
  /** Undefined unless Redis is usable. */
  private server?: ServerFacts;
  /** The message that the log has for the present outage. */
  private outage?: string;
  private nextUsable?: Promise<unknown>;
  /** The server answered, and the connection was closed from here. A command now waits for the next one. */
  private isReplacingSocket = false;
  private isClosed = false;
  /** For the next check while Redis is usable, and for reconnecting while it is not. */
  private timer?: NodeJS.Timeout;
  /** BullMQ repeats each error of the shared client for every queue. */
  private readonly seen = new WeakSet<object>();
  private readonly logged = new LRUCache<string, true>({ max: 20, ttl: REPEAT_LOG_MS });
  private advice?: string;

  constructor(
    url: string,
    private readonly log: Log,
  ) {
    super();
    this.firstAttempt = new Promise((resolve) => this.once('settled', resolve));
    this.client = new SharedClient(url, {
      ...tlsOptions(url),
      maxRetriesPerRequest: null,
      retryStrategy: (attempt) => Math.min(attempt * 100, MAX_RECONNECT_MS),
      socketTimeout: SILENCE_MS,
      enableReadyCheck: false, // It would wait in silence for a server that is loading.
      // This sees the refusal of any command, also of one whose caller drops it, as the rate limiter does.
      reconnectOnError: (error) => {
        if (!isExpected(error) && this.isUsable) this.report(error);
        return false;
      },
    });
    // Every replica's queue listens on this connection. BullMQ adds to the limit, so the usual 0 for "none" would become 3.
    this.client.setMaxListeners(Infinity);
    this.client.on('error', (error) => this.fail(error));
    // A Redis that shuts down closes its connections without an error, and may be back before the first retry.
    this.client.on('close', () => {
      const isFirstAttempt = this.errors === 0;
      if (this.isUsable || isFirstAttempt) this.fail(new Error('it closed the connection'));
      clearTimeout(this.timer);
    });
    this.client.on('ready', () => void this.check());
  }

  get isUsable(): boolean {
    return this.server !== undefined;
  }

  /** The id of the server's present run, while it is usable. A server that is not may have missed writes. */
  get runId(): string | undefined {
    return this.server?.runId;
  }

  async untilUsable(): Promise<void> {
    if (!this.isUsable) await (this.nextUsable ??= once(this, 'usable').finally(() => (this.nextUsable = undefined)));
  }

  /** Undefined where Redis has no such key, is down, or takes too long. One that only refuses writes is still read. */
  read(key: string): Promise<string | undefined> {
    const answers = (): boolean => this.client.status === 'ready' || this.isReplacingSocket;
    const reading = this.firstAttempt.then(() => (answers() ? this.gathered().get(key) : null));
    return inTime(reading.then((text) => text ?? undefined).catch((error: unknown) => void this.report(error)));
  }

  /** For an error of whatever uses Redis. A refusal makes Redis unusable until it has passed the check again. */
  report(error: unknown): void {
    if (error instanceof ReplyError && this.isUsable) return this.fail(error);
    // During an outage, the log has its cause already.
    if (!this.count(error) || !this.isUsable) return;
    if (this.isNews('other')) this.log.warn({ cause: messageOf(error) }, 'an operation on Redis failed');
  }

  close(): void {
    this.isClosed = true;
    this.server = undefined;
    clearTimeout(this.timer);
    this.client.disconnect();
  }

  /** The client, whose commands of this turn of the event loop go out in one packet. Composers start by the thousand. */
  private gathered(): Redis {
    const { stream } = this.client;
    if (!stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    return this.client;
  }

  private async check(): Promise<void> {
    const { stream } = this.client;
    const wasUsable = this.isUsable;
    // The client sends an unanswered command again on its next connection, which has a check of its own. And a check that
    // began before a refusal must not undo that.
    const isOvertaken = (): boolean => stream.destroyed || this.isClosed || wasUsable !== this.isUsable;
    try {
      const server = await checkFitness(this.client);
      if (!isOvertaken()) this.pass(server);
    } catch (error) {
      if (!isOvertaken()) this.fail(error);
    }
  }

  private pass(server: ServerFacts): void {
    const wasUsable = this.isUsable;
    if (this.outage) this.log.info({}, 'Redis answers again');
    if (server.advice && server.advice !== this.advice)
      this.log.warn({ advice: server.advice }, 'Redis is not set up as it should be');
    this.server = server;
    this.advice = server.advice;
    this.outage = undefined;
    this.isReplacingSocket = false;
    this.schedule(CHECK_MS, () => void this.check());
    if (!wasUsable) this.emit('usable');
    this.emit('settled');
  }

  private fail(error: unknown): void {
    if (this.isClosed) return;
    this.count(error);
    this.server = undefined;
    this.logOutage(error);
    this.isReplacingSocket = false;
    this.schedule(MAX_RECONNECT_MS, () => {
      this.isReplacingSocket = this.client.status === 'ready';
      if (this.isReplacingSocket) this.client.disconnect(true);
    });
    this.emit('settled', error instanceof UnsupportedRedis ? error : undefined);
  }

  /**
   * A lost connection is logged once for each outage. A refusal is logged once a minute, by its code: a server that passes
   * the check and refuses some other command has an outage every second.
   */
  private logOutage(error: unknown): void {
    // Connecting to a name with several addresses fails with an AggregateError, whose own message is empty.
    const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    if (error instanceof ReplyError || error instanceof UnsupportedRedis) {
      if (!this.isNews(cause.replace(/ .*/s, ''))) return;
      this.log.error({ cause }, 'Redis cannot be used; work goes on without the queue');
      this.outage = cause;
    } else if (!this.outage || (cause !== this.outage && /certificate|ssl|tls/i.test(cause) && this.isNews('tls'))) {
      this.log.warn({ cause }, 'Redis is unreachable; work goes on without the queue');
      this.outage = cause;
    }
  }

  /** False for an error that has been counted before. */
  private count(error: unknown): boolean {
    if (error instanceof Object && this.seen.has(error)) return false;
    if (error instanceof Object) this.seen.add(error);
    this.errors++;
    return true;
  }

  private isNews(key: string): boolean {
    if (this.logged.has(key)) return false;
    this.logged.set(key, true);
    return true;
  }

  private schedule(ms: number, work: () => unknown): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(work, ms).unref();
  }
}
