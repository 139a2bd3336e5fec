import { setTimeout as sleep } from 'node:timers/promises';

/** Lets `perSecond` units through each second, in bursts of at most one second's worth. */
export class RateLimit {
  private paidUntil = 0;

  constructor(private readonly perSecond: number) {}

  async spend(units: number): Promise<void> {
    const now = performance.now();
    this.paidUntil = Math.max(this.paidUntil, now - 1000) + (1000 * units) / this.perSecond;
    if (this.paidUntil > now) await sleep(this.paidUntil - now, undefined, { ref: false });
  }
}
