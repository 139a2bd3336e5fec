// What the plan of a deletion says of the Jobs and Pods that a revision's hooks have left. They are no children, and go too.
import { getObject, KubeError } from '@plumbline/kube';
import { asksToStay, hookPhrase, type HookRun, type PlanItem } from '@plumbline/model';
import { readRuns } from '@plumbline/store';
import type { CompositionContext, Target } from '../context';
import type { PlannedAction } from '../dry-run';
import { failureOf } from '../failure';
import type { Outages } from '../outages';
import { itemOf } from '../plan-item';
import { isRunBy } from './hook-objects';

/** Undefined where its object is gone. The cases are those of the composer's `fateInDeletion` and `AwaitedRun.tidy`. */
async function planLeftover(
  run: HookRun,
  target: Target,
  outages: Outages,
  releasesAll: boolean,
): Promise<PlannedAction | undefined> {
  if (target.isGone) return undefined;
  const outage = outages.of(target);
  if (outage) return { action: 'unknown', message: outage };
  try {
    const live = await getObject(target.connection, run.ref);
    if (!live || !isRunBy(run, live)) return undefined;
    const action = releasesAll || asksToStay(live) ? 'release' : 'prune';
    return { action, message: `it is left by a ${hookPhrase(run)}` };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const { message } = failureOf(error, {});
    if (error.isOutage) outages.note(target, message);
    return { action: 'unknown', message };
  }
}

export async function planLeftByHooks(
  { db, id }: CompositionContext,
  outages: Outages,
  releasesAll: boolean,
  targetById: (id: string) => Promise<Target>,
): Promise<PlanItem[]> {
  const items: PlanItem[] = [];
  for (const run of await readRuns(db, id)) {
    if (run.event === 'delete' || !run.remains) continue;
    const plan = await planLeftover(run, await targetById(run.targetId), outages, releasesAll);
    if (plan) items.push(itemOf(run.target, run.ref, plan));
  }
  return items;
}
