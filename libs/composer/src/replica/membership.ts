// This replica's row among the live replicas. All its leases last as long as it renews that row.
import { randomUUID } from 'node:crypto';
import type { Log } from '@plumbline/model';
import { joinReplicas, LEASE_MS, leaveReplicas, renewReplica, type Database } from '@plumbline/store';
import { logFailure } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';

/** Renewals also date the start and the end of a gap, so they come more often than the lease needs. */
const RENEW_EVERY_MS = 1000;
const RETRY_MS = 250;
/** Writes stop this much before another replica may take over. */
const MARGIN_MS = 2000;

export class Membership {
  readonly id = randomUUID();
  /** Other replicas may have taken its workspaces by now. A membership that has lapsed is never live again. */
  hasLapsed = false;
  /** When the last renewal was sent, on the monotonic clock. The database's clock started the lease no earlier. */
  private renewedAt?: number;
  /** Renewals have a loop of their own, so that no slow work can cost the leases. */
  private readonly loop = new Loop({
    work: () => this.renew(),
    retry: RETRY.after(RETRY_MS),
    logFailure: (error) => logFailure(this.log, {}, 'the leases were not renewed', error),
  });

  constructor(
    private readonly db: Database,
    private readonly log: Log,
  ) {}

  get isLive(): boolean {
    if (this.hasLapsed || this.renewedAt === undefined) return false;
    return performance.now() < this.renewedAt + LEASE_MS - MARGIN_MS;
  }

  /** Does nothing once it has succeeded. From then on the membership renews itself. */
  async join(): Promise<void> {
    if (this.renewedAt !== undefined) return;
    await joinReplicas(this.db, this.id);
    await this.renew();
    if (!this.hasLapsed) this.loop.wake(RENEW_EVERY_MS);
  }

  async leave(): Promise<void> {
    this.hasLapsed = true;
    this.loop.stop();
    await leaveReplicas(this.db, this.id);
  }

  private async renew(): Promise<WorkResult> {
    const sentAt = performance.now();
    if (!(await renewReplica(this.db, this.id))) {
      this.hasLapsed = true;
      return 'done';
    }
    this.renewedAt = sentAt;
    return againIn(RENEW_EVERY_MS);
  }
}
