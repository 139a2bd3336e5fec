// Chooses the children of a batch, by asking the schedule's gate. Nothing here changes a child.
import type { UsersOf } from '@plumbline/planner';
import {
  compareForApply,
  compareForRemoval,
  Gate,
  isBeingRemoved,
  WAVE,
  type Candidate,
  type Position,
  type Task,
  type TaskOrWait,
} from '@plumbline/schedule';
import { awaitsRollout, goesLast, isLeaving, isOutOfOrder, mayExist, positionOfChild } from '../child/state';
import type { Child } from '../inventory/child';
import { isPaused, type PassContext } from './context';
import { sharesTemplate } from './followers';
import { mayLosePullSecrets } from './pull-secrets';

const BATCH_SIZE = 128;
/** Comparing occupies the event loop, and recording locks the tenant's history. A storm of edits must leave others their turns. */
const DIRTY_BATCH_SIZE = 32;

export interface Assignment {
  readonly child: Child;
  /** Without one, the child is only guarded. */
  readonly task: Task | undefined;
}

function workspaceOf({ target }: Child): Candidate['workspace'] {
  if (target.isGone) return 'gone';
  return target.isReachable ? 'reachable' : 'unreachable';
}

export function isInUse(usersOf: UsersOf, { state }: Child): boolean {
  return awaitsRollout(state) && usersOf(state.stored).length > 0;
}

function candidateOf(pass: PassContext, usersOf: UsersOf, child: Child): Candidate {
  const { stored, wanted, needsRefresh, mayRetry, dueAt, isDirty } = child.state;
  const { failure } = stored.status;
  const awaitsConfirmation = stored.status.awaitsConfirmation === true && !isOutOfOrder(child.state);
  // Those that go last are asked together, and all but one are put off again. If that one has to wait, it falls back to its
  // kind's stage, which keeps the others from being asked without end.
  const isLast = goesLast(child.state) && !failure && !awaitsConfirmation && dueAt === undefined;
  return {
    position: isLast ? { wave: WAVE.start, tier: 'ownAccess', depth: 0 } : positionOfChild(child.state),
    wanted: wanted.type,
    workspace: workspaceOf(child),
    mayExist: mayExist(child.state),
    isPaused: isPaused(pass, child),
    awaitsConfirmation,
    isInUse: isInUse(usersOf, child),
    isHeldBack: pass.waves.isHeldBack(child),
    isOutOfOrder: isOutOfOrder(child.state),
    needsRefresh,
    failure,
    mayRetry,
    dueAt,
    isDirty,
  };
}

/** The children that leave, up to the end of the first stage that later ones wait for. A few are simply all asked. */
function* nextToRemove(pass: PassContext): Iterable<Child> {
  const { toRemove, disposed } = pass.inventory.sets;
  if (pass.waves.holdsRemovals) return yield* disposed;
  if (toRemove.size <= BATCH_SIZE) return yield* toRemove;
  yield* disposed;
  const usersOf = pass.inventory.users();
  let stage: Position | undefined;
  for (const child of pass.waves.inRemovalOrder()) {
    const candidate = candidateOf(pass, usersOf, child);
    const isInStage = !disposed.has(child) && !goesLast(child.state);
    if (stage && isInStage && compareForRemoval(stage, candidate.position) < 0) return;
    if (isInStage && isBeingRemoved(candidate)) stage ??= candidate.position;
    if (!disposed.has(child)) yield child;
  }
}

/** Asks the gate about a child, as of now. */
export function gateOf(pass: PassContext): (child: Child) => TaskOrWait {
  const { sets } = pass.inventory;
  const { isWhole, onlyObserves } = pass.revision;
  const usersOf = pass.inventory.users();
  const candidatesIn = (children: () => Iterable<Child>): Iterable<Candidate> => ({
    *[Symbol.iterator]() {
      for (const child of children()) yield candidateOf(pass, usersOf, child);
    },
  });
  const backlog = {
    toApply: candidatesIn(() => sets.toApply),
    toRemove: candidatesIn(() => sets.toRemove),
    nextToApply: candidatesIn(() => pass.waves.nextToApply()),
    nextToRemove: candidatesIn(() => nextToRemove(pass)),
    failing: candidatesIn(() => sets.failing),
    isWhole,
    onlyObserves,
  };
  const gate = new Gate(backlog, Date.now());
  return (child) => gate.ask(candidateOf(pass, usersOf, child));
}

function take(
  pass: PassContext,
  from: Iterable<Child>,
  most: number,
  isWanted: (child: Child, answer: TaskOrWait) => boolean,
): Assignment[] {
  let ask: ReturnType<typeof gateOf> | undefined;
  const batch: Assignment[] = [];
  for (const child of from) {
    ask ??= gateOf(pass);
    const answer = ask(child);
    if (isWanted(child, answer)) batch.push({ child, task: answer.task });
    // Those that go last share a batch, since only the planner can tell whose turn it is.
    if (batch.length >= most && !goesLast(child.state)) break;
  }
  return batch;
}

/** A dirty child is looked at whatever its task waits for, so a revert never waits for a stage, a retry or a confirmation. */
const canBeRead = (_: Child, { wait }: TaskOrWait): boolean => wait?.for !== 'workspace';
const hasTask = (_: Child, { task }: TaskOrWait): boolean => task !== undefined;

/** An account's removal shows which pods have its pull Secrets, so no Secret is removed in an earlier batch than that. */
function withLeavingAccounts(pass: PassContext, batch: Assignment[]): Assignment[] {
  if (!batch.some(({ child, task }) => task === 'remove' && child.state.stored.ref.kind === 'Secret')) return batch;
  const taken = new Set(batch.map(({ child }) => child));
  const isDue = (child: Child, answer: TaskOrWait): boolean =>
    mayLosePullSecrets(child) && hasTask(child, answer) && !taken.has(child);
  return [...batch, ...take(pass, pass.inventory.sets.toRemove, Infinity, isDue)];
}

/** Dirty children come first, then those that are to be applied, then those that are to be removed. */
export function selectBatch(pass: PassContext, most = BATCH_SIZE): Assignment[] {
  const looks = take(pass, pass.inventory.sets.dirty, Math.min(most, DIRTY_BATCH_SIZE), canBeRead);
  if (looks.length) return withLeavingAccounts(pass, looks);
  const applies = take(pass, pass.waves.nextToApply(), most, hasTask);
  return applies.length ? applies : withLeavingAccounts(pass, take(pass, nextToRemove(pass), most, hasTask));
}

/** The children of each batch that is running. */
type Running = readonly ReadonlySet<Child>[];

/**
 * Whether the child can have a batch beside those which are running. A removal waits for the next pass, because all that comes
 * before it must be stored by then. So does the apply of an account, which `notePullSecrets` must come before.
 */
function mayJoin(pass: PassContext, running: Running, child: Child, { task }: TaskOrWait): boolean {
  if (isLeaving(child.state) || (task === 'apply' && mayLosePullSecrets(child))) return false;
  return running.every((children) => !children.has(child) && !sharesTemplate(pass, child, children));
}

/** The children that a watch has shown to be edited, for a further batch of the pass. */
export function selectEdits(pass: PassContext, running: Running): Assignment[] {
  const isEdit = (child: Child, answer: TaskOrWait): boolean =>
    child.watch.editedSince !== undefined && mayJoin(pass, running, child, answer) && canBeRead(child, answer);
  return take(pass, pass.inventory.sets.dirty, DIRTY_BATCH_SIZE, isEdit);
}

/** Where the batch is full of applies, and so may have left some of their stage. */
export function unfinishedStageOf(batch: Assignment[]): Position | undefined {
  const last = batch.at(BATCH_SIZE - 1);
  return last?.task === 'apply' ? positionOfChild(last.child.state) : undefined;
}

/** More applies of one stage, for a further batch of the pass. The next stage waits until all outcomes of this one are stored. */
export function selectApplies(pass: PassContext, running: Running, stage: Position): Assignment[] {
  const isNext = (child: Child, answer: TaskOrWait): boolean =>
    answer.task === 'apply' &&
    !compareForApply(positionOfChild(child.state), stage) &&
    mayJoin(pass, running, child, answer);
  return take(pass, pass.waves.nextToApply(), BATCH_SIZE, isNext);
}
