// The line in which the composers of one replica start.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

const STARTS_AT_ONCE = 32;
/** A workspace that does not answer keeps the next in line waiting no longer than this. */
const PATIENCE_MS = 250;

/** Resolves when `answer` has settled, or has taken too long. */
function patiently(answer: Promise<unknown>): Promise<unknown> {
  return Promise.race([answer.catch(() => undefined), sleep(PATIENCE_MS, undefined, { ref: false })]);
}

export class Starts {
  /** The ids of the workspaces whose failure to start is in the log. It outlasts a lease, so each gets one line. */
  readonly loggedFailures = new Set<string>();
  private readonly line = pLimit(STARTS_AT_ONCE);

  /** `start` gives the composer's first probe, which is waited for too, so that a server is not asked by all at once. */
  run(start: () => Promise<{ probed: Promise<void> } | undefined>): Promise<void> {
    return this.line(async () => {
      const started = await start();
      if (started) await patiently(started.probed);
    });
  }

  /** For a request that matters less than guarding the workspaces which are still in line. */
  behind<T>(request: () => Promise<T>): Promise<T> {
    if (!this.line.pendingCount) return request();
    return new Promise((resolve) => {
      void this.line(() => {
        const answer = request();
        resolve(answer);
        return patiently(answer);
      });
    });
  }
}
