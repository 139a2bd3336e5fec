// How many roots of an export get a composition, in each consumer and in all. The others wait for room, in order.
import { cached, clusterInName, counted, no, type ConditionState } from '@plumbline/model';

export interface Headroom {
  maxRoots: number;
  maxRootsPerConsumer: number;
  /** The compositions that there are now, of one consumer or of all. */
  countOf(cluster?: string): number;
}

/** A consumer's roots take their steps one at a time, so only the total needs a reservation. */
export class RootQuota {
  private readonly reserved = new Set<string>();
  /** The names of the roots that wait, by consumer. */
  private readonly waiting = new Map<string, Set<string>>();

  constructor(private readonly headroom: Headroom) {}

  /** Reserves room for the root until `release`, or says why there is none. */
  admit(name: string): ConditionState | undefined {
    const cluster = clusterInName(name);
    const refusal = this.refusalFor(cluster);
    if (refusal) cached(this.waiting, cluster, () => new Set()).add(name);
    else this.reserved.add(name);
    return refusal;
  }

  release(name: string): void {
    this.reserved.delete(name);
  }

  /** The root is gone, and waits no more. */
  forget(name: string): void {
    const cluster = clusterInName(name);
    const names = this.waiting.get(cluster);
    if (names?.delete(name) && !names.size) this.waiting.delete(cluster);
  }

  /** Takes a waiting root for which there is room now. It may be gone by now, so ask again after its step. */
  takeNext(): string | undefined {
    for (const [cluster, names] of this.waiting) {
      if (this.isFull) return undefined;
      if (this.refusalFor(cluster)) continue;
      const [name] = names;
      names.delete(name!);
      // The consumer goes to the back of the line.
      this.waiting.delete(cluster);
      if (names.size) this.waiting.set(cluster, names);
      return name;
    }
    return undefined;
  }

  private get isFull(): boolean {
    return this.headroom.countOf() + this.reserved.size >= this.headroom.maxRoots;
  }

  private refusalFor(cluster: string): ConditionState | undefined {
    const { maxRootsPerConsumer, countOf } = this.headroom;
    if (countOf(cluster) >= maxRootsPerConsumer)
      return no(
        'LimitReached',
        `a workspace may have ${counted(maxRootsPerConsumer, 'root')} of this kind; it waits for room`,
      );
    return this.isFull
      ? no('LimitReached', 'the provider serves as many roots as it may; it waits for room')
      : undefined;
  }
}
