// A watch that keeps what it shows, for the few kinds whose objects are needed whole.
import { KubeError, Watch, type Selection } from '@plumbline/kube';
import type { KubeObject } from '@plumbline/model';
import type { ProbedTarget } from './target';

export interface Mirroring {
  selection: Selection;
  most: number;
  keyOf(object: KubeObject): string;
  /** Without a key, any object may have changed, or the watch has failed. With one, nothing has come since `before`. */
  onChange(key?: string, before?: KubeObject): void;
}

export class Mirror {
  /** Undefined before the first list and while the watch is down, so that what it lacks is never taken for absent. */
  objects?: Map<string, KubeObject>;
  error?: KubeError;
  readonly watch: Watch;

  constructor(target: ProbedTarget, { selection, most, keyOf, onChange }: Mirroring) {
    let listing = new Map<string, KubeObject>();
    const keep = (object: KubeObject): void => {
      if (listing.size >= most && !listing.has(keyOf(object)))
        throw new KubeError('ReplyTooLarge', `there are over ${most} objects of the kind ${selection.kind}`);
      listing.set(keyOf(object), { ...object, metadata: { ...object.metadata, managedFields: undefined } });
    };
    this.watch = new Watch(target.connection, selection, {
      listing: () => {
        this.objects = undefined;
        listing = new Map();
      },
      listed: keep,
      synced: () => {
        Object.assign(this, { objects: listing, error: undefined });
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
        Object.assign(this, { objects: undefined, error });
        if (!isNews) return;
        target.suspect();
        onChange();
      },
    });
  }
}
