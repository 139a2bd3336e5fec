// The one rule for a large prune, which the API and the composer share.
import type { ChildStatus, Intent } from './child';

export const PRUNE_UNCONFIRMED = 'PruneUnconfirmed';
export const DELETION_UNCONFIRMED = 'DeletionUnconfirmed';

/** On a root: it confirms the large prune of the generation that it names. */
export const CONFIRM_PRUNE_ANNOTATION = 'plumbline.dev/confirm-prune';

export interface LargePrune {
  children: number;
  dropped: number;
}

export interface Headcount {
  /** The children that there are now, with those that are dropped. */
  present: number;
  dropped: number;
  /** How many there were when the first of them was dropped. Their replacements must not make the prune look small. */
  basis?: number | null;
}

/** Dropping more than half of the children, if they are more than five, needs confirming. */
export function findLargePrune({ present, dropped, basis }: Headcount): LargePrune | undefined {
  const children = Math.max(Math.min(basis ?? present, present), dropped);
  return children > 5 && dropped > children / 2 ? { children, dropped } : undefined;
}

export function isRemoval(intent: Intent | null | undefined): boolean {
  return intent?.type === 'prune' || intent?.type === 'release';
}

/** Whether a child's prune or release has begun, or only waits for a rollout. Such a child needs no confirmation any more. */
export function isOnItsWayOut({ intent, status }: { intent?: Intent | null; status: ChildStatus }): boolean {
  return isRemoval(intent) || status.awaitsRollout === true;
}
