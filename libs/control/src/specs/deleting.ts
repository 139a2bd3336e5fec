// Whether a composition may be deleted, and what that would do.
import type { Plan } from '@plumbline/model';
import { previewDeletion } from '@plumbline/planner';
import { checkNotOrphaning, type Composition } from '@plumbline/store';
import { z } from 'zod';
import { checkIfMatch, etagOf, ifMatchSchema } from '../etags';
import { isUnmatched } from '../fleets/fleet-specs';
import { compositionOf, inComposition } from '../lookups';
import type { Call } from '../operation';
import { pausedMessage } from '../paused-condition';
import { currentOf } from './current';
import { isAtLostEndpoint } from './exporting';
import { checkRootsWithin } from './indirect-reach';
import { planTagOf, splitPlanTag } from './plan-tags';
import { checkWritable } from './submitting';

export const deletingSchema = inComposition.extend({
  children: z.enum(['delete', 'orphan']).default('delete').describe('`orphan` releases them instead'),
  ifMatch: ifMatchSchema,
});
type Deleting = z.infer<typeof deletingSchema>;

/** Throws where the deletion is refused. */
export async function compositionToDelete(call: Call, input: Deleting): Promise<Composition> {
  const composition = await compositionOf(call, input);
  checkIfMatch(splitPlanTag(input.ifMatch).etag, etagOf(composition.id, composition.generation));
  const isLetGo = composition.owner?.type === 'root' && composition.owner.isLetGo;
  // A delete hook that fails holds the deletion, whoever has asked for that.
  const givesUp = composition.deletion !== null && input.children === 'orphan';
  const isUnowned = isLetGo || (await isUnmatched(call, composition)) || (await isAtLostEndpoint(call, composition));
  if (!isUnowned && !givesUp) checkWritable(composition);
  if (input.children === 'delete') await checkRootsWithin(call, call.access.scope, composition);
  checkNotOrphaning(composition.name, composition.deletion, input.children);
  return composition;
}

export async function planOfDeletion(call: Call, input: Deleting): Promise<Plan> {
  const composition = await compositionToDelete(call, input);
  const { spec, scope } = await currentOf(call, composition);
  const etag = await planTagOf(call, composition);
  const items = await previewDeletion(call, {
    ...{ composition, spec, scope, deletion: input.children, signal: call.signal },
    isAtLostEndpoint: await isAtLostEndpoint(call, composition),
  });
  return { items, etag, paused: pausedMessage(composition), accepted: [], needsConfirmPrune: false };
}
