// This replica's row among the live replicas, and its queue. All its leases last as long as it renews that row.
import { randomUUID } from 'node:crypto';
import type { Job, Worker } from '@plumbline/queue';
import { joinReplicas, LEASE_MS, leaveReplicas, renewReplica, SHORT_LEASE_MS } from '@plumbline/store';
import { logFailure } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';

const RENEW_EVERY_MS = 500;
const RETRY_MS = 250;
/** Work stops this much before the row can expire. */
const MARGIN_MS = 1000;

export class Membership {
  readonly id = randomUUID();
  /** Other replicas may have taken its workspaces by now. A membership that has lapsed is never live again. */
  hasLapsed = false;
  /** When the last renewal was sent, on the monotonic clock. The database's clock started the lease no earlier. */
  private renewedAt?: number;
  private worker?: Worker;
  /** Renewals have a loop of their own, so that no slow work can cost the leases. */
  private readonly loop = new Loop({
    work: () => this.renew(),
    retry: RETRY.after(RETRY_MS),
    logFailure: (error) => logFailure(this.settings.log, {}, 'the leases were not renewed', error),
  });

  constructor(
    private readonly settings: ComposerSettings,
    private readonly onJob: (job: Job) => void,
  ) {}

  /** The leases hold, unless the session has ended. This is enough for what Postgres itself checks. */
  get isLive(): boolean {
    return this.isRenewedWithin(LEASE_MS);
  }

  /** The leases hold even if the session has ended unnoticed. Nothing is sent to a workspace or a webhook without this. */
  get isConfirmed(): boolean {
    return this.isRenewedWithin(SHORT_LEASE_MS);
  }

  /** Does nothing once it has succeeded. From then on the membership renews itself. */
  async join(): Promise<void> {
    if (this.renewedAt !== undefined) return;
    const { db, queues } = this.settings;
    for (const forgotten of await joinReplicas(db, this.id)) void queues.remove(forgotten);
    await this.renew();
    if (this.hasLapsed) return;
    this.loop.wake(RENEW_EVERY_MS);
    this.worker = queues.consume(this.id, this.onJob);
  }

  async leave(): Promise<void> {
    const ended = this.end();
    await leaveReplicas(this.settings.db, this.id);
    await ended;
  }

  private isRenewedWithin(leaseMs: number): boolean {
    if (this.hasLapsed || this.renewedAt === undefined) return false;
    return performance.now() < this.renewedAt + leaseMs - MARGIN_MS;
  }

  private async end(): Promise<void> {
    this.hasLapsed = true;
    this.loop.stop();
    await this.worker?.close();
    await this.settings.queues.remove(this.id);
  }

  private async renew(): Promise<WorkResult> {
    const sentAt = performance.now();
    if (await renewReplica(this.settings.db, this.id)) this.renewedAt = sentAt;
    else void this.end();
    return againIn(RENEW_EVERY_MS);
  }
}
