// A composition's children, sorted into the sets that a pass and the conditions read, so that neither scans them all.
import type { StoredChild } from '@plumbline/store';
import { Child, type ChildListener } from './child';
import type { ProbedTarget } from '../workspace/target';

const SETS = {
  pending: ({ desired, stored }: Child) => desired && !stored.status.observed,
  leaving: ({ leaving }: Child) => leaving,
  unconfirmed: ({ stored }: Child) => stored.status.awaitsConfirmation,
  timed: ({ dueAt }: Child) => dueAt !== undefined,
  failing: ({ stored }: Child) => stored.status.failure,
  unready: ({ stored, leaving }: Child) => stored.status.unready && !leaving,
  drifted: ({ stored }: Child) => stored.record,
  reverted: ({ stored }: Child) => stored.status.lastRevert?.summary,
  /** Edits of these would go unseen. */
  blind: (child: Child) => child.isGuarded && (child.feed?.error ?? child.setback),
  /** Not yet compared, or their watch is still starting. */
  unchecked: (child: Child) => child.isGuarded && (!child.feed?.listed || child.seen === undefined),
};

type Sets = Record<keyof typeof SETS, Set<Child>>;
const NAMES = Object.keys(SETS) as (keyof Sets)[];

export class Children implements ChildListener {
  readonly all = new Map<string, Child>();
  readonly sets = Object.fromEntries(NAMES.map((name) => [name, new Set()])) as Sets;
  /** To be looked at. */
  readonly dirty = new Set<Child>();
  /** Their rows have changed outside a pass. */
  readonly unsaved = new Set<Child>();
  readonly targets = new Set<ProbedTarget>();
  keepsObjects = false;
  /** A live object has changed since the blueprint last read them. */
  objectsChanged = false;

  constructor(private readonly wake: () => void) {}

  add(stored: StoredChild, target: ProbedTarget, isStored: boolean): Child {
    const child = new Child(stored, target, isStored, this);
    this.all.set(child.key, child);
    this.targets.add(target);
    this.sort(child);
    return child;
  }

  remove(child: Child): void {
    child.unwatch();
    this.all.delete(child.key);
    for (const set of [...Object.values(this.sets), this.dirty, this.unsaved]) set.delete(child);
  }

  /** Nothing is to be rendered, applied or pruned. */
  get hasOnlyEdits(): boolean {
    return !this.keepsObjects && !this.sets.pending.size && !this.sets.leaving.size;
  }

  has(child: Child): boolean {
    return this.all.get(child.key) === child;
  }

  /** Call after any change to a child. */
  sort(child: Child): void {
    for (const name of NAMES) this.sets[name][SETS[name](child) ? 'add' : 'delete'](child);
  }

  dirtied(child: Child): void {
    this.dirty.add(child);
    this.wake();
  }

  touched(child: Child): void {
    const wasUnready = this.sets.unready.has(child);
    this.sort(child);
    if (wasUnready || this.sets.unready.has(child)) this.unsaved.add(child);
    this.objectsChanged ||= this.keepsObjects;
    this.wake();
  }

  /** Call once children have left: a workspace with none of them no longer bears on the conditions. */
  recountTargets(): void {
    if (this.targets.size < 2) return;
    this.targets.clear();
    for (const { target } of this.all.values()) this.targets.add(target);
  }

  dispose(): void {
    for (const child of this.all.values()) child.unwatch();
  }
}
