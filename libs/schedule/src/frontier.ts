// What is outstanding of a revision, by wave. It is told of each change, so that a revision of many waves, or a long chain
// of dependencies, costs no more for each child than a short one.
import { cached } from '@plumbline/model';
import type { ChildProgress } from './turns';
import { WAVE } from './waves';

export interface Outstanding<T> {
  readonly item: T;
  readonly wave: number;
  /** It is still to be applied. Otherwise it is only not ready. */
  readonly isPending: boolean;
}

const NONE: ReadonlyMap<string, never> = new Map<string, never>();

/** Items by wave, and then by key. */
class ByWave<T> {
  private readonly waves = new Map<number, Map<string, T>>();
  private bounds?: { first: number; last: number };

  get first(): number {
    return this.boundsNow().first;
  }

  get last(): number {
    return this.boundsNow().last;
  }

  at(wave: number): ReadonlyMap<string, T> {
    return this.waves.get(wave) ?? NONE;
  }

  *upTo(last: number): Iterable<T> {
    if (last === this.first) return yield* this.at(last).values();
    for (const [wave, items] of this.waves) if (wave <= last) yield* items.values();
  }

  add(wave: number, key: string, item: T): void {
    cached(this.waves, wave, () => new Map()).set(key, item);
    this.bounds &&= { first: Math.min(this.bounds.first, wave), last: Math.max(this.bounds.last, wave) };
  }

  delete(wave: number, key: string): void {
    const items = this.waves.get(wave);
    if (!items?.delete(key) || items.size) return;
    this.waves.delete(wave);
    if (wave === this.bounds?.first || wave === this.bounds?.last) this.bounds = undefined;
  }

  private boundsNow(): { first: number; last: number } {
    if (this.bounds) return this.bounds;
    const bounds = { first: WAVE.end as number, last: WAVE.start as number };
    for (const wave of this.waves.keys()) {
      if (wave < bounds.first) bounds.first = wave;
      if (wave > bounds.last) bounds.last = wave;
    }
    return (this.bounds = bounds);
  }
}

export class Frontier<T> implements ChildProgress {
  private readonly entries = new Map<string, Outstanding<T>>();
  private readonly unready = new ByWave<T>();
  private readonly pending = new ByWave<T>();
  /** Those that are pending and lack no dependency. The others are in `lacking`. */
  private readonly free = new ByWave<T>();
  private readonly lacking = new Map<string, T>();
  private readonly dependents = new Map<string, string[]>();
  /** How many of each key's dependencies are outstanding. */
  private readonly lacks = new Map<string, number>();

  /** `dependencies` has the keys that each key waits for, none of them twice. */
  constructor(private readonly dependencies: ReadonlyMap<string, readonly string[]>) {
    for (const [key, awaited] of dependencies)
      for (const dependency of awaited) cached(this.dependents, dependency, () => []).push(key);
  }

  get firstUnready(): number {
    return this.unready.first;
  }

  get firstUnapplied(): number {
    return this.pending.first;
  }

  get lastUnapplied(): number {
    return this.pending.last;
  }

  /** The first wave with something to apply that lacks no dependency. */
  get firstFree(): number {
    return this.free.first;
  }

  /** What is outstanding in the first wave that has anything, by key. */
  get obstacles(): ReadonlyMap<string, T> {
    return this.unready.at(this.firstUnready);
  }

  /** What is to be applied, and waits for a dependency, by key. */
  get dependent(): ReadonlyMap<string, T> {
    return this.lacking;
  }

  /** What is to be applied in this wave or an earlier one, and lacks no dependency. */
  freeUpTo(wave: number): Iterable<T> {
    return this.free.upTo(wave);
  }

  /** The first of its dependencies that is outstanding. */
  lackedBy(key: string): T | undefined {
    const lacked = this.dependencies.get(key)?.find((dependency) => this.entries.has(dependency));
    return lacked === undefined ? undefined : this.entries.get(lacked)!.item;
  }

  /** Without `entry`, it is applied and ready. */
  set(key: string, entry: Outstanding<T> | undefined): void {
    const before = this.entries.get(key);
    if (before?.item === entry?.item && before?.wave === entry?.wave && before?.isPending === entry?.isPending) return;
    if (before) {
      for (const items of [this.unready, this.pending, this.free]) items.delete(before.wave, key);
      this.lacking.delete(key);
      this.entries.delete(key);
    }
    if (entry) {
      this.entries.set(key, entry);
      this.unready.add(entry.wave, key, entry.item);
      if (entry.isPending) this.pending.add(entry.wave, key, entry.item);
      this.sortPending(key);
    }
    if (!before === !entry) return;
    for (const dependent of this.dependents.get(key) ?? []) {
      this.lacks.set(dependent, (this.lacks.get(dependent) ?? 0) + (entry ? 1 : -1));
      this.sortPending(dependent);
    }
  }

  private sortPending(key: string): void {
    const entry = this.entries.get(key);
    if (!entry?.isPending) return;
    const { item, wave } = entry;
    if (this.lacks.get(key)) {
      this.free.delete(wave, key);
      this.lacking.set(key, item);
    } else {
      this.lacking.delete(key);
      this.free.add(wave, key, item);
    }
  }
}
