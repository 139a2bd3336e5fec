// Key rotation. Its statements are SQL, because they serve every sealed column alike and read the key's id from a value.
import type { Database } from '../database';
import { hashKeyOf } from './hash-key';

const BATCH_BYTES = 16 * 1024 * 1024;
const BATCH_ROWS = 500;

interface SealedColumn {
  table: string;
  column: string;
  /** A value's context is this prefix and the columns of `context`, or else of `key`, joined by colons. */
  prefix: string;
  context?: string;
  /** The columns of the table's primary key. */
  key: string;
}

/** Every column with sealed values. A test compares this list with the `bytea` columns of the schema. */
export const SEALED_COLUMNS: SealedColumn[] = [
  { table: 'inner_keys', column: 'sealed', prefix: 'inner-key', key: 'name' },
  { table: 'workspaces', column: 'credential', prefix: 'credential', key: 'id' },
  { table: 'revisions', column: 'spec', prefix: 'revision', key: 'composition_id, generation' },
  { table: 'baselines', column: 'content', prefix: 'baseline', key: 'child_id' },
  { table: 'blueprint_versions', column: 'definition', prefix: 'blueprint', key: 'tenant_id, name, version' },
  { table: 'drift_records', column: 'exact', prefix: 'drift', key: 'id' },
  { table: 'hook_rounds', column: 'hooks', prefix: 'hooks', key: 'composition_id' },
  { table: 'fleet_revisions', column: 'spec', prefix: 'fleet', context: 'fleet_id', key: 'fleet_id, generation' },
  { table: 'subscriptions', column: 'endpoint', prefix: 'subscription', key: 'id' },
];

export interface KeyUse {
  table: string;
  keyId: string;
  count: number;
}

/** SQL for the id of the key that sealed a value. It reads only the start of the value, however large that is. */
const keyIdIn = (column: string): string =>
  `encode(substring(${column} FROM 2 FOR get_byte(substring(${column} FOR 1), 0)), 'escape')`;

const contextIn = ({ prefix, key, context = key }: SealedColumn): string => `concat_ws(':', '${prefix}', ${context})`;

/** Counts the values under each key, and opens one of each. A key that is missing or wrong throws a `KeyError`. */
export async function checkKeys(db: Database): Promise<KeyUse[]> {
  const uses: KeyUse[] = [];
  for (const sealed of SEALED_COLUMNS) {
    const { table, column } = sealed;
    const samples = await db.query<{ keyId: string; count: number; value: Buffer; context: string }>(
      `SELECT key_id, count, ${column} AS value, ${contextIn(sealed)} AS context FROM (
         SELECT ${keyIdIn(column)} AS key_id, count(*)::int, min(ctid) AS sample
         FROM ${table} WHERE ${column} IS NOT NULL GROUP BY 1
       ) used JOIN ${table} t ON t.ctid = used.sample ORDER BY key_id`,
    );
    for (const { keyId, count, value, context } of samples) {
      db.cipher.open(value, context);
      uses.push({ table, keyId, count });
    }
  }
  await hashKeyOf(db); // In a new database, this is the first sealed value: it binds the database to the key.
  return uses;
}

/** Walks the table in the order of its primary key, and locks one row at a time. Returns how many values it sealed anew. */
async function rekeyColumn(db: Database, sealed: SealedColumn): Promise<number> {
  const { table, column, key } = sealed;
  // A row is named by an object of its key's columns, each of which is a parameter of the same name.
  type RowKey = Record<string, string | number>;
  const keyColumns = key.split(', ');
  const rowKeyObject = `json_build_object(${keyColumns.map((name) => `'${name}', ${name}`).join(', ')})`;
  const rowKeyParameters = keyColumns.map((name) => `$${name}`).join(', ');
  let last: RowKey | undefined;
  let count = 0;
  for (;;) {
    const rows = await db.query<{ rowKey: RowKey; value: Buffer; context: string }>(
      `WITH stale AS NOT MATERIALIZED (
         SELECT ${key}, ${column} AS value, ${contextIn(sealed)} AS context FROM ${table}
         WHERE ${keyIdIn(column)} <> $sealingKeyId ${last ? `AND (${key}) > (${rowKeyParameters})` : ''}
         ORDER BY ${key} LIMIT ${BATCH_ROWS}
       ), sized AS (
         SELECT *, sum(length(value)) OVER (ORDER BY ${key}) - length(value) AS bytes_before FROM stale
       )
       SELECT ${rowKeyObject} AS row_key, value, context FROM sized WHERE bytes_before < ${BATCH_BYTES} ORDER BY ${key}`,
      { ...last, sealingKeyId: db.cipher.sealingKeyId },
    );
    if (rows.length === 0) return count;
    for (const { rowKey, value, context } of rows) {
      // The value must still be the one that was read, since the service may have written a newer one meanwhile.
      const replaced = await db.query(
        `UPDATE ${table} SET ${column} = $resealed WHERE (${key}) = (${rowKeyParameters}) AND ${column} = $value RETURNING 1`,
        { ...rowKey, value, resealed: db.cipher.seal(db.cipher.open(value, context), context) },
      );
      count += replaced.length;
      last = rowKey;
    }
  }
}

/** Seals everything under the first key, beside a running service. Returns how many values that changed. */
export async function rekey(db: Database): Promise<number> {
  await checkKeys(db);
  let count = 0;
  for (const sealed of SEALED_COLUMNS) count += await rekeyColumn(db, sealed);
  return count;
}
