// Whether a revision begins a round of hooks, and of which event.
import { appliedGenerationOf, type CompositionStatus, type HookEvent, type Round, type Spec } from '@plumbline/model';
import { listCauses, readRevision } from '@plumbline/store';
import type { CompositionContext, Desired } from '../context';
import { hasSameContent } from './content';
import { firstForeign } from './foreign-children';

export interface RoundRequest {
  spec: Spec;
  /** Of the revision. For a plan, that is one more than the newest. */
  generation: number;
  status: CompositionStatus | undefined;
  /** The composition's newest. */
  round: Round | undefined;
  children: readonly Desired[];
  ownsChildren: boolean;
  /** For a plan, whose revision is not stored. */
  isRollback?: boolean;
  /** Is applied to each spec before they are compared, so that a viewer's plan depends on no secret. */
  masked?: (spec: Spec) => Promise<Spec>;
}

/** `same`: the revision goes on with the newest round, or has no hooks to run where there is none. */
export type NextRound = 'same' | Exclude<HookEvent, 'delete'>;

/** Throws a KubeError where a workspace leaves in doubt whether the revision adopts anything. */
export async function nextRound(context: CompositionContext, request: RoundRequest): Promise<NextRound> {
  const { spec, generation, status, round, masked = async (one) => one } = request;
  const isSameAs = async (other: number): Promise<boolean> => {
    if (other === generation) return true;
    const earlier = await readRevision(context.db, context.id, other);
    return hasSameContent(await masked(earlier.spec), await masked(spec));
  };
  const applied = status ? appliedGenerationOf(status) : 0;
  const last = round?.generation ?? applied;
  if (last && (await isSameAs(last))) return 'same';

  const causes = await listCauses(context.db, context.id, { after: last, upTo: generation });
  // Release 0.1.0 did not note that an earlier revision had been applied in full.
  const mayHaveBeenApplied = request.ownsChildren && causes.some(({ cause }) => cause === null);
  const isInstalled = applied > 0 || (round !== undefined && round.event !== 'install') || mayHaveBeenApplied;
  if (!isInstalled) return spec.adopt && (await firstForeign(context, request.children)) ? 'upgrade' : 'install';

  if (request.isRollback) return 'rollback';
  // A change of rules may have overtaken the rollback.
  const rollback = causes.find(({ cause }) => cause === 'rollback');
  return rollback && (await isSameAs(rollback.generation)) ? 'rollback' : 'upgrade';
}
