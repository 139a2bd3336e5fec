// The roots of a publication that installs a CRD, which are in the publication's own workspace.
import pLimit from 'p-limit';
import type { KubeError } from '@plumbline/kube';
import { compositionNameOf, refOf, type KubeObject } from '@plumbline/model';
import { Mirror } from '../workspace/mirror';
import type { Publishing } from './publishing';
import { ROOTS_AT_ONCE, type RootListener, type RootPlace, type RootSource } from './root-source';

export class OwnRoots implements RootSource {
  private readonly mirror: Mirror;
  private readonly place: RootPlace;
  private readonly slots = pLimit(ROOTS_AT_ONCE);

  constructor({ home, publication }: Publishing, listener: RootListener) {
    const { apiVersion, kind } = publication.rootType;
    this.place = { connection: home.targets.home.connection, isCurrentAt: 0, admit: () => undefined };
    this.mirror = new Mirror(home.targets.home, {
      selection: { apiVersion, kind },
      maxObjects: home.settings.maxRoots,
      keyOf: (root) => compositionNameOf(refOf(root)),
      onChange: (name, before) => (name === undefined ? listener.onReset() : listener.onRootChanged(name, before)),
    });
  }

  get isWatched(): boolean {
    return this.mirror.objects !== undefined;
  }

  get error(): KubeError | undefined {
    return this.mirror.error;
  }

  get summary(): RootSource['summary'] {
    return this.mirror.objects ? { consumers: 0, roots: this.mirror.objects.size } : {};
  }

  entries(): Iterable<[string, KubeObject]> {
    return this.mirror.objects ?? [];
  }

  get(name: string): KubeObject | undefined {
    return this.mirror.objects?.get(name);
  }

  placeOf(): RootPlace | undefined {
    return this.isWatched ? this.place : undefined;
  }

  isForgotten(): boolean {
    return false;
  }

  inTurn<T>(_name: string, step: () => Promise<T>): Promise<T> {
    return this.slots(step);
  }

  wake(): void {
    this.mirror.wake();
  }

  stop(): void {
    this.mirror.watch.stop();
  }
}
