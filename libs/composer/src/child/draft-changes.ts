// The changes to a draft that both `decided` and `written` make.
import { guardDigest } from '@plumbline/drift';
import { WORKSPACE_LABEL, type ChildStatus, type Failure, type KubeObject } from '@plumbline/model';
import { ABSENT, needsOf, RECHECK_MS, rolloutOf, unreadinessOf } from '@plumbline/planner';
import { countUnlisted, endHold } from './allowances';
import { resolveDrift } from './drift-record';
import { rolloutSeen, templateSeen } from './rollout';
import { childRefOf, desiredOf, isGuarded } from './state';
import type { Draft } from './transition';

/** The failure that an error makes, given the one before it, from which the back-off is counted. */
export type FailureAfter = (earlier: Failure | undefined) => Failure;

const MISSING: ChildStatus['unready'] = { message: 'it does not exist', failed: false };

/** The child's apply or removal has not gone through. */
export function fail(child: Draft, failure: Failure): void {
  child.setStatus({ failure: { ...failure, hash: desiredOf(child.state)?.hash } });
  child.dueBy(failure.retryAt);
}

/** Takes in the live object that was read or written, or its absence. `digest` is its own, where that is known already. */
export function takeInLive(child: Draft, live: KubeObject | undefined, digest?: string): void {
  const { salt, homeId, now, readiness } = child.context;
  const { expires, observed, follows } = child.stored.status;
  child.set({ seenDigest: digest ?? (live ? guardDigest(live, salt) : ABSENT) });
  if (!isGuarded(child.state)) return;

  if (live) child.setStatus({ needs: needsOf(live), isMissing: undefined });
  if (live && !follows) child.state = templateSeen(child.state, live, salt);
  const hasExpired = expires && (!live || live.metadata.deletionTimestamp);
  // A workload that someone has deleted may have left its pods behind, so its absence completes no rollout.
  if (live || hasExpired) child.state = rolloutSeen(child.state, live && !hasExpired ? rolloutOf(live) : undefined);
  if (hasExpired) return child.setStatus({ unready: undefined });
  const hasReadinessRule = readiness?.covers(child.stored.ref) || undefined;
  child.setStatus({ unready: live ? unreadinessOf(live, readiness) : MISSING, hasReadinessRule });
  // The watch selects by our label, so it cannot show what becomes of a child that lacks it.
  if (!observed && live?.metadata.labels?.[WORKSPACE_LABEL] !== homeId) child.dueBy(now + RECHECK_MS);
}

/** The child leaves the inventory. `type` is its history entry. One that was never applied has none. */
export function forget(
  child: Draft,
  type?: 'child.pruned' | 'child.released' | 'child.forgotten',
  message?: string,
): void {
  resolveDrift(child, 'the child has left the composition');
  countUnlisted(child);
  endHold(child, child.context.now);
  child.setStored({ uid: child.stored.status.overtaken?.uid ?? child.stored.uid });
  if (type) child.history.push({ type, child: childRefOf(child.state), message, ...child.context.authorship });
  child.isForgotten = true;
}
