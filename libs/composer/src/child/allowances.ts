// The history of the edits that stay: those that a rule allows, those that come ahead of a revision, and the holds under which any edit does.
import { counted, digestOf, EARLY, NO_LONGER_EARLY, type ChildStatus, type ExactChange } from '@plumbline/model';
import { childRefOf } from './state';
import type { Draft } from './transition';

const MAX_PER_MINUTE = 10;
const MINUTE_MS = 60_000;

const unlistedCount = ({ allowedEdits }: ChildStatus): number =>
  Math.max((allowedEdits?.count ?? 0) - MAX_PER_MINUTE, 0);

/** When the child needs a look although nothing may happen to it, since an entry is due. */
export function entryDueAt(status: ChildStatus): number | undefined {
  const at = Math.min(status.heldUntil ?? Infinity, unlistedCount(status) ? status.allowedEdits!.until : Infinity);
  return at === Infinity ? undefined : at;
}

/** A timer would keep an apply or a removal waiting, and each of those ends in a transition that comes here again. */
export function awaitEntries(child: Draft): void {
  if (child.state.wanted.type === 'guard') child.dueBy(entryDueAt(child.stored.status));
}

export function isCountDue(status: ChildStatus, now: number): boolean {
  return unlistedCount(status) > 0 && status.allowedEdits!.until <= now;
}

/** `kept` is all that stands by a rule now. With it, ten edits cannot hide an eleventh. */
export function countUnlisted(child: Draft, kept?: ExactChange[]): void {
  const count = unlistedCount(child.stored.status);
  child.setStatus({ allowedEdits: undefined });
  if (!count) return;
  const message = `${counted(count, 'more allowed edit')} came within a minute`;
  const said = kept ? `${message}; these changes stand after them` : message;
  child.history.push({ type: 'drift.allowed', child: childRefOf(child.state), changes: kept, message: said });
}

export function recordAllowed(child: Draft, changes: ExactChange[]): void {
  const { now } = child.context;
  const earlier = child.stored.status.allowedEdits;
  const isSameMinute = earlier && (earlier.until > now || unlistedCount(child.stored.status) > 0);
  const allowedEdits = isSameMinute ? { ...earlier, count: earlier.count + 1 } : { count: 1, until: now + MINUTE_MS };
  child.setStatus({ allowedEdits });
  // A deletion comes only once, and the count could not list it.
  const isDeletion = changes.some(({ path }) => path === '.');
  if (isDeletion) child.setStatus({ isMissing: true, allowedEdits: earlier });
  if (!isDeletion && allowedEdits.count > MAX_PER_MINUTE) return;
  const isLast = !isDeletion && allowedEdits.count === MAX_PER_MINUTE;
  const until = isLast ? new Date(allowedEdits.until).toISOString() : undefined;
  child.history.push({ type: 'drift.allowed', child: childRefOf(child.state), changes, until });
}

/**
 * Lists the edits that a waiting revision has the values of, whenever they are others than were last listed. With
 * `isBeingApplied` its apply is about to follow, and has an entry of its own.
 */
export function recordEarly(child: Draft, changes: ExactChange[], isBeingApplied: boolean): void {
  // What an unfinished write has done looks the same.
  if (child.stored.intent) return;
  const values = changes.map(({ path, found, digest }) => [path, digest ?? found]);
  const earlyEdits = changes.length ? digestOf([child.context.salt, values]) : undefined;
  const isNews = earlyEdits !== child.stored.status.earlyEdits;
  child.set({ hasUnlistedEarlyEdits: (isNews && isBeingApplied) || undefined });
  if (!isNews || isBeingApplied) return;
  child.setStatus({ earlyEdits });
  const message = changes.length ? EARLY : NO_LONGER_EARLY;
  child.history.push({ type: 'drift.allowed', child: childRefOf(child.state), changes, message });
}

export function endHold(child: Draft, endedAt: number): void {
  const { heldUntil } = child.stored.status;
  if (heldUntil === undefined) return;
  const until = new Date(Math.min(endedAt, heldUntil)).toISOString();
  child.history.push({
    type: 'hold.ended',
    child: childRefOf(child.state),
    until,
    message: `it was held until ${until}`,
  });
  child.setStatus({ heldUntil: undefined });
}

/** Brings the history in step with the child's hold. A renewal starts it again, with its new end. */
export function recordHoldTerm(child: Draft): void {
  const { now } = child.context;
  const { hold, heldUntil = Infinity } = child.stored.status;
  const isHeld = hold !== undefined && hold.until > now;
  if (!isHeld || heldUntil <= now) endHold(child, now);
  if (!isHeld || hold.until === heldUntil) return;
  const until = new Date(hold.until).toISOString();
  child.history.push({
    type: 'hold.started',
    child: childRefOf(child.state),
    until,
    message: `it is held until ${until}`,
  });
  child.setStatus({ heldUntil: hold.until });
}
