// What a plan says of one child.
import { failedWith, KubeError } from '@plumbline/kube';
import { HELD_UNTIL, inTurn, type KubeObject } from '@plumbline/model';
import { publicChanges } from './changes';
import { decide } from './decide';
import type { Situation, Subject } from './decision';
import { failureOf } from './failure';
import { dryRunAction, joinNotes, type PlannedAction } from './dry-run';
import { checkGatedFields } from './gated-fields';
import { rolloutOf } from './readiness';

const CONFLICT_RETRIES = 3;

/** What other children of the spec do first, which a dry run of this one cannot know. */
export interface Siblings {
  /** The spec declares the child's namespace. */
  bringNamespace: boolean;
  /** The spec creates or changes the child's CRD. */
  changeDefinition: boolean;
  /** It creates that CRD. */
  bringDefinition: boolean;
}

export interface ChildPlan extends PlannedAction {
  /** The UID of the live object. */
  uid?: string;
  /** The live object is a workload that has no pods. */
  isIdle?: boolean;
  /** The error that the message quotes. */
  cause?: KubeError;
}

export function planOfError(error: unknown, subject: Subject, siblings: Siblings, live?: KubeObject): ChildPlan {
  if (!(error instanceof KubeError)) throw error;
  const awaitsNamespace = siblings.bringNamespace && failedWith(error, 'NamespaceNotFound');
  const awaitsDefinition = siblings.changeDefinition && failedWith(error, 'KindNotFound');
  if (awaitsNamespace || awaitsDefinition) {
    const lacked = awaitsNamespace ? 'namespace' : 'CRD';
    // An object of a version that is still to be served may well exist in another.
    const mayExist = awaitsDefinition && !siblings.bringDefinition;
    if (mayExist) return { action: 'unknown', message: `its ${lacked} is still to come` };
    return {
      action: 'create',
      unvalidated: true,
      message: `it is not validated, since its ${lacked} is still to come`,
    };
  }
  const origin = subject.desired?.origin ?? subject.baseline?.origin;
  const { stalls, message } = failureOf(error, {
    objects: [subject.desired?.object, live],
    secretPaths: origin?.secretPaths,
  });
  if (siblings.changeDefinition && failedWith(error, 'SchemaMismatch', 'Invalid'))
    return {
      action: 'unknown',
      message: `its CRD is still to change, and the present one refuses it: ${message}`,
      cause: error,
    };
  return { action: stalls ? 'invalid' : 'unknown', message, cause: error };
}

export async function planChild(
  situation: Situation,
  subject: Subject,
  siblings: Siblings,
  retries = CONFLICT_RETRIES,
): Promise<ChildPlan> {
  let live: KubeObject | undefined;
  try {
    const decision = await decide(situation, { ...subject, looksPastHold: subject.task === 'apply' });
    live = decision.live;
    if (situation.mode === 'observe' && !subject.leaving) {
      const { child, desired } = subject;
      const compared = { kind: child.ref.kind, objects: [live, desired?.object], origins: [desired?.origin] };
      const changes = await publicChanges(decision.findings ?? [], compared);
      return {
        action: changes.length ? 'skip' : 'unchanged',
        changes,
        message: changes.length ? 'it differs, but observe mode writes nothing' : undefined,
      };
    }
    const { action, hold } = decision;
    await checkGatedFields(subject, action);
    const tried = await dryRunAction(subject, decision);
    const isHeld = subject.task === 'apply' && hold !== undefined && hold.until > Date.now();
    return {
      ...tried,
      message: joinNotes(isHeld ? `${HELD_UNTIL} ${new Date(hold.until).toISOString()}` : undefined, tried.message),
      uid: live?.metadata.uid,
      isIdle: live && rolloutOf(live)?.isIdle,
    };
  } catch (error) {
    if (error instanceof KubeError && error.type === 'conflict' && retries)
      return planChild(situation, subject, siblings, retries - 1);
    return inTurn(() => planOfError(error, subject, siblings, live));
  }
}
