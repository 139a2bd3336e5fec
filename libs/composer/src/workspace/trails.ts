// Follows the children of one target that are being changed, and stores the bursts in which edits were recorded. Audit
// events are matched with those later, on any replica. A pass only hands things over here, and waits for nothing.
import { VERSION, type Before, type WatchEvent } from '@plumbline/audit';
import { getObject, type Connection, type Witness } from '@plumbline/kube';
import { cached, eachPaced, refOf, type ExactChange, type KubeObject } from '@plumbline/model';
import {
  hasAuditFeed,
  storeBursts,
  type BurstState,
  type Observer,
  type StoredBurst,
  type StoredEdit,
} from '@plumbline/store';
import pLimit from 'p-limit';
import { logFailure, type LogSubject } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import { editOf, Followed, type Listing, type TakenLook, type TrailSource } from './followed';

/** An object that never rests has its burst broken off at this length. */
const MAX_STEPS = 500;
/** The store begins once the revert is over, and soon enough that a crash seldom comes first. */
const STORE_DELAY_MS = 15;
const REST_MS = 100;
const CHECK_MS = 250;
const STORED_AT_ONCE = 200;
const READS_AT_ONCE = 4;
const READS_PER_RUN = 100;

export class Trails implements Witness {
  private readonly followed = new Map<string, Followed>();
  private readonly unstoredEdits: StoredEdit[] = [];
  /** Those whose burst has grown or is over, each with the state to store. */
  private readonly unstored = new Map<Followed, BurstState>();
  private readonly loop: Loop;
  private isReading = false;

  constructor(
    private readonly settings: ComposerSettings,
    private readonly observer: Observer,
    private readonly connection: Connection,
    subject: LogSubject,
  ) {
    this.loop = new Loop({
      work: () => this.work(),
      retry: { ...RETRY.standard, wakeDuringFailure: 'awaits the retry' },
      restMs: () => REST_MS,
      logFailure: (error) => logFailure(settings.log, subject, 'edits were not stored for attribution', error),
    });
  }

  /** Takes an event of a child's watch. */
  saw(source: TrailSource, object: KubeObject, before: Before | undefined, event: WatchEvent): void {
    const isChange = before !== undefined && before.digest !== event.state?.digest;
    const one = isChange ? this.follow(object) : this.followed.get(object.metadata.uid ?? '');
    if (!one || !VERSION.test(event.version)) return;
    one.source = source;
    if (one.trail.saw(before, event, Date.now())) one.changedAt = performance.now();
    if (one.hasEdits) this.unstored.set(one, 'open');
  }

  writing(live: KubeObject): (version: string | undefined) => void {
    const one = this.follow(live);
    if (!one) return () => undefined;
    const base = live.metadata.resourceVersion!;
    one.trail.writing(base);
    one.writes += 1;
    return (version) => {
      one.writes -= 1;
      if (version && VERSION.test(version)) one.trail.wrote(base, version);
    };
  }

  isFollowing({ metadata }: KubeObject): boolean {
    return this.followed.has(metadata.uid ?? '');
  }

  looked(live: KubeObject, look: TakenLook): void {
    this.follow(live)?.add(look);
  }

  /** The history has that the object with this UID is gone. */
  deleted(uid: string, listing: Listing, change: ExactChange): void {
    this.unstoredEdits.push(editOf(uid, listing, [change]));
    this.storeSoon();
  }

  storeSoon(): void {
    if (!this.loop.failures) this.loop.wake(STORE_DELAY_MS);
  }

  /** Stores the bursts as they are. The next composer ends them. */
  async stop(): Promise<void> {
    this.loop.stop();
    await this.loop.runEnded();
    await this.gather();
    await this.store();
  }

  private follow(object: KubeObject): Followed | undefined {
    const { uid, resourceVersion = '' } = object.metadata;
    if (!uid || !VERSION.test(resourceVersion)) return undefined;
    if (!this.followed.size) this.loop.wake(CHECK_MS);
    return cached(this.followed, uid, () => new Followed(uid, refOf(object)));
  }

  private async work(): Promise<WorkResult> {
    await this.gather();
    for (const one of this.followed.values()) {
      if (one.isOverdue || one.trail.length >= MAX_STEPS || (!one.hasEdits && one.isQuiet)) this.drop(one, 'broken');
    }
    await this.store();
    const quiet = [...this.followed.values()].filter((one) => one.isQuiet && one.hasEdits);
    if (quiet.length && !this.isReading) await this.endBursts(quiet);
    await this.store();
    return this.followed.size ? againIn(CHECK_MS) : 'done';
  }

  private gather(): Promise<void> {
    const ready = [...this.followed.values()].filter((one) => one.hasEditsToTake);
    return eachPaced(ready, async (one) => {
      const edits = await one.takeEdits();
      if (edits.length) this.unstored.set(one, 'open');
      this.unstoredEdits.push(...edits);
    });
  }

  /** A burst is stored with its last edit or after it, since that is what makes their matching due. */
  private async store(): Promise<void> {
    while (this.unstoredEdits.length || this.unstored.size) {
      const edits = this.unstoredEdits.slice(0, STORED_AT_ONCE);
      const isLastOfEdits = edits.length === this.unstoredEdits.length;
      const taken = isLastOfEdits ? [...this.unstored].slice(0, STORED_AT_ONCE) : [];
      const bursts: StoredBurst[] = taken.map(([one, state]) => one.stored(state));
      for (const [one] of taken) this.unstored.delete(one);
      try {
        await storeBursts(this.settings.db, this.observer, bursts, edits);
      } catch (error) {
        for (const [one, state] of taken) if (!this.unstored.has(one)) this.unstored.set(one, state);
        throw error;
      }
      this.unstoredEdits.splice(0, edits.length);
      if (isLastOfEdits && taken.length < STORED_AT_ONCE) return;
    }
  }

  /**
   * A watch may lag, so two changes that came together could pass for two bursts. Where users are named, only a read ends
   * a burst. The reads go on beside the loop, since a workspace may be slow to answer.
   */
  private async endBursts(quiet: Followed[]): Promise<void> {
    if (!(await hasAuditFeed(this.settings.db, this.observer.targetId))) {
      for (const one of quiet) {
        const version = one.source?.versionOf(one.ref);
        if (one.isQuiet && (version === null || version === one.trail.version)) this.drop(one, 'ended');
      }
      return;
    }
    this.isReading = true;
    void pLimit(READS_AT_ONCE)
      .map(quiet.slice(0, READS_PER_RUN), (one) => this.endIfUnchanged(one))
      .finally(() => {
        this.isReading = false;
        this.storeSoon();
      });
  }

  /** Never rejects. A read that fails is tried again until the trail is overdue. */
  private async endIfUnchanged(one: Followed): Promise<void> {
    const { changedAt, trail } = one;
    const isKnown = (version: string): boolean =>
      version === trail.version || (VERSION.test(version) && trail.hasWatched(version));
    const isUnchanged = await hasNotChanged(this.connection, one, isKnown, trail.hasLeft).catch(() => false);
    if (isUnchanged && one.changedAt === changedAt && one.isQuiet) this.drop(one, 'ended');
  }

  private drop(one: Followed, state: BurstState): void {
    if (this.followed.get(one.uid) !== one) return;
    this.followed.delete(one.uid);
    if (one.hasEdits) this.unstored.set(one, state);
  }
}

/** Whether a read shows no version but a known one. An object that is gone must have been seen to go. */
export async function hasNotChanged(
  connection: Connection,
  { uid, ref }: Pick<StoredBurst, 'uid' | 'ref'>,
  isKnown: (version: string) => boolean,
  hasLeft: boolean,
): Promise<boolean> {
  const { metadata } = (await getObject(connection, ref)) ?? {};
  return metadata?.uid === uid ? isKnown(metadata.resourceVersion ?? '') : hasLeft;
}
