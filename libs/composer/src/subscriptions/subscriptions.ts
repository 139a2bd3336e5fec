// This replica's part in delivering subscriptions. It takes those that no live replica has, and runs a delivery for each.
import { holdSubscriptions } from '@plumbline/store';
import { logFailure } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import type { DeliveryContext } from './context';
import { CursorWriter } from './cursor-writer';
import { Delivery, type SubscriptionSnapshot } from './delivery';
import { HistoryReader } from './history-reader';

export class Subscriptions {
  private readonly context: DeliveryContext;
  private readonly deliveries = new Map<string, Delivery>();
  /** The deliveries that still have a request out. The next of the same subscription waits for that. */
  private readonly stopping = new Map<string, Promise<void>>();
  private isStopped = false;
  private readonly loop = new Loop({
    work: () => this.followHoldings(),
    retry: RETRY.atNextWake,
    logFailure: (error) => logFailure(this.context.log, {}, 'the subscriptions were not read', error),
  });

  constructor(
    { db, log, webhooks, rightOfWay, publicUrl }: ComposerSettings,
    private readonly membership: () => { id: string; isConfirmed: boolean },
  ) {
    const shared = { reader: new HistoryReader(db, rightOfWay), writer: new CursorWriter(db, rightOfWay) };
    this.context = { db, log, webhooks, rightOfWay, publicUrl, ...shared, isHeld: () => membership().isConfirmed };
  }

  wake(): void {
    this.loop.wake();
  }

  snapshot(): SubscriptionSnapshot[] {
    return [...this.deliveries.values()].flatMap((delivery) => delivery.snapshot() ?? []);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.loop.stop();
    for (const id of this.deliveries.keys()) this.end(id);
    await Promise.all(this.stopping.values());
  }

  private async followHoldings(): Promise<WorkResult> {
    const held = await holdSubscriptions(this.context.db, this.membership().id);
    if (this.isStopped) return 'done';
    const epochs = new Map(held.map(({ id, epoch }) => [id, epoch]));
    for (const [id, { epoch }] of this.deliveries) if (epochs.get(id) !== epoch) this.end(id);
    for (const own of held.filter(({ id }) => !this.stopping.has(id))) {
      const delivery = this.deliveries.get(own.id) ?? new Delivery(this.context, own);
      this.deliveries.set(own.id, delivery);
      delivery.follow(own);
    }
    return 'done';
  }

  private end(id: string): void {
    const stopped = this.deliveries.get(id)!.stop();
    this.deliveries.delete(id);
    this.stopping.set(
      id,
      stopped.then(() => void this.stopping.delete(id)),
    );
  }
}
