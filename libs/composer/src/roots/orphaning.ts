// How a root was deleted, where no watch saw it. Kubernetes drops its `orphan` finalizer at once, but first takes the
// owner reference off each child, and a plain deletion leaves those alone.
import type { Deletion, KubeObject, RootOwner } from '@plumbline/model';
import { isOwnedBy, isReleased, readLive, type StoredBaseline } from '@plumbline/planner';
import { readBaselines, readInventory, type StoredChild } from '@plumbline/store';
import type { Home } from '../workspace/home';

/** Throws where a read fails. Undefined where nothing can tell. */
export async function inferDeletion(
  home: Home,
  compositionId: string,
  owner: RootOwner,
): Promise<Deletion | undefined> {
  const { db } = home.settings;
  const declaredOf = async ({ id }: StoredChild): Promise<KubeObject | undefined> =>
    (await readBaselines<StoredBaseline>(db, [id])).get(id)?.declared;
  let [isReferenced, isAtStake] = [false, false];

  for (const child of await readInventory(db, compositionId)) {
    if (!child.uid && !child.intent) continue;
    const declared = await declaredOf(child);
    const isAtHome = child.targetId === home.site.id;
    const live = isAtHome ? await readLive(home.targets.home.connection, child.ref, child.status.plural) : undefined;
    if (live && isOwnedBy(owner, live)) isReferenced = true;
    // An update that is not on record yet may have dropped the reference itself.
    else if (
      declared &&
      isOwnedBy(owner, declared) &&
      live?.metadata.uid === child.uid &&
      child.intent?.type !== 'update'
    )
      return 'orphan';
    isAtStake ||= (!isAtHome || live !== undefined) && !(declared && isReleased(declared));
  }
  // Where every child is gone or would be released, both ways end the same.
  return isReferenced || !isAtStake ? 'delete' : undefined;
}
