// The watches on one workspace, and what they last showed of each object: a digest and its readiness, never the object.
import { guardDigest } from '@plumbline/drift';
import { KubeError, Watch, type Connection, type Selection } from '@plumbline/kube';
import { WORKSPACE_LABEL, type ChildStatus, type KubeObject, type ObjectRef } from '@plumbline/model';
import { unreadinessOf } from '@plumbline/planner';

/** A watch outlives its last child for a moment, since a composition that is loaded again needs it at once. */
const LINGER_MS = 5000;
/** A kind whose CRD is new answers 429 until its cache is filled. For this long, that is a slow start and no gap. */
const SLOW_START_MS = 6000;
const MAX_SIGHTINGS = 200_000;

export interface Sighting {
  version: string | undefined;
  digest: string;
  unready: ChildStatus['unready'];
}

export interface Subscriber {
  feed?: Feed;
  /** An event. Without `sighting`, the object has left the watch. */
  notice(object: KubeObject, sighting?: Sighting): void;
  /** The watch has listed anew, or has failed. */
  feedChanged(): void;
}

interface FeedOwner {
  connection: Connection;
  salt: string;
  failed(feed: Feed, error: KubeError): void;
  suspect(): void;
  idle(feed: Feed): void;
}

const nameOf = ({ namespace, name }: { namespace?: string; name: string }): string => `${namespace ?? ''}/${name}`;

const keyOf = ({ apiVersion, kind, namespace = '', labelSelector }: Selection): string =>
  `${apiVersion} ${kind} ${namespace} ${labelSelector !== undefined}`;

export class Feed {
  /** The newest list: when it began, and its version. Undefined before the first, and while the watch is down. */
  listed?: { at: number; version: string };
  error?: KubeError;
  readonly subscribers = new Map<string, Subscriber[]>();
  readonly watch: Watch;
  private readonly openedAt = performance.now();
  private sightings = new Map<string, Sighting>();
  private linger?: NodeJS.Timeout;

  constructor(
    readonly selection: Selection,
    private readonly owner: FeedOwner,
  ) {
    let listing = { at: 0, sightings: this.sightings };
    this.watch = new Watch(owner.connection, selection, {
      listing: () => (listing = { at: performance.now(), sightings: new Map() }),
      listed: (object) => this.record(listing.sightings, object),
      synced: (version) => {
        this.sightings = listing.sightings;
        this.enter({ at: listing.at, version }, undefined);
      },
      changed: (object) => this.tell(object, this.record(this.sightings, object)),
      left: (object) => {
        this.sightings.delete(nameOf(object.metadata));
        this.tell(object, undefined);
      },
      cut: () => owner.suspect(),
      failed: (error) => owner.failed(this, error),
    });
  }

  get isStarting(): boolean {
    return !this.listed && !this.error && performance.now() < this.openedAt + SLOW_START_MS;
  }

  sightingOf(ref: ObjectRef): Sighting | undefined {
    return this.sightings.get(nameOf(ref));
  }

  add(name: string, subscriber: Subscriber): void {
    clearTimeout(this.linger);
    this.subscribers.set(name, [...(this.subscribers.get(name) ?? []), subscriber]);
    subscriber.feed = this;
  }

  remove(ref: ObjectRef, subscriber: Subscriber): void {
    const others = this.subscribers.get(nameOf(ref))?.filter((one) => one !== subscriber) ?? [];
    if (others.length) this.subscribers.set(nameOf(ref), others);
    else this.subscribers.delete(nameOf(ref));
    subscriber.feed = undefined;
    if (!this.subscribers.size) this.linger = setTimeout(() => this.owner.idle(this), LINGER_MS).unref();
  }

  enter(listed: Feed['listed'], error: KubeError | undefined): void {
    const isNews = listed !== undefined || this.error?.reason !== error?.reason;
    Object.assign(this, { listed, error });
    if (isNews) for (const subscriber of [...this.subscribers.values()].flat()) subscriber.feedChanged();
  }

  private record(sightings: Map<string, Sighting>, object: KubeObject): Sighting {
    if (sightings.size >= MAX_SIGHTINGS)
      throw new KubeError('ReplyTooLarge', `there are over ${MAX_SIGHTINGS} objects of this kind`);
    const sighting = {
      version: object.metadata.resourceVersion,
      digest: guardDigest(object, this.owner.salt),
      unready: unreadinessOf(object),
    };
    sightings.set(nameOf(object.metadata), sighting);
    return sighting;
  }

  private tell(object: KubeObject, sighting: Sighting | undefined): void {
    for (const subscriber of this.subscribers.get(nameOf(object.metadata)) ?? []) subscriber.notice(object, sighting);
  }
}

export class Feeds implements FeedOwner {
  private readonly feeds = new Map<string, Feed>();
  /** Kinds that the credential may watch only within a namespace. */
  private readonly narrowed = new Set<string>();

  constructor(
    readonly connection: Connection,
    readonly salt: string,
    private readonly homeId: string,
    readonly suspect: () => void,
  ) {}

  /** Observed children bear no label of ours, so their watch takes in their whole namespace. */
  subscribe(ref: ObjectRef, isObserved: boolean, subscriber: Subscriber): void {
    const { apiVersion, kind } = ref;
    const namespace = isObserved || this.narrowed.has(`${apiVersion}/${kind}`) ? ref.namespace : undefined;
    const labelSelector = isObserved ? undefined : `${WORKSPACE_LABEL}=${this.homeId}`;
    const feed = this.feedOf({ apiVersion, kind, namespace, labelSelector });
    if (subscriber.feed === feed) return;
    subscriber.feed?.remove(ref, subscriber);
    feed.add(nameOf(ref), subscriber);
  }

  failed(feed: Feed, error: KubeError): void {
    this.suspect();
    const isNamespaced = [...feed.subscribers.keys()].some((name) => !name.startsWith('/'));
    if (error.reason === 'Forbidden' && isNamespaced && !feed.selection.namespace) this.narrow(feed);
    else if (error.reason !== 'Throttled' || !feed.isStarting) feed.enter(undefined, error);
  }

  idle(feed: Feed): void {
    feed.watch.stop();
    const key = keyOf(feed.selection);
    if (this.feeds.get(key) === feed) this.feeds.delete(key);
  }

  hurry(): void {
    for (const feed of this.feeds.values()) if (feed.error) feed.watch.hurry();
  }

  stop(): void {
    for (const feed of this.feeds.values()) this.idle(feed);
  }

  private feedOf(selection: Selection): Feed {
    const key = keyOf(selection);
    if (!this.feeds.has(key)) this.feeds.set(key, new Feed(selection, this));
    return this.feeds.get(key)!;
  }

  private narrow(feed: Feed): void {
    this.narrowed.add(`${feed.selection.apiVersion}/${feed.selection.kind}`);
    this.idle(feed);
    for (const [name, subscribers] of feed.subscribers) {
      const narrower = this.feedOf({ ...feed.selection, namespace: name.slice(0, name.indexOf('/')) });
      for (const subscriber of subscribers) narrower.add(name, subscriber);
    }
  }
}
