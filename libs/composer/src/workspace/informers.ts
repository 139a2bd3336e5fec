// The informers of one workspace. Each watches one kind, tells its subscribers of every event, and caches of each object
// only a digest and its readiness.
import { guardDigest, guardedPart } from '@plumbline/drift';
import { clusterOf, KubeError, Watch, type Connection, type Selection } from '@plumbline/kube';
import { WORKSPACE_LABEL, type ChildStatus, type KubeObject, type ObjectRef } from '@plumbline/model';
import { rolloutOf, unreadinessOf, type Rollout } from '@plumbline/planner';
import type { TrailSource } from './followed';
import type { Trails } from './trails';
import { isUnmarked, rolloutCountOf } from './unmarked';

/** An informer outlives its last subscriber for a moment, since a composition that is loaded again needs it at once. */
const LINGER_MS = 5000;
/** A kind whose CRD is new answers 429 until the server's cache is filled. For this long, that is a slow start and no gap. */
const SLOW_START_MS = 6000;
const MAX_CACHE_ENTRIES = 200_000;

export interface CacheEntry {
  readonly version: string | undefined;
  /** Of the object's guarded part. */
  readonly digest: string;
  /** The version that brought this digest, or at which the object was listed. */
  readonly since?: string;
  readonly rolloutCount?: string;
  readonly unready: ChildStatus['unready'];
  readonly rollout?: Rollout;
}

/** Follows one object. */
export interface Subscriber {
  /** Set by the informer that has it. */
  informer?: Informer;
  /** The consumer that the object is in, where the informer spans several. */
  readonly cluster?: string;
  /** An event has come that it has not dealt with yet. */
  readonly isBehind?: boolean;
  /** Without `entry`, the object has left the watch: it is deleted, or has lost our label. */
  onEvent(object: KubeObject, entry?: CacheEntry): void;
  /** The informer has listed anew, or its watch has failed. */
  onInformerChange(): void;
}

/** The newest list of an informer: when it began, on the monotonic clock, and its resource version. */
interface Listed {
  readonly at: number;
  readonly version: string;
}

interface InformerOwner {
  connection: Connection;
  salt: string;
  trails: Trails | undefined;
  failed(informer: Informer, error: KubeError): void;
  /** The whole workspace may be down. */
  suspect(): void;
  close(informer: Informer): void;
}

function nameOf({ namespace = '', name }: Pick<ObjectRef, 'namespace' | 'name'>, cluster?: string): string {
  return cluster ? `${namespace}/${name}/${cluster}` : `${namespace}/${name}`;
}

const keyOf = ({ apiVersion, kind, namespace = '', labelSelector }: Selection): string =>
  `${apiVersion} ${kind} ${namespace} ${labelSelector !== undefined}`;

export class Informer implements TrailSource {
  /** Undefined before the first list, and while the watch is down. */
  listed?: Listed;
  error?: KubeError;
  readonly subscribers = new Map<string, Subscriber[]>();
  readonly watch: Watch;
  private readonly openedAt = performance.now();
  private cache = new Map<string, CacheEntry>();
  private linger?: NodeJS.Timeout;

  constructor(
    readonly selection: Selection,
    private readonly owner: InformerOwner,
  ) {
    // A list fills a cache of its own, which replaces the old one only once it is whole.
    let listing = { at: 0, cache: this.cache };
    this.watch = new Watch(owner.connection, selection, {
      listing: () => (listing = { at: performance.now(), cache: new Map() }),
      listed: (object) => this.putInto(listing.cache, object),
      synced: (version) => {
        this.cache = listing.cache;
        this.listed = { at: listing.at, version };
        this.error = undefined;
        this.tellAll();
      },
      changed: (object) =>
        this.tell(object, this.cache.get(this.nameOfObject(object)), this.putInto(this.cache, object)),
      left: (object) => {
        const before = this.cache.get(this.nameOfObject(object));
        this.cache.delete(this.nameOfObject(object));
        this.tell(object, before, undefined);
      },
      cut: () => owner.suspect(),
      failed: (error) => owner.failed(this, error),
    });
  }

  get isStarting(): boolean {
    return !this.listed && !this.error && performance.now() < this.openedAt + SLOW_START_MS;
  }

  cached(ref: Pick<ObjectRef, 'namespace' | 'name'>, cluster?: string): CacheEntry | undefined {
    return this.cache.get(nameOf(ref, cluster));
  }

  versionOf(ref: ObjectRef): string | null | undefined {
    return this.listed && (this.cached(ref)?.version ?? null);
  }

  isAwaitingLook(ref: ObjectRef): boolean {
    return this.subscribers.get(nameOf(ref))?.some(({ isBehind }) => isBehind) ?? false;
  }

  add(name: string, subscriber: Subscriber): void {
    clearTimeout(this.linger);
    this.subscribers.set(name, [...(this.subscribers.get(name) ?? []), subscriber]);
    subscriber.informer = this;
  }

  remove(ref: ObjectRef, subscriber: Subscriber): void {
    const name = nameOf(ref, subscriber.cluster);
    const others = this.subscribers.get(name)?.filter((one) => one !== subscriber) ?? [];
    if (others.length) this.subscribers.set(name, others);
    else this.subscribers.delete(name);
    subscriber.informer = undefined;
    if (!this.subscribers.size) this.linger = setTimeout(() => this.owner.close(this), LINGER_MS).unref();
  }

  markDown(error: KubeError): void {
    const isNews = this.error?.reason !== error.reason;
    this.listed = undefined;
    this.error = error;
    if (isNews) this.tellAll();
  }

  private nameOfObject(object: KubeObject): string {
    return nameOf(object.metadata, this.owner.connection.isVirtual ? clusterOf(object) : undefined);
  }

  private putInto(cache: Map<string, CacheEntry>, object: KubeObject): CacheEntry {
    if (cache.size >= MAX_CACHE_ENTRIES)
      throw new KubeError('ReplyTooLarge', `there are over ${MAX_CACHE_ENTRIES} objects of this kind`);
    const version = object.metadata.resourceVersion;
    const digest = guardDigest(object, this.owner.salt);
    const name = this.nameOfObject(object);
    const before = cache.get(name);
    const entry: CacheEntry = {
      version,
      digest,
      since: before?.digest === digest ? before.since : version,
      rolloutCount: rolloutCountOf(object),
      unready: unreadinessOf(object),
      rollout: rolloutOf(object),
    };
    cache.set(name, entry);
    return entry;
  }

  private tell(object: KubeObject, before: CacheEntry | undefined, entry: CacheEntry | undefined): void {
    // An observed child bears no label for the marking policy to select, so nobody could be named for it.
    if (this.selection.labelSelector) {
      const { trails, salt } = this.owner;
      trails?.saw(this, object, before && { version: before.version!, digest: before.digest, since: before.since! }, {
        version: object.metadata.resourceVersion ?? '',
        state: entry && { digest: entry.digest, content: guardedPart(object) },
        isUnmarked: isUnmarked(before, object, salt),
      });
    }
    for (const subscriber of this.subscribers.get(this.nameOfObject(object)) ?? []) subscriber.onEvent(object, entry);
  }

  private tellAll(): void {
    for (const subscriber of [...this.subscribers.values()].flat()) subscriber.onInformerChange();
  }
}

export class Informers implements InformerOwner {
  private readonly informers = new Map<string, Informer>();
  /** The kinds that the credential may watch only within a namespace. */
  private readonly narrowed = new Set<string>();

  constructor(
    readonly connection: Connection,
    readonly salt: string,
    readonly trails: Trails | undefined,
    private readonly homeId: string,
    readonly suspect: () => void,
  ) {}

  /** An observed child bears no label of ours, so its informer takes in its whole namespace. */
  subscribe(ref: ObjectRef, isObserved: boolean, subscriber: Subscriber): void {
    const { apiVersion, kind } = ref;
    const namespace = isObserved || this.narrowed.has(`${apiVersion}/${kind}`) ? ref.namespace : undefined;
    const labelSelector = isObserved ? undefined : `${WORKSPACE_LABEL}=${this.homeId}`;
    const informer = this.informerOf({ apiVersion, kind, namespace, labelSelector });
    if (subscriber.informer === informer) return;
    subscriber.informer?.remove(ref, subscriber);
    informer.add(nameOf(ref, subscriber.cluster), subscriber);
  }

  failed(informer: Informer, error: KubeError): void {
    const isNamespaced = [...informer.subscribers.keys()].some((name) => !name.startsWith('/'));
    const canNarrow = isNamespaced && !informer.selection.namespace && !this.connection.isVirtual;
    if (error.reason === 'Forbidden' && canNarrow) return this.narrow(informer);
    this.suspect();
    if (error.reason !== 'Throttled' || !informer.isStarting) informer.markDown(error);
  }

  close(informer: Informer): void {
    informer.watch.stop();
    const key = keyOf(informer.selection);
    if (this.informers.get(key) === informer) this.informers.delete(key);
  }

  /** The workspace answers again, so the watches that are down need not wait out their back-off. */
  wake(): void {
    for (const informer of this.informers.values()) if (informer.error) informer.watch.wake();
  }

  stop(): void {
    for (const informer of this.informers.values()) this.close(informer);
  }

  private informerOf(selection: Selection): Informer {
    const key = keyOf(selection);
    if (!this.informers.has(key)) this.informers.set(key, new Informer(selection, this));
    return this.informers.get(key)!;
  }

  /** Replaces an informer for the whole workspace by one for each namespace of its subscribers. */
  private narrow(informer: Informer): void {
    this.narrowed.add(`${informer.selection.apiVersion}/${informer.selection.kind}`);
    this.close(informer);
    for (const [name, subscribers] of informer.subscribers) {
      const narrower = this.informerOf({ ...informer.selection, namespace: name.slice(0, name.indexOf('/')) });
      for (const subscriber of subscribers) narrower.add(name, subscriber);
    }
  }
}
