// Pure: where a subscription stands after its receiver has answered, or retention has overtaken it.
import { backoffMs } from '@plumbline/kube';
import { counted, type Progress } from '@plumbline/model';
import type { Answer } from '@plumbline/webhooks';

const FIRST_RETRY_MS = 1000;
const MAX_BACKOFF_MS = 300_000;
const MAX_RETRY_AFTER_MS = 24 * 3_600_000;
const MAX_REFUSALS = 3;
/** These say something about the receiver, and nothing about the entry. */
const NO_REFUSALS = [401, 403, 404, 408, 410, 429];

export interface Position {
  deliveredSeq: number;
  progress: Progress;
  /** How long nothing may be sent. */
  waitMs: number;
}

/** What one request tells of: one entry, or those of a digest. */
export interface Parcel {
  firstSeq: number;
  /** Where the cursor stands once it has arrived. */
  upTo: number;
  count: number;
  /** The least time from its arrival to the next request. */
  restMs: number;
}

function causeOf({ status, error }: Answer): string {
  if (status === undefined) return error;
  return `the receiver answers ${status}${status >= 300 && status < 400 ? ', and no redirect is followed' : ''}`;
}

function retryMs(tries: number, answer: Answer): number {
  const asked = answer.status === undefined ? undefined : answer.retryAfterMs;
  const ms = asked ? Math.min(asked, MAX_RETRY_AFTER_MS) : backoffMs(tries, FIRST_RETRY_MS, MAX_BACKOFF_MS);
  return Math.max(ms, FIRST_RETRY_MS);
}

export function afterAnswer({ failure: before, ...counts }: Progress, parcel: Parcel, answer: Answer): Position {
  const { firstSeq, upTo, count, restMs } = parcel;
  const { status = 0 } = answer;
  if (status >= 200 && status < 300) return { deliveredSeq: upTo, progress: counts, waitMs: restMs };

  const isRefusal = status >= 400 && status < 500 && !NO_REFUSALS.includes(status);
  const refusals = (before?.refusals ?? 0) + Number(isRefusal);
  const cause = causeOf(answer);
  if (refusals >= MAX_REFUSALS) {
    const what = count === 1 ? `entry ${firstSeq} was` : `${count} entries from ${firstSeq} on were`;
    const loss = `${what} passed over after ${MAX_REFUSALS} tries: ${cause}`;
    return { deliveredSeq: upTo, progress: { ...counts, skipped: counts.skipped + count, loss }, waitMs: restMs };
  }
  const tries = (before?.tries ?? 0) + 1;
  const failure = {
    cause,
    tries,
    refusals,
    isTooLarge: before?.isTooLarge || status === 413,
    disables: status === 410,
  };
  return { deliveredSeq: firstSeq - 1, progress: { ...counts, failure }, waitMs: retryMs(tries, answer) };
}

/** The entries are gone, so it cannot be told which of them the filter would have matched. */
export function afterRetention({ deliveredSeq, progress, waitMs }: Position, checkpoint: number): Position {
  const { skipped, missed, failure } = progress;
  const gone = checkpoint - deliveredSeq;
  const loss = `it has missed ${counted(missed + gone, 'entry', 'entries')} that retention removed, the last being ${checkpoint}`;
  // The receiver is as it was, but it has not refused the entry that is next now.
  const left = failure && { ...failure, refusals: 0, isTooLarge: false };
  return {
    deliveredSeq: checkpoint,
    progress: { skipped: skipped + gone, missed: missed + gone, loss, failure: left },
    waitMs,
  };
}
