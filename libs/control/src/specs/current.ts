// A composition with its newest spec, as a change or a plan starts from it.
import { appliedGenerationOf, type RevisionCause, type Scope, type Spec } from '@plumbline/model';
import { readRevision, type Composition } from '@plumbline/store';
import type { Call } from '../operation';

export interface Current extends Composition {
  spec: Spec;
  cause: RevisionCause | null;
  /** What the revision may read and write. */
  scope: Scope;
  /** The revision is applied in full. */
  isApplied: boolean;
}

export async function currentOf({ db }: Call, composition: Composition): Promise<Current> {
  const { id, generation, status } = composition;
  const { spec, cause, scope } = await readRevision(db, id, generation);
  return { ...composition, spec, cause, scope, isApplied: appliedGenerationOf(status) === generation };
}
