// The protocol that every write to a child follows: decide, commit the intents, write, commit the outcomes.
import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { KubeError, SLOW_MS, Slots } from '@plumbline/kube';
import { eachPaced } from '@plumbline/model';
import { returned } from '../child/decided';
import { isWrite, type Write } from '../child/write';
import { endsWithin } from '../ends-within';
import type { Child } from '../inventory/child';
import { UnitOfWork } from '../inventory/unit-of-work';
import type { PassContext } from './context';
import { recordDecision, type Deciding } from './decisions';
import { sharesTemplate } from './followers';
import { recordOutcome, retryDependents, sendWrite } from './outcomes';
import { sparingReferences } from './root-references';
import type { Renewals } from './renewals';
import type { Step } from './step';
import type { Outcome } from './writer';

/** So many outcomes are stored while the batch's other writes are out, or the workspace would be idle during a long commit. */
const PART_SIZE = 48;

/** What a batch tells the pass that it is part of. */
export interface BatchListener {
  /** These children leave the batch, which does not wait for their slow dry runs. They need a batch of their own. */
  onSplit(undecided: Deciding[]): void;
  /** So many of its children need no further request. */
  onProgress(count: number): void;
  /** The outcomes of these children are stored, while the batch still writes to others. */
  onStored(children: Child[]): void;
  /** Resolves once the outcomes of its reverts may be stored. */
  turnToStore(): Promise<void>;
  /** The last batch of a pass gets the conditions added to `unit`, which saves each revert a commit. */
  beforeLastCommit(unit: UnitOfWork): void;
}

/**
 * A crash before the first commit leaves no trace, in Postgres or in the workspace. A crash between the commits leaves
 * intents and open records, and the next load finishes those without recording them again.
 */
export async function runBatch(
  pass: PassContext,
  deciding: Deciding[],
  renewals: Renewals,
  listener: BatchListener,
): Promise<void> {
  const steps = await sparingReferences(pass, await decidedInTime(pass, deciding, listener));
  await pass.restoreCheck.checkDecisions(pass.header, pass.revision, steps);

  const decisions = new UnitOfWork(pass, 'decisions');
  const intendedAt = performance.now();
  await eachPaced(steps, (step) => recordDecision(pass, step, decisions));
  const writes = writesOf(steps);
  listener.onProgress(steps.length - writes.length);
  if (!writes.length) {
    returnChildren(pass, steps);
    listener.beforeLastCommit(decisions);
    return decisions.commit();
  }

  // The first commit stores the drift and the intents. Unless it succeeds, nothing is written.
  for (const { step } of writes) decisions.willWriteTo(step.child.target.id);
  const recording = decisions.commit();
  // A single revert works out its request meanwhile, and waits for the commit just before sending it.
  const isOneRevert = writes.length === 1 && writes[0]!.write.type === 'write' && writes[0]!.write.purpose === 'revert';
  await (isOneRevert ? Promise.race([recording, setImmediate()]) : recording);

  const outcomes = new UnitOfWork(pass, 'outcomes');
  const oneAtATime = pLimit(1);
  const written = new Set(writes.map(({ step }) => step));
  const finished = steps.filter((step) => !written.has(step));
  let onPartFull = (): void => {};
  // A slow revert makes way for the next one. A slow deploy does not, or it would send all its children at once.
  const slots = new Slots(pass.home.settings.concurrency);
  const finish = async (step: Step, write: Write): Promise<Outcome> => {
    const outcome = await slots.run(
      () => sendWrite(pass, step, write, { intendedAt, recording }, renewals),
      () => !step.subject.task && step.child.target.connection.hasSlowWrite,
    );
    await recording;
    listener.onProgress(1);
    // Replies come in bursts. Taking one in each turn of the event loop lets another workspace's edit in between.
    await oneAtATime(() => setImmediate());
    await recordOutcome(pass, step, write, outcome, outcomes);
    if (finished.push(step) >= PART_SIZE) onPartFull();
    return outcome;
  };
  const writing = Promise.allSettled(writes.map(({ step, write }) => finish(step, write)));

  // The second commit stores the baselines, closes the records and clears the intents. It also comes in parts where a
  // write is slow, since a child cannot be reverted again until its outcome is stored.
  try {
    await recording;
    let hasEnded = false;
    const ended = writing.then(() => (hasEnded = true));
    for (;;) {
      await endsWithin(Promise.race([ended, new Promise<void>((resolve) => (onPartFull = resolve))]), SLOW_MS);
      if (hasEnded) break;
      const part = finished.splice(0);
      returnChildren(pass, part);
      await outcomes.commit();
      listener.onStored(part.map(({ child }) => child));
    }
  } catch (error) {
    // The pass must not end, and its composition be loaded again, while a write is out.
    await writing;
    throw error;
  }
  const results = await writing;
  const failed = results.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
  retryDependents(
    pass,
    results.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])),
  );
  const hasOnlyReverts = writes.every(({ step }) => !step.subject.task);
  if (hasOnlyReverts) await listener.turnToStore();
  returnChildren(pass, finished);
  listener.beforeLastCommit(outcomes);
  await outcomes.commit();
}

/** Waits for every decision, unless a slow dry run would keep those that are made from being carried out. */
async function decidedInTime(pass: PassContext, deciding: Deciding[], listener: BatchListener): Promise<Step[]> {
  const undecided = new Set(deciding);
  const ending = Promise.allSettled(deciding.map((one) => one.step.finally(() => undecided.delete(one))));
  const isSlow = ({ child }: Deciding): boolean => child.target.connection.hasSlowWrite;
  while (!(await endsWithin(ending, SLOW_MS))) {
    if (undecided.size === deciding.length || ![...undecided].some(isSlow)) continue;
    const staying = deciding.filter((one) => !undecided.has(one)).map(({ child }) => child);
    if ([...undecided].some(({ child }) => sharesTemplate(pass, child, staying))) continue;
    listener.onSplit([...undecided]);
    break;
  }
  return Promise.all(deciding.filter((one) => !undecided.has(one)).map(({ step }) => step));
}

function writesOf(steps: Step[]): { step: Step; write: Write }[] {
  return steps.flatMap((step) => {
    const { decision } = step;
    return decision instanceof KubeError || !isWrite(decision.action) ? [] : [{ step, write: decision.action }];
  });
}

/** Each child's watch now gets the events that waited while the batch had it. */
function returnChildren({ inventory }: PassContext, steps: Step[]): void {
  for (const { child } of steps.filter((step) => inventory.has(step.child))) {
    inventory.update(child, (state) => returned(state, Date.now()));
    child.watch.endBatch();
  }
}
