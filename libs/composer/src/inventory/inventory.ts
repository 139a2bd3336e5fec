// A composition's children in memory, and the only code that changes one. Every change goes through `put`, which indexes
// the child again, and through `apply` or `update`, which mark it for saving.
import { childKey, unreadinessOf, usersAmong, type ReadinessRules, type UsersOf } from '@plumbline/planner';
import { saved } from '../child/loaded';
import { isGuarded, isObserved, isSameRow, type ChildState } from '../child/state';
import type { Transition } from '../child/transition';
import { edited, statusChanged } from '../child/watched';
import type { WatchedTarget } from '../workspace/target';
import type { Child } from './child';
import { ChildWatch } from './child-watch';
import { Indexes, type IndexSets } from './indexes';
import type { UnitOfWork } from './unit-of-work';

export interface InventoryListener {
  hasBlueprint(): boolean;
  /** The spec's own rules. An informer serves every composition, and judges by the built-in ones. */
  readiness?(): ReadinessRules | undefined;
  /** A `watch` has shown something that needs a pass, or an `informer` has failed or listed anew. */
  wake(cause: 'watch' | 'informer'): void;
  /** A live object that a blueprint reads has changed. */
  onLiveObjectChange(): void;
}

/** The one type by which a child's state can be assigned. It never leaves this file. */
interface WritableChild extends Child {
  state: ChildState;
}

export class Inventory {
  private readonly children = new Map<string, WritableChild>();
  private readonly indexes = new Indexes();
  /** Their rows have changed outside a batch. */
  private readonly unsaved = new Set<Child>();
  private readonly countByTarget = new Map<WatchedTarget, number>();

  constructor(private readonly listener: InventoryListener) {}

  get all(): ReadonlyMap<string, Child> {
    return this.children;
  }

  get sets(): IndexSets {
    return this.indexes.sets;
  }

  /** The workspaces that hold children. */
  get targets(): Iterable<WatchedTarget> {
    return this.countByTarget.keys();
  }

  /** For the one index that is kept outside: `listener` hears of every child that may have changed, or has left. */
  follow(listener: (child: Child) => void): void {
    this.indexes.onChange = listener;
  }

  /** Answers for one moment. */
  users(): UsersOf {
    return usersAmong(() => [...this.sets.rollingOut, ...this.sets.needing].map(({ state }) => state.stored));
  }

  has(child: Child): boolean {
    return this.children.get(child.key) === child;
  }

  /** A guarded child is watched at once, and compared with what its informer has cached. */
  add(state: ChildState, target: WatchedTarget): Child {
    const rulesFor = (): ReadinessRules | undefined => {
      const rules = this.listener.readiness?.();
      return rules?.covers(child.state.stored.ref) ? rules : undefined;
    };
    const watch = new ChildWatch(
      {
        state: () => child.state,
        needsObjects: () => this.listener.hasBlueprint() || rulesFor() !== undefined,
        onEdit: () => {
          this.update(child, edited);
          this.listener.wake('watch');
        },
        onStatus: (entry, object) => {
          const { liveObject } = child.state;
          const rules = rulesFor();
          const seen = rules && object ? { ...entry, unready: unreadinessOf(object, rules) } : entry;
          const isRowChanged = this.update(child, (state) => statusChanged(state, seen, object));
          if (isRowChanged || liveObject !== child.state.liveObject) this.listener.wake('watch');
        },
        onInformerChange: () => {
          this.indexes.update(child);
          this.listener.wake('informer');
        },
      },
      target.cluster,
    );
    const child: WritableChild = { key: childKey(target.id, state.stored.ref), state, target, watch };
    this.children.set(child.key, child);
    this.countByTarget.set(target, (this.countByTarget.get(target) ?? 0) + 1);
    if (isGuarded(state)) {
      this.subscribe(child);
      watch.onInformerChange(); // This indexes it too.
    } else {
      this.indexes.update(child);
    }
    return child;
  }

  /** Puts a batch's transition in force. All that it has to store goes into `unit`, and so into one commit. */
  apply(child: Child, unit: UnitOfWork, transitionOf: (state: ChildState) => Transition): Transition {
    const before = child.state;
    const transition = transitionOf(before);
    this.put(child, transition.state);
    unit.add(child, transition);
    if (transition.isForgotten) {
      this.remove(child);
      return transition;
    }
    // A change that `update` has made goes along, so that no record is stored ahead of the row that it builds on.
    const wasUnsaved = this.unsaved.delete(child);
    if (wasUnsaved || !before.isStored || !isSameRow(before, transition.state)) this.save(child, unit);
    return transition;
  }

  /**
   * For a transition that has no history. Returns whether it has changed the row, which is then saved by the child's next
   * batch, or when the pass ends.
   */
  update(child: Child, stateAfter: (state: ChildState) => ChildState): boolean {
    const before = child.state;
    this.put(child, stateAfter(before));
    const isRowChanged = !isSameRow(before, child.state);
    if (isRowChanged) this.unsaved.add(child);
    return isRowChanged;
  }

  /** `children` may be one of the sets, which the updates change. */
  updateEach(children: Iterable<Child>, stateAfter: (state: ChildState) => ChildState): void {
    for (const child of [...children]) this.update(child, stateAfter);
  }

  /** Hands the rows that `update` has changed to `unit`. A child that has no row yet gets it from its first batch. */
  saveUpdates(unit: UnitOfWork): void {
    for (const child of this.unsaved) if (child.state.isStored) this.save(child, unit);
    this.unsaved.clear();
  }

  /** Gives a row to the children that wait for their first batch, so that the inventory lists them meanwhile. */
  saveWaiting(unit: UnitOfWork): void {
    for (const child of this.sets.unlisted) this.save(child, unit);
  }

  /** Drops a child that has no row, and so has never been written. */
  discard(child: Child): void {
    if (child.state.isStored) throw new Error('a stored child can leave only through a unit of work');
    this.remove(child);
  }

  /** Also moves it to another informer, where its API version has changed. */
  startWatch(child: Child): void {
    this.subscribe(child);
    this.indexes.update(child);
  }

  dispose(): void {
    for (const child of this.children.values()) this.stopWatch(child);
  }

  private put(child: Child, state: ChildState): void {
    const writable = this.children.get(child.key);
    if (writable !== child) throw new Error('the child has left the inventory');
    const before = writable.state;
    writable.state = state;
    // Observed children have informers of their own.
    if (isObserved(before) !== isObserved(state)) this.stopWatch(child);
    this.indexes.update(child);
    if (before.liveObject !== state.liveObject) this.listener.onLiveObjectChange();
  }

  private save(child: Child, unit: UnitOfWork): void {
    unit.save(child);
    if (child.state.isStored) return;
    unit.afterCommit(() => {
      if (this.has(child)) this.put(child, saved(child.state));
    });
  }

  private remove(child: Child): void {
    this.stopWatch(child);
    this.children.delete(child.key);
    this.indexes.remove(child);
    this.unsaved.delete(child);
    const left = this.countByTarget.get(child.target)! - 1;
    if (left) this.countByTarget.set(child.target, left);
    else this.countByTarget.delete(child.target);
  }

  private subscribe({ target, state, watch }: Child): void {
    target.informers.subscribe(state.stored.ref, isObserved(state), watch);
  }

  private stopWatch({ watch, state }: Child): void {
    watch.informer?.remove(state.stored.ref, watch);
  }
}
