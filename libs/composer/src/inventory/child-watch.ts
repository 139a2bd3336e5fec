// One child's subscription to its informer. It sorts the events into edits, changes of status, and echoes of what a
// batch has already read or written.
import type { GuardedState } from '@plumbline/audit';
import { guardedPart } from '@plumbline/drift';
import { isNewer } from '@plumbline/kube';
import type { KubeObject } from '@plumbline/model';
import { ABSENT } from '@plumbline/planner';
import { isGuarded, type ChildState } from '../child/state';
import type { CacheEntry, Informer, Subscriber } from '../workspace/informers';

export interface WatchListener {
  state(): ChildState;
  /** A blueprint or a readiness rule of the spec reads the live object, and the informer's cache does not have it. */
  needsObjects(): boolean;
  /** The child's guarded part may have changed. */
  onEdit(): void;
  /** Only the rest has. `object` is missing where the news came with a list. */
  onStatus(entry: CacheEntry, object: KubeObject | undefined): void;
  /** Edits can be seen again, or no longer. */
  onInformerChange(): void;
}

/** An edited object, with the digest that its informer has taken. */
export interface Edit {
  readonly object: KubeObject;
  readonly digest: string;
}

/** What has come while a batch had the child. */
interface Deferred {
  informerChanged?: boolean;
  event?: { object: KubeObject; entry: CacheEntry | undefined };
}

export class ChildWatch implements Subscriber {
  informer?: Informer;
  /** The child as a batch last found it, while that differs from its baseline. It shows what a further edit has changed. */
  drifted?: GuardedState;
  /** The newest, until a batch takes it. Undefined where only a read can tell what is there. */
  private edit?: Edit;
  private editedAt?: number;
  /** The newest resource version that has been dealt with. */
  private version?: string;
  /** When a batch last read or wrote the child. All times here are on the monotonic clock. */
  private contactAt?: number;
  private readonly createdAt = performance.now();
  private deferred?: Deferred;

  constructor(
    private readonly listener: WatchListener,
    readonly cluster?: string,
  ) {}

  /** Since when an edit has been waiting, or is being dealt with. */
  get editedSince(): number | undefined {
    return this.editedAt;
  }

  get isBehind(): boolean {
    return this.editedAt !== undefined || this.deferred !== undefined;
  }

  /**
   * A batch takes the child, and gets its edit if the watch has one. Events wait from here on, because the echo
   * of a write can come before the write's reply, and would then look like an edit.
   */
  beginBatch(): Edit | undefined {
    const { edit } = this;
    this.edit = undefined;
    this.deferred = {};
    return edit;
  }

  /** The batch has read or written the child, and found `live`. */
  noteContact(live: KubeObject | undefined): void {
    this.version = live?.metadata.resourceVersion ?? this.version;
    this.contactAt = performance.now();
    const { seenDigest: digest, stored } = this.listener.state();
    const isDrifted = live && digest && stored.digest && digest !== stored.digest;
    this.drifted = isDrifted ? { digest, content: guardedPart(live) } : undefined;
  }

  endBatch(): void {
    const { informerChanged, event } = this.deferred ?? {};
    this.deferred = undefined;
    if (!this.listener.state().isDirty) this.editedAt = undefined;
    if (informerChanged) this.onInformerChange();
    if (event) this.onEvent(event.object, event.entry);
  }

  onEvent(object: KubeObject, entry?: CacheEntry): void {
    if (this.deferred) {
      this.deferred.event = { object, entry };
      return;
    }
    const isEcho = !isNewer(object.metadata.resourceVersion, this.version);
    if (isEcho) return;
    const isAsSeen = entry !== undefined && entry.digest === this.listener.state().seenDigest;
    if (isAsSeen && this.editedAt === undefined) return this.reportStatus(entry, object);

    // An informer that listed before this load may lag behind the last load's writes. Its event would then show the
    // child as it was before one of them, and that would pass for drift.
    const canTrustEvent = this.contactAt !== undefined || (this.informer?.listed?.at ?? 0) > this.createdAt;
    const edit = entry && canTrustEvent ? { object, digest: entry.digest } : undefined;
    // The child is dirty already, and its batch gets the newer object. But this is no further edit, which would bring a
    // failed apply another try: the apply claims a field, is refused, undoes the claim, and those events would start it again.
    if (isAsSeen) this.edit = edit;
    else this.reportEdit(edit);
  }

  onInformerChange(): void {
    if (this.deferred) {
      // An event that waits is older than the new list, or than the failure, and so is dropped.
      this.deferred = { informerChanged: true };
      return;
    }
    const state = this.listener.state();
    if (!isGuarded(state)) return;
    this.listener.onInformerChange();
    const { informer, contactAt = 0 } = this;
    if (!informer?.listed) return;
    // A list that began before the last read or write may be older than it. The watch that follows will catch up.
    if (contactAt > informer.listed.at && isNewer(this.version, informer.listed.version)) return;

    // Otherwise the list is right, even with lower versions, since etcd may have been restored.
    this.version = undefined;
    const entry = informer.cached(state.stored.ref, this.cluster);
    if ((entry?.digest ?? ABSENT) !== state.seenDigest || this.listener.needsObjects()) this.reportEdit(undefined);
    else if (entry) this.reportStatus(entry, undefined);
  }

  private reportStatus(entry: CacheEntry, object: KubeObject | undefined): void {
    this.version = entry.version;
    this.listener.onStatus(entry, object);
  }

  private reportEdit(edit: Edit | undefined): void {
    this.edit = edit;
    this.editedAt ??= performance.now();
    this.listener.onEdit();
  }
}
