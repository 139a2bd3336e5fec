import { linkOf, mapPaced, type Link } from '@plumbline/model';
import type { Database } from '../database';
import { readChainEnds, trimmedUpTo } from './head';
import { wholeTenant } from '../views';
import { searchHistory } from './search';

const BATCH = 500;

export interface Verification {
  intact: boolean;
  /** How many entries were found sound, from the checkpoint on. */
  entries: number;
  head: Link;
  checkpoint?: Link;
  /** The first entry that is altered or missing. */
  brokenAt?: number;
  message?: string;
}

type Walk = { last: Link; fault?: { brokenAt: number; message: string } };

const broken = (last: Link, brokenAt: number, what: string): Walk => ({
  last,
  fault: { brokenAt, message: `entry ${brokenAt} ${what}` },
});

/** Follows the chain from `start` to `end`. Each of `claims` that lies on the way must have its hash there. */
async function walk(
  db: Database,
  tenantId: string,
  start: Link,
  end: number,
  claims: Link[],
  signal: AbortSignal,
): Promise<Walk> {
  const contradicted = ({ seq, hash }: Link): boolean =>
    claims.some((claim) => claim.seq === seq && claim.hash !== hash);
  let last = start;
  if (contradicted(last)) return broken(last, last.seq, 'had another hash');
  while (last.seq < end) {
    signal.throwIfAborted();
    const window = { above: last.seq, below: end + 1, order: 'ASC', limit: BATCH } as const;
    const { rows: entries } = await searchHistory(db, wholeTenant(tenantId), {}, window);
    if (entries.length === 0) return broken(last, last.seq + 1, 'is missing');
    const first = last;
    const links = await mapPaced(entries, (entry, i) => linkOf((entries[i - 1] ?? first).hash, entry));
    for (const [i, entry] of entries.entries()) {
      if (entry.seq !== last.seq + 1) return broken(last, last.seq + 1, 'is missing');
      if (entry.hash !== links[i]) return broken(last, entry.seq, 'was altered');
      if (contradicted(entry)) return broken(last, entry.seq, 'had another hash: it or an earlier one was rewritten');
      last = entry;
    }
  }
  return { last };
}

/**
 * Finds an entry beyond the head, which `append_entries` cannot have made. It is one statement, because an append
 * between a read of the head and a read of the entries would look the same.
 */
async function firstStray(db: Database, tenantId: string): Promise<number | undefined> {
  const [stray] = await db.query<{ seq: string }>(
    `SELECT seq FROM history WHERE tenant_id = $tenantId
       AND seq > coalesce((SELECT seq FROM chain_heads WHERE tenant_id = $tenantId), 0) ORDER BY seq LIMIT 1`,
    { tenantId },
  );
  return stray && Number(stray.seq);
}

/** Recomputes the chain up to the present head. `earlier` is a head that the caller kept. */
export async function verifyHistory(
  db: Database,
  tenantId: string,
  earlier: Link | undefined,
  signal: AbortSignal,
): Promise<Verification> {
  const { head, checkpoint } = await readChainEnds(db, tenantId);
  if (earlier && earlier.seq < checkpoint.seq) throw trimmedUpTo(checkpoint);
  const claims = earlier ? [head, earlier] : [head];
  const end = Math.max(...claims.map(({ seq }) => seq));
  const walked = await walk(db, tenantId, checkpoint, end, claims, signal);
  // Retention may have removed entries from under the walk.
  if (walked.fault && (await readChainEnds(db, tenantId)).checkpoint.seq > walked.last.seq) {
    return verifyHistory(db, tenantId, earlier, signal);
  }
  const stray = walked.fault ? undefined : await firstStray(db, tenantId);
  const { last, fault } = stray === undefined ? walked : broken(walked.last, stray, 'lies beyond the head');
  const entries = last.seq - checkpoint.seq;
  return { intact: !fault, entries, head, checkpoint: checkpoint.seq > 0 ? checkpoint : undefined, ...fault };
}
