// Asks the planner about each child of a batch.
import pLimit from 'p-limit';
import { KubeError } from '@plumbline/kube';
import { decide, type Decision, type StoredBaseline, type Subject } from '@plumbline/planner';
import { readBaselines } from '@plumbline/store';
import { isPaused, type Assignment } from './batch';
import type { Child } from '../composition/child';
import type { Pass } from './pass';
import { sparingReferences } from './root-references';

export interface Step {
  child: Child;
  subject: Subject;
  decision: Decision | KubeError;
  /** Its row when the pass took it, to tell whether that needs storing. */
  before: string;
  /** Of the intent that it had then. */
  intentUntil?: number;
}

export async function planBatch(pass: Pass, batch: Assignment[]): Promise<Step[]> {
  const { home, load, children, situation } = pass;
  const owned = batch.filter(({ child }) => child.stored.uid).map(({ child }) => child.stored.id);
  const baselines = await readBaselines<StoredBaseline>(home.settings.db, owned, load);

  const steps = await pLimit(home.settings.concurrency).map(batch, async ({ child, task }): Promise<Step> => {
    const { stored, target, desired, leaving, event, intentUntil } = child;
    const before = JSON.stringify(stored);
    children.dirty.delete(child);
    child.hold();
    Object.assign(child, {
      event: undefined,
      dueAt: undefined,
      needsRefresh: false,
      mayRetry: child.mayRetry && !task && Boolean(desired || leaving),
    });
    if (stored.status.observed && !leaving) child.watch();

    const subject: Subject = {
      child: { ...stored },
      target: target,
      baseline: baselines.get(stored.id),
      desired,
      task,
      leaving,
      paused: isPaused(pass, child),
      event,
      presumedAbsent: !child.isStored && !situation.adopt,
    };
    try {
      return { child, subject, before, intentUntil, decision: await decide(situation, subject) };
    } catch (error) {
      if (error instanceof KubeError) return { child, subject, before, intentUntil, decision: error };
      throw error;
    }
  });
  return sparingReferences(pass, steps);
}
