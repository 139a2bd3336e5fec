// Removes old history in batches. The statements are SQL, because they go by the database's clock and by stored sizes.
import type { Database } from '../database';

const BATCH = 2000;
/** A batch must end within a transaction's time, however large its rows are. */
const BATCH_BYTES = 32 * 1024 * 1024;

/**
 * SQL for the weight of the rows before this one. Facets count 64-fold, because each has a row of its own, which costs
 * far more to remove than its bytes.
 */
const BYTES_BEFORE = `coalesce(sum(coalesce(pg_column_size(changes), 0) + 64::bigint * pg_column_size(facets))
  OVER (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)`;

// Only a prefix goes, so the rest of the chain hangs on the checkpoint. Replicas may run it at once: each deletes a
// prefix of what the others left, and the checkpoint only rises.
const TRIM_BATCH = `
  WITH removed AS (
    DELETE FROM history WHERE tenant_id = $tenantId AND seq <= (
      SELECT max(seq) FROM (
        SELECT seq, time, ${BYTES_BEFORE} AS bytes FROM history WHERE tenant_id = $tenantId ORDER BY seq LIMIT $rows
      ) oldest WHERE time < $cutoff AND bytes < ${BATCH_BYTES}
    ) RETURNING seq, hash, facets
  ), unindexed AS (
    DELETE FROM history_facets
    WHERE tenant_id = $tenantId AND (facet, seq) IN (SELECT unnest(facets) COLLATE "C", seq FROM removed)
  )
  UPDATE chain_heads h SET checkpoint_seq = last.seq, checkpoint_hash = last.hash
  FROM (SELECT seq, hash FROM removed ORDER BY seq DESC LIMIT 1) last
  WHERE h.tenant_id = $tenantId AND h.checkpoint_seq < last.seq RETURNING 1`;

const TRIM_DRIFT_BATCH = `
  DELETE FROM drift_records WHERE id IN (
    SELECT id FROM (
      SELECT id, ${BYTES_BEFORE} AS bytes FROM (
        SELECT id, seq, changes, facets FROM drift_records WHERE tenant_id = $tenantId AND closed_at < $cutoff
        LIMIT $rows FOR UPDATE SKIP LOCKED
      ) due
    ) sized WHERE bytes < ${BATCH_BYTES}
  ) RETURNING 1`;

/** Removes the history entries, and the closed drift records, that are older than `retentionMs`. */
export async function trimHistory(db: Database, retentionMs: number, signal?: AbortSignal): Promise<void> {
  const due = await db.query<{ tenantId: string; cutoff: Date }>(
    `SELECT tenant_id, cutoff FROM chain_heads h, LATERAL (SELECT now() - $retentionMs * interval '1 ms' AS cutoff) c
     WHERE (SELECT min(time) FROM history WHERE tenant_id = h.tenant_id) < cutoff`,
    { retentionMs },
  );
  for (const { tenantId, cutoff } of due) {
    for (const statement of [TRIM_DRIFT_BATCH, TRIM_BATCH]) {
      while ((await db.query(statement, { tenantId, cutoff, rows: BATCH })).length > 0) signal?.throwIfAborted();
    }
  }
}
