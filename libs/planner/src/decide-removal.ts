// A child whose turn to leave has come. Only what the inventory and the live object both show to be ours is touched.
import { holdOf, isOurs } from '@plumbline/drift';
import type { KubeObject } from '@plumbline/model';
import type { Action, Decision, Situation, Subject } from './decision';
import { waiting } from './failure';
import { bearsForeignMark } from './holders';
import { markOf } from './marks';
import { asksToStay, isReleased } from './removal';

export function terminating(
  { metadata: { finalizers = [] } }: KubeObject,
  next: 'create' | 'prune',
): Action & { type: 'refuse' } {
  const cause = finalizers.length ? `waits for the finalizer ${finalizers.join(', ')}` : 'is not gone yet';
  return { type: 'refuse', failure: waiting('Terminating', `it is being deleted, and ${cause}`), next };
}

/** An operator may copy our marks to an object of its own, but not our entry in managedFields. */
export function wasMadeByUs({ scope }: Situation, live: KubeObject): boolean {
  return markOf(live) === scope.id && (live.metadata.managedFields?.some(isOurs) ?? false);
}

export function decideRemoval(situation: Situation, subject: Subject, live: KubeObject | undefined): Decision {
  const { child, baseline } = subject;
  if (!live) return { action: { type: 'forget', gone: true } };
  const isOursStill =
    live.metadata.uid === child.uid ? !bearsForeignMark(situation, live) : wasMadeByUs(situation, live);
  if (situation.isDesired(live.metadata.uid ?? '')) return { live, action: { type: 'forget', gone: false } };
  if (!isOursStill)
    return {
      live,
      action: { type: 'forget', gone: child.intent?.type === 'prune' && live.metadata.uid !== child.uid },
    };

  const stays =
    situation.deletion === 'orphan' || child.status.stays || asksToStay(live) || isReleased(baseline?.declared ?? live);
  if (live.metadata.deletionTimestamp)
    return { live, action: stays ? { type: 'forget', gone: false } : terminating(live, 'prune') };
  const next = stays ? 'release' : 'prune';
  const hold = situation.rules.drift?.allowHold === false ? undefined : holdOf(live, child.status.hold, Date.now());
  if (hold && hold.until > Date.now()) {
    const failure = {
      ...waiting('Progressing', `it is held until ${new Date(hold.until).toISOString()}`),
      retryAt: hold.until,
    };
    return { live, hold, action: { type: 'refuse', failure, next } };
  }
  return { live, hold, action: { type: next, live } };
}
