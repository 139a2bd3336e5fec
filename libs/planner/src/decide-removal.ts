// A child whose turn to leave has come. Only what the inventory and the live object both show to be ours is touched.
import { isOurs, undo } from '@plumbline/drift';
import { asksToStay, shortNameOf, type KubeObject } from '@plumbline/model';
import { survivorIn } from './containers';
import type { Action, Decision, Situation, Subject } from './decision';
import { waiting } from './failure';
import { bearsForeignMark } from './other-owners';
import { holdOn } from './holds';
import { lastEdits } from './inspect';
import { markOf } from './marks';
import { isReleased } from './removal';

export function terminating(
  { metadata: { finalizers = [] } }: KubeObject,
  next: 'create' | 'prune',
): Action & { type: 'refuse' } {
  const cause = finalizers.length ? `waits for the finalizer ${finalizers.join(', ')}` : 'is not gone yet';
  return { type: 'refuse', failure: waiting('Terminating', `it is being deleted, and ${cause}`), next };
}

/** An operator may copy our marks to an object of its own, but not our entry in managedFields. */
export function wasMadeByUs({ context }: Situation, live: KubeObject): boolean {
  return markOf(live) === context.id && (live.metadata.managedFields?.some(isOurs) ?? false);
}

/** A mark counts on the live object, in the manifest that was applied, and in the newest one that was stored. */
async function isKept(situation: Situation, subject: Subject, live: KubeObject): Promise<boolean> {
  const { deletion, storedMarks } = situation;
  const { child, baseline } = subject;
  if (deletion === 'orphan' || asksToStay(live) || isReleased(baseline?.declared ?? live)) return true;
  // An edit that took the mark along may still stand, as under a hold.
  const wasMarked = baseline && asksToStay(baseline.object);
  if (wasMarked && asksToStay(undo(live, await lastEdits(situation, subject, live)))) return true;
  return ((await storedMarks.stays(subject)) ?? child.status.stays) === true;
}

export async function decideRemoval(
  situation: Situation,
  subject: Subject,
  live: KubeObject | undefined,
): Promise<Decision> {
  const { child } = subject;
  if (!live) return { action: { type: 'forget', gone: true } };
  const isOursStill =
    live.metadata.uid === child.uid ? !bearsForeignMark(situation, live) : wasMadeByUs(situation, live);
  if (situation.isDesired(live.metadata.uid ?? '')) return { live, action: { type: 'forget', gone: false } };
  if (!isOursStill)
    return {
      live,
      action: { type: 'forget', gone: child.intent?.type === 'prune' && live.metadata.uid !== child.uid },
    };

  const stays = await isKept(situation, subject, live);
  if (live.metadata.deletionTimestamp)
    return { live, action: stays ? { type: 'forget', gone: false } : terminating(live, 'prune') };
  const survivor = stays ? undefined : await survivorIn(situation, subject.target, live);
  const next = stays || survivor ? 'release' : 'prune';
  const hold = holdOn(situation, subject, live);
  if (hold && hold.until > Date.now()) {
    const failure = {
      ...waiting('Progressing', `it is held until ${new Date(hold.until).toISOString()}`),
      retryAt: hold.until,
    };
    return { live, hold, action: { type: 'refuse', failure, next } };
  }
  const cause = survivor && `it holds ${shortNameOf(survivor)}, which is to stay`;
  return { live, hold, action: { type: next, live, cause } };
}
