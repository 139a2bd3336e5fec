// A child with no baseline, since no apply of it is on record: create it, adopt it, or finish a first write that was interrupted.
import { assessUnanswered, baselineAtAdoption, isOurApplyEntry, undo, type Finding } from '@plumbline/drift';
import type { Failure, KubeObject } from '@plumbline/model';
import { settleReplicas } from './autoscaling';
import type { Desired } from './context';
import { waitUntilGone } from './decide-removal';
import type { Decision, Situation, Subject } from './decision';
import { RECHECK_MS, refusal } from './failure';
import { isOurUnfinishedCreate, landedManifest } from './landed-write';
import { dryRunUnfinished, isApply } from './leftover-intent';
import { wasAppliedBy, wasReleasedByEarlierRoot } from './marks';
import { mayTake } from './order/hook-objects';
import { adviceOnForeign, ownedElsewhere } from './other-owners';
import { withReferrers } from './referrers';

export async function decideUnapplied(
  situation: Situation,
  subject: Subject,
  desired: Desired,
  live: KubeObject | undefined,
): Promise<Decision> {
  const { object, hash, origin } = desired;
  if (!live) return { action: { type: 'create', purpose: 'create', object, hash, origin } };
  if (live.metadata.deletionTimestamp) return { live, action: waitUntilGone(live, 'create') };
  const policy = situation.rules.policyFor(object, origin?.id, subject.referrers);

  // Our create has landed, but its reply was never stored. Whatever was edited since is drift, which this write reverts.
  if (isOurUnfinishedCreate(situation, subject, live)) {
    const landed = await dryRunUnfinished(subject, live, policy);
    const { baseline, findings } = await assessUnanswered(live, policy, { landed });
    const goal = { policy, baseline, revert: findings, spare: [] };
    return { live, findings, action: { type: 'write', purpose: 'create', goal, live, hash, origin } };
  }

  const failure = await whyNotToAdopt(situation, subject, live);
  if (failure) return { live, action: { type: 'refuse', failure } };

  const findings = await editsSinceFirstWrite(situation, subject, live);
  const unedited = findings ? undo(live, findings) : live;
  const adopted = await baselineAtAdoption(unedited, policy);
  const baseline = await settleReplicas(adopted, unedited, desired, situation);
  const goal = { policy, baseline, revert: findings ?? [], spare: [], adopts: true };
  return { live, findings, action: { type: 'write', purpose: 'adopt', goal, live, hash, origin } };
}

/** Undefined where the existing object may be taken. */
async function whyNotToAdopt(situation: Situation, subject: Subject, live: KubeObject): Promise<Failure | undefined> {
  const { intent, status } = subject.child;
  // What this composition has applied is taken back without `adopt`, unless the composition gave it up by only observing it.
  const wasGivenUp = !intent && (status.observed ?? status.wasObserved);
  if (wasAppliedBy(situation.context, live) && !wasGivenUp) return undefined;

  const failure = await ownedElsewhere(situation, subject, live);
  if (failure) return failure;
  if (mayTake(situation, live) || wasReleasedByEarlierRoot(situation.context, subject.target, live)) return undefined;
  const advice = situation.deletion ? 'delete it' : adviceOnForeign(situation.context);
  return refusal('AlreadyExists', `it exists and is not this composition's; ${advice}`, RECHECK_MS);
}

/**
 * Our first write lands, its reply is lost, and someone edits the child. A second adoption would take that edit for part of
 * the object as it was found, and a removal would not look for it. Undefined where no such write has landed.
 */
export async function editsSinceFirstWrite(
  situation: Situation,
  subject: Subject,
  live: KubeObject,
): Promise<Finding[] | undefined> {
  const { intent } = subject.child;
  const sent = isApply(intent) && (await landedManifest(situation, subject, live));
  if (!sent) return undefined;
  const { referrers } = await withReferrers(situation, { ...subject, desired: sent }, live);
  const policy = situation.rules.policyFor(sent.object, sent.origin?.id, referrers);
  const earlier = intent.type === 'adopt' ? intent.managedFields : undefined;
  // If the object had our entry before, that entry does not prove that the adoption landed, so a missing field proves no removal.
  const hadOurEntry = earlier?.some(isOurApplyEntry);
  const landed = hadOurEntry ? undefined : await dryRunUnfinished(subject, live, policy);
  const { findings } = await assessUnanswered(live, policy, { earlier, landed });
  return findings;
}
