// Reads what is on show again, soon after a change, and ever less often while changes keep coming.
import { queryClient } from '../api/cache';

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
    await queryClient.invalidateQueries(undefined, { cancelRefetch: false });
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
  isRunning = false;
}

export function refresh(): void {
  isWanted = true;
  if (!isRunning) void run();
}
