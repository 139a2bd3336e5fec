// A child that we have applied before: revert its drift, and bring it to its newest manifest.
import {
  contestedUntil,
  deletionFinding,
  guardDigest,
  takeInIrreversible,
  type Assessment,
  type Finding,
  type WriteGoal,
} from '@plumbline/drift';
import { KubeError } from '@plumbline/kube';
import { mapPaced, maskPath, printPath, readNeighbours, type KubeObject } from '@plumbline/model';
import { allowedEditsOf } from './allowed-edits';
import { hasUnownedCount, settleReplicas, withDueReplicas } from './autoscaling';
import type { Desired, StoredBaseline } from './context';
import { waitUntilGone } from './decide-removal';
import type { Action, Decision, Situation, Subject } from './decision';
import { holdOn } from './holds';
import { editsToRecord, inspect, inspectEvent } from './inspect';
import { landedManifest } from './landed-write';
import { explainsAbsence, isFinishedByBaseline } from './leftover-intent';
import { wasAppliedBy } from './marks';
import { policyOf } from './situation';

/** Stands for the digest of a child that does not exist. */
export const ABSENT = 'absent';

/** The answer where the subject's watch event is not enough to decide on, and the child must be read. */
export const NEEDS_READ = 'needs a read';

const NONE: Action = { type: 'none' };

export async function decideOwned(
  situation: Situation,
  subject: Subject,
  stored: StoredBaseline,
  live: KubeObject | undefined,
): Promise<Decision | typeof NEEDS_READ> {
  const hold = holdOn(situation, subject, live);
  if (!live) {
    const allowed = allowedDeletion(situation, subject, stored);
    return { ...(await decideAbsent(situation, subject, stored)), allowed, hold };
  }
  if (live.metadata.deletionTimestamp) return { ...(await decideTerminating(situation, subject, stored, live)), hold };

  const compared = await compareWithBaseline(situation, subject, stored, live);
  if (!compared) return NEEDS_READ;
  const { irreversible, ...assessment } = takeInIrreversible(compared);

  // A revision's `spec.replicas` wait while an autoscaler has the child, and fall due when it has gone. They are then part
  // of the baseline to write, but not of the one to store. If they were stored and the write did not follow, the next
  // comparison would allow the autoscaler's number again, and they would never apply.
  const { origin } = stored;
  const toStore = assessment.baseline === stored ? undefined : { ...assessment.baseline, origin };
  const withDue = await withDueReplicas(assessment, live, subject, situation);
  const toWrite = { ...withDue.baseline, origin };
  const { findings } = withDue;

  const allowed = await allowedEditsOf(situation, subject, policyOf(situation, subject, stored), compared);
  const found = { live, findings, irreversible, allowed, early: compared.early, hold, baseline: toStore };
  if (hold && hold.until > Date.now() && !subject.looksPastHold)
    return { ...found, action: { type: 'none', until: hold.until } };
  if (subject.paused) return { ...found, action: NONE };
  if (subject.task === 'apply' && subject.desired) {
    // A revision reverts all of the child's drift, also in mode `report` and where it is contested.
    return {
      ...found,
      action: await updateOf(situation, subject, subject.desired, toWrite, live, { revert: findings, spare: [] }),
    };
  }
  return { ...found, ...(await decideRevert(situation, subject, toWrite, live, findings)) };
}

/** Undefined where `live` is from a watch event, and shows a change that only a read can confirm. */
async function compareWithBaseline(
  situation: Situation,
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
): Promise<Assessment | undefined> {
  if (live.apiVersion === baseline.object.apiVersion) {
    const policy = policyOf(situation, subject, baseline);
    return subject.editedObject
      ? inspectEvent(subject, baseline, live, policy)
      : inspect(subject, baseline, live, policy);
  }
  // The baseline's API version is no longer served, and two versions cannot be compared. A new manifest starts from `live`.
  if (subject.task === 'apply') return { findings: [], baseline: { ...baseline, object: live } };
  throw new KubeError(
    'KindNotFound',
    `the workspace no longer serves ${baseline.object.apiVersion}; move the manifest to ${live.apiVersion}`,
  );
}

/** Applies the last manifest again: to revert drift, to finish an interrupted write, or for the periodic refresh. */
async function decideRevert(
  situation: Situation,
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
  findings: Finding[],
): Promise<Pick<Decision, 'action' | 'contested'>> {
  const { child, task } = subject;
  const { due, contested, until } = await timeReverts(situation, subject, live, findings);
  const reverts = due.length > 0;
  const refreshes = (task === 'refresh' || hasUnownedCount(subject, baseline, live)) && !findings.length;
  if (!reverts && !isFinishedByBaseline(child) && !refreshes) return { contested, action: { type: 'none', until } };

  const edits = { revert: due, spare: reverts ? contested : findings };
  // The baseline's manifest would roll back an update that has landed with no stored outcome.
  const landed = child.intent && (await landedManifest(situation, subject, live));
  if (landed) return { contested, action: await updateOf(situation, subject, landed, baseline, live, edits) };

  const goal: WriteGoal = { policy: policyOf(situation, subject, baseline), baseline, ...edits };
  const purpose = reverts || child.intent?.type === 'revert' ? 'revert' : purposeOfApply(situation, subject, live);
  const hash = child.appliedHash ?? '';
  return { contested, action: { type: 'write', purpose, goal, live, hash, origin: baseline.origin } };
}

/** Applies another manifest than the baseline's. */
async function updateOf(
  situation: Situation,
  subject: Subject,
  desired: Desired,
  baseline: StoredBaseline,
  live: KubeObject,
  edits: Pick<WriteGoal, 'revert' | 'spare'>,
): Promise<Action> {
  const goal: WriteGoal = {
    policy: situation.rules.policyFor(desired.object, desired.origin?.id, subject.referrers),
    baseline: await settleReplicas(baseline, baseline.declared, desired, situation),
    ...edits,
  };
  const changesVersion = desired.object.apiVersion !== live.apiVersion;
  if (changesVersion && edits.revert.length) {
    goal.first = { policy: policyOf(situation, subject, baseline), baseline, ...edits };
  }
  const purpose = purposeOfApply(situation, subject, live);
  return { type: 'write', purpose, goal, live, hash: desired.hash, origin: desired.origin };
}

/**
 * A child is deleted, we create it anew, and the outcome is never stored. The write that finishes this is a create too.
 * As an update, it would leave the history without `child.created`.
 */
function purposeOfApply({ context }: Situation, { child }: Subject, live: KubeObject): 'create' | 'update' {
  const isMadeAnew = child.intent?.type === 'create' && live.metadata.uid !== child.uid;
  return isMadeAnew && wasAppliedBy(context, live) ? 'create' : 'update';
}

async function decideAbsent(situation: Situation, subject: Subject, baseline: StoredBaseline): Promise<Decision> {
  const { child, desired, task } = subject;
  if (subject.leaving) return { action: { type: 'forget', gone: true } };
  const findings = findingsOfDeletion(situation, subject, baseline);
  if (subject.paused) return { findings, action: NONE };
  if (task === 'apply' && desired) {
    const { object, hash, origin } = desired;
    return { findings, action: { type: 'create', purpose: 'create', object, hash, origin } };
  }

  // The child is made again from its last manifest, to revert its deletion or to finish an interrupted write.
  const { due, contested, until } = await timeReverts(situation, subject, undefined, findings ?? []);
  if (!due.length && !child.intent) return { findings, contested, action: { type: 'none', until } };
  const purpose = child.record || due.length ? 'revert' : 'create';
  const { declared: object, origin } = baseline;
  return { findings, action: { type: 'create', purpose, object, hash: child.appliedHash ?? '', origin } };
}

/** A terminating child is not written to. It can be made again only once it is gone. */
async function decideTerminating(
  situation: Situation,
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
): Promise<Decision> {
  const deletion = findingsOfDeletion(situation, subject, baseline);
  const edits = await editsToRecord(situation, subject, live);
  const findings = edits.length ? [...(deletion ?? []), ...edits] : deletion;
  return { live, findings, action: subject.task === 'apply' ? waitUntilGone(live, 'create') : NONE };
}

/** A deletion joins no baseline, so only the child's status tells that it was found before. */
function allowedDeletion(situation: Situation, subject: Subject, baseline: StoredBaseline): Finding[] | undefined {
  const { status, intent } = subject.child;
  const isNews = !status.isMissing && !status.expires && !subject.leaving && !explainsAbsence(intent);
  return isNews && policyOf(situation, subject, baseline).allowsDeletion ? [deletionFinding()] : undefined;
}

/** The deletion, if it is drift. Undefined, for "not compared", where it is no drift and a write is unfinished. */
function findingsOfDeletion(situation: Situation, subject: Subject, baseline: StoredBaseline): Finding[] | undefined {
  const { child, leaving } = subject;
  const isExpected =
    policyOf(situation, subject, baseline).allowsDeletion ||
    child.status.expires ||
    leaving ||
    explainsAbsence(child.intent);
  if (!isExpected) return [deletionFinding()];
  return child.intent ? undefined : [];
}

interface RevertTiming {
  /** The findings to revert now. */
  due: Finding[];
  /** The findings whose revert waits, because their path or their child keeps being edited. */
  contested: Finding[];
  /** When the first revert that waits falls due. */
  until?: number;
}

async function timeReverts(
  { mode, context }: Situation,
  { child, baseline }: Subject,
  live: KubeObject | undefined,
  findings: Finding[],
): Promise<RevertTiming> {
  if (mode !== 'revert' || !findings.length) return { due: [], contested: [] };
  const { blocked, contests } = child.status;
  const now = Date.now();

  // A revert that the server has refused is tried again only at its retry time, or once the object has changed.
  if (blocked && (blocked.retryAt ?? Infinity) > now) {
    const digest = live ? guardDigest(live, context.salt) : ABSENT;
    if (blocked.digest === digest) return { due: [], contested: [], until: blocked.retryAt };
  }

  const dueAtOf = ({ path }: Finding): number | undefined => {
    if (!contests) return undefined;
    // Reverts are counted by the path as a record shows it, which is with its passwords masked.
    const shownPath = maskPath(printPath(readNeighbours(path, [live, baseline?.object]).masked));
    return contestedUntil(contests, shownPath, child.record?.detectedAt ?? now);
  };
  const timing: RevertTiming = { due: [], contested: [] };
  await mapPaced(findings, (finding) => {
    const dueAt = dueAtOf(finding);
    if (dueAt !== undefined && dueAt > now) {
      timing.contested.push(finding);
      timing.until = Math.min(dueAt, timing.until ?? Infinity);
    } else {
      timing.due.push(finding);
    }
  });
  return timing;
}
