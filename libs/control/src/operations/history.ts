import { setImmediate } from 'node:timers/promises';
import { historyEntrySchema, invalid, type HistoryEntry } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { historyFilters } from '../filters';
import { BATCH, follow, mayHaveMore } from '../following';
import { inTenant } from '../lookups';
import { operation, streamOperation, type Call } from '../operation';
import { keyOfToken, pageOf, paging, readPage, seqKey } from '../paging';
import { streamReader } from '../unread';

type Entries = store.Slice<HistoryEntry>;

const entrySchema = historyEntrySchema.meta({ id: 'HistoryEntry' });
const linkSchema = z.object({ seq: z.int(), hash: z.string() });
const listing = inTenant.extend({ ...historyFilters, ...paging });

/** The next batch is read ahead only while the one in memory is at most this small. */
const READ_AHEAD_BYTES = 256 * 1024;

/** A cursor that only removed entries would follow is refused. */
async function checkCursor(call: Call, after: number | undefined): Promise<void> {
  if (after === undefined) return;
  const { checkpoint } = await store.readChainEnds(call.db, call.tenant.id);
  if (checkpoint.seq > 0 && after <= checkpoint.seq + 1) throw store.trimmedUpTo(checkpoint);
}

/** Newest first. */
function search(call: Call, filter: store.HistoryFilter, range: store.Range<number>): Promise<Entries> {
  return store.searchHistory(call.db, call.view, filter, { below: range.after, order: 'DESC', limit: range.limit });
}

async function* batchesFrom(call: Call, filter: store.HistoryFilter, start?: number): AsyncIterable<HistoryEntry[]> {
  const readInTurn = streamReader<HistoryEntry>(call);
  const read = (after?: number): Promise<Entries> => readInTurn(() => search(call, filter, { after, limit: BATCH }));
  let batch = await read(start);
  while (mayHaveMore(batch)) {
    const after = batch.rows.at(-1)!.seq;
    const next = batch.bytes <= READ_AHEAD_BYTES ? read(after) : undefined;
    next?.catch(() => undefined); // It is thrown below, unless the caller has gone.
    // The query goes out now, so that Postgres reads while this batch is written.
    await setImmediate();
    yield batch.rows;
    batch = await (next ?? read(after));
    call.signal.throwIfAborted();
    await call.checkStillAllowed();
  }
  yield batch.rows;
}

export const listHistory = operation({
  name: 'listHistory',
  summary: 'List history entries, newest first',
  role: 'viewer',
  input: listing,
  output: pageOf(entrySchema),
  handler: (call, input) =>
    readPage(input, {
      key: seqKey,
      async read(range) {
        const entries = await search(call, input, range);
        if (!entries.rows.length) await checkCursor(call, range.after);
        return entries;
      },
      keyOf: ({ seq }: HistoryEntry) => seq,
      show: (entry) => entry,
    }),
});

export const exportHistory = streamOperation({
  name: 'exportHistory',
  summary: 'Stream every matching history entry, newest first',
  role: 'viewer',
  input: listing,
  output: entrySchema,
  async handler(call, input) {
    const after = keyOfToken(seqKey, input.pageToken);
    await checkCursor(call, after);
    return batchesFrom(call, input, after);
  },
});

export const watchHistory = streamOperation({
  name: 'watchHistory',
  summary: 'Follow the history from now on, or after an entry',
  role: 'viewer',
  follows: true,
  input: inTenant.extend({
    ...historyFilters,
    lastEventId: z
      .string()
      .regex(/^\d{0,15}$/, 'must be the id of a history entry')
      .optional()
      .describe('The `id` of the entry to resume after. 0 starts at the first'),
  }),
  output: entrySchema,
  async handler(call, { lastEventId, ...filter }) {
    const ends = await store.readChainEnds(call.db, call.tenant.id);
    const after = lastEventId ? Number(lastEventId) : ends.head.seq;
    if (after > ends.head.seq) throw invalid('.lastEventId', 'is not the id of an entry in this history');
    if (after < ends.checkpoint.seq) throw store.trimmedUpTo(ends.checkpoint);
    return follow(call, filter, after, ends);
  },
});

export const verifyHistory = operation({
  name: 'verifyHistory',
  summary: "Recompute the history's hash chain, and check a head that was kept elsewhere",
  role: 'viewer',
  lasts: true,
  input: inTenant.extend({
    seq: z.int().min(0).optional().describe('Of an earlier head'),
    hash: z.string().max(200).optional().describe('Of that head'),
  }),
  output: z.object({
    intact: z.boolean(),
    entries: z.int().describe('How many entries were found sound'),
    head: linkSchema,
    checkpoint: linkSchema.optional().describe('The last entry that retention removed'),
    brokenAt: z.int().optional().describe('The seq of the first entry that is altered or missing'),
    message: z.string().optional(),
  }),
  handler({ db, tenant, signal }, { seq, hash }) {
    if ((seq === undefined) !== (hash === undefined)) throw invalid('.', 'seq and hash go together');
    const earlier = seq === undefined || hash === undefined ? undefined : { seq, hash };
    return store.verifyHistory(db, tenant.id, earlier, signal);
  },
});
