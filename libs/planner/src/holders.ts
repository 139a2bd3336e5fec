// Two compositions share one field manager, so the server would let them overwrite each other. The marks keep them apart.
import type { Failure, KubeObject } from '@plumbline/model';
import { findHolder } from '@plumbline/store';
import type { Situation, Subject } from './decision';
import { RECHECK_MS, refusal } from './failure';
import { markOf } from './marks';

export function bearsForeignMark({ scope }: Situation, live: KubeObject): boolean {
  return ![undefined, scope.id].includes(markOf(live));
}

/** Why `live` is another composition's and may not be taken, if so. */
export async function ownedElsewhere(
  situation: Situation,
  { child, place }: Subject,
  live: KubeObject,
): Promise<Failure | undefined> {
  const { scope, adopt } = situation;
  const object = { targetId: place.id, ref: child.ref, uid: live.metadata.uid, mark: markOf(live) };
  const holder = await findHolder(scope.db, object, scope.id);
  if (holder) {
    const name =
      holder.tenantId === scope.tenantId
        ? `composition ${holder.composition} of workspace ${holder.workspace}`
        : 'another composition';
    return refusal('OwnedElsewhere', `it belongs to ${name}, which must release it first`, RECHECK_MS);
  }
  if (adopt || !bearsForeignMark(situation, live)) return undefined;
  return refusal(
    'OwnedElsewhere',
    'it bears the mark of a composition that is not known here; `adopt` takes it',
    RECHECK_MS,
  );
}
