// What an action takes can grow while its dialog is open, with no change of any tag: a revision that is under way adds
// children, a fleet gains members, and a pipeline adds compositions. So it is read again just before the write.
import { hasStatus, NoAnswer } from '../api/failures';
import type { ChildRef, Plan } from '../api/types';
import { childKey } from '../text/names';

/**
 * `now` must be read past the cache. What is on show then stays as it is, so that a second click confirms nothing new,
 * and closing the dialog does not cut the read short.
 */
export async function checkNoMoreGoes<Read>(
  shown: Read,
  now: Promise<Read>,
  keysOf: (read: Read) => string[],
  advice = 'Open the dialog again to see it.',
): Promise<Read> {
  const named = new Set(keysOf(shown));
  const again = await now.catch((error: unknown) => {
    throw error instanceof NoAnswer ? new Error('The service does not answer, so nothing was done.') : error;
  });
  if (keysOf(again).some((key) => !named.has(key)))
    throw new Error(`More would go than was shown, so nothing was done. ${advice}`);
  return again;
}

/** Children that cannot be read may be pruned too. */
export const lossesOf = ({ items }: Plan): ChildRef[] =>
  items.filter(({ action }) => action === 'prune' || action === 'unknown').map(({ child }) => child);

/** Writes under the tag of the plan `now`, so that the service refuses what comes even after that. */
export async function carryOut<Reply>(
  shown: Plan,
  now: Promise<Plan>,
  write: (header: { 'If-Match'?: string }) => Promise<Reply>,
  advice?: string,
): Promise<Reply> {
  const { etag } = await checkNoMoreGoes(shown, now, (plan) => lossesOf(plan).map(childKey), advice);
  return write({ 'If-Match': etag }).catch((error: unknown) => {
    if (!hasStatus(error, 412)) throw error;
    throw new Error('It has changed just now, so nothing was done. If a revision is under way, pause it first.');
  });
}
