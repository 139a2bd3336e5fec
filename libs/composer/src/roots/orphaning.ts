// Infers how a root was deleted, where no watch saw it. For `--cascade=orphan`, Kubernetes takes the owner reference off
// each child and then drops its `orphan` finalizer. A plain deletion leaves the references, so the children tell which.
import { goesWithItsPlace } from '@plumbline/kube';
import { isInConsumer, type Deletion, type RootOwner } from '@plumbline/model';
import { isOwnedBy, readBaseline, wouldBeReleased, readLive } from '@plumbline/planner';
import { readInventory } from '@plumbline/store';
import type { Home } from '../workspace/home';

/** Returns undefined where the children do not tell, and throws where one cannot be read. */
export async function inferDeletion(
  home: Home,
  compositionId: string,
  owner: RootOwner,
): Promise<Deletion | undefined> {
  const { db } = home.settings;
  const consumer = home.exports.consumerOf(compositionId);
  if (consumer?.hasLeft) return 'delete';
  const { connection } = consumer ?? home.targets.home;
  let isAnyReferenced = false;
  let wouldDeleteAny = false;

  for (const child of await readInventory(db, compositionId)) {
    if (!child.uid && !child.intent) continue;
    const declared = (await readBaseline(db, child.id))?.declared;
    // Only a child in the root's own workspace can bear a reference to it.
    const isInReach = !consumer || (isInConsumer(owner, child.ref) && !consumer.claimObstacle(child.ref.kind));
    const isBeside = child.targetId === home.workspace.id && isInReach;
    const live = isBeside ? await readLive(connection, child.ref, child.status.plural) : undefined;
    const hadReference = declared && isOwnedBy(owner, declared);
    const isSameObject = live?.metadata.uid === child.uid;
    // Our own update, whose outcome is not on record yet, may be what has dropped the reference.
    const mayHaveBeenUpdated = child.intent?.type === 'update';
    if (live && isOwnedBy(owner, live)) isAnyReferenced = true;
    else if (hadReference && isSameObject && !mayHaveBeenUpdated) return 'orphan';

    const mayExist = !isBeside || live !== undefined;
    const isKept = declared && wouldBeReleased(declared);
    if (mayExist && !isKept) wouldDeleteAny = true;
  }
  // Where every child is gone or would be released, both ways end the same.
  if (isAnyReferenced || !wouldDeleteAny) return 'delete';
  return consumer && (await goesWithItsPlace(connection, owner)) ? 'delete' : undefined;
}
