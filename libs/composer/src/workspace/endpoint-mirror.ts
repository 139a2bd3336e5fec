// A watch across all consumers at one endpoint of an export, with a cache by consumer.
import { clusterOf, Watch, type Connection, type KubeError, type Selection } from '@plumbline/kube';
import { cached, type KubeObject } from '@plumbline/model';

export interface EndpointMirrorOptions<T> {
  selection: Selection;
  keyOf(object: KubeObject, cluster: string): string;
  /** What to cache of an object, if anything. `others` is what the cache has of its consumer so far. */
  entryOf(object: KubeObject, place: { cluster: string; key: string; others: ReadonlyMap<string, T> }): T | undefined;
  /** One object has changed, and `before` is its entry just before, with no event missed between. */
  onChange(cluster: string, key: string, before: T | undefined): void;
  /** The watch has listed anew or has failed, so any object may have changed. */
  onReset(): void;
}

type Cache<T> = Map<string, Map<string, T>>;

export class EndpointMirror<T> {
  /** Undefined before the first list and while the watch is down, so that what it lacks is never taken for absent. */
  byCluster?: Cache<T>;
  error?: KubeError;
  private watch: Watch;

  constructor(
    private readonly connection: Connection,
    private readonly options: EndpointMirrorOptions<T>,
  ) {
    this.watch = this.open();
  }

  /** Cuts short the wait of a watch that is down. */
  wake(): void {
    if (this.error) this.watch.wake();
  }

  listAgain(): void {
    this.watch.stop();
    this.watch = this.open();
  }

  stop(): void {
    this.watch.stop();
  }

  private open(): Watch {
    const { selection, onChange, onReset } = this.options;
    let listing: Cache<T> = new Map();
    const tell = (change: ReturnType<typeof this.put>): void => change && onChange(...change);
    return new Watch(this.connection, selection, {
      listing: () => (listing = new Map()),
      listed: (object) => this.put(listing, object, true),
      synced: () => {
        this.byCluster = listing;
        this.error = undefined;
        onReset();
      },
      changed: (object) => tell(this.put(listing, object, true)),
      left: (object) => tell(this.put(listing, object, false)),
      failed: (error) => {
        const isNews = error.reason !== this.error?.reason;
        this.byCluster = undefined;
        this.error = error;
        if (isNews) onReset();
      },
    });
  }

  /** Returns the arguments of `onChange`, unless the object is neither cached nor was. */
  private put(cache: Cache<T>, object: KubeObject, exists: boolean): [string, string, T | undefined] | undefined {
    const cluster = clusterOf(object);
    if (!cluster) return undefined;
    const key = this.options.keyOf(object, cluster);
    const others = cached(cache, cluster, () => new Map<string, T>());
    const before = others.get(key);
    const entry = exists ? this.options.entryOf(object, { cluster, key, others }) : undefined;
    if (entry === undefined) others.delete(key);
    else others.set(key, entry);
    if (!others.size) cache.delete(cluster);
    return entry === before ? undefined : [cluster, key, before];
  }
}
