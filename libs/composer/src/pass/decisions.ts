// The first half of a batch: ask the planner about each child, and put its answer on record.
import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { KubeError, Slots } from '@plumbline/kube';
import { inTurn } from '@plumbline/model';
import {
  decide,
  landedManifest,
  OwnAccess,
  type Situation,
  type StoredBaseline,
  type Subject,
} from '@plumbline/planner';
import { decided, driftOf, taken, undecided, wasRead } from '../child/decided';
import { overtakenBy } from '../child/overtaken';
import { awaitsRollout, desiredOf, goesLast, isLeaving, isObserved, mayExist } from '../child/state';
import type { Child } from '../inventory/child';
import type { UnitOfWork } from '../inventory/unit-of-work';
import { isPaused, transitionContextOf, type PassContext } from './context';
import { followersOf, tellFollowers } from './followers';
import { noteLook } from './looks';
import { isInUse, type Assignment } from './select';
import { failureAfterOf, type Step } from './step';

function situationOf({ composition, storedMarks, header, revision, inventory, store }: PassContext): Situation {
  // Only a removal asks, so no other batch pays for reading every child.
  let desiredUids: Set<string | undefined> | undefined;
  const isDesired = (uid: string): boolean => {
    desiredUids ??= new Set(
      [...inventory.all.values()].flatMap(({ state }) => (isLeaving(state) ? [] : state.stored.uid)),
    );
    return desiredUids.has(uid);
  };
  const usersOf = inventory.users();
  // A grant does not wait for a rollout, so that a revision revokes it at once.
  const isToGoNow = (child: Child): boolean => mayExist(child.state) && !isInUse(usersOf, child);
  return {
    context: composition,
    storedMarks,
    manifestsOf: store.manifestsOf,
    rules: revision.rules,
    mode: revision.spec.mode,
    adopt: revision.spec.adopt,
    scope: revision.scope,
    runsHooks: revision.spec.ordering !== 'ignore',
    deletion: header.deletion ?? undefined,
    isWhole: revision.isWhole,
    references: revision.lastRender.references,
    isDesired,
    usersOf,
    ownAccess: new OwnAccess(() => [...inventory.sets.toRemove].filter(isToGoNow).map(({ state }) => state.stored)),
  };
}

async function decideOne(
  pass: PassContext,
  situation: Situation,
  { child, task }: Assignment,
  baseline: StoredBaseline | undefined,
): Promise<Step> {
  const { inventory } = pass;
  const edit = child.watch.beginBatch();
  inventory.update(child, (state) => taken(state, task));
  const before = child.state;
  // An observed child is never written, so its watch starts here, before it is read.
  if (isObserved(before) && !isLeaving(before)) inventory.startWatch(child);

  const isHeldBack = !task && !situation.deletion && pass.waves.isHeldBack(child);
  const subject: Subject = {
    child: before.stored,
    target: child.target,
    baseline,
    desired: desiredOf(before),
    task,
    isHeldBack,
    // A child that pods still need, or that the revision has not reached, is also made again if someone deletes it.
    leaving: task === 'remove' || (isLeaving(before) && !awaitsRollout(before) && !isHeldBack),
    goesLast: goesLast(before),
    paused: isPaused(pass, child),
    editedObject: edit?.object,
    presumedAbsent: !before.isStored && !situation.adopt,
  };
  const step = { child, earlierIntentUntil: before.intentUntil, subject, edit };
  try {
    return { decision: await decide(situation, subject), ...step };
  } catch (error) {
    if (error instanceof KubeError) return { ...step, decision: error };
    throw error;
  }
}

/** A child that a batch has taken, with the planner's answer to come. */
export interface Deciding {
  readonly child: Child;
  readonly step: Promise<Step>;
}

/** Takes the children into the batch, and asks the planner about each. That reads from the workspace, and writes nothing. */
export function takeAndDecide(pass: PassContext, assignments: Assignment[]): Deciding[] {
  if (!assignments.length) return [];
  const owned = assignments.map(({ child }) => child.state.stored).filter(({ uid }) => uid !== undefined);
  const baselines = pass.store.readBaselines(owned.map(({ id }) => id));
  const situation = situationOf(pass);
  const slots = new Slots(pass.home.settings.concurrency);
  const oneAtATime = pLimit(1);
  return assignments.map((assignment) => {
    const { child, task } = assignment;
    const work = async (): Promise<Step> => {
      const baseline = (await baselines).get(child.state.stored.id);
      // Comparing an edit needs no request, so a storm would keep another workspace's edit waiting for the whole batch.
      if (!task && assignments.length > 1) await oneAtATime(() => setImmediate());
      return decideOne(pass, situation, assignment, baseline);
    };
    // A dry run waits for the same webhooks as a write, and a slow one makes way in the same way.
    return { child, step: slots.run(work, () => !task && child.target.connection.hasSlowWrite) };
  });
}

/** Applies the transition for one answer. Its drift record, its history and its intent go into `unit`. */
export async function recordDecision(pass: PassContext, step: Step, unit: UnitOfWork): Promise<void> {
  const { inventory } = pass;
  const { child, subject, decision } = step;
  const { task, baseline } = subject;
  if (decision instanceof KubeError) {
    if (decision.isOutage) child.target.suspect();
    const facts = {
      task,
      isConflict: decision.type === 'conflict',
      failureAfter: failureAfterOf(pass, step, decision),
    };
    inventory.apply(child, unit, (state) => undecided(state, facts, transitionContextOf(pass)));
    return;
  }

  const { live, action } = decision;
  const { rules } = pass.revision;
  const proving = { context: pass.composition, rules, manifestsOf: pass.store.manifestsOf };
  const mayBeRevised = live && baseline && subject.child.intent && decision.findings?.length;
  const landed = mayBeRevised ? await landedManifest(proving, subject, live) : undefined;
  const drift = await driftOf(subject, decision, rules, landed);
  const overtaken = await overtakenBy(decision, subject, proving);
  const plural = child.target.connection.discovery.pluralOf(subject.child.ref);
  const liveDigest = live === step.edit?.object ? step.edit?.digest : undefined;
  const facts = { task, baseline, decision, drift, overtaken, plural, liveDigest };
  const transition = await inTurn(() =>
    inventory.apply(child, unit, (state) => decided(state, facts, transitionContextOf(pass))),
  );
  noteLook(pass, step, decision, transition, unit);
  if (wasRead(decision)) child.watch.noteContact(live);
  // A restart changes the followers' template with no write of ours. An edit does too, but its revert brings the old pods back.
  if (live && decision.baseline && !decision.findings?.length) tellFollowers(pass, followersOf(pass, child), live);
  // An absent child is kept only while an unanswered write may still create it, and the watch would show that.
  if (action.type === 'forget' && inventory.has(child)) inventory.startWatch(child);
}
