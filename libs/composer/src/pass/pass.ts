// The batches of one pass. The first takes whatever is due. Further ones take the edits that come while its last writes
// are out, so that a revert does not wait for a slow write to another child, or else the rest of a large stage.
import { causeOfSlowness, SLOW_MS } from '@plumbline/kube';
import { shortNameOf } from '@plumbline/model';
import type { Position } from '@plumbline/schedule';
import { timerEnded } from '../child/retried';
import { positionOfChild } from '../child/state';
import type { Child } from '../inventory/child';
import { UnitOfWork } from '../inventory/unit-of-work';
import { runBatch } from './batch';
import type { PassContext } from './context';
import { takeAndDecide, type Deciding } from './decisions';
import { mayLosePullSecrets, notePullSecrets } from './pull-secrets';
import { Renewals } from './renewals';
import { selectApplies, selectBatch, selectEdits, unfinishedStageOf, type Assignment } from './select';

/** The commits of batches take turns on the composition's row, and each uses a connection meanwhile. */
const BATCHES_AT_ONCE = 4;
/** A batch is prepared while each slot has so many writes left, or the workspace would be idle until its intents are stored. */
const WRITES_AHEAD = 5;
/** A large stage begins with a batch of so many, since the workspace is idle until the first intents are stored. */
const HEAD_START = 24;
/** The conditions are settled, and the header is read, only between passes. So edits must not keep one going for good. */
const MAX_BATCHES = 64;
const OPEN_MS = 10_000;
/** A deploy shows its progress in the conditions this often. */
const OPEN_TO_APPLIES_MS = 1000;
/** While a slow write keeps the pass going anyway, it takes edits for longer. */
const OPEN_WHILE_SLOW_MS = 180_000;
/** How often a pass that waits for a slow write stores the conditions as they are meanwhile. */
const REPORT_EVERY_MS = 3000;

/** Each adds the conditions to `unit`. */
export interface PassListener {
  /** `unit` is the pass's last commit. */
  conclude(unit: UnitOfWork): void;
  /** The pass still waits, and `slowness` says for what. */
  report(unit: UnitOfWork, slowness: string): void;
}

interface RunningBatch {
  readonly startedAt: number;
  /** Until its outcome is stored, a child is in no other batch. */
  readonly children: Set<Child>;
  /** How many of them are still to be decided or written. */
  outstanding: number;
  /** Set while its reverts are over, and it waits for its turn to store their outcomes. */
  waiting?: { readonly until: number; giveTurn(): void };
}

const isSlow = ({ startedAt }: RunningBatch): boolean => performance.now() - startedAt >= SLOW_MS;

export class Pass {
  private readonly running = new Set<RunningBatch>();
  private readonly errors: unknown[] = [];
  private readonly beganAt = performance.now();
  private started = 0;
  /** Further batches may go on with the applies of this stage. */
  private stage?: Position;
  private isConcluded = false;
  private reportedAt = this.beganAt;
  private readonly renewals: Renewals;
  private reporting?: Promise<void>;
  private resume?: () => void;

  constructor(
    private readonly context: PassContext,
    private readonly listener: PassListener,
  ) {
    this.renewals = new Renewals(context);
  }

  get waitsForSlowWrite(): boolean {
    const { targets } = this.context.inventory;
    return [...this.running].some(isSlow) && [...targets].some(({ connection }) => connection.hasSlowWrite);
  }

  async run(): Promise<void> {
    const { inventory } = this.context;
    const now = Date.now();
    inventory.updateEach(
      [...inventory.sets.timed].filter(({ state }) => state.dueAt! <= now),
      timerEnded,
    );

    const due = selectBatch(this.context);
    const first = unfinishedStageOf(due) ? due.slice(0, HEAD_START) : due;
    const accounts = first.filter(({ child, task }) => task && mayLosePullSecrets(child)).map(({ child }) => child);
    if (accounts.length && !this.context.header.deletion) await notePullSecrets(this.context, accounts);
    this.stage = first === due ? undefined : positionOfChild(first.at(-1)!.child.state);
    void this.start(first);
    // A batch makes room as it becomes slow, which nothing else announces.
    const timer = setInterval(() => this.wake(), SLOW_MS).unref();
    while (this.running.size) {
      await new Promise<void>((resolve) => (this.resume = resolve));
      if (!this.running.size) break;
      this.admitBatch();
      this.giveNextTurn();
      if (this.isReportDue()) this.reporting = this.report().finally(() => (this.reporting = undefined));
    }
    clearInterval(timer);
    await this.reporting;
    // Where two batches reach their last commits together, neither is the last. An empty one then stores the conditions.
    if (!this.isConcluded && !this.errors.length) await this.start([]);
    if (this.errors.length) throw this.errors[0];
  }

  /** There may be edits for another batch, or room for one. */
  wake(): void {
    this.resume?.();
  }

  /** The header may be out of date. Postgres would then refuse further intents, and the composition be loaded again. */
  takeNoMoreApplies(): void {
    this.stage = undefined;
  }

  private isReportDue(): boolean {
    if (this.reporting || this.isConcluded || this.errors.length) return false;
    return performance.now() >= this.reportedAt + REPORT_EVERY_MS && this.waitsForSlowWrite;
  }

  /** Never rejects, like a batch. */
  private async report(): Promise<void> {
    this.reportedAt = performance.now();
    const waiting = [...this.running].filter(isSlow).flatMap(({ children }) => [...children]);
    const child = waiting.find(({ target }) => target.connection.hasSlowWrite);
    if (!child) return;
    const { ref } = child.state.stored;
    try {
      const cause = await causeOfSlowness(child.target.connection, ref);
      if (!this.running.size) return;
      const unit = new UnitOfWork(this.context, 'outcomes');
      this.listener.report(unit, `${shortNameOf(ref)} waits for a slow write; ${cause}`);
      await unit.commit();
    } catch (error) {
      this.errors.push(error);
    }
  }

  private admitBatch(): void {
    if (!this.isOpen() || !this.hasRoom() || !this.context.home.hasLease()) return;
    const taken = [...this.running].map(({ children }) => children);
    const edits = selectEdits(this.context, taken);
    if (edits.length) return void this.start(edits);
    // A dirty child that is no edit has to wait for the next pass.
    const isPassToEnd =
      this.context.inventory.sets.dirty.size > 0 || performance.now() > this.beganAt + OPEN_TO_APPLIES_MS;
    if (!this.stage || isPassToEnd) return;
    const applies = selectApplies(this.context, taken, this.stage);
    this.stage = unfinishedStageOf(applies);
    if (applies.length) void this.start(applies);
  }

  private isOpen(): boolean {
    if (this.isConcluded || this.errors.length) return false;
    const age = performance.now() - this.beganAt;
    return (age < OPEN_MS && this.started < MAX_BATCHES) || (age < OPEN_WHILE_SLOW_MS && this.waitsForSlowWrite);
  }

  /** Those that wait neither for slow writes nor for their turn. */
  private busyBatches(): RunningBatch[] {
    const { waitsForSlowWrite } = this;
    return [...this.running].filter((batch) => !batch.waiting && !(waitsForSlowWrite && isSlow(batch)));
  }

  private writesPerSlot(): number {
    const outstanding = this.busyBatches().reduce((sum, batch) => sum + batch.outstanding, 0);
    return outstanding / this.context.home.settings.concurrency;
  }

  private hasRoom(): boolean {
    return this.busyBatches().length < BATCHES_AT_ONCE && this.writesPerSlot() < WRITES_AHEAD;
  }

  /** In a storm, the edits that still stand come before the outcomes of those that are reverted, for about a second. */
  private async turnToStore(batch: RunningBatch): Promise<void> {
    if (this.writesPerSlot() <= 1) return;
    await new Promise<void>((giveTurn) => {
      batch.waiting = { until: performance.now() + SLOW_MS, giveTurn };
      this.wake();
    });
  }

  /** One at a time, since each commit uses a connection. */
  private giveNextTurn(): void {
    const next = [...this.running].find(({ waiting }) => waiting);
    if (!next?.waiting || this.busyBatches().some(({ outstanding }) => !outstanding)) return;
    if (this.writesPerSlot() > 1 && performance.now() < next.waiting.until) return;
    next.waiting.giveTurn();
    next.waiting = undefined;
  }

  private start(assignments: Assignment[]): Promise<void> {
    this.started += 1;
    return this.follow(takeAndDecide(this.context, assignments), performance.now());
  }

  /**
   * Never rejects, so that after one batch's error the others still store their outcomes. A pause waits for every open
   * intent, and would otherwise have to wait until theirs run out.
   */
  private async follow(deciding: Deciding[], startedAt: number): Promise<void> {
    const children = new Set(deciding.map(({ child }) => child));
    const batch: RunningBatch = { startedAt, children, outstanding: children.size };
    this.running.add(batch);
    try {
      await runBatch(this.context, deciding, this.renewals, {
        onSplit: (undecided) => {
          for (const { child } of undecided) children.delete(child);
          batch.outstanding -= undecided.length;
          void this.follow(undecided, startedAt);
        },
        onProgress: (count) => {
          batch.outstanding -= count;
          this.wake();
        },
        onStored: (stored) => {
          for (const child of stored) children.delete(child);
          this.wake();
        },
        turnToStore: () => this.turnToStore(batch),
        beforeLastCommit: (unit) => {
          // A report that is being stored could land after this commit, and replace its conditions.
          if (this.running.size > 1 || this.reporting || this.errors.length) return;
          this.isConcluded = true;
          this.listener.conclude(unit);
        },
      });
    } catch (error) {
      this.errors.push(error);
    }
    this.running.delete(batch);
    this.wake();
  }
}
