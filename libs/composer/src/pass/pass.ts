// The batches of one pass. The first takes whatever is due. Further ones take the edits that come while its last writes
// are out, so that a revert does not wait for a slow write to another child.
import { timerEnded } from '../child/retried';
import { isLeaving } from '../child/state';
import type { Child } from '../inventory/child';
import type { UnitOfWork } from '../inventory/unit-of-work';
import { runBatch } from './batch';
import type { PassContext } from './context';
import { selectBatch, selectEdits, type Assignment } from './select';

/** The commits of batches take turns on the composition's row, and each uses a connection meanwhile. */
const BATCHES_AT_ONCE = 4;
/** The conditions are stored, and the header is read, only between passes. So edits must not keep one going for good. */
const MAX_BATCHES = 16;
const OPEN_MS = 10_000;

export class Pass {
  /** Until its outcome is stored, a child is in no other batch. */
  private readonly taken = new Set<Child>();
  private readonly errors: unknown[] = [];
  private readonly openUntil = performance.now() + OPEN_MS;
  private started = 0;
  private running = 0;
  /** How many of the taken children are still to be decided or written. */
  private outstanding = 0;
  private isConcluded = false;
  private resume?: () => void;

  /** `conclude` adds the conditions to the pass's last commit. */
  constructor(
    private readonly context: PassContext,
    private readonly conclude: (unit: UnitOfWork) => void,
  ) {}

  async run(): Promise<void> {
    const { inventory } = this.context;
    const now = Date.now();
    inventory.updateEach(
      [...inventory.sets.timed].filter(({ state }) => state.dueAt! <= now),
      timerEnded,
    );

    void this.start(selectBatch(this.context));
    while (this.running) {
      await new Promise<void>((resolve) => (this.resume = resolve));
      if (this.running) this.admitEdits();
    }
    // Where two batches reach their last commits together, neither is the last. An empty one then stores the conditions.
    if (!this.isConcluded && !this.errors.length) await this.start([]);
    if (this.errors.length) throw this.errors[0];
  }

  /** There may be edits for another batch, or room for one. */
  wake(): void {
    this.resume?.();
  }

  private admitEdits(): void {
    const { home } = this.context;
    const isOpen = !this.isConcluded && !this.errors.length && performance.now() < this.openUntil;
    const hasRoom =
      this.started < MAX_BATCHES && this.running < BATCHES_AT_ONCE && this.outstanding < home.settings.concurrency;
    if (!isOpen || !hasRoom || !home.hasLease()) return;
    // A removal waits for the next pass, because all that comes before it must be stored by then.
    const edits = selectEdits(this.context, (child) => !this.taken.has(child) && !isLeaving(child.state));
    if (edits.length) void this.start(edits);
  }

  /**
   * Never rejects, so that after one batch's error the others still store their outcomes. A pause waits for every open
   * intent, and would otherwise have to wait until theirs run out.
   */
  private async start(assignments: Assignment[]): Promise<void> {
    this.started += 1;
    this.running += 1;
    this.outstanding += assignments.length;
    for (const { child } of assignments) this.taken.add(child);
    try {
      await runBatch(this.context, assignments, {
        onProgress: (count) => {
          this.outstanding -= count;
          this.wake();
        },
        beforeLastCommit: (unit) => {
          if (this.running > 1 || this.errors.length) return;
          this.isConcluded = true;
          this.conclude(unit);
        },
      });
      for (const { child } of assignments) this.taken.delete(child);
    } catch (error) {
      this.errors.push(error);
    }
    this.running -= 1;
    this.wake();
  }
}
