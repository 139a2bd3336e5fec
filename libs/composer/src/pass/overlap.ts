// The batches of one pass. The first takes whatever is due. Further ones take the edits that come while its last writes
// are out, so that a revert does not wait for a slow write to another child.
import type { Child } from '../composition/child';
import { selectBatch, selectEdits, type Assignment } from './batch';
import type { Pass } from './pass';
import { reconcileBatch } from './reconcile';

/** Their commits take turns on the composition's row, and each holds a connection meanwhile. */
const AT_ONCE = 4;
/** Conditions are stored and the header is read between passes, so edits must not keep one going for good. */
const MAX_BATCHES = 16;
const OPEN_MS = 10_000;

export class Overlap {
  /** Until its outcome is stored, a child is in no other batch. */
  private readonly taken = new Set<Child>();
  private readonly errors: unknown[] = [];
  private readonly openUntil = performance.now() + OPEN_MS;
  private started = 0;
  private running = 0;
  /** Children that are still to be planned or written. */
  private backlog = 0;
  private last?: Pass;
  private resume?: () => void;

  /** `begin` gives each batch a ledger and a situation of its own. */
  constructor(private readonly begin: () => Pass) {}

  /** Returns the last batch's pass, whose outcomes are still to be stored with the conditions. */
  async run(): Promise<Pass> {
    const first = this.begin();
    void this.carry(first, selectBatch(first));
    while (this.running) {
      await new Promise<void>((resolve) => (this.resume = resolve));
      if (this.running) this.admit();
    }
    if (this.errors.length) throw this.errors[0];
    return this.last ?? this.begin();
  }

  /** There may be work for another batch, or room for it. */
  nudge(): void {
    this.resume?.();
  }

  private admit(): void {
    const isOpen = this.started < MAX_BATCHES && performance.now() < this.openUntil;
    if (!isOpen || this.errors.length || this.running >= AT_ONCE) return;
    const pass = this.begin();
    if (this.backlog >= pass.home.settings.concurrency || !pass.home.hasLease()) return;
    // A removal waits until all before it is stored.
    const batch = selectEdits(pass, (child) => !this.taken.has(child) && !child.leaving);
    if (batch.length) void this.carry(pass, batch);
  }

  private async carry(pass: Pass, batch: Assignment[]): Promise<void> {
    this.started += 1;
    this.running += 1;
    this.backlog += batch.length;
    for (const { child } of batch) this.taken.add(child);
    try {
      await reconcileBatch(pass, batch, (finished) => {
        this.backlog -= finished;
        this.nudge();
      });
      if (this.running === 1 && !this.errors.length) this.last = pass;
      else await pass.ledger.commit();
      for (const { child } of batch) this.taken.delete(child);
    } catch (error) {
      // The others still store what they have written, or a pause would wait for their intents to run out.
      this.errors.push(error);
    }
    this.running -= 1;
    this.nudge();
  }
}
