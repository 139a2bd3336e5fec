// Holds a large prune back until someone has agreed to it, whatever caused it. All else is applied meanwhile.
import { findLargePrune, isOnItsWayOut } from '@plumbline/model';
import { outlineKey } from '@plumbline/planner';
import { narrowConfirmation, readPruneGuard, storePruneBasis } from '@plumbline/store';
import type { CompositionHeader, Load, PruneGuard } from '@plumbline/store';
import type { Home } from '../workspace/home';
import type { Child } from './child';
import type { Children } from './children';
import type { Goal } from './goal';

const keyOf = ({ target, stored }: Child): string => outlineKey(target.name, stored.ref);

/** It exists or may exist, and its removal has not begun. */
function isAtStake({ stored, target }: Child): boolean {
  return Boolean(stored.uid ?? stored.intent) && !isOnItsWayOut(stored.intent) && !target.isGone;
}

export class PruneGate {
  private guard?: PruneGuard;
  /** The trigger that the guard was read for. Every confirmation raises it. */
  private wanted?: number;

  constructor(
    private readonly home: Home,
    private readonly children: Children,
  ) {}

  /** Call it after each render, before any write, so that the new children do not count among the old. */
  async review(header: CompositionHeader, goal: Goal, load: Load): Promise<void> {
    const guard = await this.readGuard(header);
    if (header.deletion || goal.spec.mode === 'observe') return this.holdBack([]);
    const absent = goal.absent.filter((child) => this.children.has(child) && isAtStake(child));
    if (goal.isWhole) await this.narrow(header, load, guard, absent.map(keyOf));

    const confirmed = new Set(guard.confirmed);
    const isOpen = (child: Child): boolean => isAtStake(child) && !confirmed.has(keyOf(child));
    const dropped = absent.filter(isOpen);
    const present = dropped.length ? [...this.children.all.values()].filter(isOpen).length : 0;
    await this.storeBasis(header, load, dropped.length ? (guard.basis ?? present) : null);
    const isLarge = goal.isWhole && findLargePrune({ present, dropped: dropped.length, basis: guard.basis });
    const isLetGo = header.owner?.type === 'root' && header.owner.isLetGo;
    this.holdBack(isLarge || (isLetGo && goal.isWhole) ? dropped : []);
  }

  /** A confirmation or a deletion may have come for what is to leave. */
  isDue(header: CompositionHeader, goal: Goal): boolean {
    const { leaving, unconfirmed } = this.children.sets;
    return goal.isRendered && leaving.size + unconfirmed.size > 0 && header.wanted !== this.wanted;
  }

  /** Once a prune is over, the next is measured against the children that there are then. */
  async close(header: CompositionHeader, goal: Goal, load: Load): Promise<void> {
    const isOver = (): boolean => goal.isWhole && ![...this.children.sets.leaving].some(isAtStake);
    if (typeof this.guard?.basis === 'number' && isOver()) await this.storeBasis(header, load, null);
  }

  private async readGuard({ id, wanted }: CompositionHeader): Promise<PruneGuard> {
    if (!this.guard || wanted !== this.wanted) this.guard = { ...(await readPruneGuard(this.home.settings.db, id)) };
    this.wanted = wanted;
    return this.guard;
  }

  /** A confirmation is for one prune: it ends for a child that is declared again or gone. */
  private async narrow(header: CompositionHeader, load: Load, guard: PruneGuard, leaving: string[]): Promise<void> {
    if (guard.generation > header.generation) return;
    const isLeaving = new Set(leaving);
    const confirm = guard.coversAll && guard.generation === header.generation ? leaving : [];
    const revoke = guard.confirmed.filter((key) => !isLeaving.has(key));
    if (!guard.coversAll && !revoke.length) return;
    await narrowConfirmation(this.home.settings.db, header, load.number, { confirm, revoke });
    guard.confirmed = [...guard.confirmed.filter((key) => isLeaving.has(key)), ...confirm];
    guard.coversAll = false;
  }

  private async storeBasis({ id }: CompositionHeader, load: Load, basis: number | null): Promise<void> {
    if (!this.guard || this.guard.basis === basis) return;
    await storePruneBasis(this.home.settings.db, id, load.number, basis);
    this.guard.basis = basis;
  }

  private holdBack(waiting: Child[]): void {
    const { children } = this;
    const isWaiting = new Set(waiting);
    for (const child of [...children.sets.unconfirmed, ...waiting]) {
      if (isWaiting.has(child) === children.sets.unconfirmed.has(child)) continue;
      child.stored.status.awaitsConfirmation = isWaiting.has(child) || undefined;
      children.sort(child);
      children.unsaved.add(child);
    }
  }
}
