// Finds a child's drift. A change that no manager answers for may be no edit at all, since a changed CRD can bring a new
// default. It counts only once a read and a dry run have confirmed it.
import {
  assess,
  possibleDefaults,
  stillShows,
  undo,
  type Assessment,
  type AssessOptions,
  type Finding,
  type Policy,
} from '@plumbline/drift';
import { dryRunReplace, failedWith } from '@plumbline/kube';
import { fields, jsonEqual, PathIndex, printPath, valueAt, type FieldPath, type KubeObject } from '@plumbline/model';
import type { StoredBaseline } from './context';
import type { Situation, Subject } from './decision';
import { dryRunUnfinished } from './leftover-intent';
import { policyOf } from './situation';

/** Assesses an object that was read from the server. */
export async function inspect(
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
  policy: Policy,
): Promise<Assessment> {
  const options = await ourOwnChanges(subject, live, policy);
  const assessment = await assess(baseline, live, policy, options);
  if (isAllAttributed(assessment) || isReplaced(subject, live)) return assessment;
  const derived = await pathsSetByServer(subject, live, assessment.findings, policy);
  return derived.length ? assess(baseline, live, policy, { ...options, derived }) : assessment;
}

/** Assesses an object from a watch event. Undefined where a finding has no manager, and so needs a read and `inspect`. */
export async function inspectEvent(
  subject: Subject,
  baseline: StoredBaseline,
  event: KubeObject,
  policy: Policy,
): Promise<Assessment | undefined> {
  const assessment = await assess(baseline, event, policy, await ourOwnChanges(subject, event, policy));
  return isAllAttributed(assessment) ? assessment : undefined;
}

/** Controllers take these off as a deletion proceeds, which is no edit. */
const CHANGED_BY_DELETION = PathIndex.of([
  fields('metadata', 'finalizers'),
  fields('metadata', 'ownerReferences'),
  fields('spec', 'finalizers'),
]);

/** The edits of a child that is terminating, leaving or taken by another composition. They are recorded, but not reverted. */
export async function editsToRecord(situation: Situation, subject: Subject, live: KubeObject): Promise<Finding[]> {
  const { baseline, child } = subject;
  if (!baseline || live.apiVersion !== baseline.object.apiVersion) return [];
  const { findings } = await inspect(subject, baseline, live, policyOf(situation, subject, baseline));
  // Left out, an edit that is on record would pass for one that an unfinished write has reverted.
  const onRecord = new Set(child.intent ? child.record?.changes.map(({ path }) => path) : []);
  return findings.filter(({ path }) => !CHANGED_BY_DELETION.covers(path) || onRecord.has(printPath(path)));
}

function isAllAttributed({ findings }: Assessment): boolean {
  return findings.every(({ owner }) => owner);
}

function isReplaced({ child }: Subject, live: KubeObject): boolean {
  return live.metadata.uid !== child.uid;
}

/** What `assess` must know so that it takes neither an unfinished write of ours nor a waiting revision for drift. */
async function ourOwnChanges(subject: Subject, live: KubeObject, policy: Policy): Promise<AssessOptions> {
  const { intent, status } = subject.child;
  const upcoming = subject.isHeldBack ? undefined : subject.desired?.object;
  if (!intent) return { upcoming };
  // Any unfinished write may have made the child anew, as the revert of a deletion does.
  if (isReplaced(subject, live)) return { upcoming, unfinished: true };
  // The baseline lacks what the update before the prune has changed.
  if (intent.type === 'prune' && status.overtaken) return { upcoming, unfinished: true };
  // A prune changes no value, and a revert only moves values back, so neither can be mistaken for drift.
  if (intent.type === 'prune' || intent.type === 'revert') return { upcoming };
  return { upcoming, unfinished: true, landed: await dryRunUnfinished(subject, live, policy) };
}

/**
 * Which findings are the server's own doing. A dry run sends the object with all findings undone. A value that comes back
 * is a default. An undeclared value that comes back as neither the old nor the live one is stamped by a webhook.
 */
async function pathsSetByServer(
  { target }: Subject,
  live: KubeObject,
  findings: Finding[],
  policy: Policy,
): Promise<FieldPath[]> {
  const candidates = possibleDefaults(findings);
  if (!candidates.length) return [];
  try {
    const reply = await dryRunReplace(target.connection, undo(live, findings));
    const isStamp = ({ path, expected }: Finding): boolean => {
      const replied = valueAt(reply, path);
      return valueAt(policy.declared, path) === undefined && replied !== undefined && !jsonEqual(replied, expected);
    };
    return candidates.filter((finding) => stillShows(reply, finding) || isStamp(finding)).map(({ path }) => path);
  } catch (error) {
    if (failedWith(error, 'Invalid', 'Forbidden', 'SchemaMismatch')) return [];
    throw error;
  }
}
