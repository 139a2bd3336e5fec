// Chooses the children of one batch: drift first, then what is to be applied, then what is to leave.
import { removalWave, type Subject } from '@plumbline/planner';
import { applyStageOf } from '@plumbline/render';
import type { Child } from '../composition/child';
import type { Pass } from './pass';

const BATCH_SIZE = 128;
/** Comparing holds the event loop, and recording the tenant's history head: a storm must leave others their turns. */
const DIRTY_BATCH_SIZE = 32;

export interface Assignment {
  child: Child;
  task: Subject['task'];
}

type Selecting = Pick<Pass, 'home' | 'header' | 'children' | 'goal'>;

export function isPaused({ header, home }: Pick<Pass, 'header' | 'home'>, child: Child): boolean {
  return header.paused || header.pausedWorkspaces.some((id) => id === child.target.id || id === home.site.id);
}

function isWorthTrying({ stored, mayRetry }: Child, now: number): boolean {
  const { failure } = stored.status;
  return !failure || mayRetry || (failure.retryAt ?? Infinity) <= now;
}

function lowest(children: Iterable<Child>, rank: (child: Child) => number): number {
  let least = Infinity;
  for (const child of children) least = Math.min(least, rank(child));
  return least;
}

const waveOf = ({ stored }: Child): number => removalWave(stored.ref, stored.status.depth);
const holdsNothing = ({ stored }: Child): boolean => !stored.uid && !stored.intent;

/** A stage opens when all before it have been tried, so that one failing child stops no other. */
function openStage({ children }: Selecting): number {
  return lowest(children.sets.pending, ({ stored, dueAt, target }) => {
    const { failure } = stored.status;
    const isUnderWay = failure ? failure.reason === 'Progressing' : dueAt === undefined;
    return isUnderWay && target.isReachable ? applyStageOf(stored.ref) : Infinity;
  });
}

/** Nothing is removed until all else is applied. */
function openWave({ children, goal }: Selecting): number {
  const { pending, leaving, failing } = children.sets;
  const isApplied = goal.isWhole && !pending.size && [...failing].every((child) => child.leaving);
  return isApplied ? lowest(leaving, (child) => (holdsNothing(child) ? Infinity : waveOf(child))) : -Infinity;
}

const needsNoWorkspace = ({ goal }: Selecting, child: Child): boolean =>
  child.leaving && (holdsNothing(child) || goal.spec.mode === 'observe' || child.target.isGone);

/** The first `most` children that can be reached, and that `wants` takes with the task which is due for them. */
function take(
  pass: Selecting,
  from: Set<Child>,
  most: number,
  wants: (assignment: Assignment) => unknown,
): Assignment[] {
  if (!from.size) return [];
  const { pending, leaving } = pass.children.sets;
  const [now, stage, wave] = [Date.now(), openStage(pass), leaving.size ? openWave(pass) : -Infinity];
  const taskOf = (child: Child): Subject['task'] => {
    if (needsNoWorkspace(pass, child)) return 'remove';
    if (isPaused(pass, child) || !isWorthTrying(child, now)) return undefined;
    if (child.stored.status.awaitsConfirmation) return undefined;
    if (child.leaving) return waveOf(child) <= wave ? 'remove' : undefined;
    if (pending.has(child)) return applyStageOf(child.stored.ref) <= stage ? 'apply' : undefined;
    return child.needsRefresh ? 'refresh' : undefined;
  };
  const batch: Assignment[] = [];
  for (const child of from) {
    const assignment = { child, task: taskOf(child) };
    if ((child.target.isReachable || needsNoWorkspace(pass, child)) && wants(assignment)) batch.push(assignment);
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
  // A child with a timer and no failure is held: its timer or its watch brings it back.
  const isDue = ({ child, task }: Assignment): unknown =>
    task && (child.dueAt === undefined || child.stored.status.failure || needsNoWorkspace(pass, child));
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
