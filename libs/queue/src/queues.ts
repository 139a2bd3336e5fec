// One BullMQ queue per workspace. A job is only a composition's id, so losing Redis loses nothing.
import { Queue, Worker } from 'bullmq';
import { Redis, type RedisOptions } from 'ioredis';
import { LRUCache } from 'lru-cache';
import { messageOf, type Log } from '@plumbline/model';
import { Admission } from './admission';
import { PauseMarks } from './pause-marks';
import { Watermarks } from './watermarks';

const PREFIX = 'plumbline';
const MAX_RECONNECT_MS = 1000;
const SILENCE_MS = 3000;
const JOB_OPTIONS = { attempts: 1, removeOnComplete: true, removeOnFail: true };

export interface Consumer {
  /** Takes no further job. Running ones are not waited for. */
  close(): Promise<void>;
}

/** A client for which Redis is down once a command goes unanswered. A worker's copy blocks while it waits for jobs, so it has no such timeout. */
class ImpatientRedis extends Redis {
  override duplicate(options?: Partial<RedisOptions>): Redis {
    return super.duplicate({ ...options, socketTimeout: undefined });
  }
}

const ignore = (): void => undefined;

export class Queues {
  readonly watermarks: Watermarks;
  readonly pauseMarks: PauseMarks;
  private readonly redis: Redis;
  private readonly admission: Admission;
  private readonly queues = new LRUCache<string, Queue>({
    max: 20_000,
    dispose: (queue) => void queue.close().catch(ignore),
    memoMethod: (workspaceId) => this.openQueue(workspaceId),
  });

  /** Redis answers but refuses jobs, as when it is full or read-only. */
  private isRefusing = false;

  constructor(
    redisUrl: string,
    private readonly log: Log,
  ) {
    const retryStrategy = (attempt: number): number => Math.min(attempt * 100, MAX_RECONNECT_MS);
    const options = { maxRetriesPerRequest: null, retryStrategy, socketTimeout: SILENCE_MS };
    // Every workspace's queue listens on this connection. BullMQ adds to the limit, so the usual 0 for "none" would become 3.
    this.redis = new ImpatientRedis(redisUrl, options).setMaxListeners(Infinity);
    this.admission = new Admission(this.redis);
    this.watermarks = new Watermarks(this.redis);
    this.pauseMarks = new PauseMarks(this.redis);
    let down = false;
    const report = (cause: string): void => {
      if (!down) log.warn({ cause }, 'Redis is unreachable; work goes on without the queue');
      down = true;
    };
    this.redis.on('error', (error) => report(messageOf(error)));
    // A Redis that shuts down closes its connections without an error, and may be back before the first retry.
    this.redis.on('reconnecting', () => report('it closed the connection'));
    this.redis.on('ready', () => {
      if (down) log.info({}, 'Redis answers again');
      down = false;
    });
  }

  get available(): boolean {
    return this.redis.status === 'ready';
  }

  /** At most one job of a composition runs and one waits. A job that cannot be added is found by the sweep. */
  enqueue(workspaceId: string, compositionId: string): void {
    if (!this.available) return;
    const deduplication = { id: compositionId, keepLastIfActive: true };
    this.queues
      .memo(workspaceId)
      .add(compositionId, null, { ...JOB_OPTIONS, deduplication })
      .then(
        () => (this.isRefusing = false),
        (error: unknown) => this.reportRefusal(error),
      );
  }

  /** Drops a workspace's jobs, among them the running ones of a dead replica, which would block their keys. */
  async clear(workspaceId: string): Promise<void> {
    if (!this.available) return;
    await this.queues
      .memo(workspaceId)
      .obliterate({ force: true })
      .catch((error: unknown) => this.reportRefusal(error));
    this.queues.delete(workspaceId);
  }

  consume(workspaceId: string, concurrency: number, run: (compositionId: string) => Promise<void>): Consumer {
    const worker = new Worker(workspaceId, (job) => run(job.name), {
      connection: this.redis,
      prefix: PREFIX,
      concurrency,
      drainDelay: 60,
    });
    worker.on('error', ignore); // The shared connection reports an outage once.
    return { close: () => worker.close(true).catch(ignore) };
  }

  /** Counts one call against a rate that all replicas share. Over it, returns the seconds to wait. */
  admit(key: string, perSecond: number): Promise<number | undefined> {
    return this.admission.admit(key, perSecond);
  }

  close(): Promise<void> {
    this.queues.clear();
    this.redis.disconnect();
    return Promise.resolve();
  }

  private reportRefusal(error: unknown): void {
    if (this.isRefusing || !this.available) return;
    this.isRefusing = true;
    this.log.warn({ cause: messageOf(error) }, 'Redis refuses a write; work goes on without the queue');
  }

  private openQueue(workspaceId: string): Queue {
    const options = { connection: this.redis, prefix: PREFIX, streams: { events: { maxLen: 10 } } };
    return new Queue(workspaceId, options).on('error', ignore);
  }
}
