// For each child the gate gives a task, or says what the child waits for.
import type { Failure } from '@plumbline/model';
import { compareForApply, compareForRemoval, type Position } from './position';

/** What is done to a child besides guarding it. To `refresh` is to apply its baseline again. */
export type Task = 'apply' | 'remove' | 'refresh';

/** What the gate needs to know of one child. Times are in epoch milliseconds. */
export interface Candidate {
  readonly position: Position;
  readonly wanted: 'guard' | 'apply' | 'observe' | 'remove';
  readonly workspace: 'reachable' | 'unreachable' | 'gone';
  /** It has been written, or a write may have reached it. */
  readonly mayExist: boolean;
  readonly isPaused: boolean;
  readonly awaitsConfirmation: boolean;
  /** Its prune was put off for workloads that used it, and one of them has still not rolled out. */
  readonly isInUse: boolean;
  /** The revision has not reached it: an earlier wave, a hook or a dependency is outstanding. */
  readonly isHeldBack: boolean;
  /** A hook's run needs it applied or removed now, whatever the other children wait for. */
  readonly isOutOfOrder: boolean;
  readonly needsRefresh: boolean;
  /** Why its last apply or removal did not go through. */
  readonly failure?: Pick<Failure, 'reason' | 'retryAt' | 'attempts'>;
  /** Something has changed since that failure, so the next try need not wait. */
  readonly mayRetry: boolean;
  /** When its timer ends, if it has one. */
  readonly dueAt?: number;
  /** It is to be looked at whatever its timer says. */
  readonly isDirty: boolean;
}

/** What is left to do in a composition. Each list can be read more than once. */
export interface Backlog {
  readonly toApply: Iterable<Candidate>;
  readonly toRemove: Iterable<Candidate>;
  /** Parts of those two that have all of the first stage. Giving them spares the gate the rest. */
  readonly nextToApply?: Iterable<Candidate>;
  readonly nextToRemove?: Iterable<Candidate>;
  readonly failing: Iterable<Candidate>;
  /** Every object of the spec is rendered, so the children that are to be removed have really left it. */
  readonly isWhole: boolean;
  /** The composition is in observe mode, in which a child that leaves is only dropped from the inventory. */
  readonly onlyObserves: boolean;
}

export type Wait =
  /** Its workspace does not answer, so it cannot even be read. */
  | { readonly for: 'workspace' }
  | { readonly for: 'resume' }
  /** Its last try failed. Without `at`, only a change brings another. */
  | { readonly for: 'retry'; readonly at: number | undefined }
  /** It is part of a large prune that nobody has confirmed. */
  | { readonly for: 'confirmation' }
  /** The last look at it put its task off, as under a hold. An edit of it ends this wait early. */
  | { readonly for: 'timer'; readonly at: number }
  /** Pods may still need it. */
  | { readonly for: 'rollout' }
  /** An earlier wave, a hook or a dependency comes first. */
  | { readonly for: 'wave' }
  /** Children at an earlier position go first. */
  | { readonly for: 'stage'; readonly position: Position }
  /** Nothing is removed until all else is applied. */
  | { readonly for: 'applies' }
  /** It is as it should be. */
  | { readonly for: 'change' };

export type TaskOrWait =
  { readonly task: Task; readonly wait?: undefined } | { readonly task?: undefined; readonly wait: Wait };

/** So many tries of a child that is `Progressing` take some seconds, and later stages wait no longer. */
const AWAITED_ATTEMPTS = 6;

/**
 * Whether later stages wait for the child. They do not once it has failed or been put off, so that one child stops no other.
 * `Progressing` is at first no such failure: it only says that the server needs a moment.
 */
function isBeingApplied({ workspace, isPaused, isHeldBack, failure, dueAt }: Candidate): boolean {
  if (workspace !== 'reachable' || isPaused || isHeldBack) return false;
  return failure ? failure.reason === 'Progressing' && failure.attempts <= AWAITED_ATTEMPTS : dueAt === undefined;
}

/** Whether later stages wait for the child to go. A rollout may take days, and a hook may need them gone first. */
export const isBeingRemoved = ({ mayExist, isInUse, isHeldBack }: Candidate): boolean =>
  mayExist && !isInUse && !isHeldBack;

function earliest(
  candidates: Iterable<Candidate>,
  counts: (candidate: Candidate) => boolean,
  compare: (a: Position, b: Position) => number,
): Position | undefined {
  let first: Position | undefined;
  for (const candidate of candidates) {
    if (counts(candidate) && (!first || compare(candidate.position, first) < 0)) first = candidate.position;
  }
  return first;
}

function isAllApplied({ isWhole, toApply, failing }: Backlog): boolean {
  const [pending] = toApply;
  return isWhole && !pending && [...failing].every(({ wanted }) => wanted === 'remove');
}

/** Answers for one moment. It reads the backlog only when the order matters, so a revert costs the same at any size. */
export class Gate {
  private applying?: { stage: Position | undefined };
  private removing?: { isOpen: boolean; stage?: Position };

  constructor(
    private readonly backlog: Backlog,
    private readonly now: number,
  ) {}

  ask(child: Candidate): TaskOrWait {
    const { wanted, workspace, failure, dueAt } = child;
    const needsNoRequest = !child.mayExist || workspace === 'gone' || this.backlog.onlyObserves;
    if (wanted === 'remove' && needsNoRequest) return { task: 'remove' };

    if (workspace !== 'reachable') return { wait: { for: 'workspace' } };
    if (child.isPaused) return { wait: { for: 'resume' } };
    if (child.isHeldBack) return { wait: { for: 'wave' } };
    if (failure && !child.mayRetry && (failure.retryAt ?? Infinity) > this.now)
      return { wait: { for: 'retry', at: failure.retryAt } };
    if (child.awaitsConfirmation) return { wait: { for: 'confirmation' } };
    if (dueAt !== undefined && !failure && !child.isDirty) return { wait: { for: 'timer', at: dueAt } };

    if (wanted === 'apply') return this.askToApply(child);
    if (wanted === 'remove') return this.askToRemove(child);
    return child.needsRefresh ? { task: 'refresh' } : { wait: { for: 'change' } };
  }

  /** A stage opens once all before it have been tried. */
  private askToApply({ position, isOutOfOrder }: Candidate): TaskOrWait {
    if (isOutOfOrder) return { task: 'apply' };
    const { toApply, nextToApply = toApply } = this.backlog;
    this.applying ??= { stage: earliest(nextToApply, isBeingApplied, compareForApply) };
    const { stage } = this.applying;
    if (stage && compareForApply(stage, position) < 0) return { wait: { for: 'stage', position: stage } };
    return { task: 'apply' };
  }

  /** A stage opens only once all before it are gone, since what they depend on must outlast them. */
  private askToRemove({ position, isInUse, isOutOfOrder }: Candidate): TaskOrWait {
    if (isInUse) return { wait: { for: 'rollout' } };
    if (isOutOfOrder) return { task: 'remove' };
    const { toRemove, nextToRemove = toRemove } = this.backlog;
    this.removing ??= isAllApplied(this.backlog)
      ? { isOpen: true, stage: earliest(nextToRemove, isBeingRemoved, compareForRemoval) }
      : { isOpen: false };
    const { isOpen, stage } = this.removing;
    if (!isOpen) return { wait: { for: 'applies' } };
    if (stage && compareForRemoval(stage, position) < 0) return { wait: { for: 'stage', position: stage } };
    return { task: 'remove' };
  }
}
