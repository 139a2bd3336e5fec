// Some work comes to thousands of workspaces at once: their start, or the outage of a server that they share. All of them
// would ask Postgres and that server together, time out there, and try again for ever. So they go in a line.
import pLimit from 'p-limit';
import { endsWithin } from './ends-within';

const AT_ONCE = 32;
/** Work for a workspace that does not answer keeps the next waiting no longer than this, and goes on beside the line. */
export const PATIENCE_MS = 1000;

export class Line {
  private readonly limit = pLimit(AT_ONCE);

  get hasWaiting(): boolean {
    return this.limit.pendingCount > 0;
  }

  run<T>(work: () => Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    return new Promise((resolve) => {
      void this.limit(() => {
        const running = work();
        resolve(running);
        return endsWithin(running, patienceMs);
      });
    });
  }
}
