// This replica's place among the others. All its leases last as long as it does.
import { randomUUID } from 'node:crypto';
import { joinReplicas, leaveReplicas, renewReplica, type Database } from '@plumbline/store';

const LEASE_MS = 15_000;
const RENEW_EVERY_MS = 2000;
/** Writes stop this much before another replica may take over. */
const MARGIN_MS = 2000;

export class Membership {
  readonly id = randomUUID();
  /** When the last renewal was sent, on the monotonic clock. The database's clock started the lease no earlier. */
  private renewedAt?: number;

  constructor(private readonly db: Database) {}

  get isLive(): boolean {
    return this.renewedAt !== undefined && performance.now() < this.renewedAt + LEASE_MS - MARGIN_MS;
  }

  /** False once it has lapsed for good. */
  async renew(): Promise<boolean> {
    const now = performance.now();
    if (this.renewedAt === undefined) await joinReplicas(this.db, this.id, LEASE_MS);
    else if (now < this.renewedAt + RENEW_EVERY_MS) return true;
    if (!(await renewReplica(this.db, this.id, LEASE_MS))) return false;
    this.renewedAt = now;
    return true;
  }

  async leave(): Promise<void> {
    this.renewedAt = undefined;
    await leaveReplicas(this.db, this.id);
  }
}
