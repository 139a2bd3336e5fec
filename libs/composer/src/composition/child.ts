// One child in memory: its stored row, and how that compares with what its watch shows.
import { isNewer } from '@plumbline/kube';
import { jsonEqual, type ChildRef, type Failure, type KubeObject } from '@plumbline/model';
import { ABSENT, childKey, type Desired } from '@plumbline/planner';
import type { StoredChild } from '@plumbline/store';
import type { Feed, Sighting, Subscriber } from '../workspace/feeds';
import type { ProbedTarget } from '../workspace/target';

export interface ChildListener {
  /** Its blueprint reads its live fields. */
  readonly keepsObjects: boolean;
  dirtied(child: Child): void;
  /** Something changed that needs no look at the child, only new conditions. */
  touched(child: Child): void;
}

export class Child implements Subscriber {
  feed?: Feed;
  /** Its manifest, while that is still to be applied or is only observed. */
  desired?: Desired;
  leaving = false;
  /** When a timer wants it looked at again. */
  dueAt?: number;
  /** When its write can no longer arrive, on the monotonic clock. */
  intentUntil?: number;
  /** Why it could not be compared. */
  setback?: Failure;
  /** Writes in a row that met a conflict, and the last passing failure of a revert. */
  conflicts = 0;
  retries?: Failure;
  /** The slow re-apply is due. */
  needsRefresh = false;
  /** It has been edited, or someone has asked, so what failed before is worth another try. */
  mayRetry = false;
  /** The newest object from the watch, until a pass takes it. */
  event?: KubeObject;
  /** When the watch showed the edit that is being handled, on the monotonic clock. */
  editedAt?: number;
  /** For a blueprint: the live object, without its drift. */
  current?: KubeObject;
  /** The digest and version of the newest state that a pass has dealt with. */
  seen?: string;
  private version?: string;
  private seenAt = 0;
  private readonly loadedAt = performance.now();
  /** While a pass has it, news waits here: it may be the echo of our own write. */
  private held?: { event?: [KubeObject, Sighting | undefined]; listed?: boolean };

  constructor(
    readonly stored: StoredChild,
    readonly target: ProbedTarget,
    public isStored: boolean,
    private readonly listener: ChildListener,
  ) {
    this.seen = stored.digest;
  }

  get key(): string {
    return childKey(this.target.id, this.stored.ref);
  }

  get ref(): ChildRef {
    return { workspace: this.target.name, ...this.stored.ref, uid: this.stored.uid };
  }

  /** Whether drift in it would be ours to find. */
  get isGuarded(): boolean {
    return this.stored.uid !== undefined || this.stored.status.observed === true;
  }

  watch(): void {
    this.target.feeds.subscribe(this.stored.ref, this.stored.status.observed === true, this);
  }

  unwatch(): void {
    this.feed?.remove(this.stored.ref, this);
  }

  /** A pass takes it. */
  hold(): void {
    this.held = {};
  }

  /** A pass has read it or written it. */
  saw(live: KubeObject | undefined, digest: string): void {
    this.seen = digest;
    this.version = live?.metadata.resourceVersion ?? this.version;
    this.seenAt = performance.now();
  }

  release(): void {
    const { event, listed } = this.held ?? {};
    this.held = undefined;
    if (listed) this.feedChanged();
    if (event) this.notice(...event);
  }

  notice(object: KubeObject, sighting?: Sighting): void {
    if (this.held) {
      this.held.event = [object, sighting];
    } else if (!isNewer(object.metadata.resourceVersion, this.version)) {
      // The watch lags behind our own write or read.
    } else if (sighting && sighting.digest === this.seen && this.editedAt === undefined) {
      this.takeIn(sighting, object);
    } else {
      // A watch that is older than this load may lag behind writes from before it, so only a read can tell.
      const isInOrder = this.seenAt > 0 || (this.feed?.listed?.at ?? 0) > this.loadedAt;
      this.suspect(sighting && isInOrder ? object : undefined);
    }
  }

  feedChanged(): void {
    const { feed, held } = this;
    if (held) Object.assign(held, { listed: true, event: undefined });
    if (held || !this.isGuarded) return;
    this.listener.touched(this);
    if (!feed?.listed) return;
    // A list that began before our last write or read may be older than it. The watch that follows will catch up.
    if (this.seenAt > feed.listed.at && isNewer(this.version, feed.listed.version)) return;
    // Otherwise the list is right, even with lower versions: etcd may have been restored.
    const sighting = feed.sightingOf(this.stored.ref);
    this.version = undefined;
    if ((sighting?.digest ?? ABSENT) !== this.seen || this.listener.keepsObjects) this.suspect(undefined);
    else if (sighting) this.takeIn(sighting, undefined);
  }

  private takeIn({ version, unready }: Sighting, object: KubeObject | undefined): void {
    const { status, record } = this.stored;
    this.version = version;
    const isNews = this.isGuarded && !jsonEqual(status.unready, unready);
    if (isNews) status.unready = unready;
    const feedsBlueprint = this.listener.keepsObjects && object && this.current;
    if (feedsBlueprint) this.current = record ? { ...this.current!, status: object.status } : object;
    if (isNews || feedsBlueprint) this.listener.touched(this);
  }

  private suspect(event: KubeObject | undefined): void {
    this.event = event;
    this.editedAt ??= performance.now();
    this.mayRetry = true;
    this.listener.dirtied(this);
  }
}
