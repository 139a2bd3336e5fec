import type { Database } from '../database';
import { hashKeyOf } from './hash-key';

const BATCH_BYTES = 16 * 1024 * 1024;
const BATCH_ROWS = 500;

interface SealedColumn {
  table: string;
  column: string;
  /** With `key`, what the context of a value is made of. */
  prefix: string;
  key: string;
}

/** Every column that holds sealed values. A test holds this list to the `bytea` columns of the schema. */
export const SEALED_COLUMNS: SealedColumn[] = [
  { table: 'inner_keys', column: 'sealed', prefix: 'inner-key', key: 'name' },
  { table: 'workspaces', column: 'credential', prefix: 'credential', key: 'id' },
  { table: 'revisions', column: 'spec', prefix: 'revision', key: 'composition_id, generation' },
  { table: 'baselines', column: 'content', prefix: 'baseline', key: 'child_id' },
  { table: 'blueprint_versions', column: 'definition', prefix: 'blueprint', key: 'tenant_id, name, version' },
  { table: 'drift_records', column: 'exact', prefix: 'drift', key: 'id' },
  { table: 'fleets', column: 'spec', prefix: 'fleet', key: 'id' },
];

export interface KeyUse {
  table: string;
  keyId: string;
  count: number;
}

/** Reads only the start of a value, however large it is. */
const keyIdIn = (column: string): string =>
  `encode(substring(${column} FROM 2 FOR get_byte(substring(${column} FOR 1), 0)), 'escape')`;

const contextIn = ({ prefix, key }: SealedColumn): string => `concat_ws(':', '${prefix}', ${key})`;

/** Counts the values under each key, and opens one of each. A key that is missing or wrong throws a `KeyError`. */
export async function checkKeys(db: Database): Promise<KeyUse[]> {
  const uses: KeyUse[] = [];
  for (const sealed of SEALED_COLUMNS) {
    const { table, column } = sealed;
    const samples = await db.query<{ keyId: string; count: number; value: Buffer; context: string }>(
      `SELECT key_id, count, ${column} AS value, ${contextIn(sealed)} AS context FROM (
         SELECT ${keyIdIn(column)} AS key_id, count(*)::int, min(ctid) AS place FROM ${table} WHERE ${column} IS NOT NULL GROUP BY 1
       ) used JOIN ${table} t ON t.ctid = used.place ORDER BY key_id`,
    );
    for (const { keyId, count, value, context } of samples) {
      db.cipher.open(value, context);
      uses.push({ table, keyId, count });
    }
  }
  await hashKeyOf(db); // In a new database, this is the first sealed value: it binds the database to the key.
  return uses;
}

/** Walks the table in the order of its key, and holds few locks at a time. Returns how many values it sealed anew. */
async function rekeyColumn(db: Database, sealed: SealedColumn): Promise<number> {
  const { table, column, key } = sealed;
  const keyColumns = key.split(', ');
  const placeholders = keyColumns.map((_, i) => `$${i + 2}`).join(', ');
  const place = `ARRAY[${keyColumns.map((name) => `${name}::text`).join(', ')}]`;
  let after: string[] = [];
  let count = 0;
  for (;;) {
    const rows = await db.query<{ place: string[]; value: Buffer; context: string }>(
      `SELECT place, value, context FROM (
         SELECT *, sum(length(value)) OVER (ORDER BY ${key}) - length(value) AS bytes_before FROM (
           SELECT ${key}, ${place} AS place, ${column} AS value, ${contextIn(sealed)} AS context FROM ${table}
           WHERE ${keyIdIn(column)} <> $1 ${after.length > 0 ? `AND (${key}) > (${placeholders})` : ''}
           ORDER BY ${key} LIMIT ${BATCH_ROWS}
         ) stale
       ) sized WHERE bytes_before < ${BATCH_BYTES} ORDER BY ${key}`,
      [db.cipher.sealingKeyId, ...after],
    );
    if (rows.length === 0) return count;
    for (const { place, value, context } of rows) {
      // Only if it still holds what was read: the service may have written a newer value meanwhile.
      const replaced = await db.query(
        `UPDATE ${table} SET ${column} = $1 WHERE (${key}) = (${placeholders}) AND ${column} = $${place.length + 2} RETURNING 1`,
        [db.cipher.seal(db.cipher.open(value, context), context), ...place, value],
      );
      count += replaced.length;
      after = place;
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
