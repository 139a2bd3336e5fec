// Delivers one subscription, for one epoch: it scans the history after the cursor, sends what matches, and stores the cursor
// after each request. One request is out at a time, which keeps the order.
import { setTimeout as sleep } from 'node:timers/promises';
import { subscriptionStatusOf, type Log, type SubscriptionStatus } from '@plumbline/model';
import {
  storeDisabling,
  type Database,
  type HeldSubscription,
  type OwnSubscription,
  type Scan,
} from '@plumbline/store';
import type { Webhooks } from '@plumbline/webhooks';
import { logFailure } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { RightOfWay } from '../right-of-way';
import type { CursorWriter } from './cursor-writer';
import type { HistoryReader } from './history-reader';
import { digestOf, eventsOf, type PackedParcel } from './parcels';
import { afterAnswer, afterRetention, type Position } from './progress';

const UNDECIDED_MS = 250;
/** At a stop, a request that is out gets this long, since it is sent again if it is cut off. */
const LAST_ANSWER_MS = 500;

/** What the deliveries of a replica share. */
export interface DeliveryContext {
  db: Database;
  log: Log;
  webhooks: Webhooks;
  rightOfWay: RightOfWay;
  publicUrl?: string;
  reader: HistoryReader;
  cursors: CursorWriter;
  /** False once another replica may have taken over. */
  isLive(): boolean;
}

export interface SubscriptionSnapshot extends Pick<SubscriptionStatus, 'skipped'> {
  tenant: string;
  subscription: string;
  since: Date;
  /** The time of the oldest entry that waits. */
  waitingSince?: number;
}

export class Delivery {
  /** As it is stored. After any failure to store it, it is read again. */
  private subscription?: HeldSubscription;
  private isStale = true;
  /** On the monotonic clock. */
  private sendsAt = 0;
  private waitingSince?: number;
  /** A digest that has failed is sent again as it was, so that a repeat has the same id. */
  private digest?: PackedParcel;
  private isStopped = false;
  private readonly cutOff = new AbortController();
  private readonly loop = new Loop({
    work: () => this.deliver(),
    retry: RETRY.standard,
    logFailure: (error) => logFailure(this.context.log, this.logSubject, 'a subscription was not delivered', error),
  });

  constructor(
    private readonly context: DeliveryContext,
    private own: OwnSubscription,
  ) {}

  get epoch(): number {
    return this.own.epoch;
  }

  /** Each tick tells where the history stands. New entries are no news while an older one waits for its time. */
  follow(own: OwnSubscription): void {
    this.own = own;
    const cursor = this.subscription?.deliveredSeq ?? -1;
    const isWaiting =
      this.loop.isRunning || this.loop.hasNextRun || (this.waitingSince !== undefined && this.isDisabled);
    const isOvertaken = own.checkpoint > cursor && this.loop.failures === 0;
    if (isOvertaken || (!isWaiting && (own.head > cursor || this.isStale))) this.loop.wake();
  }

  snapshot(): SubscriptionSnapshot | undefined {
    if (!this.subscription) return undefined;
    const { tenant, name, createdAt, progress } = this.subscription;
    return { tenant, subscription: name, since: createdAt, skipped: progress.skipped, waitingSince: this.waitingSince };
  }

  /** Resolves when no request is out any more, and as a rule the last one's outcome is stored. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.loop.stop();
    await Promise.race([this.loop.runEnded(), sleep(LAST_ANSWER_MS, undefined, { ref: false })]);
    this.cutOff.abort();
  }

  private get logSubject(): { tenant?: string; subscription?: string } {
    return { tenant: this.subscription?.tenant, subscription: this.subscription?.name };
  }

  private get isDisabled(): boolean {
    return this.subscription !== undefined && subscriptionStatusOf(this.subscription).state === 'disabled';
  }

  private get maySend(): boolean {
    return (
      !this.isStopped && !this.isStale && !this.isDisabled && this.context.isLive() && performance.now() >= this.sendsAt
    );
  }

  /** The stored position, with the wait that is left. */
  private get position(): Position {
    const { deliveredSeq, progress } = this.subscription!;
    return { deliveredSeq, progress, waitMs: Math.max(this.sendsAt - performance.now(), 0) };
  }

  private async deliver(): Promise<WorkResult> {
    if (this.isStale && !(await this.load())) return 'done';
    const { deliveredSeq } = this.position;
    const scan = await this.context.reader.scan(this.subscription!, deliveredSeq);
    const [first] = scan.headings;
    this.waitingSince = first && Date.parse(first.time);

    if (scan.checkpoint > deliveredSeq) {
      await this.store(afterRetention(this.position, scan.checkpoint));
      return againIn(0);
    }
    if (first && this.maySend) await this.send(scan);
    else await this.passUnmatched(first ? first.seq - 1 : scan.upTo);

    if (this.isStale || (this.waitingSince !== undefined && (this.isDisabled || !this.context.isLive()))) return 'done';
    if (this.waitingSince !== undefined) return { againAt: this.sendsAt };
    if (scan.isUndecided) return againIn(UNDECIDED_MS);
    return this.position.deliveredSeq < this.own.head && scan.upTo > deliveredSeq ? againIn(0) : 'done';
  }

  private async load(): Promise<boolean> {
    const held = await this.context.reader.subscription(this.own);
    if (!held) return false;
    this.subscription = { ...held, consoleUrl: this.context.publicUrl ?? held.consoleUrl };
    this.sendsAt = performance.now() + held.waitMs;
    this.digest = undefined;
    this.isStale = false;
    return true;
  }

  /** Otherwise retention would seem to have overtaken a subscription that only had nothing to send. */
  private async passUnmatched(upTo: number): Promise<void> {
    if (upTo > this.position.deliveredSeq) await this.store({ ...this.position, deliveredSeq: upTo });
  }

  private async *parcelsOf(scan: Scan): AsyncIterable<PackedParcel> {
    const [{ reader }, subscription] = [this.context, this.subscription!];
    if (subscription.format === 'cloudevents') return yield* eventsOf(reader, subscription, scan);
    if (this.digest?.firstSeq !== scan.headings[0]!.seq)
      this.digest = await digestOf(reader, subscription, scan, this.own.head);
    if (this.digest) yield this.digest;
  }

  private async send(scan: Scan): Promise<void> {
    const { endpoint } = this.subscription!;
    for await (const parcel of this.parcelsOf(scan)) {
      await this.context.rightOfWay.giveWay();
      if (!this.maySend) return;
      const answer = await this.context.webhooks.send(endpoint, parcel.message, this.cutOff.signal);
      if (this.cutOff.signal.aborted) return;
      const next = afterAnswer(this.position.progress, parcel, answer);
      await this.store(next);
      const waiting = scan.headings.find(({ seq }) => seq > next.deliveredSeq);
      this.waitingSince = waiting && Date.parse(waiting.time);
      if (next.progress.failure) return;
    }
  }

  private async store({ waitMs, ...next }: Position): Promise<void> {
    const [{ db, cursors }, before] = [this.context, this.subscription!];
    const advance = { id: before.id, epoch: this.epoch, fromSeq: before.deliveredSeq, ...next, waitMs };
    const sendsAt = performance.now() + waitMs;
    const disables = next.progress.failure?.disables && !before.progress.failure?.disables;
    this.isStale = true;
    if (!(await (disables ? storeDisabling(db, before, advance) : cursors.store(advance)))) return;
    this.isStale = false;
    this.subscription = { ...before, ...next };
    this.sendsAt = sendsAt;
    this.logChange(before, this.subscription);
  }

  /** One line when it begins to fail, is disabled, recovers or skips, and none for each try. */
  private logChange(before: HeldSubscription, now: HeldSubscription): void {
    const { log } = this.context;
    const [was, { state, skipped, lastError }] = [subscriptionStatusOf(before), subscriptionStatusOf(now)];
    const subject = { ...this.logSubject, origin: now.origin };
    if (skipped > was.skipped) log.warn({ ...subject, cause: now.progress.loss }, 'a subscription has skipped entries');
    else if (state !== was.state && state === 'active') log.info(subject, 'a subscription is delivered again');
    else if (state !== was.state) log.warn({ ...subject, cause: lastError }, `a subscription is ${state}`);
  }
}
