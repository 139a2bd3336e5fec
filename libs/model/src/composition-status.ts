// A composition's status, as it is stored and shown.
import { z } from 'zod';
import { conditionSchema, isTrue } from './condition';
import { jsonObjectSchema } from './json';

/** What the composer stores about a composition. `Paused` is not among these conditions: it follows the pause. */
export const compositionStatusSchema = z.object({
  observedGeneration: z.number().int(),
  conditions: z.array(conditionSchema),
  outputs: jsonObjectSchema.optional().describe("The status fields of the composition's blueprint"),
  /** It is stored only while `Applied` is False: read it with `appliedGenerationOf`. */
  appliedGeneration: z.int().optional().describe('The newest generation that was applied in full, once there is one'),
});
export type CompositionStatus = z.infer<typeof compositionStatusSchema> & {
  /** The history holds a `coverage.lost` that no `coverage.restored` has followed. Not shown. */
  coverageLost?: boolean;
};

/** The newest generation that was wholly applied, or 0. */
export function appliedGenerationOf({ conditions, observedGeneration, appliedGeneration }: CompositionStatus): number {
  return isTrue(conditions, 'Applied') ? observedGeneration : (appliedGeneration ?? 0);
}
