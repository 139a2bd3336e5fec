// The requests that bring a subscription's receiver up to date, in each format.
import type { HeldSubscription, Scan } from '@plumbline/store';
import { cloudEventOf, Digest, slackMessageOf, type Message, type Told } from '@plumbline/webhooks';
import type { HistoryReader } from './history-reader';
import type { Parcel } from './progress';

const CHAT_REST_MS = 10_000;

export type PackedParcel = Parcel & { message: Message };

/** Each is packed when its turn has come. They end early where retention has removed an entry meanwhile. */
export async function* eventsOf(
  reader: HistoryReader,
  subscription: HeldSubscription,
  scan: Scan,
): AsyncIterable<PackedParcel> {
  let abridged = subscription.progress.failure?.isTooLarge;
  for (const [i, heading] of scan.headings.entries()) {
    const entry = await reader.entry(subscription, heading);
    if (!entry) return;
    const next = scan.headings[i + 1];
    const message = cloudEventOf(subscription, entry, { abridged });
    yield { firstSeq: heading.seq, upTo: next ? next.seq - 1 : scan.upTo, count: 1, restMs: 0, message };
    abridged = false;
  }
}

/** One message for all that waits, from the scan on to `head`. Undefined where retention has come between. */
export async function chatMessageOf(
  reader: HistoryReader,
  subscription: HeldSubscription,
  first: Scan,
  head: number,
): Promise<PackedParcel | undefined> {
  const digest = new Digest();
  let scan = first;
  for (;;) {
    for (const heading of scan.headings) digest.add(heading);
    if (scan.isUndecided || scan.upTo >= head) break;
    const next = await reader.scan(subscription, scan.upTo);
    if (next.checkpoint > scan.upTo || next.upTo <= scan.upTo) break;
    scan = next;
  }
  const entries: Told[] = [];
  for (const heading of digest.told) {
    const entry = await reader.entry(subscription, heading);
    if (!entry) return undefined;
    entries.push(await reader.withNews(subscription, entry));
  }
  const message = slackMessageOf(subscription, digest, entries);
  return { firstSeq: first.headings[0]!.seq, upTo: scan.upTo, count: digest.count, restMs: CHAT_REST_MS, message };
}
