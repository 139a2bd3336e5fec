// How far a revision has come through its waves, and so which children it has not reached. Each change of a
// child is tracked as it comes, so a revert beside a waiting wave costs what it does elsewhere.
import { isCustomKind, isRemoval } from '@plumbline/model';
import { isApply, type RenderFault } from '@plumbline/planner';
import { compareForRemoval, Frontier, mayServeHooks, WAVE, type Position } from '@plumbline/schedule';
import { goesLast, isLeaving, isOutOfOrder, positionOfChild, type ChildState } from '../child/state';
import type { Child } from '../inventory/child';
import type { Inventory } from '../inventory/inventory';
import type { RenderResult, Revision } from '../revision/revision';

/** A custom resource need not say which spec its status is about. Its controller gets this long to show that it has work to do. */
const SETTLE_MS = 2000;

/** What holds the children back, besides other children: a hook, or the compositions of `dependsOn`. */
export interface Barrier {
  /** No child of a later wave is applied. */
  readonly wave: number;
  /** `allButLast` keeps what the hooks of a deletion may still need: see `outlastsHooks`. */
  readonly removes: 'all' | 'allButLast' | 'none';
}

export const NO_BARRIER: Barrier = { wave: WAVE.end, removes: 'all' };

/** A child that is not ready, or an object that could not be rendered. */
export type Obstacle = Child | RenderFault;

export const isChild = (obstacle: Obstacle): obstacle is Child => 'state' in obstacle;

/** Nothing is ever outstanding in it. */
const UNORDERED = new Frontier<Obstacle>(new Map());

export function waveOfChild(state: ChildState): number {
  return positionOfChild(state).wave;
}

/** What a deletion removes only after its last hook, which may need it. */
export function outlastsHooks(state: ChildState): boolean {
  if (isOutOfOrder(state)) return false;
  return goesLast(state) || mayServeHooks(state.stored.ref, state.stored.status);
}

/** A write that may have landed is finished, whatever has become unready since. */
function hasBeenReached({ wanted, stored: { intent } }: ChildState): boolean {
  return wanted.type === 'apply' ? isApply(intent) && intent.hash === wanted.desired.hash : isRemoval(intent);
}

export class Waves {
  barrier = NO_BARRIER;
  /** The revision only accepts edits, so nothing of it waits. */
  isWaived = false;
  private revision?: Revision;
  /** Until when each child that has just been written counts as not ready, in epoch milliseconds. */
  private readonly settling = new Map<Child, number>();
  /** Of the last render that had an order. */
  private tracked?: { render: RenderResult; frontier: Frontier<Obstacle> };
  /** The children that leave, in the order of removal. Undefined once a further one has joined them. */
  private leaving?: Set<Child>;

  constructor(private readonly inventory: Inventory) {
    inventory.follow((child) => {
      this.track(child);
      if (!inventory.sets.toRemove.has(child)) this.leaving?.delete(child);
      else if (!this.leaving?.has(child)) this.leaving = undefined;
    });
  }

  /** With `isWaived`, no child of this revision waits for another. */
  follow(revision: Revision, isWaived: boolean): void {
    this.revision = revision;
    this.isWaived = isWaived;
    if (this.tracked && !this.orderedRender) this.tracked = undefined;
    for (const [child, until] of this.settling) {
      if (until > Date.now()) break;
      this.settling.delete(child);
      this.track(child);
    }
  }

  /** When a wait ends without any news, in epoch milliseconds. */
  get dueAt(): number {
    const [first = Infinity] = this.settling.values();
    return first;
  }

  get frontier(): Frontier<Obstacle> {
    const render = this.orderedRender;
    if (!render) return UNORDERED;
    if (this.tracked?.render === render) return this.tracked.frontier;
    const frontier = new Frontier<Obstacle>(render.order.dependencies);
    this.tracked = { render, frontier };
    for (const [item, { key, wave }] of render.order.faults) frontier.set(key, { item, wave, isPending: true });
    for (const child of this.inventory.all.values()) this.track(child);
    return frontier;
  }

  /** The last wave whose children may be applied. */
  get openWave(): number {
    const waitsForReadiness = !this.isWaived && this.revision?.lastRender.order.hasWaves;
    return Math.min(this.barrier.wave, waitsForReadiness ? this.frontier.firstUnready : WAVE.end);
  }

  /** There are children to apply, and every one of them is held back. */
  get holdsAllApplies(): boolean {
    const [first] = this.nextToApply();
    return !first && this.inventory.sets.toApply.size > 0;
  }

  get holdsAnyApply(): boolean {
    const { lastUnapplied, dependent } = this.frontier;
    return !this.isWaived && (lastUnapplied > this.openWave || dependent.size > 0);
  }

  get holdsRemovals(): boolean {
    return this.barrier.removes === 'none' || this.holdsAnyApply;
  }

  /** The children that are to be applied and are not held back, each once. */
  *nextToApply(): Iterable<Child> {
    const { toApply, dueHooks, unfinished } = this.inventory.sets;
    const isHeldAtStart = this.barrier.wave === WAVE.start;
    if (!isHeldAtStart && (this.isWaived || !this.orderedRender)) return yield* toApply;
    const due = new Set([
      ...dueHooks,
      ...[...unfinished].filter((child) => toApply.has(child) && hasBeenReached(child.state)),
    ]);
    yield* due;
    if (isHeldAtStart || this.frontier.firstFree > this.openWave) return;
    for (const free of this.frontier.freeUpTo(this.openWave)) if (isChild(free) && !due.has(free)) yield free;
  }

  /** All that leave. They are sorted once, so that a deletion in many stages does not look at each child in every one. */
  inRemovalOrder(): Iterable<Child> {
    const positioned = (child: Child): [Child, Position] => [child, positionOfChild(child.state)];
    this.leaving ??= new Set(
      [...this.inventory.sets.toRemove]
        .map(positioned)
        .sort(([, a], [, b]) => compareForRemoval(a, b))
        .map(([child]) => child),
    );
    return this.leaving;
  }

  /** Its kind is unknown, and what the revision still waits for may be the operator that brings it. */
  mayBeCured(fault: RenderFault): boolean {
    if (fault.failure.reason !== 'KindNotFound') return false;
    const { key = '', wave = 0 } = this.revision?.lastRender.order.faults.get(fault) ?? {};
    return wave > this.openWave || this.frontier.dependent.has(key);
  }

  isHeldBack({ key, state }: Child): boolean {
    const { type } = state.wanted;
    if (type === 'guard' || type === 'observe' || hasBeenReached(state) || isOutOfOrder(state)) return false;
    if (type === 'remove') return this.barrier.removes === 'allButLast' ? outlastsHooks(state) : this.holdsRemovals;
    const { openWave } = this;
    return (
      (openWave < WAVE.end && waveOfChild(state) > openWave) || (!this.isWaived && this.frontier.dependent.has(key))
    );
  }

  /** An apply has changed the child. `hasObserved`: its status is about that spec already. */
  noteApplied(child: Child, hasObserved: boolean): void {
    const { ref, status } = child.state.stored;
    if (hasObserved || status.unready || !isCustomKind(ref) || !this.orderedRender) return;
    this.settling.delete(child);
    this.settling.set(child, Date.now() + SETTLE_MS);
    this.track(child);
  }

  /** Undefined where no child waits for another's readiness. */
  private get orderedRender(): RenderResult | undefined {
    if (!this.revision || this.revision.onlyObserves) return undefined;
    const { lastRender } = this.revision;
    return lastRender.order.hasWaves || lastRender.order.dependencies.size ? lastRender : undefined;
  }

  private track(child: Child): void {
    if (!this.tracked) return;
    const { all, sets } = this.inventory;
    const { key, state } = child;
    // Another child may have taken its key since it left.
    if ((all.get(key) ?? child) !== child) return;
    // A hook that is applied in place is not awaited, unless it is part of a wave.
    const counts = all.has(key) && !isLeaving(state) && (state.stored.status.place?.hook ?? 'wave') === 'wave';
    // After a restart, the stored readiness of a child may be out of date until its watch has listed it.
    const isUnseen = sets.unchecked.has(child) && !sets.blind.has(child);
    const isOutstanding =
      isUnseen || [sets.toApply, sets.unready, sets.failing, this.settling].some((set) => set.has(child));
    const isPending = sets.toApply.has(child) && !isOutOfOrder(state);
    this.tracked.frontier.set(
      key,
      counts && isOutstanding ? { item: child, wave: waveOfChild(state), isPending } : undefined,
    );
  }
}
