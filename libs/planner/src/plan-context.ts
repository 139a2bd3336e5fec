// What the plan of a spec and the plan of a deletion both start from.
import { compareForRemoval, positionOf } from '@plumbline/schedule';
import { digestSalt, findOtherOwner, findRegistered } from '@plumbline/store';
import type { Database, RegisteredWorkspace, StoredChild } from '@plumbline/store';
import type { CompositionContext, StoredBaseline, Target } from './context';
import { readBaseline } from './read-baseline';

/** Below a workspace's concurrency, so that a large plan leaves room for reverts. */
export const PLAN_CONCURRENCY = 4;

export async function contextOf(
  db: Database,
  { tenantId, tenant }: RegisteredWorkspace,
  composition: Pick<CompositionContext, 'id' | 'name' | 'owner' | 'home' | 'consumer' | 'predatesOrder'>,
  targetOf: (workspace: RegisteredWorkspace) => Promise<Target>,
): Promise<CompositionContext> {
  const targetNamed = async (other: string): Promise<Target | undefined> => {
    const found = await findRegistered(db, tenantId, other);
    return found && targetOf(found);
  };
  return {
    db,
    salt: await digestSalt(db),
    tenantId,
    tenant,
    targetNamed,
    otherOwnerOf: (object) => findOtherOwner(db, object, composition.id),
    ...composition,
  };
}

export async function baselineOf(db: Database, child: StoredChild): Promise<StoredBaseline | undefined> {
  return child.uid ? readBaseline(db, child.id) : undefined;
}

export function forRemoval(a: StoredChild, b: StoredChild): number {
  return compareForRemoval(positionOf(a.ref, a.status), positionOf(b.ref, b.status));
}
