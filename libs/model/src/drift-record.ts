import { z } from 'zod';
import { jsonSchema } from './json';
import { childRefSchema } from './kube-object';

export const changeSchema = z.object({
  path: z.string(),
  change: z.enum(['changed', 'added', 'removed']),
  expected: jsonSchema.optional(),
  found: jsonSchema.optional(),
  manager: z.string().nullable().describe('The name that the client chose for itself. It is not a person'),
  operation: z.string().nullable(),
});
export type Change = z.infer<typeof changeSchema>;

export const driftStateSchema = z.enum(['open', 'reverted', 'contested', 'blocked', 'resolved']);
export type DriftState = z.infer<typeof driftStateSchema>;

export const driftRecordSchema = z.object({
  id: z.string(),
  workspace: z.string(),
  composition: z.string(),
  state: driftStateSchema,
  child: childRefSchema,
  detectedAt: z.string(),
  closedAt: z.string().optional(),
  changes: z.array(changeSchema),
  message: z.string().optional(),
});
export type DriftRecord = z.infer<typeof driftRecordSchema>;
