import { z } from 'zod';
import { conditionSchema, type ConditionDraft } from './condition';
import { changeSchema, omittedChangesSchema, userSchema } from './drift-record';
import { jsonObjectSchema } from './json';
import { childRefSchema, type KubeObject } from './kube-object';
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
    'fleet.soaked',
    'fleet.halted',
    'fleet.completed',
    'fleet.deleting',
    'fleet.deleted',
    'token.created',
    'token.revoked',
    'grant.created',
    'grant.updated',
    'grant.deleted',
    'subscription.created',
    'subscription.updated',
    'subscription.disabled',
    'subscription.deleted',
    'composition.created',
    'composition.updated',
    'composition.deleting',
    'composition.deleted',
    'composition.forgotten',
    'child.created',
    'child.updated',
    'child.adopted',
    'child.recreated',
    'child.pruned',
    'child.released',
    'child.forgotten',
    'namespace.created',
    'namespace.deleted',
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
    'drift.allowed',
    'drift.attributed',
    'acceptance.lapsed',
    'acceptance.dropped',
    'acceptance.expired',
    'hold.started',
    'hold.ended',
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
  actor: z
    .string()
    .optional()
    .describe("Who made the call or the revision: a token's name, `<grant>:<sub>`, or `user:<email or sub>`"),
  source: z.string().optional(),
  child: childRefSchema.optional(),
  changes: z.array(changeSchema).optional(),
  omittedChanges: omittedChangesSchema,
  message: z.string().optional(),
  actorId: z.string().optional().describe("The id of that token or grant, that person's `sub`, or `admin`"),
  record: z.string().optional().describe('The id of the drift record'),
  condition: conditionSchema.pick({ type: true, status: true, reason: true }).optional(),
  users: z.array(userSchema).optional(),
  object: jsonObjectSchema.optional().describe('The manifest as it was applied, with its secrets masked'),
  objectDigest: z.string().optional().describe('The SHA-256 of an `object` over 32 KiB, or of a CRD, in its place'),
  kept: z
    .object({ changes: z.array(changeSchema), omittedChanges: omittedChangesSchema })
    .optional()
    .describe('The allowed values that stay on the child in spite of `object`'),
  since: z.string().optional().describe('When the gap began in which a workspace had no composer'),
  until: z
    .string()
    .optional()
    .describe(
      'When the hold is to end, or has ended; until when further allowed edits are only counted; or when an accepted edit expires',
    ),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

export type HistoryContent = Omit<HistoryEntry, 'id' | 'seq' | 'hash' | 'time'>;

/** An entry before the store masks its passwords, bounds it and chains it. A Secret's values are already redacted. */
export interface HistoryDraft
  extends
    Omit<HistoryContent, 'changes' | 'omittedChanges' | 'object' | 'objectDigest' | 'kept' | keyof Actor>,
    Partial<Actor> {
  changes?: readonly ExactChange[];
  object?: KubeObject;
  kept?: readonly ExactChange[];
  /** Further workspaces that a caller must reach to see the entry. They are no part of it. */
  concerns?: string[];
}

/** Who is behind a call. */
export interface Actor {
  actor: string;
  /** Null where release 0.1.0 stored the call. */
  actorId: string | null;
}

export function conditionEntryOf({
  type,
  status,
  reason,
  message,
}: ConditionDraft): HistoryDraft & { message: string } {
  return {
    type: 'condition.changed',
    condition: { type, status, reason },
    message: `${type} is ${status} (${reason}): ${message}`,
  };
}
