// A page token is the sort key of the last item, so a deep page costs what the first does.
import { invalid, jsonBytes, textSchema } from '@plumbline/model';
import { PAGE_BYTES, type Range, type Slice } from '@plumbline/store';
import { z } from 'zod';

const ROWS_A_READ = 40;

export const paging = {
  pageSize: z.int().min(1).max(1000).default(100).describe('A page of large items holds fewer'),
  pageToken: z.string().max(4000).optional().describe('The `nextPageToken` of the page before'),
};

export interface Paging {
  pageSize: number;
  pageToken?: string;
}

export interface Page<Item> {
  items: Item[];
  nextPageToken?: string;
}

export function pageOf<Item>(item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z.object({ items: z.array(item), nextPageToken: z.string().optional() });
}

export const textKey = textSchema(2000);
export const versionKey = z.int32().positive();
export const seqKey = z.int().positive();

export function keyOfToken<Key>(schema: z.ZodType<Key>, pageToken: string | undefined): Key | undefined {
  if (!pageToken) return undefined;
  try {
    return schema.parse(JSON.parse(Buffer.from(pageToken, 'base64url').toString()));
  } catch {
    throw invalid('.pageToken', 'must be the nextPageToken of an earlier page of this list');
  }
}

export interface Listing<Key, Row, Item> {
  key: z.ZodType<Key>;
  keyOf(row: Row): Key;
  /** A list whose rows can be large stops reading at `PAGE_BYTES` by itself. */
  read(range: Range<Key>): Promise<Row[] | Slice<Row>>;
  show(row: Row): Item;
}

/** The first items that fit into a page, and at least one. */
function fitting<Item>(items: Item[]): Item[] {
  let bytes = 0;
  const end = items.findIndex((item, index) => (bytes += jsonBytes(item)) > PAGE_BYTES && index > 0);
  return end < 0 ? items : items.slice(0, end);
}

export async function readPage<Key, Row, Item>(input: Paging, listing: Listing<Key, Row, Item>): Promise<Page<Item>> {
  const { pageSize, pageToken } = input;
  const found = await listing.read({ after: keyOfToken(listing.key, pageToken), limit: pageSize + 1 });
  const { rows, isCut } = Array.isArray(found) ? { rows: found, isCut: false } : found;
  const shown = rows.slice(0, pageSize).map((row) => listing.show(row));
  const items = Array.isArray(found) ? fitting(shown) : shown;
  if (items.length === rows.length && !isCut) return { items };
  return {
    items,
    nextPageToken: Buffer.from(JSON.stringify(listing.keyOf(rows[items.length - 1]!))).toString('base64url'),
  };
}

/** For rows that may be large, and whose size Postgres is not asked: reads a few at a time, until a page is full. */
export function inSteps<Key, Row>(
  read: (range: Range<Key>) => Promise<Row[]>,
  keyOf: (row: Row) => Key,
): (range: Range<Key>) => Promise<Slice<Row>> {
  return async ({ after, limit }) => {
    const rows: Row[] = [];
    let bytes = 0;
    for (;;) {
      const wanted = Math.min(ROWS_A_READ, limit - rows.length);
      const found = await read({ after: rows.length ? keyOf(rows.at(-1)!) : after, limit: wanted });
      for (const row of found) {
        const size = jsonBytes(row);
        if (rows.length && bytes + size > PAGE_BYTES) return { rows, bytes, isCut: true };
        rows.push(row);
        bytes += size;
      }
      if (found.length < wanted || rows.length === limit) return { rows, bytes, isCut: false };
    }
  };
}

/** Pages a short list that is in memory whole. */
export function pageFrom<Item>(input: Paging, items: Item[], keyOf: (item: Item) => string): Promise<Page<Item>> {
  const sorted = items.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  return readPage(input, {
    key: textKey,
    keyOf,
    read: async ({ after = '' }) => sorted.filter((item) => keyOf(item) > after),
    show: (item) => item,
  });
}
