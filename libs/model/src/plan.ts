import { z } from 'zod';
import { changeSchema, omittedChangesSchema } from './drift-record';
import { childRefSchema } from './kube-object';

const planItemSchema = z.object({
  child: childRefSchema,
  action: z.enum([
    'create',
    'update',
    'adopt',
    'prune',
    'release',
    'hook',
    'skip',
    'unchanged',
    'conflict',
    'invalid',
    'unknown',
  ]),
  changes: z.array(changeSchema).describe('`found` is the live value, and `expected` the value after the apply'),
  omittedChanges: omittedChangesSchema,
  uncompared: z
    .enum(['object', 'secretValues'])
    .optional()
    .describe("What a viewer's plan did not compare. It may change, whatever the action says"),
  restartsPods: z.boolean(),
  wave: z.int().optional().describe('Set where the manifest names one'),
  message: z.string().optional(),
});
export type PlanItem = z.infer<typeof planItemSchema>;

export const planSchema = z.object({
  items: z.array(planItemSchema),
  needsConfirmPrune: z.boolean(),
  waitsFor: z
    .array(z.string())
    .optional()
    .describe('The compositions of `dependsOn` that are not ready, each with why'),
});
export type Plan = z.infer<typeof planSchema>;
