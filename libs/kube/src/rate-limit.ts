import { setTimeout as sleep } from 'node:timers/promises';

/** Lets `perSecond` units through each second, in bursts of at most one second's worth. */
export class RateLimit {
  private paidUntil = 0;

  constructor(private readonly perSecond: number) {}

  /** Returns how long to wait before going on, in milliseconds. */
  charge(units: number): number {
    const now = performance.now();
    this.paidUntil = Math.max(this.paidUntil, now - 1000) + (1000 * units) / this.perSecond;
    return Math.max(this.paidUntil - now, 0);
  }

  async spend(units: number): Promise<void> {
    const waitMs = this.charge(units);
    if (waitMs) await sleep(waitMs, undefined, { ref: false });
  }
}
