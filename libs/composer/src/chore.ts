// Work that is done again whenever something may have changed. One run goes at a time, and no trigger is dropped.
import { backoffMs, KubeError } from '@plumbline/kube';
import type { Log } from '@plumbline/model';
import { isUnavailable } from '@plumbline/store';
import { logFailure, type LogSubject } from './failure-log';

const MAX_BACKOFF_MS = 30_000;
const MAX_OUTAGE_BACKOFF_MS = 2000;

export class Chore {
  private isWanted = false;
  private isRunning = false;
  private stopped = false;
  private failures = 0;
  private timer?: NodeJS.Timeout;

  /** `work` may return in how many milliseconds it is due again. `subject` names it in the log. */
  constructor(
    private readonly work: () => Promise<number | void>,
    private readonly log: Log,
    private readonly subject: LogSubject,
  ) {}

  /** No trigger has come since the last run began. */
  get isCurrent(): boolean {
    return !this.isWanted;
  }

  readonly trigger = (): void => {
    this.isWanted = true;
    if (!this.isRunning) void this.run();
  };

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    while (this.isWanted && !this.stopped) {
      this.isWanted = false;
      clearTimeout(this.timer);
      const againMs = await this.attempt();
      if (againMs !== undefined && !this.stopped) this.timer = setTimeout(this.trigger, againMs);
    }
    this.isRunning = false;
  }

  private async attempt(): Promise<number | void> {
    try {
      const againMs = await this.work();
      this.failures = 0;
      return againMs;
    } catch (error) {
      this.failures += 1;
      if (!this.stopped) logFailure(this.log, this.subject, 'a step failed', error);
      if (error instanceof KubeError) return backoffMs(this.failures, 250, MAX_BACKOFF_MS, error.retryAfterMs);
      if (isUnavailable(error)) return backoffMs(this.failures, 250, MAX_OUTAGE_BACKOFF_MS);
      return backoffMs(this.failures, 250, MAX_BACKOFF_MS);
    }
  }
}
