// All that the batches of a pass read from Postgres and write to it.
import { manifestsOf, type CompositionContext, type Manifests, type StoredBaseline } from '@plumbline/planner';
import { commitPass, readBaselines, type CompositionHeader, type Load, type PassChanges } from '@plumbline/store';
import type { Home } from '../workspace/home';

export type Changes = Omit<PassChanges, 'load'>;

export interface PassStore {
  /** By child id. */
  readBaselines(childIds: string[]): Promise<ReadonlyMap<string, StoredBaseline>>;
  readonly manifestsOf: (generation: number) => Promise<Manifests>;
  /** False, with nothing stored, where the lease is lost or the composition is no longer as the pass read it. */
  commit(changes: Changes): Promise<boolean>;
}

export function passStoreOf(
  { settings: { db }, lease }: Home,
  header: CompositionHeader,
  load: Load,
  context: CompositionContext,
): PassStore {
  return {
    readBaselines: (childIds) => readBaselines<StoredBaseline>(db, childIds, load),
    manifestsOf: (generation) => manifestsOf(context, generation),
    commit: (changes) => commitPass(db, lease, header, { ...changes, load }),
  };
}
