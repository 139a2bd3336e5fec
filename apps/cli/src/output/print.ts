// Data in each of the output formats.
import { ageOf } from './cells';
import { note, printable, printableLines, write } from './terminal';

export const FORMATS = ['table', 'json', 'yaml', 'csv', 'markdown'] as const;
export type Format = (typeof FORMATS)[number];

/** A date is an age in a table, and a time in CSV. */
type Cell = string | number | boolean | Date | null | undefined;
export type Row = Record<string, Cell>;

export interface View<T> {
  /** One or more rows for an item, by column. */
  rows(item: T): Row | Row[];
  /** What is said instead of an empty table. */
  none?: string;
}

export async function tableOf(rows: Row[]): Promise<string> {
  const { default: columnify } = await import('columnify');
  const textOf = (cell: Cell): string => (cell instanceof Date ? ageOf(cell) : printable(String(cell ?? '-')));
  const cells = rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, cell]) => [name, textOf(cell)])));
  return `${columnify(cells, { columnSplitter: '  ' }).replace(/ +$/gm, '')}\n`;
}

export async function csvOf(rows: Row[], header = true): Promise<string> {
  const { stringify } = await import('csv-stringify/sync');
  const cast = { date: (time: Date) => time.toISOString(), boolean: String, string: printable };
  return stringify(rows, { header, cast, escape_formulas: true });
}

export async function documentOf(value: unknown, format: 'json' | 'yaml'): Promise<string> {
  if (format === 'json') return printableLines(`${JSON.stringify(value, null, 2)}\n`);
  const { dump } = await import('js-yaml');
  // YAML has escapes of its own for control codes.
  return dump(value, { lineWidth: -1 });
}

/** Prints `data` if JSON or YAML is wanted, and says whether it did. */
export async function printedData(format: Format, data: unknown): Promise<boolean> {
  if (format !== 'json' && format !== 'yaml') return false;
  await write(await documentOf(data, format));
  return true;
}

/** `data` is what JSON and YAML show. */
export async function printList<T>(
  format: Format,
  items: T[],
  view: View<T>,
  data: unknown = { items },
): Promise<void> {
  if (await printedData(format, data)) return;
  const rows = items.flatMap<Row>((item) => view.rows(item));
  if (rows.length === 0) note(view.none ?? 'There are none.');
  else await write(await (format === 'csv' ? csvOf(rows) : tableOf(rows)));
}

async function printDocument(format: 'json' | 'yaml', items: AsyncIterable<unknown>): Promise<void> {
  const [opening, between, closing] =
    format === 'json' ? ['{\n  "items": [\n', ',\n', '\n  ]\n}\n'] : ['items:\n', '', ''];
  let isEmpty = true;
  for await (const item of items) {
    const text = await documentOf({ items: [item] }, format);
    await write((isEmpty ? opening : between) + text.slice(opening.length, text.length - closing.length));
    isEmpty = false;
  }
  await write(isEmpty ? await documentOf({ items: [] }, format) : closing);
}

/** Like `printList`, for a list that may not fit into memory. Only a table's rows are kept. */
export async function printEach<T>(format: Format, items: AsyncIterable<T>, view: View<T>): Promise<void> {
  if (format === 'json' || format === 'yaml') return printDocument(format, items);
  const table: Row[][] = [];
  let count = 0;
  for await (const item of items) {
    const rows = [view.rows(item)].flat();
    if (format === 'csv') await write(await csvOf(rows, count === 0));
    else table.push(rows);
    count += rows.length;
  }
  if (count === 0) note(view.none ?? 'There are none.');
  else if (format === 'table') await write(await tableOf(table.flat()));
}
