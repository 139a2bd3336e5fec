import { z } from 'zod';
import { changeSchema, omittedChangesSchema } from './drift-record';
import { childRefSchema } from './kube-object';
import type { ExactChange } from './recording';

/** History is never rewritten, so a type that a release has written stays in this list. */
export const historyTypeSchema = z
  .enum([
    'tenant.created',
    'tenant.updated',
    'tenant.deleted',
    'blueprint.created',
    'blueprint.updated',
    'blueprint.deleted',
    'publication.created',
    'publication.updated',
    'publication.deleted',
    'workspace.created',
    'workspace.updated',
    'workspace.deleted',
    'workspace.discovered',
    'workspace.gone',
    'workspace.renamed',
    'fleet.created',
    'fleet.updated',
    'fleet.halted',
    'fleet.completed',
    'fleet.deleting',
    'fleet.deleted',
    'token.created',
    'token.revoked',
    'composition.created',
    'composition.updated',
    'composition.deleting',
    'composition.deleted',
    'composition.forgotten',
    'child.created',
    'child.updated',
    'child.adopted',
    'child.pruned',
    'child.released',
    'hook.started',
    'hook.succeeded',
    'hook.failed',
    'prune.confirmed',
    'drift.detected',
    'drift.changed',
    'drift.reverted',
    'drift.resolved',
    'drift.blocked',
    'drift.contested',
    'drift.accepted',
    'condition.changed',
    'pause.started',
    'pause.ended',
    'coverage.lost',
    'coverage.restored',
    'write.refused',
  ])
  .meta({ id: 'HistoryType' });
export type HistoryType = z.infer<typeof historyTypeSchema>;

export const historyEntrySchema = z.object({
  id: z.string(),
  seq: z.number().int(),
  hash: z.string(),
  time: z.string(),
  type: historyTypeSchema,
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
export type HistoryDraft = Omit<HistoryContent, 'changes' | 'omittedChanges'> & { changes?: readonly ExactChange[] };
