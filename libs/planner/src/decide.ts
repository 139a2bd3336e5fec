// Decides what happens to one child. The composer carries the decision out, and a plan shows it.
//
// A hand edit goes from `decide` to `decideOwned`, which finds the drift with `inspect` and returns a write with a
// `WriteGoal`. `writeSteps` in libs/drift turns that goal into the claim and the apply of the revert.
import { deletionFinding, replacementFinding, type Finding } from '@plumbline/drift';
import type { KubeObject } from '@plumbline/model';
import type { StoredBaseline } from './context';
import { decideObserved } from './decide-observed';
import { decideOwned, NEEDS_READ } from './decide-owned';
import { decideRemoval } from './decide-removal';
import { decideUnapplied, editsSinceFirstWrite } from './decide-unapplied';
import type { Decision, Situation, Subject } from './decision';
import { editsToRecord } from './inspect';
import { bearsForeignMark, ownedElsewhere } from './other-owners';
import { readLive } from './read-live';
import { outsideReferrersOf, withReferrers } from './referrers';

const NOTHING: Decision = { action: { type: 'none' } };

/** Reads, but never writes. Throws a KubeError where the workspace leaves the child's state in doubt. */
export async function decide(situation: Situation, subject: Subject): Promise<Decision> {
  const { child, target, baseline, desired, task } = subject;
  const read = (): Promise<KubeObject | undefined> => readLive(target.connection, child.ref, child.status.plural);

  // A child that leaves needs no request if we never wrote it, if we only observe it, or if it is out of reach.
  const mayBeOwned = situation.mode !== 'observe' && (child.uid !== undefined || child.intent !== undefined);
  const claimObstacle = target.claimObstacle?.(child.ref.kind);
  if (subject.leaving && (!mayBeOwned || target.isGone || claimObstacle))
    return { action: { type: 'forget', gone: false } };
  if (claimObstacle) throw claimObstacle;

  if (task === 'remove') {
    const removal = await decideRemoval(situation, subject, await read());
    return withEditsRecorded(situation, subject, removal);
  }

  // The composition is being deleted, and this child's turn has not come. Its edits are recorded, but not reverted. Only
  // a delete hook is still applied.
  if (situation.deletion && task !== 'apply') {
    if (!baseline) return NOTHING;
    return withEditsRecorded(situation, subject, { ...NOTHING, live: await read() });
  }

  if (situation.mode === 'observe') {
    if (!desired) return NOTHING;
    const live = await read();
    return underReferrers(situation, subject, live, (referred) => decideObserved(situation, referred, desired, live));
  }

  // Without a baseline there is nothing to guard, so only the first apply can be due.
  if (!baseline) {
    if (task !== 'apply' || !desired || subject.paused) return NOTHING;
    const live = subject.presumedAbsent ? undefined : await read();
    return underReferrers(situation, subject, live, (referred) => decideUnapplied(situation, referred, desired, live));
  }

  // An object with the inventory's UID is our child whatever is done to its marks, until another composition applies its own.
  const live = subject.editedObject ?? (await read());
  if (live && (live.metadata.uid !== child.uid || bearsForeignMark(situation, subject, live))) {
    const failure = await ownedElsewhere(situation, subject, live);
    if (failure) {
      const findings = await findingsOfTakeover(situation, subject, baseline, live);
      return { live, findings, action: { type: 'refuse', failure } };
    }
  }

  return underReferrers(situation, subject, live, async (referred) => {
    const decision = await decideOwned(situation, referred, baseline, live);
    return decision === NEEDS_READ ? decide(situation, { ...subject, editedObject: undefined }) : decision;
  });
}

/** Decides with the child's referrers at hand, and notes where the decision may cease to hold unnoticed. */
async function underReferrers(
  situation: Situation,
  subject: Subject,
  live: KubeObject | undefined,
  decideFor: (referred: Subject) => Promise<Decision>,
): Promise<Decision> {
  const referred = await withReferrers(situation, subject, live);
  const decision = await decideFor(referred);
  const outsideReferrers = await outsideReferrersOf(situation, referred);
  return outsideReferrers.length ? { ...decision, outsideReferrers } : decision;
}

/** A child can be edited until it is gone, so a decision about a child that leaves lists its edits too. */
async function withEditsRecorded(situation: Situation, subject: Subject, decision: Decision): Promise<Decision> {
  const { child } = subject;
  const { live, action } = decision;
  if (!subject.baseline && (action.type === 'prune' || action.type === 'release'))
    return { ...decision, findings: await editsSinceFirstWrite(situation, subject, action.live) };
  if (!live || live.metadata.uid !== child.uid || action.type === 'forget') return decision;
  const edits = await editsToRecord(situation, await withReferrers(situation, subject, live), live);
  // A terminating object does not show who deleted it. If the record says that someone else did, it goes on saying so.
  const isDeletedByOthers = live.metadata.deletionTimestamp && child.record?.changes.some(({ path }) => path === '.');
  return { ...decision, findings: isDeletedByOthers ? [deletionFinding(), ...edits] : edits };
}

/** What to record of a child whose name or object now belongs to another composition. */
async function findingsOfTakeover(
  situation: Situation,
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
): Promise<Finding[]> {
  // The content of another composition's own object is not ours to record, only that it has replaced our child.
  if (live.metadata.uid !== subject.child.uid) return [replacementFinding(baseline.object, live)];
  // All compositions write as one field manager. With our intent left in, the other's changes would pass for our unfinished write.
  const withoutIntent = { ...subject, child: { ...subject.child, intent: undefined } };
  return editsToRecord(situation, await withReferrers(situation, withoutIntent, live), live);
}
