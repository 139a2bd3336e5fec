// Limits how many calls that last a tenant may have at once, such as streams, exports, plans and verifications.
import { Problem } from '@plumbline/model';

/** A caller with less than this part of the limit is admitted even while its tenant is at the limit, so that no other can shut it out. */
const ASSURED_PART = 0.1;

export class LongCallLimit {
  /** By tenant, and by caller. */
  private readonly open = new Map<string, number>();

  /** `what` names the calls in a refusal. */
  constructor(
    private readonly limit: number,
    private readonly what: string,
  ) {}

  /** Counts the call until `signal` aborts, or throws where the limit is reached. */
  admit(tenantId: string, caller: string, signal: AbortSignal): void {
    signal.throwIfAborted();
    const isAssured = this.count(caller) < Math.floor(this.limit * ASSURED_PART);
    if (this.count(tenantId) >= (isAssured ? 2 * this.limit : this.limit)) {
      const detail = `the tenant is at the limit of ${this.limit} ${this.what} at once`;
      throw new Problem('TooManyRequests', detail, [], 5);
    }
    this.add([tenantId, caller], 1);
    signal.addEventListener('abort', () => this.add([tenantId, caller], -1), { once: true });
  }

  private count(key: string): number {
    return this.open.get(key) ?? 0;
  }

  private add(keys: string[], change: number): void {
    for (const key of keys) {
      const count = this.count(key) + change;
      if (count > 0) this.open.set(key, count);
      else this.open.delete(key);
    }
  }
}
