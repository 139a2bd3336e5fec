import { z } from 'zod';

export const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.number().int().optional(),
  lastTransitionTime: z.string(),
});
export type Condition = z.infer<typeof conditionSchema>;

export type ConditionDraft = Omit<Condition, 'lastTransitionTime'>;

/** What a condition says, whatever its type. */
export type ConditionState = Pick<Condition, 'status' | 'reason' | 'message'>;

export const yes = (reason: string, message: string): ConditionState => ({ status: 'True', reason, message });
export const no = (reason: string, message: string): ConditionState => ({ status: 'False', reason, message });

export function isTrue(conditions: readonly Condition[], type: string): boolean {
  return conditions.some((condition) => condition.type === type && condition.status === 'True');
}

/** Dates the drafts. A condition keeps its transition time while its status stays the same. */
export function settleConditions(previous: readonly Condition[], drafts: ConditionDraft[], now: Date): Condition[] {
  return drafts.map((draft) => {
    const before = previous.find(({ type, status }) => type === draft.type && status === draft.status);
    return { ...draft, lastTransitionTime: before?.lastTransitionTime ?? now.toISOString() };
  });
}
