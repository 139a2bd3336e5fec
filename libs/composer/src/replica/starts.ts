// The line in which the composers of one replica start. Each keeps its place until it has caught up. Otherwise thousands
// would ask Postgres and their server at once, time out there, and try again for ever.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Composer } from '../composer/composer';

const STARTS_AT_ONCE = 32;
/** A workspace that does not answer, and one that is large or in trouble, keep the next waiting no longer than this. */
const PATIENCE_MS = { answer: 1000, catchUp: 3000 };
const CHECK_MS = 25;

/** False where it has taken too long. */
function isAnswered(answer: Promise<unknown>): Promise<boolean> {
  const settled = Promise.allSettled([answer]).then(() => true);
  return Promise.race([settled, sleep(PATIENCE_MS.answer, false, { ref: false })]);
}

export class Starts {
  /** The ids of the workspaces whose failure to start is in the log. It outlasts a lease, so each gets one line. */
  readonly loggedFailures = new Set<string>();
  private readonly line = pLimit(STARTS_AT_ONCE);

  run(start: () => Promise<Composer | undefined>): Promise<void> {
    return this.line(async () => {
      const composer = await start();
      if (!composer || !(await isAnswered(composer.targets.home.probed))) return;
      const until = performance.now() + PATIENCE_MS.catchUp;
      while (composer.isCatchingUp && performance.now() < until) await sleep(CHECK_MS, undefined, { ref: false });
    });
  }

  /** For a request that matters less than guarding the workspaces which are still in line. */
  behind<T>(request: () => Promise<T>): Promise<T> {
    if (!this.line.pendingCount) return request();
    return new Promise((resolve) => {
      void this.line(() => {
        const answer = request();
        resolve(answer);
        return isAnswered(answer);
      });
    });
  }
}
