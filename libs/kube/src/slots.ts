import pLimit, { type LimitFunction } from 'p-limit';

/** Work that has waited this long for a workspace is slow, as where an admission webhook takes its time. */
export const SLOW_MS = 1000;
/** How many pieces of slow work there may be for each slot. */
const SLOW_PER_SLOT = 16;

/** Limits how much work runs at once. Slow work gives its slot to the next and goes on, so that it holds up no other. */
export class Slots {
  private readonly limit: LimitFunction;
  private slow = 0;

  constructor(
    concurrency: number,
    private readonly slowMs = SLOW_MS,
  ) {
    this.limit = pLimit(concurrency);
  }

  get hasSlow(): boolean {
    return this.slow > 0;
  }

  /** `isSlow` is asked each `slowMs` for as long as the work has its slot. */
  run<T>(work: () => Promise<T>, isSlow: () => boolean): Promise<T> {
    return new Promise((resolve) => {
      void this.limit(() => {
        const running = work();
        resolve(running);
        return this.untilEndedOrSlow(running, isSlow);
      });
    });
  }

  private untilEndedOrSlow(running: Promise<unknown>, isSlow: () => boolean): Promise<void> {
    return new Promise((free) => {
      let hasSlot = true;
      const timer = setInterval(() => {
        if (!isSlow() || this.slow >= this.limit.concurrency * SLOW_PER_SLOT) return;
        clearInterval(timer);
        hasSlot = false;
        this.slow += 1;
        free();
      }, this.slowMs).unref();
      const end = (): void => {
        clearInterval(timer);
        if (hasSlot) free();
        else this.slow -= 1;
      };
      running.then(end, end);
    });
  }
}
