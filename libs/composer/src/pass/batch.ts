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

type Selecting = Pick<Pass, 'header' | 'children' | 'goal'>;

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

export function selectBatch(
  pass: Selecting & Pick<Pass, 'home'>,
  { most = BATCH_SIZE, only }: { most?: number; only?: (child: Child) => boolean } = {},
): Assignment[] {
  const { children, goal } = pass;
  const { dirty, sets } = children;
  const now = Date.now();
  for (const child of sets.timed) if (child.dueAt! <= now) dirty.add(child);
  const [stage, wave] = [openStage(pass), sets.leaving.size ? openWave(pass) : -Infinity];
  const needsNoWorkspace = (child: Child): boolean =>
    child.leaving && (holdsNothing(child) || goal.spec.mode === 'observe' || child.target.isGone);

  const taskOf = (child: Child): Subject['task'] => {
    if (needsNoWorkspace(child)) return 'remove';
    if (isPaused(pass, child) || !isWorthTrying(child, now)) return undefined;
    if (child.leaving) return waveOf(child) <= wave ? 'remove' : undefined;
    if (sets.pending.has(child)) return applyStageOf(child.stored.ref) <= stage ? 'apply' : undefined;
    return child.needsRefresh ? 'refresh' : undefined;
  };
  const take = (
    from: Set<Child>,
    wants: (assignment: Assignment) => unknown,
    size = most,
  ): Assignment[] | undefined => {
    const batch: Assignment[] = [];
    for (const child of from) {
      if (only && !only(child)) continue;
      const assignment = { child, task: taskOf(child) };
      if ((child.target.isReachable || needsNoWorkspace(child)) && wants(assignment)) batch.push(assignment);
      if (batch.length === size) break;
    }
    return batch.length ? batch : undefined;
  };
  // A child with a timer and no failure is held: its timer or its watch brings it back.
  const isDue = ({ child, task }: Assignment): unknown =>
    task && (child.dueAt === undefined || child.stored.status.failure || needsNoWorkspace(child));
  return (
    take(dirty, () => true, Math.min(most, DIRTY_BATCH_SIZE)) ??
    take(sets.pending, isDue) ??
    take(sets.leaving, isDue) ??
    []
  );
}
