import type pg from 'pg';

/** Runs SQL, on the pool or within one transaction. Rows have the camel-case names of Prisma's models. */
export interface Sql {
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
}

const camelCase = (column: string): string => column.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

export async function queryRows<Row>(client: pg.Pool | pg.ClientBase, query: pg.QueryConfig): Promise<Row[]> {
  const { fields, rows } = await client.query({ ...query, rowMode: 'array' });
  const names = fields.map(({ name }) => camelCase(name));
  return rows.map((values) => {
    const row: Record<string, unknown> = {};
    for (let i = 0; i < names.length; i++) row[names[i]!] = values[i];
    return row as Row;
  });
}

/** Collects the values of a statement that is put together from parts. */
export class Parameters {
  readonly values: unknown[] = [];

  /** Returns the placeholder for `value`. */
  add(value: unknown): string {
    return `$${this.values.push(value)}`;
  }
}

/** The driver would write a list as a Postgres array, and null as the JSON value. */
export function jsonParameter(value: unknown): string | null {
  return value === undefined || value === null ? null : JSON.stringify(value);
}

/** A page of a list that is sorted by one key. */
export interface Range<Key> {
  after?: Key;
  limit: number;
}
