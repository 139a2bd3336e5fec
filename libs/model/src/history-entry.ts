import { z } from 'zod';
import { changeSchema } from './drift-record';
import { childRefSchema } from './kube-object';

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
  message: z.string().optional(),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

/** An entry before the store gives it its place in the chain. Its changes and message are already redacted. */
export type HistoryDraft = Omit<HistoryEntry, 'id' | 'seq' | 'hash' | 'time'>;
