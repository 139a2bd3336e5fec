// The one loop that runs background work, and the retry policy of each kind of work. A single child's failed write is
// no failed run: it gets a timer of its own, from `failureOf` in libs/planner.
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { backoffMs, KubeError } from '@plumbline/kube';
import { isUnavailable } from '@plumbline/store';

/** `setTimeout` fires at once for a longer delay, so the loop waits in several steps. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/**
 * What a run that succeeds asks for. After `done`, only a wake brings another run. `againAt` is on the monotonic clock
 * of `performance.now()`, so that setting the system's clock neither stalls work nor hurries it.
 */
export type WorkResult = 'done' | { againAt: number };

export function againIn(ms: number): WorkResult {
  return { againAt: performance.now() + Math.max(ms, 0) };
}

export interface RetryPolicy {
  /** How long the loop backs off. `failures` counts the runs that have failed in a row, this one included. */
  delayMs(failures: number, error: unknown): number;
  /** Whether a wake that came during the failed run brings the next run at once, or is answered by the retry. */
  wakeDuringFailure: 'runs at once' | 'awaits the retry';
}

const MAX_BACKOFF_MS = 30_000;
/** Trying again costs little while Postgres is down, and work should go on soon after it is back. */
const MAX_OUTAGE_BACKOFF_MS = 2000;

export const RETRY = {
  /** For work on roots, publications, discovery and hold annotations. It honours a server's `Retry-After`. */
  standard: {
    delayMs: (failures, error) => {
      if (error instanceof KubeError) return backoffMs(failures, 250, MAX_BACKOFF_MS, error.retryAfterMs);
      return backoffMs(failures, 250, isUnavailable(error) ? MAX_OUTAGE_BACKOFF_MS : MAX_BACKOFF_MS);
    },
    wakeDuringFailure: 'runs at once',
  } satisfies RetryPolicy,

  /**
   * For a composition's passes. The first retry comes quickly, since a revert may be waiting for it. A pass that loads
   * its composition wakes its own loop, so one that keeps failing would never back off if that wake ran at once.
   */
  pass: (isExpected: (error: unknown) => boolean): RetryPolicy => ({
    delayMs: (failures, error) => backoffMs(failures, 20, isExpected(error) ? MAX_OUTAGE_BACKOFF_MS : MAX_BACKOFF_MS),
    wakeDuringFailure: 'awaits the retry',
  }),

  /** For the probes of a workspace. Other requests fail along with a probe, and their wakes are no news. */
  probe: {
    delayMs: (failures, error) => backoffMs(failures, 500, 10_000, error instanceof KubeError ? error.retryAfterMs : 0),
    wakeDuringFailure: 'awaits the retry',
  } satisfies RetryPolicy,

  /** For work that must keep its pace however often it fails, such as the renewal of leases. */
  after: (ms: number): RetryPolicy => ({ delayMs: () => ms, wakeDuringFailure: 'runs at once' }),

  /** For work that each tick of the replica wakes anyway, with what that tick has read. */
  atNextWake: { delayMs: () => Infinity, wakeDuringFailure: 'runs at once' } satisfies RetryPolicy,
};

export interface LoopOptions {
  /** `waitedMs` is how long ago this run became due. */
  work(waitedMs: number): Promise<WorkResult>;
  retry: RetryPolicy;
  /** Writes the log line of a failed run. `failures` is 1 for the first in a row. */
  logFailure(error: unknown, failures: number): void;
  /** The least time between the end of a run that took `tookMs` and the start of the next. No wake shortens it. */
  restMs?(tookMs: number): number;
  /**
   * For work that must wait for its turn. When a run is due, the loop calls this once instead of starting it, and the
   * owner calls `run` when that has come. The cause is `timer` where the loop has had to wait for the time.
   */
  dispatch?(cause: 'wake' | 'timer'): void;
}

/**
 * Runs one piece of work whenever it is woken or due. A new loop does nothing until then.
 *
 * - One run goes at a time. All wakes that come before a run starts are answered by that run.
 * - A wake during a run is never dropped: another run starts after this one has ended.
 * - A wake of an idle loop starts the work before it returns, with no timer between, unless the loop is resting or has
 *   a `dispatch`. It also cuts a back-off short. A caller that must not do so checks `failures` first.
 * - Each run replaces the time that the run before it asked for. A time that has come already counts as a wake, so
 *   work that keeps asking for one must wait for I/O, or it starves the process.
 * - A run that throws is logged, and is tried again as its policy says. A run that succeeds resets the back-off.
 * - After `stop`, no run starts and no failure is logged. The loop's timer never keeps the process alive.
 */
export class Loop {
  private state: 'idle' | 'dispatched' | 'running' = 'idle';
  private isStopped = false;
  /** When the next run is due, or has been since. */
  private dueAt = Infinity;
  private restsUntil = -Infinity;
  private failuresInARow = 0;
  private timer?: NodeJS.Timeout;
  private lastRun = Promise.resolve();

  constructor(private readonly options: LoopOptions) {}

  get isRunning(): boolean {
    return this.state === 'running';
  }

  /** Whether a run is to come without a further wake. During a run, it means that a wake has come since it began. */
  get hasNextRun(): boolean {
    return !this.isStopped && this.dueAt < Infinity;
  }

  /** How many runs have failed since the last that succeeded. */
  get failures(): number {
    return this.failuresInARow;
  }

  /** Asks for a run, now or in `delayMs`. It never postpones one that is due earlier. */
  wake(delayMs = 0): void {
    this.dueAt = Math.min(this.dueAt, performance.now() + delayMs);
    this.schedule('wake');
  }

  /** Starts a run now, due or not, and resolves when it has ended, either way. During a run, it is only a wake. */
  async run(): Promise<void> {
    if (this.isStopped) return;
    if (this.isRunning) return this.wake();
    const waitedMs = this.state === 'dispatched' ? performance.now() - this.dueAt : 0;
    clearTimeout(this.timer);
    this.state = 'running';
    this.dueAt = Infinity;
    // Otherwise a wake from an API call would put this run, and through its timer every later one, into that call's trace.
    this.lastRun = context.with(ROOT_CONTEXT, () => this.attempt(waitedMs));
    await this.lastRun;
    this.state = 'idle';
    this.schedule('wake');
  }

  /** A run that is under way goes on. `runEnded` waits for it. */
  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  /** Resolves when the run that is under way has ended, either way, and at once where there is none. */
  runEnded(): Promise<void> {
    return this.lastRun;
  }

  private schedule(cause: 'wake' | 'timer'): void {
    if (this.state !== 'idle' || !this.hasNextRun) return;
    clearTimeout(this.timer);
    const waitMs = Math.max(this.dueAt, this.restsUntil) - performance.now();
    if (waitMs > 0) {
      this.timer = setTimeout(() => this.schedule('timer'), Math.min(Math.ceil(waitMs), MAX_TIMEOUT_MS)).unref();
      return;
    }
    this.state = 'dispatched';
    if (this.options.dispatch) this.options.dispatch(cause);
    else void this.run();
  }

  private async attempt(waitedMs: number): Promise<void> {
    const { work, retry, logFailure, restMs } = this.options;
    const beganAt = performance.now();
    try {
      const result = await work(waitedMs);
      this.failuresInARow = 0;
      if (result !== 'done') this.dueAt = Math.min(this.dueAt, result.againAt);
    } catch (error) {
      this.failuresInARow += 1;
      if (!this.isStopped) logFailure(error, this.failures);
      const retryAt = performance.now() + retry.delayMs(this.failures, error);
      this.dueAt = retry.wakeDuringFailure === 'runs at once' ? Math.min(this.dueAt, retryAt) : retryAt;
    }
    const endedAt = performance.now();
    if (restMs) this.restsUntil = endedAt + restMs(endedAt - beganAt);
  }
}
