import { z } from 'zod';

// Conditions are stored, so a type or a reason that a release has written stays in these lists.
export const conditionTypeSchema = z
  .enum(['Applied', 'Ready', 'Stalled', 'ComponentDrift', 'Paused', 'Reachable', 'Discovering', 'Installed'])
  .meta({ id: 'ConditionType' });
export type ConditionType = z.infer<typeof conditionTypeSchema>;

export const conditionReasonSchema = z
  .enum([
    // Why a request to a workspace failed: the reasons of a KubeError.
    'Conflict',
    'Expired',
    'NotFound',
    'Invalid',
    'SchemaMismatch',
    'Forbidden',
    'NamespaceNotFound',
    'KindNotFound',
    'IdentityChanged',
    'ReplyTooLarge',
    'Unreachable',
    'Unauthorized',
    'Gone',
    'Throttled',
    'ServerError',
    'Timeout',
    // Applied, Ready and Stalled.
    'Applied',
    'Ready',
    'Progressing',
    'Waiting',
    'HookFailed',
    'Terminating',
    'Deleting',
    'Observing',
    'AlreadyExists',
    'OwnedElsewhere',
    'PruneUnconfirmed',
    'DeletionUnconfirmed',
    'ChildNotReady',
    'ChildFailed',
    'NotStalled',
    // ComponentDrift.
    'NoDrift',
    'ChildEditReverted',
    'ChildEditDetected',
    'ChildEditContested',
    'RevertBlocked',
    'NotChecked',
    // Paused.
    'Paused',
    'WorkspacePaused',
    'NotPaused',
    // Reachable and Discovering. A root may have `LimitReached` too.
    'Reachable',
    'Discovering',
    'NoPath',
    'NoWorkspaces',
    'NameTaken',
    'NameTooLong',
    'LimitReached',
    // Installed.
    'Installed',
    'NamesTaken',
  ])
  .meta({ id: 'ConditionReason' });
export type ConditionReason = z.infer<typeof conditionReasonSchema>;

export const conditionSchema = z
  .object({
    type: conditionTypeSchema,
    status: z.enum(['True', 'False', 'Unknown']),
    reason: conditionReasonSchema,
    message: z.string(),
    observedGeneration: z.number().int().optional(),
    lastTransitionTime: z.string(),
  })
  .meta({ id: 'Condition' });
export type Condition = z.infer<typeof conditionSchema>;

export type ConditionDraft = Omit<Condition, 'lastTransitionTime'>;

/** What a condition says, whatever its type. */
export type ConditionState = Pick<Condition, 'status' | 'reason' | 'message'>;

export const yes = (reason: ConditionReason, message: string): ConditionState => ({ status: 'True', reason, message });
export const no = (reason: ConditionReason, message: string): ConditionState => ({ status: 'False', reason, message });

/** The message of `Applied` and `Ready` says so of a child whose apply waits for a hold. Those who wait go by it. */
export const HELD_UNTIL = 'it is held until';
export const RETRYING = 'it is being tried again';

export function isTrue(conditions: readonly Condition[], type: ConditionType): boolean {
  return conditions.some((condition) => condition.type === type && condition.status === 'True');
}

/** Dates the drafts. A condition keeps its transition time while its status stays the same. */
export function settleConditions(previous: readonly Condition[], drafts: ConditionDraft[], now: Date): Condition[] {
  return drafts.map((draft) => {
    const before = previous.find(({ type, status }) => type === draft.type && status === draft.status);
    // Under Node 20, a spread would give each condition a hidden class of its own, at three times the condition's size.
    return Object.assign({}, draft, { lastTransitionTime: before?.lastTransitionTime ?? now.toISOString() });
  });
}
