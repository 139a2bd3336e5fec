// What was read from Postgres for a caller's streams, and its clients have not taken yet. A client that stops reading
// holds up only its own caller, and no more than a fixed amount of memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { PAGE_BYTES, type Slice } from '@plumbline/store';
import { keyOf } from './access/caller';
import type { Call } from './operation';

const MAX_UNREAD_BYTES = 48 * 1024 * 1024;
const POLL_MS = 50;

const unread = new Map<string, number>();

/** Reads the slices of one stream. Asking for a slice says that the one before it is sent. */
export function streamReader<Row>(call: Call): (read: () => Promise<Slice<Row>>) => Promise<Slice<Row>> {
  const { tenant, caller, signal } = call;
  const key = keyOf(caller, tenant);
  let reserved = 0;
  const reserve = (wanted: number): void => {
    const bytes = signal.aborted ? 0 : wanted;
    const total = (unread.get(key) ?? 0) - reserved + bytes;
    reserved = bytes;
    if (total > 0) unread.set(key, total);
    else unread.delete(key);
  };
  signal.addEventListener('abort', () => reserve(0), { once: true });

  return async (read) => {
    reserve(0);
    while ((unread.get(key) ?? 0) >= MAX_UNREAD_BYTES) await sleep(POLL_MS, undefined, { signal });
    reserve(PAGE_BYTES);
    const slice = await read();
    reserve(slice.bytes);
    return slice;
  };
}
