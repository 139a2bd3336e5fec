// Reads what is on show again, soon after a change, and ever less often while changes keep coming.
import { POLL_MS, queryClient } from '../api/cache';

const FIRST_REST_MS = 250;
/** Open tabs share the tenant's request rate with its pipelines. */
const LONGEST_REST_MS = 4000;

let isWanted = false;
let isRunning = false;

async function run(): Promise<void> {
  isRunning = true;
  for (let rest = FIRST_REST_MS; isWanted; rest = Math.min(2 * rest, LONGEST_REST_MS)) {
    // A read that is under way may have begun before the change. It is not cut short, so another round follows it.
    isWanted = queryClient.isFetching({ predicate: (query) => !query.isStatic() }) > 0;
    const startedAt = Date.now();
    await queryClient.invalidateQueries(undefined, { cancelRefetch: false });
    // A service that is slow, or that throttles the reads, is left alone for as long again.
    const took = Math.min(Date.now() - startedAt, POLL_MS);
    await new Promise((resolve) => setTimeout(resolve, Math.max(rest, took)));
  }
  isRunning = false;
}

export function refresh(): void {
  isWanted = true;
  if (!isRunning) void run();
}
