// The storage classes of the targets. Those of a target are watched only while some composition has an unbound claim there.
import { DEFAULT_CLASS, type KubeObject } from '@plumbline/model';
import { Mirror } from './mirror';
import type { WatchedTarget } from './target';

const MAX_CLASSES = 10_000;
const DEFAULT_MARKS = [
  'storageclass.kubernetes.io/is-default-class',
  'storageclass.beta.kubernetes.io/is-default-class',
];

/** When a class binds its claims. It is `unknown` until the classes are listed, and while their watch is down. */
export type BindingTime = 'onFirstUse' | 'atOnce' | 'noSuchClass' | 'forbidden' | 'unknown';

/** Of several default classes, Kubernetes takes the newest. */
function defaultAmong(classes: Iterable<KubeObject>): KubeObject | undefined {
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(String(metadata.creationTimestamp));
  return [...classes]
    .filter(({ metadata }) => DEFAULT_MARKS.some((mark) => metadata.annotations?.[mark] === 'true'))
    .sort((a, b) => createdAt(b) - createdAt(a) || (a.metadata.name < b.metadata.name ? -1 : 1))[0];
}

export class StorageClasses {
  private readonly watched = new Map<WatchedTarget, { mirror: Mirror; listeners: Set<() => void> }>();

  /** From now on, `onChange` hears of the classes of these targets, and of no others. */
  follow(targets: ReadonlySet<WatchedTarget>, onChange: () => void): void {
    for (const target of targets) {
      if (!this.watched.has(target)) this.open(target);
      this.watched.get(target)!.listeners.add(onChange);
    }
    for (const [target, { mirror, listeners }] of this.watched) {
      if (!targets.has(target)) listeners.delete(onChange);
      if (listeners.size) continue;
      mirror.watch.stop();
      this.watched.delete(target);
    }
  }

  bindingOf(target: WatchedTarget, name: string): BindingTime {
    const { objects, error } = this.watched.get(target)?.mirror ?? {};
    if (!objects) return error?.reason === 'Forbidden' ? 'forbidden' : 'unknown';
    const found = name === DEFAULT_CLASS ? defaultAmong(objects.values()) : objects.get(name);
    if (!found) return 'noSuchClass';
    return found.volumeBindingMode === 'WaitForFirstConsumer' ? 'onFirstUse' : 'atOnce';
  }

  private open(target: WatchedTarget): void {
    const listeners = new Set<() => void>();
    const mirror = new Mirror(target, {
      selection: { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' },
      maxObjects: MAX_CLASSES,
      keyOf: ({ metadata }) => metadata.name,
      onChange: () => listeners.forEach((listener) => listener()),
    });
    this.watched.set(target, { mirror, listeners });
  }
}
