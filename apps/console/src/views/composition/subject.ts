// The composition that a view or an action is about.
import type { CompositionDetail, CompositionPath } from '../../api/types';
import { whyRoleIsTooLow } from '../../session/rights';

export interface Subject {
  path: CompositionPath;
  shown: CompositionDetail;
}

export const whyNotAct = ({ role }: CompositionDetail): string | undefined => whyRoleIsTooLow(role, 'editor');

export function whyReadOnly({ owner }: CompositionDetail): string | undefined {
  if (owner?.type === 'fleet') return `The fleet ${owner.name} writes this composition's spec. Change the fleet.`;
  return owner && `The root ${owner.name} writes this composition's spec. Change the root, in its workspace.`;
}

export function whyNotChange(shown: CompositionDetail): string | undefined {
  return whyNotAct(shown) ?? whyReadOnly(shown) ?? (shown.deletion && 'This composition is being deleted.');
}

/** A fleet's member can accept and drop edits, though the rest of its spec is the fleet's. */
export function whyNotAmend(shown: CompositionDetail): string | undefined {
  return whyNotChange(shown.owner?.type === 'fleet' ? { ...shown, owner: undefined } : shown);
}
