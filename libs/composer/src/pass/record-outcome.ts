// Puts on record what came of a write, and clears its intent.
import { declaredEdits, guardDigest, outcomeOf, type Finding } from '@plumbline/drift';
import type { KubeError } from '@plumbline/kube';
import {
  fields,
  groupKindOf,
  inTurn,
  jsonEqual,
  printPath,
  refOf,
  shortNameOf,
  valueAt,
  type Failure,
  type HistoryDraft,
  type KubeObject,
} from '@plumbline/model';
import { ABSENT, changesOfApply, refusal, terminating, type StoredBaseline } from '@plumbline/planner';
import { positionOf } from '@plumbline/schedule';
import type { Outcome } from './carry-out';
import type { Child } from '../composition/child';
import { logFailure } from '../failure-log';
import { enterState, recordDeclared, recordRevert } from './drift-records';
import type { Pass } from './pass';
import type { Step } from './plan-batch';
import { fail, failureFor, forget, recordSighting, setDue, type Write } from './record-decision';

type Applying = Extract<Write, { type: 'create' | 'write' }>;
type Applied = Extract<Outcome, { type: 'applied' }>;

/** So many conflicts in a row are no race any more, and back off like any other failure. */
const QUICK_REDOS = 5;

const pathsOf = (findings: Finding[]): Set<string> => new Set(findings.map(({ path }) => printPath(path)));

function block(pass: Pass, child: Child, failure: Failure): void {
  child.stored.status.blocked = { ...failure, digest: child.seen ?? ABSENT };
  enterState(pass, child, 'blocked', failure.message);
  setDue(child, failure.retryAt);
}

function baselineAfter(
  write: Applying,
  { response, steps }: Applied,
): { baseline: StoredBaseline; standing: Finding[] } {
  const { origin } = write;
  if (write.type === 'create') {
    return {
      standing: [],
      baseline: { object: { ...response, status: undefined }, declared: write.object, kept: [], origin },
    };
  }
  const { standing, baseline } = outcomeOf(write.goal, steps!, response);
  return { standing, baseline: { ...baseline, origin } };
}

/** The history's entry for an apply, if it has one. */
async function entryOf(
  { subject }: Step,
  write: Applying,
  response: KubeObject,
): Promise<Pick<HistoryDraft, 'type' | 'changes'> | undefined> {
  if (write.purpose === 'revert') return undefined;
  if (write.type === 'create' || write.purpose === 'create') return { type: 'child.created' };
  // After an unfinished write the live object may be the new one already, so the baseline tells what it changed.
  const before = subject.child.intent && subject.baseline ? subject.baseline.object : write.live;
  const changes = await changesOfApply(before, response, write.goal.policy, write.origin, subject.baseline?.origin);
  if (write.purpose === 'adopt') return { type: 'child.adopted', changes };
  return changes.length ? { type: 'child.updated', changes } : undefined;
}

async function recordApplied(pass: Pass, step: Step, write: Applying, outcome: Applied): Promise<void> {
  const { child, subject } = step;
  const { stored } = child;
  const { response } = outcome;
  const entry = await entryOf(step, write, response);
  const { baseline, standing } = await inTurn(() => baselineAfter(write, outcome));
  const digest = guardDigest(baseline.object, pass.home.salt);
  const isAsStored =
    digest === stored.digest &&
    write.purpose === 'revert' &&
    jsonEqual(baseline.kept as [], subject.baseline?.kept as []);
  if (!isAsStored) pass.ledger.storeBaseline(child, baseline);

  Object.assign(stored, {
    ref: refOf(response),
    uid: response.metadata.uid,
    appliedHash: write.hash,
    digest,
    intent: undefined,
  });
  child.intentUntil = undefined;
  Object.assign(stored.status, {
    blocked: undefined,
    wasObserved: undefined,
    keeps: baseline.kept.length ? pass.goal.rules.serviceDigest : undefined,
    depth: write.origin?.depth,
    plural: child.target.connection.discovery.pluralOf(stored.ref),
    expires:
      (groupKindOf(response) === 'Job.batch' &&
        valueAt(response, fields('spec', 'ttlSecondsAfterFinished')) !== undefined &&
        valueAt(response, fields('spec', 'suspend')) !== true) ||
      undefined,
  });
  if (child.desired?.hash === write.hash) {
    child.desired = undefined;
    stored.status.stays = undefined;
  }
  if (!child.desired && !child.leaving) stored.status.failure = undefined;
  if (pass.children.keepsObjects) child.current = { ...baseline.object, status: response.status };
  child.dueAt = undefined;
  child.watch();
  recordSighting(pass, child, response, standing.length ? undefined : digest);
  if (entry) pass.ledger.note({ ...entry, child: child.ref, ...pass.goal.authorship });

  if (write.type === 'write') recordDeclared(pass, child, pathsOf(declaredEdits(write.goal, response)));
  recordRevert(pass, child, pathsOf(standing));
  const spared = new Set(write.type === 'write' ? write.goal.spare : []);
  if (standing.some((one) => !spared.has(one))) {
    block(pass, child, refusal('RevertBlocked', 'the server took the apply, but the edit is still there'));
  } else if (standing.length) {
    pass.children.dirty.add(child); // The next look sets the timer of what was spared.
  }
  if (positionOf(stored.ref).tier === 'prerequisite') retryThoseWaitingForIt(pass);
}

function retryThoseWaitingForIt({ children }: Pass): void {
  for (const child of children.sets.failing) {
    child.mayRetry ||= ['NamespaceNotFound', 'KindNotFound'].includes(child.stored.status.failure?.reason ?? '');
  }
}

/** Where a child that waits to be pruned may hold what its successor needs, such as a node port. */
function blockerHint({ children }: Pass, { stored }: Child, error: KubeError): string {
  if (
    !error.causes.some(
      ({ message, reason }) => reason === 'FieldValueDuplicate' || /already (allocated|in use)/.test(message),
    )
  )
    return '';
  const names = [...children.sets.leaving]
    .filter((other) => other.stored.ref.kind === stored.ref.kind)
    .map((other) => shortNameOf(other.stored.ref));
  return names.length
    ? `; it may be held by ${names.slice(0, 5).join(', ')}, which is pruned only after this applies: drop that in a revision of its own`
    : '';
}

function logWrite(pass: Pass, step: Step, error: KubeError, live: KubeObject | undefined): void {
  const { site, settings } = pass.home;
  const child = shortNameOf(step.child.stored.ref);
  const subject = { tenant: site.tenant, workspace: site.name, composition: pass.header.name, child };
  // A failure's message is redacted, and the error's own is not.
  logFailure(
    settings.log,
    subject,
    'a write to a child failed',
    error,
    () => failureFor(pass, step, error, undefined, live).message,
  );
}

function recordFailure(pass: Pass, step: Step, write: Write, error: KubeError): void {
  const { child, subject } = step;
  const { status, record } = child.stored;
  const live = 'live' in write ? write.live : undefined;
  logWrite(pass, step, error, live);
  if (error.type === 'conflict' && ++child.conflicts <= QUICK_REDOS) {
    child.mayRetry = true;
    pass.children.dirty.add(child);
  } else if (subject.task === 'apply' || subject.task === 'remove') {
    const failure = failureFor(pass, step, error, status.failure, live);
    fail(child, { ...failure, message: failure.message + blockerHint(pass, child, error) });
    // The edit that came with a refused revision is still to be reverted, to the manifest before it.
    if (record && error.type === 'permanent') pass.children.dirty.add(child);
  } else if (error.type === 'permanent' && record) {
    block(pass, child, failureFor(pass, step, error, status.blocked, live));
  } else {
    const failure = failureFor(pass, step, error, child.retries, live);
    child.retries = failure;
    setDue(child, failure.retryAt);
  }
}

export async function recordOutcome(pass: Pass, step: Step, write: Write, outcome: Outcome): Promise<void> {
  const { child, subject } = step;
  const { stored } = child;
  pass.ledger.store(child);
  if (outcome.type !== 'failed' || !outcome.error.mayStillLand) child.intentUntil = step.intentUntil;
  if (outcome.type !== 'failed') Object.assign(child, { conflicts: 0, retries: undefined });
  switch (outcome.type) {
    case 'applied':
      return recordApplied(pass, step, write as Applying, outcome);
    case 'released':
      return forget(pass, child, 'child.released', write.type === 'release' ? write.cause : undefined);
    case 'deleted':
      if (!outcome.left) return forget(pass, child, 'child.pruned');
      recordSighting(pass, child, outcome.left);
      return fail(child, terminating(outcome.left, 'prune').failure);
    case 'redo':
      if (!outcome.touched) stored.intent = subject.child.intent;
      child.mayRetry = true;
      pass.children.dirty.add(child);
      return;
    case 'failed':
      if (!outcome.touched) stored.intent = subject.child.intent;
      return recordFailure(pass, step, write, outcome.error);
  }
}
