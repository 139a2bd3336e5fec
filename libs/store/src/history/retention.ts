import type { Database } from '../database';

const BATCH = 2000;
/** A batch must end within a transaction's time, however large its rows are. */
const BATCH_BYTES = 32 * 1024 * 1024;

/** Of the rows before this one. Each facet has a row of its own, which costs far more to remove than its bytes. */
const BYTES_BEFORE = `coalesce(sum(coalesce(pg_column_size(changes), 0) + 64::bigint * pg_column_size(facets))
  OVER (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)`;

// Only a prefix goes, so the rest of the chain hangs on the checkpoint. Replicas may run it at once: each deletes a
// prefix of what the others left, and the checkpoint only rises.
const TRIM_BATCH = `
  WITH removed AS (
    DELETE FROM history WHERE tenant_id = $1 AND seq <= (
      SELECT max(seq) FROM (
        SELECT seq, time, ${BYTES_BEFORE} AS bytes FROM history WHERE tenant_id = $1 ORDER BY seq LIMIT $3
      ) oldest WHERE time < $2 AND bytes < ${BATCH_BYTES}
    ) RETURNING seq, hash, facets
  ), unindexed AS (
    DELETE FROM history_facets WHERE tenant_id = $1 AND (facet, seq) IN (SELECT unnest(facets) COLLATE "C", seq FROM removed)
  )
  UPDATE history_heads h SET checkpoint_seq = last.seq, checkpoint_hash = last.hash
  FROM (SELECT seq, hash FROM removed ORDER BY seq DESC LIMIT 1) last
  WHERE h.tenant_id = $1 AND h.checkpoint_seq < last.seq RETURNING 1`;

const TRIM_DRIFT_BATCH = `
  DELETE FROM drift_records WHERE id IN (
    SELECT id FROM (
      SELECT id, ${BYTES_BEFORE} AS bytes FROM (
        SELECT id, seq, changes, facets FROM drift_records WHERE tenant_id = $1 AND closed_at < $2
        LIMIT $3 FOR UPDATE SKIP LOCKED
      ) due
    ) sized WHERE bytes < ${BATCH_BYTES}
  ) RETURNING 1`;

/** Removes the history entries, and the closed drift records, that are older than `retentionMs`. */
export async function trimHistory(db: Database, retentionMs: number, signal?: AbortSignal): Promise<void> {
  const due = await db.query<{ tenantId: string; cutoff: Date }>(
    `SELECT tenant_id, cutoff FROM history_heads h, LATERAL (SELECT now() - $1 * interval '1 millisecond' AS cutoff) c
     WHERE (SELECT min(time) FROM history WHERE tenant_id = h.tenant_id) < cutoff`,
    [retentionMs],
  );
  for (const { tenantId, cutoff } of due) {
    for (const statement of [TRIM_DRIFT_BATCH, TRIM_BATCH]) {
      while ((await db.query(statement, [tenantId, cutoff, BATCH])).length > 0) signal?.throwIfAborted();
    }
  }
}
