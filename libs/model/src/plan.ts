import { z } from 'zod';
import { acceptedFateSchema } from './accepted-paths';
import { changeSchema, omittedChangesSchema } from './drift-record';
import { childRefSchema } from './kube-object';

const planItemSchema = z
  .object({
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
    unvalidated: z
      .boolean()
      .optional()
      .describe('It is a create that could not be tried, for want of its namespace or CRD'),
    warnings: z.array(z.string()).optional().describe('What the API server warns of, as for Pod Security'),
  })
  .meta({ id: 'PlanItem' });
export type PlanItem = z.infer<typeof planItemSchema>;

export const planSchema = z
  .object({
    items: z.array(planItemSchema),
    etag: z
      .string()
      .optional()
      .describe('As `If-Match`, it has the write refused once a revision has come, or an object has come or gone'),
    needsConfirmPrune: z.boolean(),
    waitsFor: z
      .array(z.string())
      .optional()
      .describe('The compositions of `dependsOn` that are not ready, each with why'),
    changes: z.array(changeSchema).optional().describe("Those of the spec's mode and rules, which no child shows"),
    paused: z.string().optional().describe('The pause that the revision, or the deletion, would wait for'),
    accepted: z.array(acceptedFateSchema).describe('What becomes of each accepted path'),
  })
  .meta({ id: 'Plan' });
export type Plan = z.infer<typeof planSchema>;

const memberPlanSchema = z.object({
  workspace: z.string(),
  stage: z.string().optional(),
  plan: planSchema.optional(),
  error: z.string().optional().describe('Why it has no plan'),
  skipped: z.boolean().optional().describe('The rollout would go on without it'),
});
export type MemberPlan = z.infer<typeof memberPlanSchema>;

export const fleetPlanSchema = z
  .object({
    items: z.array(memberPlanSchema),
    changes: z.array(changeSchema).optional().describe("Those of the fleet's selector and rollout"),
    unmatched: z.array(z.string()).optional().describe('The members that the fleet would no longer select'),
    emptyStages: z
      .array(z.string())
      .optional()
      .describe('The stages that select no member, so that nothing waits for them'),
  })
  .meta({ id: 'FleetPlan' });
export type FleetPlan = z.infer<typeof fleetPlanSchema>;

export const revisionDiffSchema = z.object({
  changes: z.array(changeSchema).describe('Of the spec, apart from its manifests. `found` is the value in `from`'),
  omittedChanges: omittedChangesSchema,
  items: z.array(planItemSchema).describe('The manifests that differ, as `create`, `update` or `prune`'),
});
export type RevisionDiff = z.infer<typeof revisionDiffSchema>;
