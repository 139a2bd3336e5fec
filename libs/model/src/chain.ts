// The hash chain. `append_entries` in the migration computes the same links, and stored ones depend on this exact form.
import { hash } from 'node:crypto';
import { canonicalJson } from './digest';
import type { HistoryContent, HistoryEntry } from './history-entry';

/** A place in the chain. */
export interface Link {
  seq: number;
  hash: string;
}

export const FIRST_LINK = '0'.repeat(64);

export function digestOfContent(content: HistoryContent): string {
  return hash('sha256', canonicalJson(content));
}

/** The hash that `entry` must have, given that of the one before. */
export function linkOf(previous: string, { id, seq, time, hash: stored, ...content }: HistoryEntry): string {
  return hash('sha256', `${previous} ${seq} ${time} ${digestOfContent(content)}`);
}
