// A child whose turn to leave has come: prune it, release it, or forget it. Only an object that both the inventory and its
// own marks show to be ours is touched.
import { undo } from '@plumbline/drift';
import {
  asksToStay,
  comesWithNamespace,
  HELD_UNTIL,
  isRemoval,
  makerOf,
  shortNameOf,
  type KubeObject,
} from '@plumbline/model';
import { survivorIn } from './containers';
import type { Action, Decision, Situation, Subject } from './decision';
import { waiting } from './failure';
import { holdOn } from './holds';
import { editsToRecord } from './inspect';
import { wasAppliedBy, withoutMarks } from './marks';
import { declaresInstallHook } from './order/lasting-hooks';
import { bearsForeignMark } from './other-owners';
import type { LastRemoval } from './own-access';
import { wouldBeReleased } from './removal';

export async function decideRemoval(
  situation: Situation,
  subject: Subject,
  live: KubeObject | undefined,
): Promise<Decision> {
  const { child } = subject;
  if (!live) return { action: { type: 'forget', gone: true } };

  // The spec still declares this very object, under another name of its workspace.
  if (situation.isDesired(live.metadata.uid ?? '')) return { live, action: { type: 'forget', gone: false } };

  // An object that the inventory does not know by its UID is ours only if we applied it, as by a create whose reply was lost.
  const isInventoried = live.metadata.uid === child.uid;
  const isOurs = isInventoried ? !bearsForeignMark(situation, subject, live) : wasAppliedBy(situation.context, live);
  if (!isOurs) {
    // If our prune was under way and the name now has another object, that prune has succeeded.
    const wasPruned = !isInventoried && child.intent?.type === 'prune';
    return { live, action: { type: 'forget', gone: wasPruned } };
  }

  const stays = isLeftToCluster(subject, live) || (await mustStay(situation, subject, live));
  if (live.metadata.deletionTimestamp) {
    return { live, action: stays ? { type: 'forget', gone: false } : waitUntilGone(live, 'prune') };
  }

  const survivor = stays ? undefined : await survivorIn(situation, subject.target, live);
  const removal = stays || survivor ? 'release' : 'prune';
  const hold = holdOn(situation, subject, live);
  // A prune that may have been sent is finished, since nothing used the child when it began.
  const users = removal === 'prune' && !isRemoval(child.intent) ? situation.usersOf(child) : [];
  if (users.length) return { live, hold, action: { type: 'awaitRollout', users } };
  if (hold && hold.until > Date.now()) {
    const message = `${HELD_UNTIL} ${new Date(hold.until).toISOString()}`;
    const failure = { ...waiting('Progressing', message), retryAt: hold.until };
    return { live, hold, action: { type: 'refuse', failure, next: removal } };
  }
  const last = removal === 'prune' && (await situation.ownAccess.lastRemovalOf(subject.target, child.ref));
  if (last) return { live, hold, action: lastAction(subject, last, live) };
  const cause = survivor && `it holds ${shortNameOf(survivor)}, which is to stay`;
  return { live, hold, action: { type: removal, live, cause } };
}

const LAST_CAUSES = {
  prune: "it goes last, since the workspace's credential rests on it",
  release: "the workspace's credential rests on it until its own rights end, so delete it by hand",
};

/** Even the child whose turn it is gets put off once, so that the order is worked out again without those that are marked to stay. */
function lastAction({ goesLast }: Subject, last: LastRemoval, live: KubeObject): Action {
  const cause = LAST_CAUSES[last.removal];
  return goesLast && last.turn === 0 ? { type: last.removal, live, cause } : { type: 'goLast', ...last, cause };
}

/**
 * Whether the child is one that the cluster looks after, as those that an export once brought along. Deleting a Deployment's
 * ReplicaSet would end its pods, and deleting the default account would void their tokens.
 */
function isLeftToCluster({ baseline }: Subject, live: KubeObject): boolean {
  if (!baseline) return false;
  const maker = makerOf(live);
  return maker ? maker !== makerOf(baseline.declared) : comesWithNamespace(withoutMarks(baseline.declared));
}

/** A keep mark counts on the live object, in the manifest that was applied, and in the newest manifest that was stored. */
async function mustStay(situation: Situation, subject: Subject, live: KubeObject): Promise<boolean> {
  const { child, baseline } = subject;
  // It was applied with no place, as by release 0.1.0, and would have outlasted its manifest as a hook.
  const isLastingHook = !child.status.place && baseline !== undefined && declaresInstallHook(baseline.declared);
  if (isLastingHook && situation.runsHooks && !situation.deletion) return true;
  if (situation.deletion === 'orphan' || asksToStay(live) || wouldBeReleased(baseline?.declared ?? live)) return true;

  // A mark is set by hand, an edit such as a rollout undo takes it off, and a hold keeps that edit from being reverted.
  // The mark still counts, since the revert would have brought it back.
  if (baseline && asksToStay(baseline.object)) {
    const unedited = undo(live, await editsToRecord(situation, subject, live));
    if (asksToStay(unedited)) return true;
  }

  const byStoredRevision = await situation.storedMarks.stays(subject.target.name, child.ref, baseline?.origin);
  return byStoredRevision ?? child.status.stays === true;
}

/** The action for an object that is being deleted: wait until it is gone. `next` is what a plan shows meanwhile. */
export function waitUntilGone(
  { metadata: { finalizers = [] } }: KubeObject,
  next: 'create' | 'prune',
): Action & { type: 'refuse' } {
  const cause = finalizers.length ? `waits for the finalizer ${finalizers.join(', ')}` : 'is not gone yet';
  return { type: 'refuse', failure: waiting('Terminating', `it is being deleted, and ${cause}`), next };
}
