// The requests of one write to a child. Each carries preconditions, and none starts once the lease or the intent has run out.
import { once } from 'node:events';
import { predict, withDefaultsSpelled, withManagedFields, type WriteGoal, type WriteSteps } from '@plumbline/drift';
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
import {
  checkGatedFields,
  entriesAfterReplace,
  goalAfterRefusal,
  isRefusedForDuplicates,
  mayRecreate,
  refusalOfIgnored,
  releasePatch,
  replaceClaimed,
  replacementOf,
  resizeFor,
  ServerWarnings,
  stepsOf,
  type CompositionContext,
  type Subject,
} from '@plumbline/planner';
import type { ApplyReply } from '../child/applied';
import type { Write } from '../child/write';

const CONFLICT_RETRIES = 4;
/** etcd takes 1.5 MiB for an object and its managedFields together. */
const MAX_CLAIM_LENGTH = 2 ** 20;
/** The server reads an empty list as "leave it as it is". */
const NO_MANAGERS: ManagedFieldsEntry[] = [{}];

/** The intent or the lease has run out, so the next request must not start. */
export class TooLate extends Error {}

/** `isTouched` says that part of the write has reached the child, or may have. */
export type Outcome =
  | ({ type: 'applied' } & ApplyReply)
  /** `left` is the object, where it is still there. */
  | { type: 'deleted'; left?: KubeObject }
  | { type: 'released'; cause: string | undefined }
  | { type: 'interrupted'; isTouched: boolean }
  | { type: 'failed'; error: KubeError; isTouched: boolean };

export interface Writing {
  context: CompositionContext;
  subject: Subject;
  connection: Connection;
  options: WriteOptions;
  create(object: KubeObject, options: WriteOptions): Promise<KubeObject>;
  digestOf(object: KubeObject): string;
  /** As they were before any claim of ours. */
  managedFields?: ManagedFieldsEntry[];
}

/** The server's reply to the last apply, or that the child has been deleted so that it can be created anew. */
type Converged = { response: KubeObject; steps: WriteSteps } | 'deleted';

class Writer {
  isTouched = false;
  /** A claim has been stored, and no apply has yet dropped the fields that it claimed. */
  private hasClaimed = false;

  constructor(private readonly writing: Writing) {}

  async carryOut(write: Write): Promise<Outcome> {
    const { connection, options, context } = this.writing;
    switch (write.type) {
      case 'create':
        await this.checkGates(write);
        return { type: 'applied', write, response: await this.writing.create(write.object, options) };
      case 'write': {
        const converged = await this.retrying(write.live, async (live) => {
          await this.checkGates({ ...write, live });
          return this.write(write.goal, live);
        });
        if (converged === 'deleted') return { type: 'interrupted', isTouched: true };
        return { type: 'applied', write, ...converged };
      }
      case 'prune':
        return {
          type: 'deleted',
          left: await this.retrying(write.live, (live) => deleteObject(connection, live, options)),
        };
      case 'release':
        await this.retrying(write.live, (live) => patchObject(connection, live, releasePatch(context, live), options));
        return { type: 'released', cause: write.cause };
    }
  }

  /** Its dry run cannot land, so a withdrawal need not wait for that. The write's first request is then too late. */
  private async checkGates(write: Write): Promise<void> {
    const { subject, options } = this.writing;
    const checking = checkGatedFields(subject, write);
    await (checking && options.withdrawal ? Promise.race([checking, once(options.withdrawal, 'abort')]) : checking);
  }

  /** A controller's write to the status fails our precondition too. Where nothing guarded has changed, the decision stands. */
  private async retrying<T>(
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
      return this.retrying(newer, attempt, retries - 1);
    }
  }

  private async write(goal: WriteGoal, live: KubeObject): Promise<Converged> {
    const { connection, options } = this.writing;
    const ignored = refusalOfIgnored(goal, live);
    if (ignored) {
      if (await this.deleteToRecreate(goal, live, ignored)) return 'deleted';
      throw ignored;
    }

    const resize = await resizeFor(connection, goal, live);
    if (resize) {
      const resized = await replaceObject(connection, resize.pod, { ...options, subresource: 'resize' });
      this.isTouched = true;
      return this.retrying(resized, (pod) => this.converge(resize.rest, pod));
    }

    // Where a manifest moves to another API version, `goal.first` reverts the edits in the version that they were found in.
    if (!goal.first) return this.converge(goal, live);
    const first = await this.converge(goal.first, live);
    return first === 'deleted' ? first : this.converge({ ...goal, revert: [] }, first.response);
  }

  /**
   * An apply removes only fields that are ours. So where an edit has added a field, we first claim it, by a patch of
   * managedFields, and the apply then drops it.
   */
  private async converge(goal: WriteGoal, live: KubeObject): Promise<Converged> {
    const steps = await stepsOf(goal, live);
    const { connection, options } = this.writing;
    let latest = connection.isVirtual ? live : await this.claim(live, steps);
    let response: KubeObject;
    try {
      if (connection.isVirtual) {
        response = await replaceClaimed(connection, { goal, steps, live }, options);
      } else {
        if (steps.managedFields && !this.hasClaimed) latest = await this.replace(goal, latest, steps);
        response = await this.apply(goal, steps, latest);
      }
    } catch (error) {
      if (!(error instanceof KubeError) || error.type !== 'permanent') throw error;
      return this.afterRefusal(goal, latest, steps, error);
    }
    this.isTouched = true;
    this.hasClaimed = false;

    const spelled = withDefaultsSpelled(goal, response);
    if (!spelled) return { response, steps };
    try {
      return await this.converge(spelled, response);
    } catch (error) {
      if (failedWith(error, 'Invalid')) return { response, steps };
      throw error;
    }
  }

  /** Where the server refuses the apply for a key that is listed twice, a replace does its work. */
  private async apply(goal: WriteGoal, steps: WriteSteps, live: KubeObject): Promise<KubeObject> {
    const { connection, options } = this.writing;
    try {
      return await applyObject(connection, steps.body, live, options);
    } catch (error) {
      if (!isRefusedForDuplicates(error, steps.body)) throw error;
    }
    const replaced = await replaceObject(connection, await replacementOf(connection, goal, steps, live), options);
    this.isTouched = true;
    this.hasClaimed = false;
    return withManagedFields(replaced, await this.ownAsApplied(steps.body, replaced));
  }

  /**
   * Books the fields of a replace as those of our apply. A controller often writes first, as when it counts the rollout.
   * This changes no value, so it is safe on any newer version of the object.
   */
  private async ownAsApplied(
    body: KubeObject,
    live: KubeObject,
    retries = CONFLICT_RETRIES,
  ): Promise<ManagedFieldsEntry[]> {
    const { connection, options } = this.writing;
    try {
      const managedFields = await entriesAfterReplace(connection, body, live);
      await patchObject(connection, live, { metadata: { managedFields } }, options);
      return managedFields;
    } catch (error) {
      if (!failedWith(error, 'Conflict') || !retries) throw error;
      const newer = await getObject(connection, refOf(live));
      if (!newer || newer.metadata.uid !== live.metadata.uid) throw error;
      return this.ownAsApplied(body, newer, retries - 1);
    }
  }

  /** Returns the object afterwards. A claim that is too large to be stored leaves `hasClaimed` false. */
  private async claim(live: KubeObject, { managedFields, body }: WriteSteps): Promise<KubeObject> {
    if (!managedFields) return live;
    const { connection, options } = this.writing;
    this.hasClaimed = false;
    if (JSON.stringify(managedFields).length > MAX_CLAIM_LENGTH) return live;
    const inNewVersion = { ...live, apiVersion: body.apiVersion };
    const patched = await patchObject(connection, inNewVersion, { metadata: { managedFields } }, options);
    this.isTouched = true;
    // The server drops managedFields in silence where etcd has no room for them.
    this.hasClaimed = patched.metadata.managedFields !== undefined;
    return patched;
  }

  /** Does in one write what the claim and the apply would have done. The apply that follows only takes the fields back. */
  private async replace(goal: WriteGoal, live: KubeObject, steps: WriteSteps): Promise<KubeObject> {
    const { connection, options } = this.writing;
    const predicted = { ...(await predict(goal, steps, live)), apiVersion: steps.body.apiVersion };
    const replaced = await replaceObject(connection, predicted, options);
    this.isTouched = true;
    return replaced;
  }

  /** False where the child may not be created anew for this refusal. */
  private async deleteToRecreate(goal: WriteGoal, live: KubeObject, error: KubeError): Promise<boolean> {
    const { connection, options } = this.writing;
    if (!(await mayRecreate(connection, goal, live, error))) return false;
    this.isTouched = true;
    await deleteObject(connection, live, options);
    return true;
  }

  private async afterRefusal(
    goal: WriteGoal,
    live: KubeObject,
    { body }: WriteSteps,
    error: KubeError,
  ): Promise<Converged> {
    const { connection, options, managedFields = NO_MANAGERS } = this.writing;
    if (error.reason === 'Invalid') {
      const next = goalAfterRefusal(goal, live, body, error);
      if (next) return this.converge(next, live);
      if (await this.deleteToRecreate(goal, live, error)) return 'deleted';
    }
    // The claim is undone. Otherwise every later apply would try to drop the same fields, and be refused in the same way.
    if (this.hasClaimed) {
      await patchObject(connection, live, { metadata: { managedFields } }, options);
      this.isTouched = false;
    }
    throw error;
  }
}

export async function carryOut(writing: Writing, write: Write): Promise<Outcome> {
  const heard = new ServerWarnings();
  const writer = new Writer({ ...writing, options: { onWarning: heard.onWarning, ...writing.options } });
  try {
    const outcome = await writer.carryOut(write);
    if (outcome.type !== 'applied') return outcome;
    const live = write.type === 'write' ? write.live : undefined;
    return { warnings: heard.redacted([outcome.response, live], outcome.write.origin), ...outcome };
  } catch (error) {
    if (error instanceof TooLate) return { type: 'interrupted', isTouched: writer.isTouched };
    if (!(error instanceof KubeError)) throw error;
    return { type: 'failed', error, isTouched: writer.isTouched || error.mayHaveLanded };
  }
}
