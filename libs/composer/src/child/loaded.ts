// The two ways into the inventory, and what a commit changes.
import type { Failure, ObjectRef } from '@plumbline/model';
import { mayPass } from '@plumbline/planner';
import type { StoredChild } from '@plumbline/store';
import { entryDueAt } from './allowances';
import { GUARD, hasStandingEdits, type ChildState } from './state';

/** Every state has every field from the start. Adding one in a copy gives that a shape of its own, which slows all that reads it. */
function atRest(stored: StoredChild, workspace: string): ChildState {
  const { id, targetId, ref, uid, appliedHash, digest, status, intent, intentMs, record } = stored;
  return {
    stored: { id, targetId, ref, uid, appliedHash, digest, status, intent, intentMs, record },
    isStored: false,
    workspace,
    wanted: GUARD,
    isDirty: false,
    dueAt: undefined,
    needsRefresh: false,
    retries: { conflicts: 0 },
    mayRetry: false,
    intentUntil: undefined,
    seenDigest: undefined,
    liveObject: undefined,
    hasUnlistedEarlyEdits: undefined,
  };
}

/** A child that a render names for the first time. It gets its row when a batch first takes it. */
export function added(id: string, target: { id: string; name: string }, ref: ObjectRef): ChildState {
  return atRest({ id, targetId: target.id, ref, status: {} }, target.name);
}

/** Release 0.1.0 took a denial for final, and stored it with no time for another try. */
function withDenialsDue(stored: StoredChild): StoredChild {
  const lacksRetry = (failure: Failure): boolean => failure.retryAt === undefined && mayPass(failure);
  let { status } = stored;
  const { failure, blocked } = status;
  if (failure && lacksRetry(failure)) status = { ...status, failure: { ...failure, retryAt: 0 } };
  if (blocked && lacksRetry(blocked)) status = { ...status, blocked: { ...blocked, retryAt: 0 } };
  return status === stored.status ? stored : { ...stored, status };
}

/** A child as Postgres has it. An intent or an edit that stands is work that the last composer left unfinished. */
export function loaded(row: StoredChild, workspace: string, monotonicNow: number): ChildState {
  const stored = withDenialsDue(row);
  return {
    ...atRest(stored, workspace),
    isStored: true,
    // Its revision counts as applied, so no render may come to say that it leaves.
    wanted: stored.status.awaitsRollout ? { type: 'remove' } : GUARD,
    isDirty: stored.intent !== undefined || hasStandingEdits(stored),
    dueAt: stored.status.failure?.retryAt ?? (stored.status.awaitsRollout ? undefined : entryDueAt(stored.status)),
    intentUntil: stored.intentMs ? monotonicNow + stored.intentMs : undefined,
    seenDigest: stored.digest,
  };
}

/** Its row has been committed. */
export function saved(state: ChildState): ChildState {
  return state.isStored ? state : { ...state, isStored: true };
}
