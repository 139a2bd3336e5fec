// Begins a composition's deletion. Its composer does the rest.
import { Problem, type Actor, type Deletion, type HistoryDraft } from '@plumbline/model';
import { lockComposition, type Composition } from './compositions';
import type { Database } from './database';
import type { Fence } from './fence';
import { appendHistory } from './history/append';
import { checkPresence } from './presence';
import { currentTraceparent } from './wakes';

/** Orphaning cannot be taken back. */
export function checkNotOrphaning(name: string, begun: string | null, wanted: Deletion): void {
  if (begun === 'orphan' && wanted === 'delete') {
    throw new Problem('Conflict', `composition "${name}" is already releasing its children: they are not deleted`);
  }
}

/** Asks the composer to remove the composition. Returns false, and writes nothing, if it has a newer generation. */
export function requestDeletion(
  db: Database,
  composition: Pick<Composition, 'tenantId' | 'id' | 'workspace' | 'name' | 'generation'>,
  { deletion, fence, presence, ...by }: { deletion: Deletion; fence?: Fence; presence?: string } & Partial<Actor>,
): Promise<boolean> {
  const { tenantId, id, workspace, name, generation } = composition;
  return db.transaction(async (tx) => {
    if (fence && !(await fence(tx))) return false;
    const current = await lockComposition(tx, { id });
    if (current?.generation !== generation) return false;
    checkNotOrphaning(name, current.deletion, deletion);
    await checkPresence(tx, id, presence);
    await tx.prisma.composition.updateMany({
      where: { id },
      data: { deletion, wanted: { increment: 1 }, trace: currentTraceparent() },
    });
    const message = deletion === 'orphan' ? 'its children are to be released' : 'its children are to be deleted';
    const entry: HistoryDraft = {
      type: 'composition.deleting',
      workspace,
      composition: name,
      generation,
      ...by,
      message,
    };
    await appendHistory(tx, tenantId, current.deletion === deletion ? [] : [entry]);
    return true;
  });
}
