// This replica's place among the others. All its leases last as long as it does.
import { randomUUID } from 'node:crypto';
import type { Log } from '@plumbline/model';
import { joinReplicas, LEASE_MS, leaveReplicas, renewReplica, type Database } from '@plumbline/store';
import { logFailure } from '../failure-log';

/** Renewals also date the start and the end of a gap, so they come more often than the lease needs. */
const RENEW_EVERY_MS = 1000;
const RETRY_MS = 250;
/** Writes stop this much before another replica may take over. */
const MARGIN_MS = 2000;

export class Membership {
  readonly id = randomUUID();
  /** For good: others may hold its workspaces by now. */
  hasLapsed = false;
  /** When the last renewal was sent, on the monotonic clock. The database's clock started the lease no earlier. */
  private renewedAt?: number;

  constructor(
    private readonly db: Database,
    private readonly log: Log,
  ) {}

  get isLive(): boolean {
    return !this.hasLapsed && performance.now() < (this.renewedAt ?? -Infinity) + LEASE_MS - MARGIN_MS;
  }

  /** From here on it renews by itself, so that no slow work can cost the leases. */
  async join(): Promise<void> {
    if (this.renewedAt !== undefined) return;
    await joinReplicas(this.db, this.id);
    await this.renew();
    this.renewLater();
  }

  async leave(): Promise<void> {
    this.hasLapsed = true;
    await leaveReplicas(this.db, this.id);
  }

  private async renew(): Promise<void> {
    const now = performance.now();
    if (await renewReplica(this.db, this.id)) this.renewedAt = now;
    else this.hasLapsed = true;
  }

  private renewLater(ms = RENEW_EVERY_MS): void {
    const beat = async (): Promise<void> => {
      if (this.hasLapsed) return;
      await this.renew().then(
        () => this.renewLater(),
        (error: unknown) => {
          logFailure(this.log, {}, 'the leases were not renewed', error);
          this.renewLater(RETRY_MS);
        },
      );
    };
    setTimeout(() => void beat(), ms).unref();
  }
}
