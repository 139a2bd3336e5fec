// Hands what a batch has found and recorded to the child's trail, from which its edits are attributed later.
import { guardedPart } from '@plumbline/drift';
import { EARLY, type HistoryType } from '@plumbline/model';
import type { Decision } from '@plumbline/planner';
import { comparedOf } from '../child/decided';
import type { Entry, Transition } from '../child/transition';
import { isWrite } from '../child/write';
import { draftOf, type UnitOfWork } from '../inventory/unit-of-work';
import type { Listing, TakenLook } from '../workspace/followed';
import type { PassContext } from './context';
import type { Step } from './step';

const LISTING: HistoryType[] = ['drift.detected', 'drift.changed', 'drift.allowed'];
/** An object with another UID has replaced one that was deleted. */
const DELETION_PATHS = ['.', '.metadata.uid'];

const lookOf = new WeakMap<Step, TakenLook>();

/** The count of further allowed edits lists changes of any age. */
const isCount = ({ type, message }: Entry): boolean => type === 'drift.allowed' && (message ?? EARLY) !== EARLY;

function listingsIn(pass: PassContext, { history, records }: Transition): Listing[] {
  const entries = history.filter((entry) => LISTING.includes(entry.type) && entry.changes && !isCount(entry));
  return entries.map((entry) => ({
    entry: draftOf(pass, entry),
    record: records.find(({ changes }) => changes === entry.changes),
  }));
}

/** Call it before the child's watch is told of the contact. */
export function noteLook(
  pass: PassContext,
  step: Step,
  { live, action }: Decision,
  transition: Transition,
  unit: UnitOfWork,
): void {
  const { child, subject } = step;
  const { trails } = child.target;
  const { uid, digest, record } = subject.child;
  if (!trails || !uid || !digest || !subject.baseline) return;
  const listings = listingsIn(pass, transition);

  const isDeletion = ({ path }: { path: string }): boolean => DELETION_PATHS.includes(path);
  for (const listing of record?.changes.some(isDeletion) ? [] : listings) {
    const deletion = listing.entry.changes!.find(isDeletion);
    if (deletion) unit.afterCommit(() => trails.deleted(uid, listing, deletion));
  }

  if (live?.metadata.uid !== uid || !(listings.length || trails.isFollowing(live))) return;
  const look: TakenLook = {
    version: live.metadata.resourceVersion!,
    digest: transition.state.seenDigest!,
    content: guardedPart(live),
    known: [{ digest, content: subject.baseline.object }, child.watch.drifted ?? []].flat(),
    baseline: subject.baseline.object,
    compared: comparedOf(subject, live),
    earlierRecord: record,
    listings,
    awaitsWrite: isWrite(action),
  };
  lookOf.set(step, look);
  trails.looked(live, look);
  unit.afterCommit(() => {
    look.recordedAt = performance.now();
    if (listings.length && !look.awaitsWrite) trails.storeSoon();
  });
}

export function noteOutcome(pass: PassContext, step: Step, transition: Transition, unit: UnitOfWork): void {
  const look = lookOf.get(step);
  if (!look) return;
  const listings = listingsIn(pass, transition);
  const release = (): void => {
    look.listings.push(...listings);
    look.awaitsWrite = false;
    if (look.listings.length) step.child.target.trails?.storeSoon();
  };
  // Most outcomes list no changes, so the edits need not wait for a commit that a storm may put off.
  if (listings.length) unit.afterCommit(release);
  else release();
}
