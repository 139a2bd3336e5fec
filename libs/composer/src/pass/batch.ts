// Chooses the children of one batch: drift first, then what is to be applied, then what is to leave.
import { Gate, positionOf, type Candidate, type Task } from '@plumbline/schedule';
import type { Child } from '../composition/child';
import type { Pass } from './pass';

const BATCH_SIZE = 128;
/** Comparing holds the event loop, and recording the tenant's history head: a storm must leave others their turns. */
const DIRTY_BATCH_SIZE = 32;

export interface Assignment {
  child: Child;
  task?: Task;
}

type Selecting = Pick<Pass, 'home' | 'header' | 'children' | 'goal'>;

export function isPaused({ header, home }: Pick<Pass, 'header' | 'home'>, child: Child): boolean {
  return header.paused || header.pausedWorkspaces.some((id) => id === child.target.id || id === home.site.id);
}

function candidateOf(pass: Selecting, child: Child): Candidate {
  const { stored, target, leaving, desired, dueAt, mayRetry, needsRefresh } = child;
  const { depth, observed, failure, awaitsConfirmation = false } = stored.status;
  return {
    position: positionOf(stored.ref, depth),
    wanted: leaving ? 'remove' : !desired ? 'guard' : observed ? 'observe' : 'apply',
    workspace: target.isGone ? 'gone' : target.isReachable ? 'reachable' : 'unreachable',
    mayExist: Boolean(stored.uid ?? stored.intent),
    isPaused: isPaused(pass, child),
    isDirty: pass.children.dirty.has(child),
    awaitsConfirmation,
    needsRefresh,
    failure,
    mayRetry,
    dueAt,
  };
}

function take(
  pass: Selecting,
  from: Set<Child>,
  most: number,
  wants: (assignment: Assignment) => unknown,
): Assignment[] {
  const { pending, leaving, failing } = pass.children.sets;
  const listOf = (children: Set<Child>): Iterable<Candidate> => ({
    *[Symbol.iterator]() {
      for (const child of children) yield candidateOf(pass, child);
    },
  });
  const { isWhole, spec } = pass.goal;
  const lists = { toApply: listOf(pending), toRemove: listOf(leaving), failing: listOf(failing) };
  const gate = new Gate({ ...lists, isWhole, onlyObserves: spec.mode === 'observe' }, Date.now());
  const batch: Assignment[] = [];
  for (const child of from) {
    const { task, wait } = gate.turnOf(candidateOf(pass, child));
    if (wait?.for !== 'workspace' && wants({ child, task })) batch.push({ child, task });
    if (batch.length === most) break;
  }
  return batch;
}

export function selectBatch(pass: Selecting, most = BATCH_SIZE): Assignment[] {
  const { dirty, sets } = pass.children;
  const now = Date.now();
  for (const child of sets.timed) if (child.dueAt! <= now) dirty.add(child);
  const drift = take(pass, dirty, Math.min(most, DIRTY_BATCH_SIZE), () => true);
  if (drift.length) return drift;
  const isDue = ({ task }: Assignment): unknown => task;
  const applies = take(pass, sets.pending, most, isDue);
  return applies.length ? applies : take(pass, sets.leaving, most, isDue);
}

/** Only children that a watch has shown to be edited. */
export function selectEdits(pass: Selecting, isFree: (child: Child) => boolean): Assignment[] {
  return take(
    pass,
    pass.children.dirty,
    DIRTY_BATCH_SIZE,
    ({ child }) => child.editedAt !== undefined && isFree(child),
  );
}
