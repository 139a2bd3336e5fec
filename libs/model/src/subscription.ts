// What a subscription sends, and how far it has come.
import { z } from 'zod';
import type { HistoryEntry } from './history-entry';

export const subscriptionFormatSchema = z.enum(['cloudevents', 'slack']);
export type SubscriptionFormat = z.infer<typeof subscriptionFormatSchema>;

/** Both are secrets. */
export interface Endpoint {
  url: string;
  /** Signs each request. */
  secret: string;
}

/** The small part of an entry by which it is counted, and read whole when its turn comes. */
export type EntryHeading = Pick<
  HistoryEntry,
  'seq' | 'hash' | 'time' | 'type' | 'workspace' | 'composition' | 'record' | 'condition'
>;

/** What is stored beside a subscription's cursor. */
export interface Progress {
  /** The entries that were passed over or missed. */
  skipped: number;
  /** Of those, the ones that retention removed first. */
  missed: number;
  /** Why entries were last skipped. */
  loss?: string;
  /** Why the entry after the cursor has not arrived. */
  failure?: {
    cause: string;
    /** The tries that have failed, and those of them in which the receiver refused this very entry. */
    tries: number;
    refusals: number;
    isTooLarge?: boolean;
    disables?: boolean;
  };
}

export const subscriptionStatusSchema = z.object({
  state: z.enum(['active', 'failing', 'disabled']),
  deliveredSeq: z.int().describe('Every entry up to this one has been sent, filtered out or skipped'),
  skipped: z.int().describe('How many entries were passed over or missed'),
  missed: z.int().describe('Of those, how many retention removed first. The filter may not have matched them all'),
  lastError: z.string().optional().describe('Why it is failing or disabled, or else why it last skipped entries'),
});
export type SubscriptionStatus = z.infer<typeof subscriptionStatusSchema>;

export function subscriptionStatusOf(subscription: {
  deliveredSeq: number;
  progress: Progress;
  expiresAt: Date | null;
}): SubscriptionStatus {
  const { deliveredSeq, progress, expiresAt } = subscription;
  const { skipped, missed, loss, failure } = progress;
  const counts = { deliveredSeq, skipped, missed };
  if (expiresAt && expiresAt <= new Date())
    return { state: 'disabled', ...counts, lastError: `its maker's access ended at ${expiresAt.toISOString()}` };
  if (!failure) return { state: 'active', ...counts, lastError: loss };
  return { state: failure.disables ? 'disabled' : 'failing', ...counts, lastError: failure.cause };
}
