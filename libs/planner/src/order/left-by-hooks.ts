// What a plan says of the Jobs and Pods that hooks have left. They are no children, and go with their hook or their composition.
import { getObject, KubeError } from '@plumbline/kube';
import { asksToStay, hookPhrase, type PlanItem } from '@plumbline/model';
import { readRuns, type ListedRun } from '@plumbline/store';
import type { CompositionContext, Target } from '../context';
import { MAY_STILL_COME, type PlannedAction } from '../dry-run';
import { failureOf } from '../failure';
import type { Outages } from '../outages';
import { itemOf } from '../plan-item';
import { isRunBy, resultOf } from './hook-objects';

/** As in the composer's `fateOf`: a `prune` heeds a mark to stay, and a `delete` does not. */
export type Departure = 'prune' | 'release' | 'delete';

/** Undefined where its object is gone. */
async function planLeftover(
  run: ListedRun,
  target: Target,
  outages: Outages,
  departure: Departure,
): Promise<PlannedAction | undefined> {
  if (target.isGone) return undefined;
  const outage = outages.of(target);
  if (outage) return { action: 'unknown', message: outage };
  try {
    const live = await getObject(target.connection, run.ref);
    if (!live && run.state === 'starting') return MAY_STILL_COME;
    if (!live || !isRunBy(run, live)) return undefined;
    const stays = departure === 'release' || (departure === 'prune' && asksToStay(live));
    const message = resultOf(live) ? `it is left by a ${hookPhrase(run)}` : `this ${hookPhrase(run)} is still running`;
    return { action: stays ? 'release' : 'prune', message };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const { message } = failureOf(error, {});
    if (error.isOutage) outages.note(target, message);
    return { action: 'unknown', message };
  }
}

/** `departureOf` gives undefined for a run that is not to be listed. */
export async function planLeftByHooks(
  { db, id }: CompositionContext,
  outages: Outages,
  departureOf: (run: ListedRun) => Departure | undefined,
): Promise<PlanItem[]> {
  const items: PlanItem[] = [];
  for (const run of await readRuns(db, id)) {
    const departure = run.remains && departureOf(run);
    const plan = departure && (await planLeftover(run, await outages.targetById(run.targetId), outages, departure));
    if (plan) items.push(itemOf(run.target, run.ref, plan));
  }
  return items;
}
