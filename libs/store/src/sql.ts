// SQL with named parameters, for the statements that Prisma cannot express or makes too dear.
import type pg from 'pg';
import { cached } from '@plumbline/model';

/** The value of each `$name` in a statement. Undefined is NULL. */
export type NamedValues = Readonly<Record<string, unknown>>;

/** A statement as Postgres takes it: its parameters have numbers, and `names` lists them in that order. */
export interface NumberedStatement {
  text: string;
  names: string[];
}

/** A name that occurs twice is one parameter. Quotes and comments are not parsed, so keep `$name` out of them. */
export function numberParameters(named: string): NumberedStatement {
  const names: string[] = [];
  const text = named.replace(/\$([a-z]\w*)/g, (_, name: string) => {
    if (!names.includes(name)) names.push(name);
    return `$${names.indexOf(name) + 1}`;
  });
  return { text, names };
}

/** Throws where a name is missing, since a misspelt one would otherwise be NULL and match no row. */
export function valuesInOrder({ names }: NumberedStatement, values: NamedValues): unknown[] {
  return names.map((name) => {
    if (!Object.hasOwn(values, name)) throw new Error(`the statement has no value for $${name}`);
    return values[name] ?? null;
  });
}

const fieldNames = new Map<string, string>();
const camelCase = (column: string): string =>
  cached(fieldNames, column, () => column.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()));

/** The fields of a row have the camel-case names of Prisma's models. Nothing checks that they match `Row`. */
export async function queryRows<Row>(client: pg.Pool | pg.ClientBase, query: pg.QueryConfig): Promise<Row[]> {
  const { fields, rows } = await client.query({ rowMode: 'array', ...query });
  const names = fields.map(({ name }) => camelCase(name));
  return rows.map((values) => {
    const row: Record<string, unknown> = {};
    for (let i = 0; i < names.length; i++) row[names[i]!] = values[i];
    return row as Row;
  });
}

export function queryNamed<Row>(client: pg.Pool | pg.ClientBase, text: string, values: NamedValues): Promise<Row[]> {
  const statement = numberParameters(text);
  return queryRows(client, { text: statement.text, values: valuesInOrder(statement, values) });
}

/** The value for a JSON parameter. The driver would write a list as a Postgres array. Null stays SQL's NULL. */
export function jsonParameter(value: unknown): string | null {
  return value === undefined || value === null ? null : JSON.stringify(value);
}

/** A page of a list that is sorted by one key. */
export interface Range<Key> {
  after?: Key;
  limit: number;
}
