// Reads history entries or drift records up to a number of bytes, since one row may hold megabytes.
import type { Sql } from './sql';

/** Leaves a page within the 4 MiB that a gRPC client takes by default. */
export const PAGE_BYTES = 2 * 1024 * 1024;

export interface Slice<Row> {
  /** At least one, where there is any. */
  rows: Row[];
  /** About what they take as JSON. */
  bytes: number;
  /** The query found more rows, which did not fit. */
  isCut: boolean;
}

export interface SliceQuery {
  table: 'history' | 'drift_records';
  /** The placeholder of the tenant's id. */
  tenant: string;
  /** Gives a limited number of rows in the order of `seq`, with `changes` and `message` among their columns. */
  select: string;
  order: 'ASC' | 'DESC';
}

/** For the names of a row's fields, and its short values. */
const ROW_BYTES = 500;

/**
 * Postgres knows the size of a plain value without reading it, but must unpack a compressed one. So sizes are summed
 * row by row, and nothing is unpacked beyond the first row that does not fit.
 */
function statementOf({ table, tenant, select, order }: SliceQuery): string {
  const texts = table === 'history' ? 'concat(message, source)' : 'concat(message)';
  return `
    WITH RECURSIVE found AS MATERIALIZED (${select}), listed AS (
      SELECT array_agg(seq ORDER BY seq ${order}) AS seqs,
        array_agg(pg_column_compression(changes) IS NOT NULL ORDER BY seq ${order}) AS compressed,
        array_agg(coalesce(pg_column_size(changes), 0) ORDER BY seq ${order}) AS stored,
        array_agg(${ROW_BYTES} + octet_length(${texts}) ORDER BY seq ${order}) AS rest
      FROM found
    ), sums (n, bytes) AS (
      SELECT 0, 0
      UNION ALL
      SELECT n + 1, bytes + rest[n + 1] + CASE WHEN compressed[n + 1]
        THEN (SELECT octet_length(changes::text) FROM ${table} WHERE tenant_id = ${tenant} AND seq = seqs[n + 1])
        ELSE stored[n + 1] END
      FROM sums, listed WHERE n < cardinality(seqs) AND bytes <= ${PAGE_BYTES}
    ), fitting AS (
      SELECT max(n) AS n, max(bytes) AS bytes FROM sums WHERE n = 1 OR bytes <= ${PAGE_BYTES}
    )
    SELECT *, (SELECT bytes FROM fitting) AS slice_bytes, (SELECT cardinality(seqs) FROM listed) AS matches
    FROM found ORDER BY seq ${order} LIMIT (SELECT n FROM fitting)`;
}

export async function readSlice<Row>(sql: Sql, query: SliceQuery, values: unknown[]): Promise<Slice<Row>> {
  const rows = await sql.query<Row & { sliceBytes: number; matches: number }>(statementOf(query), values);
  const { sliceBytes = 0, matches = 0 } = rows[0] ?? {};
  return { rows, bytes: sliceBytes, isCut: rows.length < matches };
}
