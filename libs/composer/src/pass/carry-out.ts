// The writes of one child. Each carries preconditions, and none starts once the lease or the intent has run out.
import { predict, withDefaultsSpelled, writeSteps, type WriteGoal, type WriteSteps } from '@plumbline/drift';
import {
  applyObject,
  deleteObject,
  failedWith,
  getObject,
  KubeError,
  patchObject,
  replaceObject,
} from '@plumbline/kube';
import type { Connection, WriteOptions } from '@plumbline/kube';
import { refOf, type KubeObject, type ManagedFieldsEntry } from '@plumbline/model';
import { mayRecreate, pastObstacles, releasePatch, type CompositionContext } from '@plumbline/planner';
import type { Write } from './record-decision';

const CONFLICT_RETRIES = 4;
/** etcd takes 1.5 MiB for an object and its managedFields together. */
const MAX_CLAIM_LENGTH = 2 ** 20;
/** The server reads an empty list as "leave it as it is". */
const NO_MANAGERS: ManagedFieldsEntry[] = [{}];

export class Deferred extends Error {}

export type Outcome =
  | { type: 'applied'; response: KubeObject; steps?: WriteSteps }
  | { type: 'deleted'; left?: KubeObject }
  | { type: 'released' }
  /** `touched`: something has been written, or may have been, that is not yet recorded. */
  | { type: 'redo'; touched: boolean }
  | { type: 'failed'; error: KubeError; touched: boolean };

export interface Writing {
  context: CompositionContext;
  connection: Connection;
  options: WriteOptions;
  digestOf(object: KubeObject): string;
  /** As they were before any claim of ours. */
  managedFields?: ManagedFieldsEntry[];
}

class Writer {
  touched = false;
  /** The object after our claim, until an apply has dropped what it claimed. */
  private claimed?: KubeObject;

  constructor(private readonly writing: Writing) {}

  async carryOut(write: Write): Promise<Outcome> {
    const { connection, options, context } = this.writing;
    switch (write.type) {
      case 'create':
        return { type: 'applied', response: await applyObject(connection, write.object, undefined, options) };
      case 'write':
        return this.redoing(write.live, (live) => this.write(write.goal, live));
      case 'prune':
        return this.redoing(write.live, async (live) => ({
          type: 'deleted',
          left: await deleteObject(connection, live, options),
        }));
      case 'release':
        await this.redoing(write.live, (live) => patchObject(connection, live, releasePatch(context, live), options));
        return { type: 'released' };
    }
  }

  /** A controller's write to the status is a conflict too, but needs no new decision. */
  private async redoing<T>(
    live: KubeObject,
    attempt: (live: KubeObject) => Promise<T>,
    retries = CONFLICT_RETRIES,
  ): Promise<T> {
    try {
      return await attempt(live);
    } catch (error) {
      if (!failedWith(error, 'Conflict') || !retries) throw error;
      const newer = await getObject(this.writing.connection, refOf(live));
      if (!newer || this.writing.digestOf(newer) !== this.writing.digestOf(live)) throw error;
      return this.redoing(newer, attempt, retries - 1);
    }
  }

  private async write(goal: WriteGoal, live: KubeObject): Promise<Outcome> {
    if (!goal.first) return this.converge(goal, live);
    const outcome = await this.converge(goal.first, live);
    return outcome.type === 'applied' ? this.converge({ ...goal, revert: [] }, outcome.response) : outcome;
  }

  private async converge(goal: WriteGoal, live: KubeObject): Promise<Outcome> {
    const { connection, options } = this.writing;
    const steps = await writeSteps(goal, live);
    let ready = await this.claim(live, steps);
    let response: KubeObject;
    try {
      if (steps.managedFields && !this.claimed) ready = await this.replace(goal, ready, steps);
      response = await applyObject(connection, steps.body, ready, options);
    } catch (error) {
      if (!(error instanceof KubeError) || error.type !== 'permanent') throw error;
      return this.afterRefusal(goal, ready, steps, error);
    }
    Object.assign(this, { touched: true, claimed: undefined });
    const spelled = withDefaultsSpelled(goal, response);
    const applied: Outcome = { type: 'applied', response, steps };
    return spelled
      ? this.converge(spelled, response).catch((error: unknown) =>
          failedWith(error, 'Invalid') ? applied : Promise.reject(error),
        )
      : applied;
  }

  /** The object afterwards. A claim that is too large to be stored leaves `claimed` unset. */
  private async claim(live: KubeObject, { managedFields, body }: WriteSteps): Promise<KubeObject> {
    if (!managedFields) return live;
    const { connection, options } = this.writing;
    this.claimed = undefined;
    if (JSON.stringify(managedFields).length > MAX_CLAIM_LENGTH) return live;
    const patched = await patchObject(
      connection,
      { ...live, apiVersion: body.apiVersion },
      { metadata: { managedFields } },
      options,
    );
    this.touched = true;
    // The server drops managedFields in silence where etcd has no room for them.
    if (patched.metadata.managedFields) this.claimed = patched;
    return patched;
  }

  /** Does in one write what the claim and the apply would have done. The apply that follows only takes the fields back. */
  private async replace(goal: WriteGoal, live: KubeObject, steps: WriteSteps): Promise<KubeObject> {
    const { connection, options } = this.writing;
    const predicted = { ...(await predict(goal, steps, live)), apiVersion: steps.body.apiVersion };
    const replaced = await replaceObject(connection, predicted, options);
    this.touched = true;
    return replaced;
  }

  private async afterRefusal(
    goal: WriteGoal,
    live: KubeObject,
    { body }: WriteSteps,
    error: KubeError,
  ): Promise<Outcome> {
    const { connection, options, managedFields = NO_MANAGERS } = this.writing;
    const next = error.reason === 'Invalid' ? pastObstacles(goal, live, body, error) : undefined;
    if (next) return this.converge(next, live);
    if (error.reason === 'Invalid' && (await mayRecreate(connection, goal, live, error))) {
      this.touched = true;
      await deleteObject(connection, live, options);
      return { type: 'redo', touched: true };
    }
    // Left claimed, every later apply would fail the same way.
    if (this.claimed) {
      await patchObject(connection, live, { metadata: { managedFields } }, options);
      this.touched = false;
    }
    throw error;
  }
}

export async function carryOut(writing: Writing, write: Write): Promise<Outcome> {
  const writer = new Writer(writing);
  try {
    return await writer.carryOut(write);
  } catch (error) {
    if (error instanceof Deferred) return { type: 'redo', touched: writer.touched };
    if (!(error instanceof KubeError)) throw error;
    return { type: 'failed', error, touched: writer.touched || error.mayHaveLanded };
  }
}
