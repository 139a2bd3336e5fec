// One BullMQ queue for each replica. A job only names a composition, so losing Redis loses nothing.
import * as bullmq from 'bullmq';
import { LRUCache } from 'lru-cache';
import { groupBy, type Log } from '@plumbline/model';
import { Admission } from './admission';
import { RedisConnection } from './connection';
import { inTime } from './in-time';
import { PauseMarks } from './pause-marks';
import { Watermarks } from './watermarks';

/** The connection checks the server once for all. BullMQ would do so for each queue, and print what it finds. */
const SHARED_OPTIONS = { prefix: 'plumbline', skipVersionCheck: true };
const JOB_OPTIONS = { attempts: 1, removeOnComplete: true, removeOnFail: true };

/** Asks for a pass over a composition. */
export interface Job {
  workspaceId: string;
  compositionId: string;
}

/** Finds the replica that holds each of these workspaces, by their ids. */
export type FindHolders = (workspaceIds: string[]) => Promise<Map<string, string>>;

export interface Worker {
  close(): Promise<void>;
}

export interface RedisHealth {
  isUsable: boolean;
  /** Since the start. */
  errors: number;
}

/** Asks for no job while Redis is unusable. BullMQ would ask again at once after each refusal, thousands of times a second. */
class PatientWorker extends bullmq.Worker<Job> {
  constructor(
    replicaId: string,
    take: (job: Job) => void,
    private readonly redis: RedisConnection,
  ) {
    super(replicaId, ({ data }) => Promise.resolve(take(data)), {
      ...SHARED_OPTIONS,
      connection: redis.client,
      drainDelay: 60,
    });
  }

  /** BullMQ calls this after a failed wait for a job, before it waits again. */
  override async delay(...args: Parameters<bullmq.Worker['delay']>): Promise<void> {
    await super.delay(...args);
    await this.redis.untilUsable();
  }

  protected override async moveToActive(token: string, name?: string): Promise<bullmq.Job<Job>> {
    await this.redis.untilUsable();
    // BullMQ takes undefined for "no job", though its types do not say so.
    return this.closing ? (undefined as unknown as bullmq.Job<Job>) : super.moveToActive(token, name);
  }
}

/** At most one job of a composition waits. Without `keepLastIfActive`, one that came as the last is being taken would be lost. */
function entryOf(job: Job): { name: string; data: Job; opts: bullmq.JobsOptions } {
  const deduplication = { id: job.compositionId, keepLastIfActive: true };
  return { name: 'pass', data: job, opts: { ...JOB_OPTIONS, deduplication } };
}

export class Queues {
  readonly watermarks: Watermarks;
  readonly pauseMarks: PauseMarks;
  private readonly redis: RedisConnection;
  private readonly admission: Admission;
  private readonly queues = new LRUCache<string, bullmq.Queue<Job>>({
    max: 1000,
    dispose: (queue) => void queue.close().catch(this.report),
    memoMethod: (replicaId) => this.openQueue(replicaId),
  });
  private readonly unsent: Job[] = [];
  private readonly report = (error: unknown): void => this.redis.report(error);

  constructor(
    redisUrl: string,
    private readonly findHolders: FindHolders,
    log: Log,
  ) {
    this.redis = new RedisConnection(redisUrl, log);
    this.admission = new Admission(this.redis.client);
    this.watermarks = new Watermarks(this.redis);
    this.pauseMarks = new PauseMarks(this.redis);
  }

  /** Throws for a Redis that will never do, such as a cluster. One that is down or silent keeps nobody from starting. */
  static async open(redisUrl: string, findHolders: FindHolders, log: Log): Promise<Queues> {
    const queues = new Queues(redisUrl, findHolders, log);
    const unsupported = await inTime(queues.redis.firstAttempt);
    if (!unsupported) return queues;
    await queues.close();
    throw unsupported;
  }

  get health(): RedisHealth {
    return { isUsable: this.redis.isUsable, errors: this.redis.errors };
  }

  /** Sends a job to the replica that holds the workspace. The sweep finds the work of one that does not arrive. */
  enqueue(workspaceId: string, compositionId: string): void {
    if (!this.redis.isUsable) return;
    // The jobs of one call are sent together, since a pause or a resume may have thousands.
    if (this.unsent.push({ workspaceId, compositionId }) === 1) queueMicrotask(() => void this.send());
  }

  /** `take` must not wait for the pass, since the jobs of all the replica's workspaces are in one line. */
  consume(replicaId: string, take: (job: Job) => void): Worker {
    const worker = new PatientWorker(replicaId, take, this.redis).on('error', this.report);
    return { close: () => worker.close(true).catch(this.report) };
  }

  /** Deletes the queue of a replica that has gone. */
  async remove(replicaId: string): Promise<void> {
    if (!this.redis.isUsable) return;
    await this.queues.memo(replicaId).obliterate({ force: true }).catch(this.report);
    this.queues.delete(replicaId);
  }

  /** Counts one call against a rate that all replicas share. Over it, returns the seconds to wait. */
  admit(key: string, perSecond: number): Promise<number | undefined> {
    return this.admission.admit(key, perSecond);
  }

  close(): Promise<void> {
    this.queues.clear();
    this.redis.close();
    return Promise.resolve();
  }

  private async send(): Promise<void> {
    const jobs = this.unsent.splice(0);
    // The replica's tick logs an outage of Postgres.
    const holders = await this.findHolders(jobs.map(({ workspaceId }) => workspaceId)).catch(() => undefined);
    for (const [replicaId, own] of groupBy(jobs, ({ workspaceId }) => holders?.get(workspaceId))) {
      if (!replicaId || !this.redis.isUsable) continue;
      this.queues.memo(replicaId).addBulk(own.map(entryOf)).catch(this.report);
    }
  }

  private openQueue(replicaId: string): bullmq.Queue<Job> {
    const options = { ...SHARED_OPTIONS, connection: this.redis.client, streams: { events: { maxLen: 10 } } };
    return new bullmq.Queue<Job>(replicaId, options).on('error', this.report);
  }
}
