// The writes that no intent covers, and that a pause must wait for all the same.
import { KubeError, type WriteOptions } from '@plumbline/kube';
import { returnPermit, takePermit, type Publication } from '@plumbline/store';
import { logFailure, logSubjectOf } from '../failure-log';
import type { Home } from './home';
import type { WatchedTarget } from './target';
import { inWindow, WRITE_WINDOW_MS } from './write-window';

/**
 * Runs `write` under a permit: a row that Postgres gives only while the lease holds and nothing is paused, and that a new
 * pause waits for. Returns undefined where it gives none.
 */
export async function underPermit<T>(
  home: Home,
  { target, compositionId, publication }: { target: WatchedTarget; compositionId?: string; publication?: Publication },
  write: (options: WriteOptions) => Promise<T>,
): Promise<T | undefined> {
  const { db, log } = home.settings;
  const take = (): Promise<string | undefined> =>
    takePermit(db, home.lease, { targetId: target.id, compositionId, publication, ms: WRITE_WINDOW_MS });
  // A permit whose return fails is left to run out.
  const giveBack = (id: string): Promise<void> =>
    returnPermit(db, id).catch((error: unknown) =>
      logFailure(log, logSubjectOf(home.workspace), 'a permit was not returned', error),
    );

  const openedAt = performance.now();
  const first = await take();
  if (!first) return undefined;
  let permit = first;
  const renew = async (): Promise<boolean> => {
    const next = await take();
    if (!next) return false;
    await giveBack(permit);
    permit = next;
    return true;
  };
  const tooLate = (): Error => new KubeError('Conflict', 'its permit has run out');
  let mayStillLand = false;
  try {
    return await inWindow({ home, target, openedAt, renew, tooLate }, write);
  } catch (error) {
    mayStillLand = error instanceof KubeError && error.mayStillLand;
    throw error;
  } finally {
    // A pause must wait for a write that may still land, so its permit is left to run out.
    if (!mayStillLand) await giveBack(permit);
  }
}
