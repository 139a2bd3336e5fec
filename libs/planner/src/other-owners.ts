// Two compositions share one field manager, so the server would let them overwrite each other. The marks keep them apart.
import { Ownership, withManagedFields } from '@plumbline/drift';
import { COMPOSITION_LABEL, fields, type Failure, type KubeObject } from '@plumbline/model';
import type { CompositionContext, Desired } from './context';
import type { Situation, Subject } from './decision';
import { RECHECK_MS, refusal } from './failure';
import { markOf } from './marks';

/** Whether another composition has applied its mark, through our field manager. A mark that any other manager wrote or copied says nothing. */
export function bearsForeignMark({ context }: Situation, { child }: Subject, live: KubeObject): boolean {
  return isMarkedByAnother(context, live, child.uid);
}

function isMarkedByAnother(context: CompositionContext, live: KubeObject, childUid?: string): boolean {
  const mark = markOf(live);
  if (mark === undefined || mark === context.id) return false;
  // A create by POST marks only a new object. On the one in our inventory, its manager's name is that of an edit.
  const mayBeCreated = live.metadata.uid !== childUid;
  const entries = live.metadata.managedFields?.filter(({ operation }) => mayBeCreated || operation === 'Apply');
  return new Ownership(withManagedFields(live, entries)).weOwn(fields('metadata', 'labels', COMPOSITION_LABEL));
}

/** Of the object that has a new child's name: not even `adopt` takes it. */
export async function hasOtherOwner(
  context: CompositionContext,
  { target, ref }: Desired,
  live: KubeObject,
): Promise<boolean> {
  const marks = { mark: markOf(live), isMarkApplied: isMarkedByAnother(context, live) };
  return (await context.otherOwnerOf({ targetId: target.id, ref, uid: live.metadata.uid, ...marks })) !== undefined;
}

/** What to do about an object that is nobody's child. A root has no `adopt`. */
export const adviceOnForeign = ({ owner }: CompositionContext): string =>
  owner?.type === 'root' ? 'delete it' : '`adopt` takes it over';

/** The refusal for an object that belongs to another composition. Undefined where it belongs to none. */
export async function ownedElsewhere(
  situation: Situation,
  subject: Subject,
  live: KubeObject,
): Promise<Failure | undefined> {
  const { context, adopt, scope } = situation;
  const { child, target } = subject;
  const isMarkApplied = bearsForeignMark(situation, subject, live);
  const object = { targetId: target.id, ref: child.ref, uid: live.metadata.uid, mark: markOf(live), isMarkApplied };
  const owner = await context.otherOwnerOf(object);
  if (owner) {
    // A consumer reads this on its root, and the other composition may be another consumer's, or beyond a limit.
    const name =
      owner.tenantId === context.tenantId && !context.consumer && !scope.namespaces
        ? `composition ${owner.composition} of workspace ${owner.workspace}`
        : 'another composition';
    return refusal('OwnedElsewhere', `it belongs to ${name}, which must release it first`, RECHECK_MS);
  }
  if (adopt || !isMarkApplied) return undefined;
  return refusal(
    'OwnedElsewhere',
    'it bears the mark of a composition that is not known here; `adopt` takes it',
    RECHECK_MS,
  );
}
