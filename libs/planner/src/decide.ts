// The one place that decides what happens to a child. The composer carries the answer out; a plan shows it.
import {
  assessUnanswered,
  baselineAtAdoption,
  deletionFinding,
  isOurs as isOurApply,
  replacementFinding,
  undo,
} from '@plumbline/drift';
import type { Failure, KubeObject } from '@plumbline/model';
import { settleReplicas } from './autoscaling';
import { decideObserved } from './decide-observed';
import { decideOwned } from './decide-owned';
import { decideRemoval, terminating, wasMadeByUs } from './decide-removal';
import type { Decision, Situation, Subject } from './decision';
import { RECHECK_MS, refusal } from './failure';
import { bearsForeignMark, ownedElsewhere } from './other-owners';
import { lastEdits } from './inspect';
import { dryRunUnfinished } from './leftover-intent';
import { markOf } from './marks';
import { readLive } from './read-live';
import type { Desired } from './context';

const NOTHING: Decision = { action: { type: 'none' } };

async function firstContact(
  situation: Situation,
  subject: Subject,
  desired: Desired,
  live: KubeObject | undefined,
): Promise<Decision> {
  const { object, hash, origin } = desired;
  if (!live) return { action: { type: 'create', purpose: 'create', object, hash, origin } };
  if (live.metadata.deletionTimestamp) return { live, action: terminating(live, 'create') };
  const policy = situation.rules.policyFor(object, origin?.id);
  const { intent, status } = subject.child;
  // A copy of our marks would come with its maker's managedFields. With none at all, they were wiped after our create.
  const isWiped = !live.metadata.managedFields && markOf(live) === situation.context.id;
  const isOurs = wasMadeByUs(situation, live) || (isWiped && intent?.type === 'create');
  if (isOurs && intent?.type === 'create') {
    const landed = await dryRunUnfinished(subject, live, policy);
    const { baseline, findings } = await assessUnanswered(live, policy, { landed });
    const goal = { policy, baseline, revert: findings, spare: [] };
    return { live, findings, action: { type: 'write', purpose: 'create', goal, live, hash, origin } };
  }

  const exists = refusal('AlreadyExists', "it exists and is not this composition's; `adopt` takes it over", RECHECK_MS);
  const failure =
    isOurs && (intent ?? !(status.observed ?? status.wasObserved))
      ? undefined
      : ((await ownedElsewhere(situation, subject, live)) ?? (situation.adopt ? undefined : exists));
  if (failure) return { live, action: { type: 'refuse', failure } };
  const hasLanded = isOurs && intent?.type === 'adopt' && intent.hash === hash;
  const earlier = hasLanded ? intent.managedFields : undefined;
  // An object that had our entry before shows no sign of whether the adoption's own fields ever came.
  const landed = hasLanded && !earlier?.some(isOurApply) ? await dryRunUnfinished(subject, live, policy) : undefined;
  const findings = hasLanded ? (await assessUnanswered(live, policy, { earlier, landed })).findings : undefined;
  const unedited = findings ? undo(live, findings) : live;
  const adopted = await baselineAtAdoption(unedited, policy);
  const baseline = await settleReplicas(adopted, unedited, desired, situation);
  const goal = { policy, baseline, revert: findings ?? [], spare: [], adopts: true };
  return { live, findings, action: { type: 'write', purpose: 'adopt', goal, live, hash, origin } };
}

/** A child can be edited until it is gone, so a decision about its removal lists its edits too. */
async function withLastEdits(situation: Situation, subject: Subject, decision: Decision): Promise<Decision> {
  const { live, action } = decision;
  if (!live || live.metadata.uid !== subject.child.uid || action.type === 'forget') return decision;
  const edits = await lastEdits(situation, subject, live);
  const wasDeletedByOthers =
    live.metadata.deletionTimestamp && subject.child.record?.changes.some(({ path }) => path === '.');
  return { ...decision, findings: wasDeletedByOthers ? [deletionFinding(), ...edits] : edits };
}

/** Of an object that is not the one we applied, only that fact is ours to record. */
async function yieldTo(situation: Situation, subject: Subject, live: KubeObject, failure: Failure): Promise<Decision> {
  const findings =
    live.metadata.uid === subject.child.uid
      ? await lastEdits(situation, { ...subject, child: { ...subject.child, intent: undefined } }, live)
      : [replacementFinding(subject.baseline!.object, live)];
  return { live, findings, action: { type: 'refuse', failure } };
}

/** Reads, but never writes. Throws a KubeError where the workspace leaves the child's state in doubt. */
export async function decide(situation: Situation, subject: Subject): Promise<Decision> {
  const { child, target, baseline, desired, task } = subject;
  const read = (): Promise<KubeObject | undefined> => readLive(target.connection, child.ref, child.status.plural);
  const isOwned = situation.mode !== 'observe' && (child.uid !== undefined || child.intent !== undefined);

  if (subject.leaving && (!isOwned || target.isGone)) return { action: { type: 'forget', gone: false } };
  if (task === 'remove')
    return withLastEdits(situation, subject, await decideRemoval(situation, subject, await read()));
  if (situation.deletion)
    return baseline ? withLastEdits(situation, subject, { ...NOTHING, live: await read() }) : NOTHING;
  if (situation.mode === 'observe') return desired ? decideObserved(situation, desired, await read()) : NOTHING;

  if (!baseline) {
    if (task !== 'apply' || !desired || subject.paused) return NOTHING;
    const live = subject.presumedAbsent ? undefined : await read();
    return firstContact(situation, subject, desired, live);
  }

  const live = subject.event ?? (await read());
  // The UID in the inventory says that it is ours, whatever has been done to its marks, until another composition applies its own.
  const isInDoubt = live && (live.metadata.uid !== child.uid || bearsForeignMark(situation, live));
  const failure = isInDoubt && (await ownedElsewhere(situation, subject, live));
  if (failure) return yieldTo(situation, subject, live, failure);
  return (await decideOwned(situation, subject, baseline, live)) ?? decide(situation, { ...subject, event: undefined });
}
