import { readBaselines, type Database } from '@plumbline/store';
import type { StoredBaseline } from './context';

/** Undefined until the outcome of the child's first write is stored. */
export async function readBaseline(db: Database, childId: string): Promise<StoredBaseline | undefined> {
  return (await readBaselines<StoredBaseline>(db, [childId])).get(childId);
}
