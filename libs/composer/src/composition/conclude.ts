// The end of a pass: its conditions, and the history of their changes.
import {
  appliedGenerationOf,
  canonicalJson,
  isTrue,
  settleConditions,
  type CompositionStatus,
  type Condition,
} from '@plumbline/model';
import { blindnessOf, conditionsOf } from './conditions';
import type { Pass } from '../pass/pass';

/** Reverts leave the condition once their window has passed or a revision has come. Returns when the next one does. */
export function expireReverts({ children, header, home }: Pass): number | undefined {
  const now = Date.now();
  let next: number | undefined;
  for (const child of children.sets.reverted) {
    const lastRevert = child.stored.status.lastRevert!;
    const end = lastRevert.at + home.settings.driftWindowMs;
    if (end > now && lastRevert.generation === header.generation) {
      next = Math.min(end, next ?? end);
      continue;
    }
    child.stored.status.lastRevert = { ...lastRevert, summary: '' }; // Its count goes on.
    children.sort(child);
    children.unsaved.add(child);
  }
  return next;
}

function noteChanges(pass: Pass, previous: CompositionStatus, conditions: Condition[], isBlind: boolean): void {
  const { ledger } = pass;
  for (const { type, status, reason, message } of conditions) {
    const before = previous.conditions.find((one) => one.type === type);
    const isStillFalse = type === 'Stalled' && before?.status === 'False' && status === 'False';
    if ((before?.status === status && before.reason === reason) || isStillFalse) continue;
    ledger.note({ type: 'condition.changed', message: `${type} is ${status} (${reason}): ${message}` });
  }
  if (isBlind === (previous.coverageLost ?? false)) return;
  ledger.note(
    isBlind
      ? { type: 'coverage.lost', message: blindnessOf(pass) }
      : { type: 'coverage.restored', message: 'every child has been compared again' },
  );
}

/** The status after this pass, or undefined where it is as before. */
export function conclude(pass: Pass, previous: CompositionStatus): CompositionStatus | undefined {
  const conditions = settleConditions(previous.conditions, conditionsOf(pass, previous.conditions), new Date());
  const isUnknown = (list: Condition[]): boolean =>
    list.some(({ type, status }) => type === 'ComponentDrift' && status === 'Unknown');
  // What was never covered is no gap.
  const coverageLost = isUnknown(conditions) && (previous.coverageLost === true || !isUnknown(previous.conditions));
  const { evaluation, spec } = pass.goal;
  const outputs = evaluation?.status ?? (spec.blueprint ? previous.outputs : undefined);
  const status = {
    observedGeneration: pass.header.generation,
    conditions,
    outputs,
    coverageLost: coverageLost || undefined,
    appliedGeneration: isTrue(conditions, 'Applied') ? undefined : appliedGenerationOf(previous) || undefined,
  };
  if (canonicalJson(status) === canonicalJson(previous)) return undefined;
  noteChanges(pass, previous, conditions, coverageLost);
  return status;
}
