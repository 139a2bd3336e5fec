// Followers poll. All those of one tenant share a reading of its head, so their number adds no load while it is quiet.
import { setTimeout as sleep } from 'node:timers/promises';
import type { HistoryEntry } from '@plumbline/model';
import { readChainEnds, searchHistory, trimmedUpTo } from '@plumbline/store';
import type { ChainEnds, Database, HistoryFilter, Slice } from '@plumbline/store';
import { LRUCache } from 'lru-cache';
import { earliest } from './access/caller';
import type { Call } from './operation';
import { streamReader } from './unread';

export const BATCH = 200;

export const mayHaveMore = ({ rows, isCut }: Slice<HistoryEntry>): boolean => isCut || rows.length === BATCH;

const POLL_MS = 100;
const HEARTBEAT_MS = 15_000;

const recentEnds = new LRUCache<string, Promise<ChainEnds>, Database>({
  max: 10_000,
  ttl: POLL_MS,
  memoMethod: (tenantId, _, { context: db }) => readChainEnds(db, tenantId),
});

/**
 * Waits for the head to pass `after`, for the credential to expire, or for the next heartbeat. A revocation or a change of
 * a grant moves the head, because it is an entry itself.
 */
async function awaitNews({ db, tenant, caller, accesses, signal }: Call, after: number): Promise<ChainEnds> {
  const end = earliest(caller.expiresAt, ...accesses.map(({ endsAt }) => endsAt));
  const deadline = Math.min(Date.now() + HEARTBEAT_MS, end?.getTime() ?? Infinity);
  for (;;) {
    await sleep(POLL_MS, undefined, { signal });
    const ends = await recentEnds.memo(tenant.id, { context: db });
    if (ends.head.seq > after || Date.now() >= deadline) return ends;
  }
}

/** The entries after `start`, oldest first and without end. An empty batch is a heartbeat. */
export async function* follow(
  call: Call,
  filter: HistoryFilter,
  start: number,
  first: ChainEnds,
): AsyncIterable<HistoryEntry[]> {
  let after = start;
  let { head } = first;
  const readInTurn = streamReader<HistoryEntry>(call);
  for (;;) {
    call.signal.throwIfAborted();
    const window = { above: after, below: head.seq + 1, order: 'ASC', limit: BATCH } as const;
    const slice = await readInTurn(() => searchHistory(call.db, call.view, filter, window));
    // Both checks follow the read. Made before it, they would miss a trim that leaves a gap in the slice, and a revocation
    // that comes before the slice's last entries.
    const { checkpoint } = await readChainEnds(call.db, call.tenant.id);
    if (after < checkpoint.seq) throw trimmedUpTo(checkpoint);
    await call.checkStillAllowed();
    yield slice.rows;
    after = mayHaveMore(slice) ? slice.rows.at(-1)!.seq : Math.max(after, head.seq);
    if (after >= head.seq) ({ head } = await awaitNews(call, after));
  }
}
