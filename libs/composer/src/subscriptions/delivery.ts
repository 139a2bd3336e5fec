// Delivers one subscription, for one epoch: it scans the history after the cursor, sends what matches, and moves the cursor
// after each request. One request is out at a time, which keeps the order.
import { setTimeout as sleep } from 'node:timers/promises';
import type { EntryHeading } from '@plumbline/model';
import type { HeldSubscription, OwnSubscription, Scan } from '@plumbline/store';
import { logFailure } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { DeliveryContext } from './context';
import { Cursor } from './cursor';
import { chatMessageOf, eventsOf, type PackedParcel } from './parcels';
import { afterAnswer, afterRetention } from './progress';

const UNDECIDED_MS = 250;
/** At a stop, a request that is out gets this long, since it is sent again if it is cut off. */
const LAST_ANSWER_MS = 500;

export interface SubscriptionSnapshot {
  tenant: string;
  subscription: string;
  since: Date;
  skipped: number;
  /** The time of the oldest entry that waits. */
  waitingSince?: number;
}

export class Delivery {
  private cursor?: Cursor;
  /** The oldest entry that waits. */
  private next?: EntryHeading;
  /** One that has failed is sent again as it was, so that a repeat has the same id. */
  private chatMessage?: PackedParcel;
  private isStopped = false;
  private readonly cutOff = new AbortController();
  private readonly loop = new Loop({
    work: () => this.deliver(),
    retry: RETRY.standard,
    logFailure: (error) => {
      const { tenant, subscription } = this.snapshot() ?? {};
      logFailure(this.context.log, { tenant, subscription }, 'a subscription was not delivered', error);
    },
  });

  constructor(
    private readonly context: DeliveryContext,
    private own: OwnSubscription,
  ) {}

  get epoch(): number {
    return this.own.epoch;
  }

  /** Each tick tells where the history stands. New entries are no news while an older one waits. */
  follow(own: OwnSubscription): void {
    this.own = own;
    const { cursor, loop } = this;
    if (loop.isRunning || loop.failures > 0) return;
    if (!cursor || cursor.isSuperseded) return loop.wake();
    const { deliveredSeq } = cursor.subscription;
    const waits = loop.hasNextRun || (this.next !== undefined && cursor.isDisabled);
    if (own.checkpoint > deliveredSeq || (own.head > deliveredSeq && !waits)) loop.wake();
  }

  snapshot(): SubscriptionSnapshot | undefined {
    if (!this.cursor) return undefined;
    const { tenant, name, createdAt, progress } = this.cursor.subscription;
    const waitingSince = this.next && Date.parse(this.next.time);
    return { tenant, subscription: name, since: createdAt, skipped: progress.skipped, waitingSince };
  }

  /** Resolves when no request is out any more, and as a rule the last one's outcome is stored. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.loop.stop();
    await Promise.race([this.loop.runEnded(), sleep(LAST_ANSWER_MS, undefined, { ref: false })]);
    this.cutOff.abort();
  }

  private async deliver(): Promise<WorkResult> {
    const cursor = await this.currentCursor();
    if (!cursor) return 'done';
    const from = cursor.position.deliveredSeq;
    const scan = await this.context.reader.scan(cursor.subscription, from);
    this.next = scan.headings[0];
    if (scan.checkpoint > from) {
      await cursor.moveTo(afterRetention(cursor.position, scan.checkpoint));
      return againIn(0);
    }

    const unmatchedUpTo = this.next ? this.next.seq - 1 : scan.upTo;
    if (this.next && this.mayGoOn(cursor) && performance.now() >= cursor.sendsAt) await this.send(cursor, scan);
    // Otherwise retention would seem to overtake a subscription that only has nothing to send.
    else if (unmatchedUpTo > from) await cursor.moveTo({ ...cursor.position, deliveredSeq: unmatchedUpTo });

    if (this.next) return this.mayGoOn(cursor) ? { againAt: cursor.sendsAt } : 'done';
    if (scan.isUndecided) return againIn(UNDECIDED_MS);
    return scan.upTo > from && scan.upTo < this.own.head ? againIn(0) : 'done';
  }

  /** Undefined where this epoch has ended. */
  private async currentCursor(): Promise<Cursor | undefined> {
    await this.cursor?.finishMove();
    if (this.cursor && !this.cursor.isSuperseded) return this.cursor;
    const held = await this.context.reader.subscription(this.own);
    if (!held) return undefined;
    this.chatMessage = undefined;
    this.cursor = new Cursor(this.context, { ...held, consoleUrl: this.context.publicUrl ?? held.consoleUrl });
    return this.cursor;
  }

  private mayGoOn({ isSuperseded, isDisabled }: Cursor): boolean {
    return !this.isStopped && !isSuperseded && !isDisabled && this.context.isHeld();
  }

  private async *parcelsOf(subscription: HeldSubscription, scan: Scan): AsyncIterable<PackedParcel> {
    const { reader } = this.context;
    if (subscription.format === 'cloudevents') return yield* eventsOf(reader, subscription, scan);
    if (this.chatMessage?.firstSeq !== scan.headings[0]!.seq)
      this.chatMessage = await chatMessageOf(reader, subscription, scan, this.own.head);
    if (this.chatMessage) yield this.chatMessage;
  }

  private async send(cursor: Cursor, scan: Scan): Promise<void> {
    const { rightOfWay, webhooks } = this.context;
    for await (const parcel of this.parcelsOf(cursor.subscription, scan)) {
      await rightOfWay.giveWay();
      if (!this.mayGoOn(cursor)) return;
      const answer = await webhooks.send(cursor.subscription.endpoint, parcel.message, this.cutOff.signal);
      if (this.cutOff.signal.aborted) return;
      const position = afterAnswer(cursor.position.progress, parcel, answer);
      this.next = scan.headings.find(({ seq }) => seq > position.deliveredSeq);
      await cursor.moveTo(position);
      if (position.progress.failure) return;
    }
  }
}
