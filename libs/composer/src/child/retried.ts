// What brings a child another look without an edit of it.
import { isGuarded, withStatus, type ChildState } from './state';

export function timerEnded(state: ChildState): ChildState {
  return { ...state, isDirty: true };
}

/** A revision, a resume or a `reconcile` has come, and the child is not settled. Even a blocked revert is tried again. */
export function askedAgain(before: ChildState): ChildState {
  const { blocked } = before.stored.status;
  const state = blocked ? withStatus(before, { blocked: { ...blocked, retryAt: 0 } }) : before;
  return { ...state, isDirty: true, mayRetry: true };
}

/** A workspace answers again. What may have failed for want of it need not wait for its timer. */
export function workspaceRecovered(state: ChildState): ChildState {
  const { retries, stored, dueAt } = state;
  const waitsToRetry = dueAt !== undefined && (retries.read ?? retries.revert) !== undefined;
  return {
    ...state,
    mayRetry: state.mayRetry || stored.status.failure?.stalls === false,
    isDirty: state.isDirty || waitsToRetry,
  };
}

/** A Namespace or a CRD has been applied, which may be the one that this child lacked. */
export function prerequisiteApplied(state: ChildState): ChildState {
  const reason = state.stored.status.failure?.reason;
  return reason === 'NamespaceNotFound' || reason === 'KindNotFound' ? { ...state, mayRetry: true } : state;
}

/** The slow re-apply is due, which catches an admission webhook that has changed its answer. */
export function refreshDue(state: ChildState): ChildState {
  return { ...state, needsRefresh: isGuarded(state), isDirty: true };
}
