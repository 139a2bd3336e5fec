import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HistoryEntry } from '@plumbline/model';
import { note } from '../output/terminal';
import type { Client, Query } from './client';
import { isPassing } from './failures';

async function* dataLines(api: Client, route: string, query: Query, after?: string): AsyncGenerator<string> {
  const headers = { accept: 'text/event-stream', ...(after && { 'last-event-id': after }) };
  const response = await api.open('GET', route, { query, headers });
  try {
    for await (const line of createInterface({ input: response })) if (line.startsWith('data:')) yield line.slice(5);
  } catch (error) {
    api.lost(error);
  } finally {
    response.destroy();
  }
}

/** The entries of a history stream after the id `after`. A stream that ends is resumed, so none is missed. */
export async function* follow(api: Client, route: string, query: Query, after?: string): AsyncGenerator<HistoryEntry> {
  let cursor = after;
  let warned = false;
  for (; ; await sleep(1000)) {
    try {
      for await (const line of dataLines(api, route, query, cursor)) {
        const entry = JSON.parse(line) as HistoryEntry;
        cursor = entry.id;
        warned = false;
        yield entry;
      }
    } catch (error) {
      if (!isPassing(error)) throw error;
      if (!warned) note(`${error.message} Trying again every second.`);
      warned = true;
    }
  }
}
