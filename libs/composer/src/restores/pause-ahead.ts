import { pause, wasStartedPaused } from '@plumbline/store';
import { Superseded } from '../pass/ledger';
import type { Home } from '../workspace/home';

/** Pauses a composition, or without one the workspace, that is ahead of the database. */
export async function pauseAhead(home: Home, cause: string, composition?: { id: string; name: string }): Promise<void> {
  const { db, log } = home.settings;
  const { tenantId, tenant, id, name: workspace } = home.site;
  if (!home.holdsLease()) throw new Superseded();
  const reason = `the workspace is ahead of the database, as after a restore: ${cause}. Apply what is current, then resume`;
  log.warn({ tenant, workspace, composition: composition?.name }, reason);
  // Whoever starts with --paused has taken charge, and one resume of the workspace ends that.
  if (await wasStartedPaused(db, id)) return;
  await pause(db, { tenantId, workspace, id: composition?.id ?? id, composition: composition?.name }, { reason });
}
