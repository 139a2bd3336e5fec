import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 4;

/** Maps a long list in slices, so that other callers and the leases get their turns on the event loop. */
export async function mapPaced<T, U>(items: Iterable<T>, transform: (item: T, index: number) => U): Promise<U[]> {
  const results: U[] = [];
  let sliceEnd = performance.now() + SLICE_MS;
  for (const item of items) {
    results.push(transform(item, results.length));
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
  return results;
}
