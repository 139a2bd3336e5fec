// What an action takes can grow while its dialog is open, with no change of any tag: a revision that is under way adds
// children, a fleet gains members, and a pipeline adds compositions. So it is read again just before the write.
import type { Plan } from '../api/types';
import { childKey } from '../text/names';

/** `advice` says how to see what would go now. */
export function checkNoMoreGoes(shown: string[], now: string[], advice: string): void {
  const named = new Set(shown);
  if (now.some((key) => !named.has(key)))
    throw new Error(`More would go than was shown, so nothing was done. ${advice}`);
}

/** Children that cannot be read may be pruned too. */
export const lossesOf = ({ items }: Plan): string[] =>
  items.filter(({ action }) => action === 'prune' || action === 'unknown').map(({ child }) => childKey(child));

export const NEW_PLAN_SHOWN = 'The plan above is the new one. If a revision is under way, pause it first.';
