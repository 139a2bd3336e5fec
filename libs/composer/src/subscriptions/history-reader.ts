// What the subscriptions of a replica read from Postgres. They take two connections at most, so that a revert always finds
// one, and what several of them ask for is read once.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { cached, canonicalJson, jsonBytes, Turns } from '@plumbline/model';
import type { Change, EntryHeading, HistoryEntry, User } from '@plumbline/model';
import * as store from '@plumbline/store';
import type { Told } from '@plumbline/webhooks';
import type { RightOfWay } from '../right-of-way';

const CONNECTIONS = 2;
const CACHE_BYTES = 8 * 1024 * 1024;
const MAX_ATTRIBUTIONS = 20;
const ATTENTION: store.SubscriptionFilter = { attention: true };

const viewOf = ({ tenantId, scope }: store.Subscription): store.View => ({ tenantId, scopes: [scope] });

const IN_HEADING = ['type', 'workspace', 'composition'] as const;

function mayMatch(filter: store.SubscriptionFilter, heading: EntryHeading): boolean {
  return IN_HEADING.every((field) => filter[field]?.includes(heading[field] ?? '') ?? true);
}

/** A record's other users may have set an earlier value, or another field. */
function usersOf({ changes = [] }: HistoryEntry, attributions: HistoryEntry[]): User[] {
  const keyOf = ({ path, found, foundExcerpt }: Change): string => canonicalJson([path, found, foundExcerpt]);
  const own = new Set(changes.map(keyOf));
  const named = attributions.filter((one) => one.changes?.some((change) => own.has(keyOf(change))));
  return [...new Map(named.flatMap(({ users = [] }) => users.map((user) => [user.name, user]))).values()];
}

export class HistoryReader {
  private readonly connections = pLimit(CONNECTIONS);
  private readonly tenants = new Turns(1);
  private readonly scans = new Map<string, Promise<store.Scan>>();
  private readonly entries = new LRUCache<string, HistoryEntry, { tenantId: string; seq: number }>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (entry) => jsonBytes(entry),
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context: { tenantId, seq } }) =>
      this.inTurn(tenantId, () => store.findEntry(this.db, tenantId, seq)),
  });

  constructor(
    private readonly db: store.Database,
    private readonly rightOfWay: RightOfWay,
  ) {}

  subscription(own: store.OwnSubscription): Promise<store.HeldSubscription | undefined> {
    return this.inTurn(own.tenantId, () => store.readHeld(this.db, own));
  }

  /** Where each team has a subscription, most entries are for none but one. One scan for all of them shows that. */
  async scan(subscription: store.Subscription, after: number): Promise<store.Scan> {
    const filter = subscription.filter ?? ATTENTION;
    if (IN_HEADING.some((field) => filter[field])) {
      const whole = await this.sharedScan(store.wholeTenant(subscription.tenantId), {}, after);
      if (!whole.headings.some((heading) => mayMatch(filter, heading))) return { ...whole, headings: [] };
    }
    return this.sharedScan(viewOf(subscription), filter, after);
  }

  /** Undefined where retention has removed it. */
  entry(
    { tenantId }: store.Subscription,
    { seq, hash }: Pick<EntryHeading, 'seq' | 'hash'>,
  ): Promise<HistoryEntry | undefined> {
    return this.entries.fetch(`${tenantId}/${hash}`, { context: { tenantId, seq } });
  }

  /** The entry of an edit, with what is known of it by now: who made it, and the state of its record. */
  async withNews(subscription: store.Subscription, entry: HistoryEntry): Promise<Told> {
    const { record } = entry;
    if (!record) return entry;
    const view = viewOf(subscription);
    return this.inTurn(view.tenantId, async () => {
      const stateNow = (await store.findDrift(this.db, view, record))?.record.state;
      if (entry.users) return { ...entry, stateNow };
      const filter = { type: ['drift.attributed'], record: [record] };
      const { rows } = await store.searchHistory(this.db, view, filter, { order: 'DESC', limit: MAX_ATTRIBUTIONS });
      return { ...entry, users: usersOf(entry, rows), stateNow };
    });
  }

  private sharedScan(view: store.View, filter: store.SubscriptionFilter, after: number): Promise<store.Scan> {
    const key = canonicalJson([view, filter, after]);
    const scan = (): Promise<store.Scan> => store.scanHistory(this.db, view, filter, after);
    return cached(this.scans, key, () => this.inTurn(view.tenantId, scan).finally(() => this.scans.delete(key)));
  }

  private inTurn<T>(tenantId: string, read: () => Promise<T>): Promise<T> {
    return this.tenants.take(tenantId, () => this.connections(() => this.rightOfWay.giveWay().then(read)));
  }
}
