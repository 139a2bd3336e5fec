// A child that we have applied before: guard it, and bring it to its newest manifest.
import {
  contestedUntil,
  deletionFinding,
  guardDigest,
  type Assessment,
  type Finding,
  type WriteGoal,
} from '@plumbline/drift';
import { KubeError } from '@plumbline/kube';
import { mapPaced, maskPath, printPath, readNeighbours, type KubeObject } from '@plumbline/model';
import { settleReplicas, withDueReplicas } from './autoscaling';
import type { Action, Decision, Situation, Subject } from './decision';
import { terminating } from './decide-removal';
import { holdOn } from './holds';
import { inspect, lastEdits } from './inspect';
import { endsAtBaseline, explainsAbsence } from './leftover-intent';
import type { StoredBaseline } from './context';

/** Stands for the digest of a child that does not exist. */
export const ABSENT = 'absent';

const NONE: Action = { type: 'none' };

interface Reverting {
  now: Finding[];
  contested: Finding[];
  until?: number;
}

/** Which findings may be reverted at this moment, and when the next of the others may. */
async function sortFindings(
  { mode }: Situation,
  { child, baseline }: Subject,
  live: KubeObject | undefined,
  findings: Finding[],
  digest: () => string,
): Promise<Reverting> {
  if (mode !== 'revert' || !findings.length) return { now: [], contested: [] };
  const { blocked, contests } = child.status;
  const time = Date.now();
  if (blocked && (blocked.retryAt ?? Infinity) > time && blocked.digest === digest())
    return { now: [], contested: [], until: blocked.retryAt };
  const dueOf = ({ path }: Finding): number => {
    const shown = maskPath(printPath(readNeighbours(path, [live, baseline?.object]).masked));
    return contestedUntil(contests, shown, child.record?.detectedAt ?? time) ?? 0;
  };
  const sorted: Reverting = { now: [], contested: [] };
  await mapPaced(findings, (one) => {
    const due = contests ? dueOf(one) : 0;
    sorted[due > time ? 'contested' : 'now'].push(one);
    if (due > time) sorted.until = Math.min(due, sorted.until ?? Infinity);
  });
  return sorted;
}

async function decideMissing(
  situation: Situation,
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject | undefined,
): Promise<Decision> {
  const { child, desired, task, paused } = subject;
  const { allowsDeletion } = situation.rules.policyFor(baseline.declared, baseline.origin?.id);
  const isExpected = allowsDeletion || child.status.expires || subject.leaving || explainsAbsence(child.intent);
  const findings = isExpected ? (child.intent ? undefined : []) : [deletionFinding()];
  if (live) {
    const edits = await lastEdits(situation, subject, live);
    const action = task === 'apply' ? terminating(live, 'create') : NONE;
    return { live, findings: edits.length ? [...(findings ?? []), ...edits] : findings, action };
  }
  if (subject.leaving) return { action: { type: 'forget', gone: true } };
  if (paused) return { findings, action: NONE };
  if (task === 'apply' && desired) {
    return {
      findings,
      action: { type: 'create', purpose: 'create', object: desired.object, hash: desired.hash, origin: desired.origin },
    };
  }
  const { now, contested, until } = await sortFindings(situation, subject, live, findings ?? [], () => ABSENT);
  if (!now.length && !child.intent) return { findings, contested, action: { type: 'none', until } };
  const purpose = child.record || now.length ? 'revert' : 'create';
  return {
    findings,
    action: {
      type: 'create',
      purpose,
      object: baseline.declared,
      hash: child.appliedHash ?? '',
      origin: baseline.origin,
    },
  };
}

async function writeOf(
  situation: Situation,
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
  findings: Finding[],
): Promise<Decision> {
  const { child, desired, task } = subject;
  const { now, contested, until } = await sortFindings(situation, subject, live, findings, () =>
    guardDigest(live, situation.context.salt),
  );
  if (task === 'apply' && desired) {
    const goal: WriteGoal = {
      policy: situation.rules.policyFor(desired.object, desired.origin?.id),
      baseline: await settleReplicas(baseline, baseline.declared, desired, situation),
      revert: findings,
      spare: [],
    };
    if (findings.length && desired.object.apiVersion !== live.apiVersion) {
      const policy = situation.rules.policyFor(baseline.declared, baseline.origin?.id);
      goal.first = { policy, baseline, revert: findings, spare: [] };
    }
    return { action: { type: 'write', purpose: 'update', goal, live, hash: desired.hash, origin: desired.origin } };
  }
  const refreshes = task === 'refresh' && !findings.length;
  if (!now.length && !endsAtBaseline(child) && !refreshes) return { contested, action: { type: 'none', until } };
  const policy = situation.rules.policyFor(baseline.declared, baseline.origin?.id);
  const goal = { policy, baseline, revert: now, spare: now.length ? contested : findings };
  const purpose = now.length || child.intent?.type === 'revert' ? 'revert' : 'update';
  return {
    contested,
    action: { type: 'write', purpose, goal, live, hash: child.appliedHash ?? '', origin: baseline.origin },
  };
}

/** Undefined where the subject's event needs a read to confirm it. */
export async function decideOwned(
  situation: Situation,
  subject: Subject,
  stored: StoredBaseline,
  live: KubeObject | undefined,
): Promise<Decision | undefined> {
  const hold = holdOn(situation, subject, live);
  if (!live || live.metadata.deletionTimestamp)
    return { ...(await decideMissing(situation, subject, stored, live)), hold };

  let assessment: Assessment | undefined;
  if (live.apiVersion === stored.object.apiVersion) {
    assessment = await inspect(subject, stored, live, situation.rules.policyFor(stored.declared, stored.origin?.id));
    if (!assessment) return undefined;
  } else if (subject.task === 'apply') {
    assessment = { findings: [], baseline: { ...stored, object: live } }; // Two versions cannot be compared.
  } else {
    throw new KubeError(
      'KindNotFound',
      `the workspace no longer serves ${stored.object.apiVersion}; move the manifest to ${live.apiVersion}`,
    );
  }

  // Only a write makes due replicas the baseline's. Stored before, they would be allowed again at the next look.
  const { findings, baseline: toRestore } = await withDueReplicas(assessment, live, subject, situation);
  const { origin } = stored;
  const seen = {
    live,
    findings,
    hold,
    baseline: assessment.baseline === stored ? undefined : { ...assessment.baseline, origin },
  };
  if (hold && hold.until > Date.now()) return { ...seen, action: { type: 'none', until: hold.until } };
  if (subject.paused) return { ...seen, action: NONE };
  return { ...seen, ...(await writeOf(situation, subject, { ...toRestore, origin }, live, findings)) };
}
