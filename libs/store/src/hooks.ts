// Reads the round and the runs of a composition's hooks, and asks for another run.
import type { HookRun, Round } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { narrowed } from './json-columns';
import { unpack } from './sealing/packing';
import { wakeCompositions, type Woken } from './wakes';

export interface ListedRun extends HookRun {
  /** Rises with each run that begins. */
  seq: number;
  /** The name of its workspace. */
  target: string;
  startedAt: Date;
  endedAt: Date | null;
}

export const hooksContext = (compositionId: string): string => `hooks:${compositionId}`;

export async function readRound(db: Database, compositionId: string): Promise<Round | undefined> {
  const select = { id: true, generation: true, event: true, state: true };
  const row = await db.prisma.hookRound.findFirst({ select, where: { compositionId } });
  return row ? narrowed<Round, 'event' | 'state'>(row) : undefined;
}

/** As they were rendered when the deletion began. */
export async function readDeleteHooks<T>(db: Database, compositionId: string): Promise<T[]> {
  const row = await db.prisma.hookRound.findFirst({ select: { hooks: true }, where: { compositionId } });
  return row?.hooks ? ((await unpack(db, row.hooks, hooksContext(compositionId))) as T[]) : [];
}

/** For how long a write under a permit, such as the create of a hook's Job, could still arrive. SQL, for the database's clock. */
export async function permittedMs(db: Database, compositionId: string): Promise<number> {
  const [row] = await db.query<{ ms: number | null }>(
    `SELECT date_part('epoch', max(expires_at) - now()) * 1000 AS ms FROM permits WHERE composition_id = $compositionId`,
    { compositionId },
  );
  return Math.max(row?.ms ?? 0, 0);
}

/** In the order in which they began. */
export async function readRuns(db: Database, compositionId: string): Promise<ListedRun[]> {
  const rows = await db.prisma.hookRun.findMany({
    omit: { compositionId: true },
    include: { target: { select: { name: true } } },
    where: { compositionId },
    orderBy: { seq: 'asc' },
  });
  return rows.map(({ seq, target, apiVersion, kind, namespace, name, uid, message, remains, ...row }) =>
    narrowed<ListedRun, 'event' | 'phase' | 'state' | 'remains' | 'deleteOn'>({
      ...row,
      seq: Number(seq),
      target: target.name,
      ref: { apiVersion, kind, namespace: namespace ?? undefined, name },
      uid: uid ?? undefined,
      message: message ?? undefined,
      remains: remains ?? undefined,
    }),
  );
}

/**
 * With a failed run go those that must not count as done any more: the hooks for a failure, and the hooks of its phase
 * that were applied in place and then deleted, such as the account that it runs as.
 */
const RETRY_FAILED = `
  UPDATE hook_runs r SET is_retried = true FROM hook_runs failed JOIN hook_rounds round ON round.id = failed.round_id
  WHERE round.composition_id = $compositionId AND failed.composition_id = $compositionId
    AND failed.state = 'failed' AND failed.phase <> 'failure' AND NOT failed.is_retried
    AND r.composition_id = $compositionId AND r.round_id = round.id AND (
      r.id = failed.id OR r.phase = 'failure'
      OR (r.phase = failed.phase AND r.kind NOT IN ('Job', 'Pod') AND 'succeeded' = ANY(r.delete_on))
    )`;

/** Only someone who deploys or asks for another try has a hook that has failed run again. */
export async function retryFailedHooks(tx: Queryable, compositionId: string): Promise<void> {
  await tx.query(RETRY_FAILED, { compositionId });
}

/** Asks for another try: a pass, and another run of a hook that has failed. */
export function requestRetry(db: Database, compositionId: string): Promise<Woken[]> {
  return db.transaction(async (tx) => {
    const woken = await wakeCompositions(tx, [compositionId]);
    await tx.query('UPDATE compositions SET retried = wanted WHERE id = $compositionId', { compositionId });
    await retryFailedHooks(tx, compositionId);
    return woken;
  });
}
