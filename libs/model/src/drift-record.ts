import { z } from 'zod';
import { jsonSchema } from './json';
import { childRefSchema } from './kube-object';

const excerptSchema = z.object({
  bytes: z.int().describe('The size of the value: a text as UTF-8, anything else as JSON with sorted keys'),
  sha256: z.string().describe('Of those bytes. Like the size, it is taken after passwords are masked'),
  lines: z.array(z.object({ number: z.int(), text: z.string() })).describe('Those that the other side lacks'),
  omittedLines: z.int().describe('How many more lines differ'),
});
export type Excerpt = z.infer<typeof excerptSchema>;

export const omittedChangesSchema = z.int().optional().describe('How many more changes did not fit');

export const changeSchema = z.object({
  path: z.string(),
  change: z.enum(['changed', 'added', 'removed']),
  expected: jsonSchema.optional(),
  found: jsonSchema.optional(),
  expectedExcerpt: excerptSchema
    .optional()
    .describe('Replaces an `expected` over 16 KiB; in a plan, only if it does not fit'),
  foundExcerpt: excerptSchema.optional().describe('Replaces a `found` over 16 KiB; in a plan, only if it does not fit'),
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
  omittedChanges: omittedChangesSchema,
  message: z.string().optional(),
});
export type DriftRecord = z.infer<typeof driftRecordSchema>;
