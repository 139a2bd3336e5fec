// How far a revision has come through its waves, and so which children it has not reached. The children are read again
// only after one of them has moved on, so a revert beside a waiting wave costs what it does elsewhere.
import { isCustomKind, isRemoval } from '@plumbline/model';
import { isApply, type RenderFault } from '@plumbline/planner';
import { positionOf, WAVE, type ChildProgress } from '@plumbline/schedule';
import { goesLast, isOutOfOrder, type ChildState } from '../child/state';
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

interface Survey extends ChildProgress {
  /** Those of the first wave that has any. */
  readonly obstacles: Obstacle[];
  /** For each that is still to be applied, the first of its `depends-on` that is not ready. */
  readonly lacking: ReadonlyMap<Obstacle, Obstacle>;
  /** The first wave with a child that could be applied, and the last with one that is to be. */
  readonly firstFree: number;
  readonly lastPending: number;
}

const UNORDERED: Survey = {
  firstUnready: WAVE.end,
  firstUnapplied: WAVE.end,
  obstacles: [],
  lacking: new Map(),
  firstFree: WAVE.start,
  lastPending: WAVE.start,
};

function firstWaveOf(items: readonly { wave: number }[]): number {
  return items.reduce<number>((first, { wave }) => Math.min(first, wave), WAVE.end);
}

export function waveOfChild({ stored }: ChildState): number {
  return positionOf(stored.ref, stored.status).wave;
}

/** What a deletion removes only after its last hook, which may need it. */
export function outlastsHooks(state: ChildState): boolean {
  if (isOutOfOrder(state)) return false;
  return goesLast(state) || state.stored.status.place?.hook !== undefined || waveOfChild(state) === WAVE.prerequisites;
}

/** A write that may have landed is finished, whatever has become unready since. */
function hasBeenReached({ wanted, stored: { intent } }: ChildState): boolean {
  return wanted.type === 'apply' ? isApply(intent) && intent.hash === wanted.desired.hash : isRemoval(intent);
}

export class Waves {
  barrier = NO_BARRIER;
  private revision?: Revision;
  private isWaived = false;
  /** Until when each child that has just been written counts as not ready, in epoch milliseconds. */
  private readonly settling = new Map<Child, number>();
  private last?: { survey: Survey; render: RenderResult; progress: number };

  constructor(private readonly inventory: Inventory) {}

  /** With `isWaived`, no child of this revision waits for another. */
  follow(revision: Revision, isWaived: boolean): void {
    if (revision !== this.revision) this.last = undefined;
    this.revision = revision;
    this.isWaived = isWaived;
    for (const [child, until] of this.settling) {
      if (until > Date.now()) continue;
      this.settling.delete(child);
      this.last = undefined;
    }
  }

  /** When a wait ends without any news, in epoch milliseconds. */
  get dueAt(): number {
    const [first = Infinity] = this.settling.values();
    return first;
  }

  /** Undefined where no child waits for another's readiness. */
  private get orderedRender(): RenderResult | undefined {
    if (!this.revision || this.revision.onlyObserves) return undefined;
    const { lastRender } = this.revision;
    return lastRender.order.hasWaves || lastRender.order.dependencies.size ? lastRender : undefined;
  }

  get survey(): Survey {
    const render = this.orderedRender;
    if (!render) return UNORDERED;
    const { progress } = this.inventory;
    if (this.last?.render !== render || this.last.progress !== progress)
      this.last = { survey: this.surveyOf(render), render, progress };
    return this.last.survey;
  }

  /** The last wave whose children may be applied. */
  get openWave(): number {
    const waitsForReadiness = !this.isWaived && this.revision?.lastRender.order.hasWaves;
    return Math.min(this.barrier.wave, waitsForReadiness ? this.survey.firstUnready : WAVE.end);
  }

  /** Every child that is to be applied is held back, so a pass need not ask about any. */
  get holdsAllApplies(): boolean {
    const { toApply, dueHooks, unfinished } = this.inventory.sets;
    if (!toApply.size || dueHooks.size || this.isWaived) return false;
    const { firstFree } = this.survey;
    const isHeld = this.barrier.wave === WAVE.start || firstFree === WAVE.end || firstFree > this.openWave;
    return isHeld && ![...unfinished].some(({ state }) => state.wanted.type === 'apply' && hasBeenReached(state));
  }

  /** Some child that is to be applied is held back. */
  get holdsAnyApply(): boolean {
    const { lastPending, lacking } = this.survey;
    return !this.isWaived && (lastPending > this.openWave || lacking.size > 0);
  }

  get holdsRemovals(): boolean {
    return this.barrier.removes === 'none' || this.holdsAnyApply;
  }

  /** Its kind is unknown, and what the revision still waits for may be the operator that brings it. */
  mayBeCured(fault: RenderFault): boolean {
    if (fault.failure.reason !== 'KindNotFound') return false;
    const { wave = 0 } = this.revision?.lastRender.order.faults.get(fault) ?? {};
    return wave > this.openWave || this.survey.lacking.has(fault);
  }

  isHeldBack(child: Child): boolean {
    const { state } = child;
    const { type } = state.wanted;
    if (type === 'guard' || type === 'observe' || hasBeenReached(state)) return false;
    if (type === 'remove') {
      const { removes } = this.barrier;
      if (removes === 'allButLast') return outlastsHooks(state);
      return !isOutOfOrder(state) && this.holdsRemovals;
    }
    if (isOutOfOrder(state)) return false;
    const { openWave } = this;
    return (openWave < WAVE.end && waveOfChild(state) > openWave) || (!this.isWaived && this.survey.lacking.has(child));
  }

  /** An apply has changed the child. `hasObserved`: its status is about that spec already. */
  noteApplied(child: Child, hasObserved: boolean): void {
    const { ref, status } = child.state.stored;
    if (hasObserved || status.unready || !isCustomKind(ref) || !this.orderedRender) return;
    this.settling.delete(child);
    this.settling.set(child, Date.now() + SETTLE_MS);
    this.last = undefined;
  }

  private surveyOf({ order }: RenderResult): Survey {
    const { all, sets } = this.inventory;
    // After a restart, the stored readiness of a child may be out of date until its watch has listed it.
    const unseen = [...sets.unchecked].filter((child) => !sets.blind.has(child));
    const candidates = [...sets.toApply, ...sets.unready, ...sets.failing, ...unseen, ...this.settling.keys()];
    const holdsOthers = ({ state: { wanted, stored } }: Child): boolean =>
      wanted.type !== 'remove' && (stored.status.place?.hook ?? 'wave') === 'wave';
    const outstanding = new Map<string, { obstacle: Obstacle; wave: number }>();
    for (const child of candidates)
      if (all.get(child.key) === child && holdsOthers(child))
        outstanding.set(child.key, { obstacle: child, wave: waveOfChild(child.state) });
    const faults = [...order.faults].map(([obstacle, place]) => ({ obstacle, ...place }));
    for (const fault of faults) outstanding.set(fault.key, fault);

    const children = [...sets.toApply]
      .filter(({ state }) => !isOutOfOrder(state))
      .map((child) => ({ obstacle: child, key: child.key, wave: waveOfChild(child.state) }));
    const pending = [...children, ...faults];
    const lacking = new Map<Obstacle, Obstacle>();
    for (const { obstacle, key } of pending) {
      const lacked = order.dependencies.get(key)?.find((dependency) => outstanding.has(dependency));
      if (lacked) lacking.set(obstacle, outstanding.get(lacked)!.obstacle);
    }

    const firstUnready = firstWaveOf([...outstanding.values()]);
    return {
      firstUnready,
      firstUnapplied: firstWaveOf(pending),
      obstacles: [...outstanding.values()].flatMap(({ obstacle, wave }) => (wave === firstUnready ? obstacle : [])),
      lacking,
      firstFree: firstWaveOf(children.filter(({ obstacle }) => !lacking.has(obstacle))),
      lastPending: pending.reduce<number>((last, { wave }) => Math.max(last, wave), WAVE.start),
    };
  }
}
