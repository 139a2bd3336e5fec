// What a revision and its renders do to a child.
import { jsonEqual, type Json, type Place } from '@plumbline/model';
import { isApply, mayHaveNeeds, wouldBeReleased, type Desired } from '@plumbline/planner';
import {
  desiredOf,
  GUARD,
  hasStandingEdits,
  isGuarded,
  isLeaving,
  isObserved,
  isOutOfOrder,
  mayExist,
  withStatus,
  withStored,
} from './state';
import type { ChildState, Wanted } from './state';

const UNJUDGED = { message: 'its readiness has not been checked yet', failed: false };

/** A guarded child needs a look afterwards, since its failure may have stood in the way of a revert. */
function withoutFailure(state: ChildState): ChildState {
  if (!state.stored.status.failure) return state;
  return { ...withStatus(state, { failure: undefined }), isDirty: state.isDirty || isGuarded(state) };
}

function wantedOf({ stored }: ChildState, desired: Desired, observes: boolean): Wanted {
  if (observes) return { type: 'observe', desired };
  // An unfinished write of another manifest may have landed, so the applied hash no longer tells what is there.
  const hasOtherIntent = stored.intent && !(isApply(stored.intent) && stored.intent.hash === desired.hash);
  return hasOtherIntent || stored.appliedHash !== desired.hash ? { type: 'apply', desired } : GUARD;
}

/** Between observing a child and owning it, nothing that was known of it holds any more. */
function withModeSwitched(state: ChildState, observes: boolean): ChildState {
  // The history still awaits the entries that these two stand for.
  const { heldUntil, allowedEdits } = state.stored.status;
  const status = { heldUntil, allowedEdits, ...(observes ? { observed: true } : { wasObserved: true }) };
  const unowned = { uid: undefined, appliedHash: undefined, digest: undefined, intent: undefined };
  return { ...withStored(state, { ...unowned, status }), seenDigest: undefined };
}

/** A render has given the child this manifest. `observes` is true in observe mode. */
export function declared(before: ChildState, desired: Desired, observes: boolean): ChildState {
  let state: ChildState = { ...before, wanted: wantedOf(before, desired, observes) };
  const pending = desiredOf(state);
  if (state.stored.status.failure?.hash !== pending?.hash) state = withoutFailure(state);
  // An applied child is compared in the API version that it was applied in, until the new manifest is applied.
  if (observes || !state.stored.uid) state = withStored(state, { ref: desired.ref });
  if (observes !== isObserved(state)) state = withModeSwitched(state, observes);

  // The next revision may drop the child before this manifest is applied, and a mark that keeps it must count even then.
  const stays = state.stored.uid !== undefined && pending !== undefined && wouldBeReleased(desired.object);
  state = withStatus(state, { stays: stays || undefined, awaitsRollout: undefined });

  const isAsBefore = before.wanted.type === state.wanted.type && desiredOf(before)?.hash === desired.hash;
  // A blueprint's child is looked at before it is rendered, so its edits were judged against the manifest that this replaces.
  if (desiredOf(before)?.hash !== pending?.hash && hasStandingEdits(state.stored)) state = { ...state, isDirty: true };
  if (!pending || isAsBefore) return state;
  // A new manifest ends any wait. But every manifest is new to a child that was just loaded, and if it is the one that
  // has failed, only the timer brings the next try.
  return { ...state, dueAt: state.stored.status.failure?.retryAt, isDirty: state.isDirty || observes };
}

/**
 * A render has not named the child. While the spec is not whole, the missing part may be what names it, so a child that
 * may exist stays guarded.
 */
export function undeclared(state: ChildState, isWhole: boolean): ChildState {
  const leaves = isWhole || !mayExist(state);
  if (leaves && isLeaving(state)) return state;
  // Nothing changes for it. A look would have a blueprint rendered again, and so on without end.
  if (!leaves && state.wanted.type === 'guard' && state.stored.status.failure?.hash === undefined) return state;
  const cleared = withoutFailure(state);
  return {
    ...cleared,
    wanted: leaves ? { type: 'remove' } : GUARD,
    dueAt: undefined,
    isDirty: cleared.isDirty || hasStandingEdits(state.stored),
  };
}

/** A render has given the child its place among the waves. */
export function placed(state: ChildState, place: Place | undefined): ChildState {
  const before = state.stored.status.place;
  return before === place || jsonEqual(before as Json, place as Json) ? state : withStatus(state, { place });
}

/** The child is a hook that stays as it was last applied. */
export const kept = (state: ChildState): ChildState => undeclared(state, false);

/** A hook's delete policy removes the child, or a hook that has its name needs it gone. */
export function disposed(state: ChildState): ChildState {
  if (isLeaving(state) && isOutOfOrder(state)) return state;
  return { ...undeclared(state, true), wanted: { type: 'remove', isDue: true } };
}

export interface RevisionFacts {
  /** No pass has yet stored conditions for this revision, so its drift rules may differ from those last used. */
  readonly isNew: boolean;
  /** Of the service's own drift rules, which an upgrade or a setting can change. */
  readonly rulesDigest: string;
  readonly hasBlueprint: boolean;
  /** The spec has a readiness rule for the child's kind. */
  readonly hasReadinessRule?: boolean;
}

/** A revision has been read. Other rules may make drift of what was allowed, and a blueprint needs every live object. */
export function revised(state: ChildState, facts: RevisionFacts): ChildState {
  const { isNew, rulesDigest, hasBlueprint, hasReadinessRule } = facts;
  const { ref, status, digest } = state.stored;
  const mayCompareOtherwise = isNew
    ? status.keeps !== undefined || isObserved(state) || state.seenDigest !== digest
    : status.keeps !== undefined && status.keeps !== rulesDigest;
  const liveObject = hasBlueprint ? state.liveObject : undefined;
  // Release 0.1.0 stored no needs, and a new revision may drop what they name.
  const lacksNeeds = isNew && !status.needs && mayHaveNeeds(ref);
  // Observe mode passes over the edits of a hook, and the revision before may have had that mode.
  const isHook = isNew && status.place?.hook !== undefined;
  const needsLook = isGuarded(state) && (mayCompareOtherwise || lacksNeeds || isHook || (hasBlueprint && !liveObject));
  // The child may wait behind what the revision brings, such as its namespace. Its old refusal must not stall that meanwhile.
  const isTriedAnew = isNew && status.failure?.stalls && status.failure.hash !== undefined;
  const next = { ...(isTriedAnew ? withoutFailure(state) : state), liveObject, isDirty: state.isDirty || needsLook };
  // Until the look, what another rule has said of it must let no wave start and make no revision ready.
  const isJudgedAnew = isNew && isGuarded(state) && (hasReadinessRule || status.hasReadinessRule);
  return isJudgedAnew ? { ...withStatus(next, { unready: UNJUDGED }), isDirty: true } : next;
}

/** Whether the child is part of a large prune that nobody has confirmed. */
export function awaitingConfirmation(state: ChildState, awaits: boolean): ChildState {
  return withStatus(state, { awaitsConfirmation: awaits || undefined });
}
