// The time in which a write may reach its workspace. Postgres has it on record, as an intent or a permit, and a pause
// waits for its end. It outlasts every request that starts in it, since a proxy may carry one on after we have hung up or
// died. A slow write keeps renewing it, and is withdrawn once Postgres refuses that. Only an Event's is on no record.
import { setTimeout as sleep } from 'node:timers/promises';
import { SLOW_MS, WRITE_LIFETIME_MS, type WriteOptions } from '@plumbline/kube';
import type { WatchedTarget } from './target';

/** A request starts this early in the window, or not at all. */
const START_WINDOW_MS = 10_000;
export const WRITE_WINDOW_MS = START_WINDOW_MS + WRITE_LIFETIME_MS;
/** A write that takes less is not renewed. */
const RENEW_AFTER_MS = 3000;
/** A composer that stops has a second to withdraw its writes, and to store that they are over. */
const LEASE_CHECK_MS = 200;
const CONFIRMATION_CHECK_MS = 20;

export interface WriteWindow {
  home: { hasLease(): boolean; isLeaseConfirmed(): boolean };
  target: WatchedTarget;
  /** On the monotonic clock. */
  openedAt: number;
  /** Where the window is still being put on record. No request is sent unless that succeeds. */
  recording?: Promise<void>;
  /** Opens the window anew. False where the write may not go on, as during a pause. */
  renew(): Promise<boolean>;
  /** What to throw in place of a request that may no longer start. */
  tooLate(): Error;
  /** The write is over, and none of its requests can land after this time on the monotonic clock. */
  onEnded?(landsBy: number): void;
}

/** A write beside the passes: an Event, or a hold annotation. */
export interface SideWrite {
  target: WatchedTarget;
  compositionId: string;
}

/** False, with nothing sent, where the target is unreachable, the lease is lost or a pause is in force. */
export type UnlessPaused = (side: SideWrite, write: (options: WriteOptions) => Promise<unknown>) => Promise<boolean>;

export async function inWindow<T>(window: WriteWindow, write: (options: WriteOptions) => Promise<T>): Promise<T> {
  const withdrawer = new AbortController();
  const beganAt = performance.now();
  let { openedAt } = window;
  let sentAt: number | undefined;
  let renewal: Promise<void> | undefined;

  const renew = async (): Promise<void> => {
    const askedAt = performance.now();
    // A renewal that fails leaves the request out, since its window covers it.
    const isRenewed = await Promise.resolve(window.recording)
      .then(() => window.renew())
      .catch(() => undefined);
    if (isRenewed) openedAt = askedAt;
    if (isRenewed === false) withdrawer.abort();
    renewal = undefined;
  };
  let isSuspected = false;
  const timer = setInterval(() => {
    if (withdrawer.signal.aborted || performance.now() < beganAt + RENEW_AFTER_MS) return;
    renewal ??= renew();
    // Only a probe can tell a slow webhook from a server that has died.
    if (!isSuspected) window.target.suspect();
    isSuspected = true;
  }, SLOW_MS).unref();
  let wasUnconfirmed = false;
  const leaseCheck = setInterval(() => {
    // After a stall of this process, the renewal that is overdue gets until the next check.
    const isUnconfirmed = sentAt !== undefined && !window.home.isLeaseConfirmed();
    if (!window.home.hasLease() || (isUnconfirmed && wasUnconfirmed)) withdrawer.abort();
    wasUnconfirmed = isUnconfirmed;
  }, LEASE_CHECK_MS).unref();

  const beforeSend = async (): Promise<void> => {
    await window.recording;
    const isLate = (): boolean =>
      withdrawer.signal.aborted || performance.now() > openedAt + START_WINDOW_MS || !window.home.hasLease();
    // A renewal that is only late, as on a busy machine, delays the write and does not fail it.
    while (!isLate() && !window.home.isLeaseConfirmed()) await sleep(CONFIRMATION_CHECK_MS);
    if (isLate()) throw window.tooLate();
    sentAt = performance.now();
  };
  try {
    return await write({ beforeSend, withdrawal: withdrawer.signal, witness: window.target.trails });
  } finally {
    clearInterval(timer);
    clearInterval(leaseCheck);
    // Otherwise the outcome is stored, and the renewal then puts the finished write on record again.
    await renewal;
    window.onEnded?.((sentAt ?? beganAt) + WRITE_LIFETIME_MS);
  }
}
