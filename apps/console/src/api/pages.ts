import { bodyOf } from './client';
import type { Page } from './types';

/** Every item of a list, for a question that has to name them all. */
export async function readAll<Item>(
  read: (paging: { pageSize: number; pageToken?: string }) => Promise<{ data?: Page<Item> }>,
): Promise<Item[]> {
  const items: Item[] = [];
  let pageToken: string | undefined;
  do {
    const page = await bodyOf(read({ pageSize: 1000, pageToken }));
    items.push(...page.items);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return items;
}
