// All that the composer knows of one child. A state is never changed: a transition gives the next one, and the
// inventory puts it in force.
import {
  isRemoval,
  jsonEqual,
  type ChildRef,
  type ChildStatus,
  type Failure,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import type { Desired } from '@plumbline/planner';
import { positionOf, type Position } from '@plumbline/schedule';
import type { StoredChild } from '@plumbline/store';

/** What the newest revision wants of the child. */
export type Wanted =
  /** It stays as it was last applied. */
  | { readonly type: 'guard' }
  /** It gets this manifest, and is guarded as it was until then. */
  | { readonly type: 'apply'; readonly desired: Desired }
  /** It is compared with this manifest, and never written. */
  | { readonly type: 'observe'; readonly desired: Desired }
  /**
   * No manifest names it any more. It `isLast` once the workspace's credential is found to rest on it. It `isDue` where a
   * hook's delete policy or the run of a hook of its name removes it, whatever the other children wait for.
   */
  | { readonly type: 'remove'; readonly isLast?: true; readonly isDue?: true };

/** Failures that a restart may forget. That of an apply or a removal is stored, as `status.failure`. */
export interface Retries {
  /** Why the child could not be read, and so not compared. */
  readonly read?: Failure;
  /** Why its last revert or refresh failed, where waiting may help. */
  readonly revert?: Failure;
  /** How many writes in a row have met a conflict. */
  readonly conflicts: number;
}

export interface ChildState {
  /** Its row in Postgres and its open drift record, as they are or as the next commit makes them. */
  readonly stored: StoredChild;
  /** Postgres has a row for it. */
  readonly isStored: boolean;
  /** The name of the workspace that it is in. */
  readonly workspace: string;
  readonly wanted: Wanted;
  /** The next batch looks at it. */
  readonly isDirty: boolean;
  /** When it becomes dirty by itself, in epoch milliseconds. */
  readonly dueAt?: number;
  readonly needsRefresh: boolean;
  readonly retries: Retries;
  /** Something has changed since `status.failure`, so the next try need not wait. */
  readonly mayRetry: boolean;
  /** Until when the write of `stored.intent` could still arrive, on the monotonic clock. */
  readonly intentUntil?: number;
  /** The digest of the newest live object that a batch has dealt with. A watch event with this digest is no edit. */
  readonly seenDigest?: string;
  /** The live object without its drift. It is kept only for a blueprint, whose expressions read it. */
  readonly liveObject?: KubeObject;
  /** Its apply has begun with early edits that the history lacks. They need an entry only if it fails. */
  readonly hasUnlistedEarlyEdits?: true;
}

export const GUARD: Wanted = { type: 'guard' };

export function desiredOf({ wanted }: ChildState): Desired | undefined {
  return 'desired' in wanted ? wanted.desired : undefined;
}

/** Whether it has edits on record that a look may find to have ended, or to count otherwise under another manifest. */
export function hasStandingEdits({ record, status }: StoredChild): boolean {
  return record !== undefined || status.earlyEdits !== undefined;
}

export function isLeaving({ wanted }: ChildState): boolean {
  return wanted.type === 'remove';
}

/** Its prune was put off for a rollout, and has not begun since. */
export function awaitsRollout(state: ChildState): boolean {
  const { status, intent } = state.stored;
  return isLeaving(state) && status.awaitsRollout === true && !isRemoval(intent);
}

export function goesLast({ wanted }: ChildState): boolean {
  return wanted.type === 'remove' && wanted.isLast === true;
}

/** A hook's run needs it applied or removed now. */
export function isOutOfOrder({ wanted }: ChildState): boolean {
  if (wanted.type === 'remove') return wanted.isDue === true;
  return wanted.type === 'apply' && wanted.desired.placement?.hook !== undefined;
}

export function isObserved({ stored }: ChildState): boolean {
  return stored.status.observed === true;
}

/** Whether an edit of it would be ours to find. */
export function isGuarded(state: ChildState): boolean {
  return state.stored.uid !== undefined || isObserved(state);
}

/** It has been written, or a write may have reached it. */
export function mayExist({ stored }: ChildState): boolean {
  return stored.uid !== undefined || stored.intent !== undefined;
}

export function positionOfChild({ stored }: ChildState): Position {
  return positionOf(stored.ref, stored.status);
}

export function childRefOf({ workspace, stored }: ChildState): ChildRef {
  return { workspace, ...stored.ref, uid: stored.uid };
}

export function withStored(state: ChildState, change: Partial<StoredChild>): ChildState {
  return { ...state, stored: { ...state.stored, ...change } };
}

export function withStatus(state: ChildState, change: ChildStatus): ChildState {
  // Most changes only clear fields that are not set.
  const { status } = state.stored;
  const changed = Object.entries(change).filter(([name, value]) => status[name as keyof ChildStatus] !== value);
  return changed.length ? withStored(state, { status: Object.assign({}, status, Object.fromEntries(changed)) }) : state;
}

/** Sets its timer, unless that ends earlier already. */
export function dueBy(state: ChildState, at: number | undefined): ChildState {
  return at === undefined ? state : { ...state, dueAt: Math.min(at, state.dueAt ?? Infinity) };
}

const COLUMNS = ['ref', 'uid', 'appliedHash', 'digest', 'status', 'intent'] as const;

/** Whether the two states make the same row. The drift record is no part of it. */
export function isSameRow(a: ChildState, b: ChildState): boolean {
  if (a.intentUntil !== b.intentUntil) return false;
  return a.stored === b.stored || COLUMNS.every((name) => jsonEqual(a.stored[name] as Json, b.stored[name] as Json));
}
