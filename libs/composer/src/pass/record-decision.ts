// Puts what the planner found on record, and the intent of the write that it asks for.
import { guardDigest, holdAnnotation, holdWarning, settlingRule, undo } from '@plumbline/drift';
import { KubeError, REQUEST_TIMEOUT_MS } from '@plumbline/kube';
import {
  HOLD_ANNOTATION,
  isCustomKind,
  shortNameOf,
  WORKSPACE_LABEL,
  type ExactChange,
  type Failure,
  type Hold,
  type Intent,
  type KubeObject,
} from '@plumbline/model';
import { ABSENT, failureOf, publicChanges, RECHECK_MS, unreadinessOf } from '@plumbline/planner';
import { explainsAbsence, mayDelete } from '@plumbline/planner';
import type { Action, Decision, Subject } from '@plumbline/planner';
import type { Child } from '../composition/child';
import { enterState, recordDrift, resolveDrift } from './drift-records';
import type { Pass } from './pass';
import type { Step } from './plan-batch';

/** A write starts within this of its intent, or not at all. */
export const START_WINDOW_MS = 10_000;

export type Write = Extract<Action, { type: 'create' | 'write' | 'prune' | 'release' }>;

export function writeOf({ decision }: Step): Write | undefined {
  const action = decision instanceof KubeError ? undefined : decision.action;
  return action?.type === 'none' || action?.type === 'forget' || action?.type === 'refuse' ? undefined : action;
}

export function setDue(child: Child, at: number | undefined): void {
  if (at !== undefined) child.dueAt = Math.min(at, child.dueAt ?? Infinity);
}

/** A look at a child takes its timer, which a failure that still stands needs back. */
export function keepRetry(child: Child): void {
  const { retryAt = 0 } = child.stored.status.failure ?? {};
  if (retryAt > Date.now()) setDue(child, retryAt);
}

export function fail(child: Child, failure: Failure): void {
  child.stored.status.failure = { ...failure, hash: child.desired?.hash };
  setDue(child, failure.retryAt);
}

export function failureFor(
  { goal }: Pass,
  { child, subject }: Step,
  error: KubeError,
  earlier: Failure | undefined,
  live?: KubeObject,
): Failure {
  if (error.isOutage) child.target.suspect();
  const { desired, baseline } = subject;
  return failureOf(error, {
    objects: [desired?.object, baseline?.declared, live],
    secretPaths: [desired?.origin, baseline?.origin].flatMap((origin) => origin?.secretPaths ?? []),
    schemaMayLag:
      subject.task === 'apply' &&
      (goal.definesKindOf(child) || (error.reason === 'SchemaMismatch' && isCustomKind(child.stored.ref))),
    earlier,
  });
}

/** Takes in a state of the child that was read or written. */
export function recordSighting(
  { home, children }: Pass,
  child: Child,
  live: KubeObject | undefined,
  digest = live ? guardDigest(live, home.salt) : ABSENT,
): void {
  const { status } = child.stored;
  child.saw(live, digest);
  if (!child.isGuarded) return;
  const hasExpired = status.expires && (!live || live.metadata.deletionTimestamp);
  status.unready =
    live && !hasExpired
      ? unreadinessOf(live)
      : hasExpired
        ? undefined
        : { message: 'it does not exist', failed: false };
  // The watch cannot show what becomes of a child that has lost our label.
  const isOutOfSight = !status.observed && !hasExpired && live?.metadata.labels?.[WORKSPACE_LABEL] !== home.site.id;
  if (isOutOfSight) setDue(child, Date.now() + RECHECK_MS);
  children.objectsChanged ||= children.keepsObjects;
}

export function forget(pass: Pass, child: Child, type?: 'child.pruned' | 'child.released', message?: string): void {
  const { children, ledger, goal } = pass;
  resolveDrift(pass, child, 'the child has left the composition');
  if (type) ledger.note({ type, child: child.ref, message, ...goal.authorship });
  ledger.remove(child);
  children.remove(child);
}

interface Drift {
  changes: ExactChange[];
  contested: ExactChange[];
}

/** Undefined where the child was not compared. */
async function driftOf({ child, baseline, desired }: Subject, decision: Decision): Promise<Drift | undefined> {
  const { live, findings } = decision;
  if (!findings) return undefined;
  const changes = await publicChanges(findings, {
    kind: child.ref.kind,
    objects: [live, baseline?.object, desired?.object],
    origins: [baseline?.origin, desired?.origin],
  });
  const contested = new Set(decision.contested);
  return { changes, contested: changes.filter((_, index) => contested.has(findings[index]!)) };
}

function recordFindings(pass: Pass, { child, subject }: Step, { changes, contested }: Drift, action: Action): void {
  const { ref, status } = child.stored;
  recordDrift(pass, child, changes, subject.child.intent !== undefined);
  if (status.blocked?.digest !== child.seen) status.blocked = undefined;
  if (contested.length) {
    const rule = settlingRule(ref.kind, ref.name, contested, status.contests);
    enterState(
      pass,
      child,
      'contested',
      `${shortNameOf(ref)} keeps being edited; this allow rule would settle it: ${rule}`,
    );
  } else if (action.type === 'none' && !status.blocked) {
    enterState(pass, child, 'open');
  }
}

function recordHold({ home, header, ledger }: Pass, child: Child, hold: Hold): void {
  const { status, ref } = child.stored;
  const warning = hold.value !== status.hold?.value && holdWarning(hold);
  status.hold = hold;
  if (!warning) return;
  const event = { target: child.target, compositionId: header.id, child: child.ref, count: 1, at: Date.now() };
  ledger.onCommit(() =>
    home.events.add({ ...event, reason: 'HoldRefused', message: `${shortNameOf(ref)}: ${warning}` }),
  );
}

function showHold({ home, header, goal, ledger }: Pass, child: Child, { hold, live, action }: Decision): void {
  const isLeaving = action.type === 'prune' || action.type === 'release';
  if (!hold || !live || isLeaving || goal.rules.drift?.allowHold === false) return;
  const from = live.metadata.annotations?.[HOLD_ANNOTATION];
  const to = holdAnnotation(hold, from, Date.now());
  const rewrite = { target: child.target, compositionId: header.id, child: child.ref, from, to };
  ledger.onCommit(() => home.holdAnnotations.set(rewrite));
}

function intentOf(write: Write, leftover: Intent | undefined): Intent {
  if (write.type !== 'create' && write.type !== 'write') return { type: write.type };
  const original = leftover && 'managedFields' in leftover ? leftover.managedFields : undefined;
  // An unfinished update stays one, so that what it changed is never taken for drift.
  const type = write.purpose === 'revert' && leftover && leftover.type !== 'revert' ? 'update' : write.purpose;
  const deletes = write.type === 'write' ? mayDelete(write.goal, write.live) : explainsAbsence(leftover);
  const isSole = !leftover || ('hash' in leftover && leftover.isSole && leftover.hash === write.hash);
  return {
    type,
    hash: write.hash,
    isSole: isSole || undefined,
    mayDelete: deletes || undefined,
    managedFields: original ?? (write.type === 'write' ? write.live.metadata.managedFields : undefined),
  };
}

/** A child that is absent now stays in the inventory for as long as an unanswered write could still create it. */
function awaitsLateWrite(child: Child): boolean {
  const { intentUntil = 0, stored } = child;
  const leftMs = intentUntil - performance.now();
  if (leftMs <= 0 || !stored.intent || !('hash' in stored.intent)) return false;
  const message = 'it is pruned once an unanswered write can no longer arrive';
  fail(child, { reason: 'Progressing', message, stalls: false, attempts: 1, retryAt: Date.now() + Math.ceil(leftMs) });
  child.watch();
  return true;
}

function recordAction(pass: Pass, step: Step, action: Action): void {
  const { child, subject } = step;
  const { stored } = child;
  // A failed apply or removal stands until its next try. Any other failure was about what has just been seen.
  if (subject.task === 'apply' || subject.task === 'remove' || !(child.desired || child.leaving)) {
    if (action.type === 'none') stored.status.failure = undefined;
  }
  switch (action.type) {
    case 'none':
      return setDue(child, action.until ?? (subject.task === 'apply' ? Date.now() + RECHECK_MS : undefined));
    case 'refuse':
      return fail(child, action.failure);
    case 'forget': {
      if (action.gone && awaitsLateWrite(child)) return;
      const ours = action.gone && stored.intent?.type === 'prune' ? 'child.pruned' : undefined;
      return forget(pass, child, ours ?? (stored.intent?.type === 'release' ? 'child.released' : undefined));
    }
    default:
      stored.intent = intentOf(action, stored.intent);
      stored.status.plural ??= child.target.connection.discovery.pluralOf(stored.ref);
      child.intentUntil = performance.now() + START_WINDOW_MS + REQUEST_TIMEOUT_MS;
      pass.ledger.intend(child);
  }
}

export async function recordDecision(pass: Pass, step: Step): Promise<void> {
  const { child, subject, decision } = step;
  const { stored } = child;
  if (decision instanceof KubeError) {
    const isTask = subject.task === 'apply' || subject.task === 'remove';
    const failure = failureFor(pass, step, decision, isTask ? stored.status.failure : child.setback);
    if (isTask) fail(child, failure);
    else child.setback = decision.type === 'conflict' ? undefined : failure;
    return setDue(child, failure.retryAt);
  }

  const { live, findings, baseline, hold, action } = decision;
  const drift = await driftOf(subject, decision);
  child.setback = undefined;
  if (live || findings) recordSighting(pass, child, live);
  if (hold) recordHold(pass, child, hold);
  showHold(pass, child, decision);
  if (pass.children.keepsObjects && findings)
    child.current = live ? undo(live, findings) : (child.current ?? subject.baseline?.object);
  if (baseline) {
    stored.digest = guardDigest(baseline.object, pass.home.salt);
    pass.ledger.storeBaseline(child, baseline);
  }
  const judged = findings && (baseline ?? subject.baseline);
  if (judged) stored.status.keeps = judged.kept.length ? pass.goal.rules.serviceDigest : undefined;
  if (drift) recordFindings(pass, step, drift, action);
  recordAction(pass, step, action);
}
