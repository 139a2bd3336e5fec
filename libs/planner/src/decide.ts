// The one place that decides what happens to a child. The composer carries the answer out; a plan shows it.
import { assessUnanswered, baselineAtAdoption, undo } from '@plumbline/drift';
import type { KubeObject } from '@plumbline/model';
import { settleReplicas } from './autoscaling';
import { decideObserved } from './decide-observed';
import { decideOwned } from './decide-owned';
import { decideRemoval, terminating, wasMadeByUs } from './decide-removal';
import type { Decision, Situation, Subject } from './decision';
import { RECHECK_MS, refusal } from './failure';
import { bearsForeignMark, ownedElsewhere } from './holders';
import { readLive } from './read-live';
import type { Desired } from './scope';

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
  const isOurs = wasMadeByUs(situation, live);
  const { intent, status } = subject.child;
  if (isOurs && intent?.type === 'create') {
    const { baseline, findings } = assessUnanswered(live, policy);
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
  const findings = hasLanded ? assessUnanswered(live, policy, intent.managedFields).findings : undefined;
  const unedited = findings ? undo(live, findings) : live;
  const baseline = await settleReplicas(baselineAtAdoption(unedited, policy), unedited, desired, situation);
  const goal = { policy, baseline, revert: findings ?? [], spare: [], adopts: true };
  return { live, findings, action: { type: 'write', purpose: 'adopt', goal, live, hash, origin } };
}

/** Reads, but never writes. Throws a KubeError where the workspace leaves the child's state in doubt. */
export async function decide(situation: Situation, subject: Subject): Promise<Decision> {
  const { child, place, baseline, desired, task } = subject;
  const read = (): Promise<KubeObject | undefined> => readLive(place.connection, child.ref, child.status.plural);
  const isOwned = situation.mode !== 'observe' && (child.uid !== undefined || child.intent !== undefined);

  if (subject.leaving && (!isOwned || place.isGone)) return { action: { type: 'forget', gone: false } };
  if (task === 'remove') return decideRemoval(situation, subject, await read());
  if (situation.deletion) return NOTHING;
  if (situation.mode === 'observe') return desired ? decideObserved(situation, desired, await read()) : NOTHING;

  if (!baseline) {
    if (task !== 'apply' || !desired || subject.paused) return NOTHING;
    const live = subject.presumedAbsent ? undefined : await read();
    return firstContact(situation, subject, desired, live);
  }

  const live = subject.event ?? (await read());
  const failure =
    live && bearsForeignMark(situation, live) ? await ownedElsewhere(situation, subject, live) : undefined;
  if (failure) return { live, findings: [], action: { type: 'refuse', failure } };
  return (await decideOwned(situation, subject, baseline, live)) ?? decide(situation, { ...subject, event: undefined });
}
