// What the planner's decision does to a child: its drift goes on record, and so does the intent of the write that is due.
import { guardDigest, holdAnnotation, holdWarning, settlingRule, undo, type Rules } from '@plumbline/drift';
import { HOLD_ANNOTATION, shortNameOf, type ExactChange, type Intent, type KubeObject } from '@plumbline/model';
import {
  appliedAtOf,
  editsOfLanded,
  explainsAbsence,
  isApply,
  keptChanges,
  mayDelete,
  publicChanges,
  RECHECK_MS,
} from '@plumbline/planner';
import type { Action, Compared, Decision, Desired, StoredBaseline, Subject } from '@plumbline/planner';
import type { Task } from '@plumbline/schedule';
import { awaitEntries, countUnlisted, isCountDue, recordAllowed, recordEarly, recordHoldTerm } from './allowances';
import { moveRecordTo, recordDrift, recordIrreversible, recordRevert } from './drift-record';
import { joinPaths, recordOvertaken, type OvertakenWrite } from './overtaken';
import { dueBy, type ChildState } from './state';
import { fail, forget, takeInLive, type FailureAfter } from './draft-changes';
import { Draft, type Transition, type TransitionContext } from './transition';
import { isWrite, type Write } from './write';

/** A decision's findings as they go on record, without a Secret's values. */
interface Drift {
  readonly changes: ExactChange[];
  readonly contested: ExactChange[];
  readonly irreversible?: ExactChange[];
  readonly allowed?: ExactChange[];
  readonly early?: ExactChange[];
  /** All that stands by a rule. It is set only where the allowed edits beyond a minute's limit are to be counted. */
  readonly kept?: ExactChange[];
}

/** Whether the planner has seen the live object, or seen that there is none. A child that is absent has only findings. */
export function wasRead({ live, findings }: Decision): boolean {
  return live !== undefined || findings !== undefined;
}

export interface DecisionFacts {
  readonly task: Task | undefined;
  /** The one that the decision started from. */
  readonly baseline: StoredBaseline | undefined;
  readonly decision: Decision;
  /** Undefined where the child was not compared. */
  readonly drift: Drift | undefined;
  readonly overtaken?: OvertakenWrite;
  /** Of its kind, as discovery knows it. */
  readonly plural: string | undefined;
  /** Of the decision's live object, where that is known already. */
  readonly liveDigest?: string;
}

export function comparedOf({ child, baseline, desired }: Subject, live: KubeObject | undefined): Compared {
  return {
    kind: child.ref.kind,
    objects: [live, baseline?.object, desired?.object],
    origins: [
      baseline?.origin,
      desired?.origin,
      isApply(child.intent) ? child.intent : undefined,
      child.status.overtaken,
    ],
  };
}

/**
 * This is separate from `decided` because it has to yield: one object can have a hundred thousand findings. `landed` is the
 * manifest of an update that the baseline does not show yet.
 */
export async function driftOf(
  subject: Subject,
  decision: Decision,
  rules: Rules,
  landed?: Desired,
): Promise<Drift | undefined> {
  const { child, baseline } = subject;
  const { live, findings, irreversible, allowed, early = [] } = decision;
  if (!findings) return undefined;
  const compared = comparedOf(subject, live);
  const edits = baseline && landed ? await editsOfLanded(findings, baseline, landed) : findings;
  const changes = await publicChanges(edits, compared);
  const contested = new Set(decision.contested);
  const standing = isCountDue(child.status, Date.now()) ? (decision.baseline ?? baseline) : undefined;
  return {
    changes,
    contested: changes.filter((_, index) => contested.has(findings[index]!)),
    irreversible: irreversible && (await publicChanges(irreversible, compared)),
    allowed: allowed && (await publicChanges(allowed, compared)),
    early: early.length ? await publicChanges(early, compared) : undefined,
    kept: standing && (await keptChanges(standing, rules)),
  };
}

/**
 * A batch has taken the child, which uses up every reason to look at it. Only `mayRetry` stays where the child is merely
 * guarded this time, since it is meant for the apply or the removal that is still to come.
 */
export function taken(state: ChildState, task: Task | undefined): ChildState {
  const isTaskStillToCome = !task && state.wanted.type !== 'guard';
  const mayRetry = state.mayRetry && isTaskStillToCome;
  return { ...state, isDirty: false, dueAt: undefined, needsRefresh: false, mayRetry };
}

/** The batch is done with the child. `taken` cleared its timer, which a failure that still stands needs back. */
export function returned(state: ChildState, now: number): ChildState {
  const { retryAt = 0 } = state.stored.status.failure ?? {};
  return retryAt > now ? dueBy(state, retryAt) : state;
}

export function decided(state: ChildState, facts: DecisionFacts, context: TransitionContext): Transition {
  const child = new Draft(state, context);
  const { live, findings, action } = facts.decision;
  child.set({ retries: { ...state.retries, read: undefined } });
  if (facts.overtaken) recordOvertaken(child, facts.overtaken);
  if (wasRead(facts.decision)) takeInLive(child, live, facts.liveDigest);
  if (findings && context.hasBlueprint)
    child.set({ liveObject: live ? undo(live, findings) : (state.liveObject ?? facts.baseline?.object) });
  recordHold(child, facts.decision);
  recordHoldTerm(child);
  recordAllowedChanges(child, facts);
  child.setStatus({ outsideReferrers: facts.decision.outsideReferrers });
  if (facts.drift) {
    recordFindings(child, facts.drift, action);
    const isFirstTry = facts.task === 'apply' && isWrite(action) && !state.stored.status.failure;
    recordEarly(child, facts.drift.early ?? [], isFirstTry);
  }
  closeUnfinishedRevert(child, facts);
  recordAction(child, facts);
  awaitEntries(child);
  return child;
}

/** The planner could not decide, because a request failed. */
export function undecided(
  state: ChildState,
  facts: { task: Task | undefined; isConflict: boolean; failureAfter: FailureAfter },
  context: TransitionContext,
): Transition {
  const child = new Draft(state, context);
  if (facts.task === 'apply' || facts.task === 'remove') {
    fail(child, facts.failureAfter(state.stored.status.failure));
    return child;
  }
  const failure = facts.failureAfter(state.retries.read);
  // A dry run that meets a conflict has lost a race. The child can still be read, so its edits do not go unseen.
  child.set({ retries: { ...state.retries, read: facts.isConflict ? undefined : failure } });
  child.dueBy(failure.retryAt);
  return child;
}

function recordHold(child: Draft, { hold, live, action }: Decision): void {
  if (!hold) return;
  const isNewValue = hold.value !== child.stored.status.hold?.value;
  const warning = isNewValue ? holdWarning(hold) : undefined;
  child.setStatus({ hold });
  if (warning) child.notices.push({ type: 'holdRefused', warning });

  if (!live || action.type === 'prune' || action.type === 'release' || !child.context.allowsHold) return;
  const from = live.metadata.annotations?.[HOLD_ANNOTATION];
  child.notices.push({ type: 'holdEnd', from, to: holdAnnotation(hold, from, child.context.now) });
}

/** Changes that the rules allow join the baseline, and some of them the history. */
function recordAllowedChanges(child: Draft, { decision, drift, baseline: before }: DecisionFacts): void {
  const { salt, rulesDigest, now } = child.context;
  if (drift ? drift.kept : isCountDue(child.stored.status, now)) countUnlisted(child, drift?.kept);
  if (drift?.allowed) recordAllowed(child, drift.allowed);
  if (decision.baseline) {
    child.baseline = decision.baseline;
    child.setStored({ digest: guardDigest(decision.baseline.object, salt) });
  }
  const baseline = decision.baseline ?? before;
  if (decision.findings && baseline) child.setStatus({ keeps: baseline.kept.length ? rulesDigest : undefined });
}

const PATHS_IN_ADVICE = 3;

function recordFindings(child: Draft, { changes, contested, irreversible = [] }: Drift, action: Action): void {
  recordIrreversible(child, irreversible);
  recordDrift(child, changes, child.stored.intent !== undefined);
  // A revert is blocked only for the object that refused it.
  if (child.stored.status.blocked?.digest !== child.state.seenDigest) child.setStatus({ blocked: undefined });

  const { ref, status } = child.stored;
  if (contested.length) {
    const target = { kind: ref.kind, name: ref.name };
    const rule = JSON.stringify(settlingRule(target, contested.slice(0, PATHS_IN_ADVICE), status));
    moveRecordTo(
      child,
      'contested',
      `${shortNameOf(ref)} keeps being edited; this allow rule would settle it: ${rule}`,
    );
  } else if (action.type === 'none' && !status.blocked) {
    moveRecordTo(child, 'open');
  }
}

/**
 * A revert lands, its outcome is lost, and the next revision drops the child. No apply will then finish that revert, so
 * what it has undone is closed now, before the removal's intent replaces its own.
 */
function closeUnfinishedRevert(child: Draft, { decision: { action }, drift }: DecisionFacts): void {
  const { intent, uid } = child.stored;
  if ((action.type !== 'prune' && action.type !== 'release') || !isApply(intent)) return;
  // An object with another UID is one that the write has created anew, so none of the recorded edits is on it.
  if (uid && action.live.metadata.uid !== uid) recordRevert(child, new Set());
  else if (drift) recordRevert(child, new Set(drift.changes.map(({ path }) => path)));
}

function recordAction(child: Draft, { task, decision: { action }, plural }: DecisionFacts): void {
  const { now, monotonicNow, writeWindowMs } = child.context;
  switch (action.type) {
    case 'none': {
      // The failure of an apply or a removal stands until that task is tried again. Any other was about the live object.
      const wasTried = task === 'apply' || task === 'remove' || child.state.wanted.type === 'guard';
      if (wasTried) child.setStatus({ failure: undefined });
      return child.dueBy(action.until ?? (task === 'apply' ? now + RECHECK_MS : undefined));
    }
    case 'awaitRollout':
      child.setStatus({ awaitsRollout: true, failure: undefined });
      // This decision has only recorded the child's edits. The next look guards it.
      return child.set({ isDirty: child.state.isDirty || child.stored.record !== undefined });
    case 'goLast':
      child.setStatus({ failure: undefined });
      return child.set({ wanted: { type: 'remove', isLast: true }, dueAt: undefined });
    case 'refuse':
      return fail(child, action.failure);
    case 'forget':
      return action.gone ? forgetAbsent(child) : forgetUnwritten(child, 'it was no longer ours to remove');
    default:
      child.setStored({ intent: intentOf(action, child.stored.intent, child.context.generation) });
      child.setStatus({ plural: child.stored.status.plural ?? plural });
      child.set({ intentUntil: monotonicNow + writeWindowMs });
  }
}

/** A leftover intent tells that our own release landed before its outcome was stored. */
function forgetUnwritten(child: Draft, why: string): void {
  const { intent, uid, status } = child.stored;
  if (intent?.type === 'release') forget(child, 'child.released');
  else forget(child, uid || status.overtaken ? 'child.forgotten' : undefined, why);
}

/**
 * An absent child stays in the inventory while an unanswered write could still arrive. Otherwise a create times out, the
 * next revision drops the child, the child is forgotten, and then the create lands and nothing ever prunes it.
 */
function forgetAbsent(child: Draft): void {
  const { intent } = child.stored;
  const { now, monotonicNow } = child.context;
  const leftMs = (child.state.intentUntil ?? 0) - monotonicNow;
  if (isApply(intent) && leftMs > 0) {
    const message = 'it is pruned once an unanswered write can no longer arrive';
    fail(child, { reason: 'Progressing', message, stalls: false, attempts: 1, retryAt: now + Math.ceil(leftMs) });
  } else if (intent?.type === 'prune') {
    forget(child, 'child.pruned');
  } else {
    forgetUnwritten(child, 'it was gone already');
  }
}

/** The child's leftover intent is that of an earlier write that may have landed. The new one must explain that write's effects too. */
function intentOf(write: Write, leftover: Intent | undefined, generation: number): Intent {
  if (write.type !== 'create' && write.type !== 'write') return { type: write.type };
  const earlierApply = isApply(leftover) ? leftover : undefined;
  // An unfinished update stays one, so that what it changed is never taken for drift.
  const followsUpdate = write.purpose === 'revert' && leftover !== undefined && leftover.type !== 'revert';
  const deletes = write.type === 'write' ? mayDelete(write.goal, write.live) : explainsAbsence(leftover);
  // An intent is sole while every write that may have landed had the same manifest.
  const isSole = !leftover || (earlierApply?.isSole && earlierApply.hash === write.hash);
  const managedFields = write.type === 'write' ? write.live.metadata.managedFields : undefined;
  const intent: Intent = {
    type: followsUpdate ? 'update' : write.purpose,
    hash: write.hash,
    isSole: isSole || undefined,
    mayDelete: deletes || undefined,
    managedFields: earlierApply?.managedFields ?? managedFields,
  };
  if (intent.type === 'revert') return intent;

  // The rest serves the write's entry, should it be overtaken.
  const firstTry = earlierApply?.hash === write.hash ? earlierApply : undefined;
  return {
    ...intent,
    generation: firstTry?.generation ?? generation,
    appliedAt: firstTry?.appliedAt ?? (write.type === 'write' ? appliedAtOf(write.live) : undefined),
    secretPaths: joinPaths(earlierApply?.secretPaths, write.origin?.secretPaths),
  };
}
