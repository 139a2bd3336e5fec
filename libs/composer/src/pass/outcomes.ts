// The second half of a batch: send each write, and put what came of it on record.
import { guardDigest } from '@plumbline/drift';
import { causeOfSlowness, KubeError } from '@plumbline/kube';
import { fieldOf, inTurn, shortNameOf, type KubeObject } from '@plumbline/model';
import { isApply, waitUntilGone } from '@plumbline/planner';
import { positionOf } from '@plumbline/schedule';
import { appliedOf } from '../child/applied';
import type { Write } from '../child/write';
import { prerequisiteApplied } from '../child/retried';
import type { Entry } from '../child/transition';
import { usesDroppedBy, written, type WriteResult } from '../child/written';
import { logFailure, logSubjectOf, type LogSubject } from '../failure-log';
import type { Child } from '../inventory/child';
import type { UnitOfWork } from '../inventory/unit-of-work';
import { inSpan } from '../telemetry';
import { inWindow } from '../workspace/write-window';
import { transitionContextOf, type PassContext } from './context';
import { createIn } from './creating';
import { followersOf, tellFollowers } from './followers';
import { noteOutcome } from './looks';
import { setIntentEnd, type Renewals } from './renewals';
import { failureAfterOf, type Step } from './step';
import { carryOut, TooLate, type Outcome, type Writing } from './writer';

/** A write that takes this long is logged, even if it succeeds. */
const NOTABLY_SLOW_MS = 5000;

/** `intendedAt` is when the intent was set, on the monotonic clock, and `recording` is its commit. */
export async function sendWrite(
  pass: PassContext,
  { child, subject, earlierIntentUntil = 0 }: Step,
  write: Write,
  { intendedAt, recording }: { intendedAt: number; recording: Promise<void> },
  renewals: Renewals,
): Promise<Outcome> {
  const { home, inventory } = pass;
  const { connection } = child.target;
  const { ref, intent, record } = child.state.stored;
  if (record) home.events.postpone();
  // The watch starts before the write, so that no edit after it is missed. A kind that is still to come cannot be watched.
  if (!child.watch.informer && (await connection.discovery.find(ref.apiVersion, ref.kind).catch(() => undefined)))
    inventory.startWatch(child);

  const writing: Omit<Writing, 'options'> = {
    context: pass.composition,
    subject,
    connection,
    create: (object, options) => createIn(pass, child.target, object, options),
    digestOf: (object) => guardDigest(object, home.salt),
    managedFields: isApply(intent) ? intent.managedFields : undefined,
  };
  const name = write.type === 'create' || write.type === 'write' ? 'apply' : write.type;
  const window = {
    home,
    target: child.target,
    openedAt: intendedAt,
    recording,
    renew: () => renewals.renew(child),
    tooLate: () => new TooLate(),
    onEnded: (landsBy: number) => setIntentEnd(pass, child, Math.max(landsBy, earlierIntentUntil)),
  };
  const beganAt = performance.now();
  const outcome = await inSpan(name, { 'k8s.kind': ref.kind, 'k8s.name': ref.name }, () =>
    inWindow(window, (options) => carryOut({ options, ...writing }, write)),
  );
  const tookMs = performance.now() - beganAt;
  if (tookMs > NOTABLY_SLOW_MS && outcome.type !== 'failed' && outcome.type !== 'interrupted')
    void reportSlowness(pass, child, tookMs);
  return outcome;
}

function logSubjectOfChild({ home, header }: PassContext, child: Child): LogSubject {
  return { ...logSubjectOf(home.workspace), composition: header.name, child: shortNameOf(child.state.stored.ref) };
}

async function reportSlowness(pass: PassContext, child: Child, tookMs: number): Promise<void> {
  const cause = await causeOfSlowness(child.target.connection, child.state.stored.ref);
  const slowness = new KubeError('Timeout', `it took ${Math.round(tookMs / 1000)} s; ${cause}`);
  logFailure(pass.home.settings.log, logSubjectOfChild(pass, child), 'a write to a child was slow', slowness);
}

/** Applies the transition for one outcome. Its baseline, its closed record and its history go into `unit`. */
export async function recordOutcome(
  pass: PassContext,
  step: Step,
  write: Write,
  outcome: Outcome,
  unit: UnitOfWork,
): Promise<void> {
  const { inventory } = pass;
  const { child, earlierIntentUntil, subject } = step;
  if (outcome.type === 'failed') reportFailure(pass, step, write, outcome.error);
  const result = await inTurn(() => resultOf(pass, step, write, outcome));
  const earlier = { intent: subject.child.intent, until: earlierIntentUntil };
  const facts = { task: subject.task, earlier, result };
  const transition = await inTurn(() =>
    inventory.apply(child, unit, (state) => written(state, facts, transitionContextOf(pass))),
  );
  noteOutcome(pass, step, transition, unit);

  if (result.type === 'terminating') child.watch.noteContact(result.live);
  if (result.type !== 'applied') return;
  inventory.startWatch(child);
  child.watch.noteContact(result.response);
  const { status, metadata } = result.response;
  if (result.entry && hasChanged(result.entry))
    pass.waves.noteApplied(child, fieldOf(status, 'observedGeneration') === metadata.generation);
  const followers = followersOf(pass, child);
  if (!followers.length) return;
  // Once the new baseline is stored, nothing else remembers the old template.
  for (const follower of tellFollowers(pass, followers, result.response, usesDroppedBy(result))) unit.save(follower);
}

/** Where a batch has applied a Namespace or a CRD, the children that failed for want of one need not wait for their timers. */
export function retryDependents({ inventory }: PassContext, outcomes: Outcome[]): void {
  if (outcomes.some((one) => one.type === 'applied' && positionOf(one.response).tier === 'prerequisite'))
    inventory.updateEach(inventory.sets.failing, prerequisiteApplied);
}

const hasChanged = ({ type, changes }: Entry): boolean => type !== 'child.updated' || changes?.length !== 0;

const liveOf = (write: Write): KubeObject | undefined => ('live' in write ? write.live : undefined);

async function resultOf(pass: PassContext, step: Step, write: Write, outcome: Outcome): Promise<WriteResult> {
  switch (outcome.type) {
    case 'applied':
      return appliedOf(
        step.subject,
        outcome,
        step.child.target.connection.discovery.pluralOf(outcome.response),
        pass.revision.rules,
        step.child.state.stored.status.overtaken,
      );
    case 'deleted':
      if (!outcome.left) return { type: 'pruned' };
      return { type: 'terminating', live: outcome.left, failure: waitUntilGone(outcome.left, 'prune').failure };
    case 'failed': {
      const failureAfter = failureAfterOf(pass, step, outcome.error, liveOf(write));
      return { ...outcome, failureAfter, hint: hintAtPredecessor(pass, step, outcome.error) };
    }
    default:
      return outcome;
  }
}

function reportFailure(pass: PassContext, step: Step, write: Write, error: KubeError): void {
  if (error.isOutage) step.child.target.suspect();
  // The error's own message may quote a secret, and a failure's is redacted.
  const cause = (): string => failureAfterOf(pass, step, error, liveOf(write))(undefined).message;
  logFailure(pass.home.settings.log, logSubjectOfChild(pass, step.child), 'a write to a child failed', error, cause);
}

/** A child that waits to be pruned may be using what its successor needs, such as a node port. Each then waits for the other. */
function hintAtPredecessor({ inventory }: PassContext, { subject }: Step, error: KubeError): string {
  const isInUse = error.causes.some(
    ({ message, reason }) => reason === 'FieldValueDuplicate' || /already (allocated|in use)/.test(message),
  );
  if (!isInUse) return '';
  const leaving = [...inventory.sets.toRemove].map(({ state }) => state.stored.ref);
  const names = leaving.filter(({ kind }) => kind === subject.child.ref.kind).map(shortNameOf);
  if (!names.length) return '';
  return `; it may be held by ${names.slice(0, 5).join(', ')}, which is pruned only after this applies: drop that in a revision of its own`;
}
