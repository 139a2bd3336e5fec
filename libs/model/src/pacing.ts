import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 4;

/** How long the work that `inTurn` starts may take in one turn of the event loop, before the next has to wait. */
const TURN_MS = 25;
let turnEnd: number | undefined;

/** For work that may take long by itself. However many callers come at once, timers and sockets get a turn between them. */
export async function inTurn<T>(work: () => T): Promise<T> {
  while (performance.now() > (turnEnd ?? Infinity)) await setImmediate();
  if (turnEnd === undefined) {
    turnEnd = performance.now() + TURN_MS;
    void setImmediate().then(() => (turnEnd = undefined));
  }
  return work();
}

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

export async function filterPaced<T>(items: Iterable<T>, keeps: (item: T) => boolean): Promise<T[]> {
  const kept: T[] = [];
  await mapPaced(items, (item) => keeps(item) && kept.push(item));
  return kept;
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
