import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 3000;

/** Undefined where a read from Redis fails or takes too long, since work must go on without it. */
export function inTime<T>(read: Promise<T>): Promise<T | undefined> {
  const answered = new AbortController();
  return Promise.race([read, sleep(PATIENCE_MS, undefined, { signal: answered.signal })])
    .catch(() => undefined)
    .finally(() => answered.abort());
}
