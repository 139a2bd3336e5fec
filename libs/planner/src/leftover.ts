// What an intent that was never cleared means for the next decision.
import type { Intent } from '@plumbline/model';
import type { StoredChild } from '@plumbline/store';

/** Whether a missing child may be our own doing, and so is no drift. */
export function explainsAbsence(intent: Intent | undefined): boolean {
  if (!intent) return false;
  return 'hash' in intent ? intent.type === 'create' || intent.mayDelete === true : intent.type === 'prune';
}

/**
 * Whether applying the baseline again is the way to finish it. A newer manifest or a removal is left to its own next
 * try, unless that has stalled: the baseline would roll back what has landed.
 */
export function endsAtBaseline({ intent, appliedHash, status }: StoredChild): boolean {
  if (!intent) return false;
  return ('hash' in intent && intent.hash === appliedHash) || status.failure?.stalls === true;
}
