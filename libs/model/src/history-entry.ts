import { z } from 'zod';
import { changeSchema, omittedChangesSchema } from './drift-record';
import { childRefSchema } from './kube-object';
import type { ExactChange } from './recording';

export const historyEntrySchema = z.object({
  id: z.string(),
  seq: z.number().int(),
  hash: z.string(),
  time: z.string(),
  type: z.string(),
  workspace: z.string().optional(),
  composition: z.string().optional(),
  generation: z.number().int().optional(),
  actor: z.string().optional().describe('The name of the token behind the call or the revision'),
  source: z.string().optional(),
  child: childRefSchema.optional(),
  changes: z.array(changeSchema).optional(),
  omittedChanges: omittedChangesSchema,
  message: z.string().optional(),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

export type HistoryContent = Omit<HistoryEntry, 'id' | 'seq' | 'hash' | 'time'>;

/** An entry before the store masks its passwords, bounds it and chains it. A Secret's values are already redacted. */
export type HistoryDraft = Omit<HistoryContent, 'changes' | 'omittedChanges'> & { changes?: ExactChange[] };
