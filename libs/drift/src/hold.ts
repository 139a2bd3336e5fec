// The annotation by which someone asks that an edit be left alone for a while.
import { parseDuration, storableText, timeSchema, type Hold } from '@plumbline/model';

const HOUR_MS = 3_600_000;
const MAX_HOLD_MS = 24 * HOUR_MS;
/** A hold that is asked for so soon after the last one ended renews it. Otherwise, taking the annotation off and on would start a new day. */
const RENEWAL_MS = HOUR_MS;
const MAX_VALUE_LENGTH = 64;

function timeIn(value: string | undefined): number | undefined {
  const { data } = timeSchema.safeParse(value);
  return data === undefined ? undefined : Date.parse(data);
}

function endAskedFor(value: string, now: number): number | undefined {
  const ms = parseDuration(value);
  return ms === undefined ? timeIn(value) : now + Math.ceil(ms);
}

/** The child's hold, now that its annotation is `text`. One that has ended is remembered, since the next may renew it. */
export function holdOf(text: string | undefined, earlier: Hold | undefined, now: number): Hold | undefined {
  const value = text && storableText(text, MAX_VALUE_LENGTH);
  if (value === earlier?.value) return earlier;
  const earlierUntil = earlier?.until ?? 0;
  const ended = { value, until: Math.min(earlierUntil, now), limit: earlier?.limit ?? earlier?.until };
  if (value === undefined) return ended;
  const asked = endAskedFor(value, now);
  // A typo in a renewal must not revert the edit that is being held.
  if (asked === undefined) return { ...ended, until: earlierUntil, refusal: 'unreadable' };
  if (asked <= now) return ended;

  // A renewal inherits the limit of the hold before it.
  const isRenewal = now - ended.until < RENEWAL_MS;
  const limit = isRenewal && ended.limit ? ended.limit : now + MAX_HOLD_MS;
  if (limit <= now) return { ...ended, refusal: 'spent' };
  return { value, until: Math.min(asked, limit), limit };
}

/**
 * What the annotation should be in place of `text`: the time at which the hold really ends, or none. If `1h` stayed on
 * the child, setting `1h` again would change nothing, and so would hold nothing.
 */
export function holdAnnotation({ until }: Hold, text: string | undefined, now: number): string | undefined {
  const time = timeIn(text);
  if (until > now) return time === until ? text : new Date(until).toISOString();
  return time !== undefined && time <= now ? text : undefined;
}

/** Why the annotation holds nothing, for whoever set it. */
export function holdWarning({ value, refusal }: Hold): string | undefined {
  if (!refusal) return undefined;
  return refusal === 'unreadable'
    ? `the value ${JSON.stringify(value)} holds nothing`
    : 'the hold is not renewed: it ends 24 hours after it began, and a new one can begin an hour after that';
}
