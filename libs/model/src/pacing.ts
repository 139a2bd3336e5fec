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

/** The same for steps that are awaited in turn: a settled promise alone gives nobody else a turn. */
export async function eachPaced<T>(items: Iterable<T>, step: (item: T) => Promise<unknown>): Promise<void> {
  let sliceEnd = performance.now() + SLICE_MS;
  for (const item of items) {
    await step(item);
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}
