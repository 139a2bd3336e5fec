// A watch with a cache of whole objects, for the few kinds that need one: roots, their CRDs, and kcp's Workspaces.
import { KubeError, Watch, type Selection } from '@plumbline/kube';
import type { KubeObject } from '@plumbline/model';
import type { WatchedTarget } from './target';

export interface MirrorOptions {
  selection: Selection;
  maxObjects: number;
  keyOf(object: KubeObject): string;
  /**
   * With a key, that one object has changed, and `before` is its version just before, with no event missed between.
   * Without a key, the watch has listed anew or has failed, so any object may have changed.
   */
  onChange(key?: string, before?: KubeObject): void;
}

export class Mirror {
  /** Undefined before the first list and while the watch is down, so that what it lacks is never taken for absent. */
  objects?: Map<string, KubeObject>;
  error?: KubeError;
  readonly watch: Watch;

  constructor(target: WatchedTarget, { selection, maxObjects, keyOf, onChange }: MirrorOptions) {
    let listing = new Map<string, KubeObject>();
    const keep = (object: KubeObject): void => {
      if (listing.size >= maxObjects && !listing.has(keyOf(object)))
        throw new KubeError('ReplyTooLarge', `there are over ${maxObjects} objects of the kind ${selection.kind}`);
      listing.set(keyOf(object), { ...object, metadata: { ...object.metadata, managedFields: undefined } });
    };
    this.watch = new Watch(target.connection, selection, {
      listing: () => {
        this.objects = undefined;
        listing = new Map();
      },
      listed: keep,
      synced: () => {
        this.objects = listing;
        this.error = undefined;
        onChange();
      },
      changed: (object) => {
        const before = listing.get(keyOf(object));
        keep(object);
        onChange(keyOf(object), before);
      },
      left: (object) => {
        const before = listing.get(keyOf(object));
        listing.delete(keyOf(object));
        onChange(keyOf(object), before);
      },
      cut: () => target.suspect(),
      failed: (error) => {
        const isNews = error.reason !== this.error?.reason;
        this.objects = undefined;
        this.error = error;
        if (!isNews) return;
        target.suspect();
        onChange();
      },
    });
  }

  /** Cuts short the wait of a watch that is down. */
  wake(): void {
    if (this.error) this.watch.wake();
  }
}
