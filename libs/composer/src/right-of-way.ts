// Passes and deliveries share one event loop and one pool, and each revert may set off a hundred requests. So a delivery
// takes its steps one in each turn of the event loop, and stands back while a pass begins.
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

/** Enough for a revert. A pass that takes longer waits for its workspace, or has many children. */
const MAX_PAUSE_MS = 25;

export class RightOfWay {
  private readonly line = pLimit(1);
  private pause?: Promise<void>;
  private pausesAgainAt = 0;

  /** After a pause the deliveries go on for half as long at least, so no storm of edits can stop them. */
  claim(pass: Promise<unknown>): void {
    const beganAt = performance.now();
    if (this.pause || beganAt < this.pausesAgainAt) return;
    const end = (): void => {
      this.pause = undefined;
      this.pausesAgainAt = performance.now() + Math.min(performance.now() - beganAt, MAX_PAUSE_MS) / 2;
    };
    this.pause = Promise.race([pass, sleep(MAX_PAUSE_MS, undefined, { ref: false })]).then(end, end);
  }

  /** Resolves when a delivery may take its next step. */
  giveWay(): Promise<void> {
    return this.line(async () => {
      await setImmediate();
      await this.pause;
    });
  }
}
