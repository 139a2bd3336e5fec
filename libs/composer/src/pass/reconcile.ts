// One batch of children: plan, record the intent, write, record the outcome.
import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { guardDigest } from '@plumbline/drift';
import { inTurn, type KubeObject } from '@plumbline/model';
import type { Assignment } from './batch';
import { carryOut, Deferred, type Outcome } from './carry-out';
import type { Pass } from './pass';
import { planBatch, type Step } from './plan-batch';
import { keepRetry, recordDecision, START_WINDOW_MS, writeOf, type Write } from './record-decision';
import { recordOutcome } from './record-outcome';
import { inSpan } from '../telemetry';

function storeIfChanged({ children, ledger }: Pass, { child, before }: Step): void {
  if (children.has(child) && (!child.isStored || JSON.stringify(child.stored) !== before)) ledger.store(child);
}

async function write({ home, situation }: Pass, { child }: Step, action: Write, startBy: number): Promise<Outcome> {
  const { connection } = child.target;
  const { ref, intent } = child.stored;
  const guard = (): void => {
    if (performance.now() > startBy || !home.hasLease()) throw new Deferred();
  };
  if (child.stored.record) home.events.postpone();
  // Watched from before the write, so that nothing after it is missed; but not while its kind is still to come.
  if (!child.feed && (await connection.discovery.find(ref.apiVersion, ref.kind).catch(() => undefined))) child.watch();
  const writing = {
    context: situation.context,
    connection,
    options: { guard },
    digestOf: (object: KubeObject) => guardDigest(object, home.salt),
    managedFields: intent && 'managedFields' in intent ? intent.managedFields : undefined,
  };
  const name = action.type === 'create' || action.type === 'write' ? 'apply' : action.type;
  return inSpan(name, { 'k8s.kind': ref.kind, 'k8s.name': ref.name }, () => carryOut(writing, action));
}

/** Leaves the outcomes in the pass's ledger. `finished` counts off the children that need no further request. */
export async function reconcileBatch(
  pass: Pass,
  batch: Assignment[],
  finished: (count: number) => void,
): Promise<void> {
  const steps = await planBatch(pass, batch);
  await pass.review.vet(pass.header, pass.goal, steps);

  const startBy = performance.now() + START_WINDOW_MS;
  for (const step of steps) {
    await inTurn(() => recordDecision(pass, step));
    storeIfChanged(pass, step);
  }
  const writes = steps.flatMap((step) => {
    const action = writeOf(step);
    return action ? { step, action } : [];
  });

  finished(steps.length - writes.length);

  if (writes.length) {
    await pass.ledger.commit();
    pass.ledger = pass.ledger.forOutcomes();
    // Replies come in bursts. Taking one in each turn of the event loop lets another workspace's edit in between.
    const turns = pLimit(1);
    await pLimit(pass.home.settings.concurrency).map(writes, async ({ step, action }) => {
      const outcome = await write(pass, step, action, startBy);
      await turns(() => setImmediate());
      await inTurn(() => recordOutcome(pass, step, action, outcome));
      finished(1);
    });
  }

  for (const { child } of steps.filter((step) => pass.children.has(step.child))) {
    if (!pass.children.dirty.has(child)) child.editedAt = undefined;
    keepRetry(child);
    pass.children.sort(child);
    child.release();
  }
  if (steps.some(({ child }) => !pass.children.has(child))) pass.children.recountTargets();
}
