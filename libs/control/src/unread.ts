// What was read from Postgres for a token, and its client has not taken yet. A client that stops reading holds up
// only its own token, and no more than a fixed amount of memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@plumbline/model';
import { PAGE_BYTES, type Slice } from '@plumbline/store';
import type { Call } from './operation';

/** For a token's pages, and as much for its streams. */
const MAX_UNREAD_BYTES = 48 * 1024 * 1024;
const POLL_MS = 50;

const unread = new Map<string, number>();

/** The share of one call, which ends with its reply. */
class Share {
  private readonly key: string;
  private bytes = 0;

  constructor(
    private readonly call: Call,
    use: 'pages' | 'streams',
  ) {
    this.key = `${call.tenant.id}/${call.caller.name}/${use}`;
    call.signal.addEventListener('abort', () => this.hold(0), { once: true });
  }

  get hasRoom(): boolean {
    return (unread.get(this.key) ?? 0) < MAX_UNREAD_BYTES;
  }

  hold(wanted: number): void {
    const bytes = this.call.signal.aborted ? 0 : wanted;
    const total = (unread.get(this.key) ?? 0) - this.bytes + bytes;
    this.bytes = bytes;
    if (total > 0) unread.set(this.key, total);
    else unread.delete(this.key);
  }
}

export async function readForPage<Row>(call: Call, read: () => Promise<Slice<Row>>): Promise<Slice<Row>> {
  const share = new Share(call, 'pages');
  if (!share.hasRoom) throw new Problem('TooManyRequests', 'this token has too many pages still to read', [], 1);
  const slice = await read();
  share.hold(slice.bytes);
  return slice;
}

/** Reads the slices of one stream. Asking for a slice says that the one before it is sent. */
export function streamReader<Row>(call: Call): (read: () => Promise<Slice<Row>>) => Promise<Slice<Row>> {
  const share = new Share(call, 'streams');
  return async (read) => {
    share.hold(0);
    while (!share.hasRoom) await sleep(POLL_MS, undefined, { signal: call.signal });
    share.hold(PAGE_BYTES);
    const slice = await read();
    share.hold(slice.bytes);
    return slice;
  };
}
