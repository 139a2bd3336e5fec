// What the outcome of a write does to a child: its intent is cleared, and what the write did goes on record.
import { guardDigest } from '@plumbline/drift';
import type { KubeError } from '@plumbline/kube';
import { fields, groupKindOf, jsonEqual, refOf, valueAt } from '@plumbline/model';
import type { Failure, Intent, KubeObject } from '@plumbline/model';
import { ABSENT, isApply, refusal, usesDropped } from '@plumbline/planner';
import type { Task } from '@plumbline/schedule';
import { awaitEntries } from './allowances';
import type { Applied } from './applied';
import { moveRecordTo, recordRevert, recordSettled } from './drift-record';
import { templateReplaced } from './rollout';
import { childRefOf, desiredOf, GUARD, type ChildState } from './state';
import { fail, forget, takeInLive, type FailureAfter } from './draft-changes';
import { Draft, type Transition, type TransitionContext } from './transition';

/** So many conflicts in a row are no race any more, and back off like any other failure. */
const QUICK_RETRIES = 5;

interface Failed {
  readonly type: 'failed';
  readonly error: Pick<KubeError, 'type' | 'mayStillLand'>;
  readonly failureAfter: FailureAfter;
  /** Is added to the message of a failed apply or removal. */
  readonly hint: string;
  /** Part of the write has reached the child, or may have. */
  readonly isTouched: boolean;
}

export type WriteResult =
  | Applied
  | { readonly type: 'pruned' }
  /** The delete was taken, and the object is still there, as for a finalizer. */
  | { readonly type: 'terminating'; readonly live: KubeObject; readonly failure: Failure }
  | { readonly type: 'released'; readonly cause: string | undefined }
  /** The write was not finished, though nothing failed. It needs a new decision. */
  | { readonly type: 'interrupted'; readonly isTouched: boolean }
  | Failed;

export interface WriteFacts {
  readonly task: Task | undefined;
  /** The intent that this write's own has replaced, and until when its write could still arrive. */
  readonly earlier: { readonly intent?: Intent; readonly until?: number };
  readonly result: WriteResult;
}

export function written(
  state: ChildState,
  { task, earlier, result }: WriteFacts,
  context: TransitionContext,
): Transition {
  const child = new Draft(state, context);
  // An answered write cannot arrive any more, but an earlier one that got no answer still can.
  if (result.type !== 'failed' || !result.error.mayStillLand) child.set({ intentUntil: earlier.until });
  if (result.type !== 'failed') child.set({ retries: { conflicts: 0 } });
  // Where nothing has reached the child, this write's intent is withdrawn, and any earlier one stands again.
  if ('isTouched' in result && !result.isTouched) child.setStored({ intent: earlier.intent });

  switch (result.type) {
    case 'applied':
      recordApplied(child, result);
      break;
    case 'pruned':
      forget(child, 'child.pruned');
      break;
    case 'terminating':
      takeInLive(child, result.live);
      fail(child, result.failure);
      break;
    case 'released':
      forget(child, 'child.released', result.cause);
      break;
    case 'interrupted':
      child.set({ isDirty: true, mayRetry: true });
      break;
    case 'failed':
      recordFailure(child, task, result);
  }
  return child;
}

/** A finished Job with a time to live is deleted by its controller, which is no drift. */
function willExpire(object: KubeObject): boolean {
  return (
    groupKindOf(object) === 'Job.batch' &&
    valueAt(object, fields('spec', 'ttlSecondsAfterFinished')) !== undefined &&
    valueAt(object, fields('spec', 'suspend')) !== true
  );
}

/** A workload that was made anew has no old pods. After an unfinished write, only the baseline shows the old template. */
export function usesDroppedBy({ write, earlierBaseline, response }: Applied): string[] {
  if (write.type === 'create' || write.purpose === 'revert' || write.live.metadata.uid !== response.metadata.uid)
    return [];
  return usesDropped([write.live, earlierBaseline?.object], response);
}

function recordApplied(child: Draft, applied: Applied): void {
  const { write, response, baseline, standingPaths, entry } = applied;
  const { salt, rulesDigest, hasBlueprint, authorship } = child.context;

  // Most reverts bring the child back to the baseline that is stored already.
  const digest = guardDigest(baseline.object, salt);
  const keepsTheSame = jsonEqual(baseline.kept as [], applied.earlierBaseline?.kept as []);
  if (write.purpose !== 'revert' || digest !== child.stored.digest || !keepsTheSame) child.baseline = baseline;

  // A new version fails the precondition of any earlier write. Without one, the unanswered write of another manifest can
  // still land, as after a rollback, and a pause must wait for it.
  const { uid, resourceVersion } = response.metadata;
  const { intent } = child.stored;
  const isUnchanged = write.type === 'write' && write.live.metadata.resourceVersion === resourceVersion;
  if (!isUnchanged || !isApply(intent) || intent.isSole) child.set({ intentUntil: undefined });
  child.setStored({ ref: refOf(response), uid, appliedHash: write.hash, digest, intent: undefined });
  child.set({ dueAt: undefined });
  child.setStatus({
    blocked: undefined,
    wasObserved: undefined,
    overtaken: undefined,
    keeps: baseline.kept.length ? rulesDigest : undefined,
    depth: write.origin?.depth,
    plural: applied.plural,
    unstored: applied.unstored,
    // A server does not repeat every warning for an update that leaves its cause alone.
    warnings: applied.warnings ?? (write.purpose === 'revert' ? child.stored.status.warnings : undefined),
    expires: willExpire(response) || undefined,
  });
  // A revert writes the manifest that was applied before, which leaves a newer one still to be applied.
  if (desiredOf(child.state)?.hash === write.hash) {
    child.set({ wanted: GUARD });
    child.setStatus({ stays: undefined });
  }
  if (child.state.wanted.type === 'guard') child.setStatus({ failure: undefined });
  if (hasBlueprint) child.set({ liveObject: { ...baseline.object, status: response.status } });
  child.state = templateReplaced(child.state, usesDroppedBy(applied));
  takeInLive(child, response, standingPaths.size ? undefined : digest);

  if (entry) child.history.push({ child: childRefOf(child.state), ...entry, ...authorship });
  // The write may have undone an early edit, or have applied the revision that it came ahead of.
  if (child.stored.status.earlyEdits) child.set({ isDirty: true });
  if (entry) child.setStatus({ earlyEdits: undefined });
  recordSettled(child, applied.settledPaths);
  recordRevert(child, standingPaths);
  awaitEntries(child);
  if (applied.isResisted)
    block(child, refusal('RevertBlocked', 'the server took the apply, but the edit is still there'));
  // What the write left alone on purpose is contested, and the next look sets the timer for its revert.
  else if (standingPaths.size) child.set({ isDirty: true });
}

/** The revert is not tried again until the object changes, someone asks, or the failure's own time has come. */
function block(child: Draft, failure: Failure): void {
  child.setStatus({ blocked: { ...failure, digest: child.state.seenDigest ?? ABSENT } });
  moveRecordTo(child, 'blocked', failure.message);
  child.dueBy(failure.retryAt);
}

function recordFailure(child: Draft, task: Task | undefined, { error, failureAfter, hint }: Failed): void {
  const { status, record } = child.stored;
  if (error.type === 'conflict') {
    const conflicts = child.state.retries.conflicts + 1;
    child.set({ retries: { ...child.state.retries, conflicts } });
    if (conflicts <= QUICK_RETRIES) return child.set({ isDirty: true, mayRetry: true });
  }

  const blocksDrift = error.type === 'permanent' && record !== undefined;
  if (task === 'apply' || task === 'remove') {
    const failure = failureAfter(status.failure);
    fail(child, { ...failure, message: failure.message + hint });
    // The refused write would have reverted an edit too. The next look reverts it to the manifest that was last applied.
    if (blocksDrift || child.state.hasUnlistedEarlyEdits) child.set({ isDirty: true });
  } else if (blocksDrift) {
    block(child, failureAfter(status.blocked));
  } else {
    const failure = failureAfter(child.state.retries.revert);
    child.set({ retries: { ...child.state.retries, revert: failure } });
    child.dueBy(failure.retryAt);
  }
}
