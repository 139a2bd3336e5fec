// The annotation by which someone asks that an edit be left alone for a while.
import { parseDuration, storableText, timeSchema, type Hold } from '@plumbline/model';

const HOUR_MS = 3_600_000;
const MAX_HOLD_MS = 24 * HOUR_MS;
/** A hold that is asked for so soon after the last one ended renews it. Otherwise, taking the annotation off and on would start a new day. */
const RENEWAL_MS = HOUR_MS;
const MAX_VALUE_LENGTH = 64;

function endAskedFor(value: string, now: number): number | undefined {
  if (timeSchema.safeParse(value).success) return Date.parse(value);
  const ms = parseDuration(value);
  return ms === undefined ? undefined : now + Math.ceil(ms);
}

/** The child's hold, now that its annotation is `text`. One that has ended is remembered, since the next may renew it. */
export function holdOf(text: string | undefined, earlier: Hold | undefined, now: number): Hold | undefined {
  const value = text && storableText(text, MAX_VALUE_LENGTH);
  if (value === earlier?.value) return earlier;
  const ended = { value, until: Math.min(earlier?.until ?? 0, now), limit: earlier?.limit ?? earlier?.until };
  if (value === undefined) return ended;
  const asked = endAskedFor(value, now);
  if (asked === undefined) return { ...ended, refusal: 'unreadable' };
  if (asked <= now) return ended;
  const limit = ended.limit && now - ended.until < RENEWAL_MS ? ended.limit : now + MAX_HOLD_MS;
  return limit > now ? { value, until: Math.min(asked, limit), limit } : { ...ended, refusal: 'spent' };
}

/** Why the annotation holds nothing, for whoever set it. */
export function holdWarning({ value, refusal }: Hold): string | undefined {
  if (!refusal) return undefined;
  return refusal === 'unreadable'
    ? `the value ${JSON.stringify(value)} holds nothing`
    : 'the hold is not renewed: it ends 24 hours after it began, and a new one can begin an hour after that';
}
