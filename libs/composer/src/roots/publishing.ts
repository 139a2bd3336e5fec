// What the work on one generation of a publication shares, and the one way in which it writes to the workspace.
import { KubeError, REQUEST_TIMEOUT_MS, type WriteOptions } from '@plumbline/kube';
import { returnPermit, takePermit, type Publication } from '@plumbline/store';
import { logFailure, logSubjectOf } from '../failure-log';
import type { Home } from '../workspace/home';
import { START_WINDOW_MS } from '../child/decided';

export interface Publishing {
  home: Home;
  publication: Publication;
  /** The CRD is that of this generation, so the roots' values fit its blueprint. */
  isInstalled: boolean;
}

/**
 * Runs `write` under a permit: a row that Postgres gives only while the lease holds and nothing is paused, and that a new
 * pause waits for. Returns undefined where it gives none.
 */
export async function permitted<T>(
  { home, publication }: Publishing,
  compositionId: string | undefined,
  write: (options: WriteOptions) => Promise<T>,
): Promise<T | undefined> {
  const { db, log } = home.settings;
  const subject = logSubjectOf(home.workspace);
  const startBy = performance.now() + START_WINDOW_MS;
  const ms = START_WINDOW_MS + REQUEST_TIMEOUT_MS;
  const permit = await takePermit(db, home.lease, publication, { compositionId, ms });
  if (!permit) return undefined;
  const beforeSend = (): void => {
    if (performance.now() > startBy || !home.hasLease()) throw new KubeError('Conflict', 'its permit has run out');
  };
  let mayStillLand = false;
  try {
    return await write({ beforeSend });
  } catch (error) {
    mayStillLand = error instanceof KubeError && error.mayStillLand;
    throw error;
  } finally {
    // A pause must wait for a write that may still land, so its permit is left to run out. So is one whose return fails.
    if (!mayStillLand)
      await returnPermit(db, permit).catch((error: unknown) =>
        logFailure(log, subject, 'a permit was not returned', error),
      );
  }
}
