// The garbage collector orphans a root's children by taking their owner references off. Putting one back would turn the
// orphaning into a deletion, so none is written once the root's deletion has begun.
import { KubeError } from '@plumbline/kube';
import type { RootOwner } from '@plumbline/model';
import { isOwnedBy, readLive, RECHECK_MS, type Decision } from '@plumbline/planner';
import type { PassContext } from './context';
import type { Step } from './step';

/** Whether the step would write the reference: the manifest has it, and the object lacks it or is to be created. */
function lacksReference(owner: RootOwner, { subject, decision }: Step): boolean {
  if (decision instanceof KubeError || subject.task === 'remove') return false;
  const { live, action } = decision;
  const manifests = [subject.desired?.object, subject.baseline?.declared];
  const isMeantTo = manifests.some((manifest) => manifest && isOwnedBy(owner, manifest));
  return isMeantTo && (live ? !isOwnedBy(owner, live) : action.type === 'create');
}

/** The decision that replaces those of such steps. Undefined where the root lives, and they stand. */
async function substituteFor(
  { composition }: PassContext,
  owner: RootOwner,
): Promise<Decision | KubeError | undefined> {
  try {
    const { connection } = composition.consumer ?? composition.home;
    const { uid, deletionTimestamp } = (await readLive(connection, owner))?.metadata ?? {};
    const lives = uid === owner.uid && !deletionTimestamp;
    return lives ? undefined : { action: { type: 'none', until: Date.now() + RECHECK_MS } };
  } catch (error) {
    if (error instanceof KubeError) return error;
    throw error;
  }
}

/** The root is read after the children, so an orphaning that took a reference off one of them shows on it. */
export async function sparingReferences(pass: PassContext, steps: Step[]): Promise<Step[]> {
  const { owner } = pass.header;
  if (owner?.type !== 'root') return steps;
  const affected = new Set(steps.filter((step) => lacksReference(owner, step)));
  const decision = affected.size ? await substituteFor(pass, owner) : undefined;
  return decision ? steps.map((step) => (affected.has(step) ? { ...step, decision } : step)) : steps;
}
