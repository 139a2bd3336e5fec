// A subscription's position in memory, which follows what is stored.
import { subscriptionStatusOf } from '@plumbline/model';
import { storeDisabling, type HeldSubscription } from '@plumbline/store';
import type { DeliveryContext } from './context';
import type { Position } from './progress';

export class Cursor {
  /** Postgres has refused a move: the subscription has been changed or taken, or the database has lost commits. */
  isSuperseded = false;
  /** When the next request may go, on the monotonic clock. */
  sendsAt: number;
  private unstored?: Position;

  constructor(
    private readonly context: DeliveryContext,
    public subscription: HeldSubscription,
  ) {
    this.sendsAt = performance.now() + subscription.waitMs;
  }

  /** With the wait that is left. */
  get position(): Position {
    const { deliveredSeq, progress } = this.subscription;
    return { deliveredSeq, progress, waitMs: Math.max(this.sendsAt - performance.now(), 0) };
  }

  get isDisabled(): boolean {
    return subscriptionStatusOf(this.subscription).state === 'disabled';
  }

  moveTo(next: Position): Promise<void> {
    this.unstored = next;
    this.sendsAt = performance.now() + next.waitMs;
    return this.finishMove();
  }

  /** A move that has thrown is stored before anything else is sent. Otherwise each failure of Postgres would repeat a request. */
  async finishMove(): Promise<void> {
    if (!this.unstored) return;
    const [{ db, writer }, before] = [this.context, this.subscription];
    const { deliveredSeq, progress } = this.unstored;
    const { waitMs } = this.position;
    const advance = {
      id: before.id,
      epoch: before.epoch,
      fromSeq: before.deliveredSeq,
      deliveredSeq,
      progress,
      waitMs,
    };
    const disables = progress.failure?.disables && !before.progress.failure?.disables;
    this.isSuperseded = !(await (disables ? storeDisabling(db, before, advance) : writer.store(advance)));
    this.unstored = undefined;
    if (this.isSuperseded) return;
    this.subscription = { ...before, deliveredSeq, progress };
    this.logChangeSince(before);
  }

  /** One line when it begins to fail, is disabled, recovers or skips, and none for each try. */
  private logChangeSince(before: HeldSubscription): void {
    const [{ log }, { tenant, name, origin, progress }] = [this.context, this.subscription];
    const [was, { state, skipped, lastError }] = [
      subscriptionStatusOf(before),
      subscriptionStatusOf(this.subscription),
    ];
    const subject = { tenant, subscription: name, origin };
    if (skipped > was.skipped) log.warn({ ...subject, cause: progress.loss }, 'a subscription has skipped entries');
    else if (state !== was.state && state === 'active') log.info(subject, 'a subscription is delivered again');
    else if (state !== was.state) log.warn({ ...subject, cause: lastError }, `a subscription is ${state}`);
  }
}
