// A gap is a time in which a workspace has no composer. It has a row while it lasts, and only a long one gets entries in
// the history. The statements are SQL, because they go by the database's clock and check leases.
import type { HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { appendHistory } from '../history/append';
import { IS_GIVEN_LEASE, leaseValues, type Lease } from './leases';
import { isLongGap } from './replicas';

/** The composers of these leases have stopped, or could not start. A gap that is open goes on. */
export async function openGaps(db: Database, leases: Lease[]): Promise<void> {
  if (!leases.length) return;
  await db.query(
    `INSERT INTO gaps SELECT workspace_id, now() FROM leases WHERE ${IS_GIVEN_LEASE} ON CONFLICT DO NOTHING`,
    leaseValues(leases),
  );
}

/** A composer has started. If it came in time, there was no gap. */
export async function dropShortGap(db: Database, lease: Lease): Promise<void> {
  await db.prepared(
    'drop-short-gap',
    `DELETE FROM gaps WHERE NOT recorded AND NOT ${isLongGap('since')}
     AND workspace_id IN (SELECT workspace_id FROM leases WHERE ${IS_GIVEN_LEASE})`,
    leaseValues([lease]),
  );
}

interface Gap {
  workspace: string;
  since: Date;
}

/**
 * Records that gaps have `begun` or `ended` in workspaces of one tenant. An entry is made in the transaction that changes
 * its gap, so none is made twice.
 */
export function recordGaps(db: Database, tenantId: string, begun: Lease[], ended: Lease[]): Promise<void> {
  const ofLeases = `w.id = workspace_id AND w.id IN (SELECT workspace_id FROM leases WHERE ${IS_GIVEN_LEASE})`;
  return db.transaction(async (tx) => {
    const lost = await tx.query<Gap>(
      `UPDATE gaps SET recorded = true FROM workspaces w WHERE ${ofLeases} AND NOT recorded AND ${isLongGap('since')}
       RETURNING name AS workspace, since`,
      leaseValues(begun),
    );
    const restored = await tx.query<Gap>(
      `DELETE FROM gaps USING workspaces w WHERE ${ofLeases} AND recorded RETURNING name AS workspace, since`,
      leaseValues(ended),
    );
    const entries: HistoryDraft[] = [
      ...lost.map(({ workspace, since }): HistoryDraft => ({
        type: 'coverage.lost',
        workspace,
        since: since.toISOString(),
        message: `no composer has guarded the workspace since ${since.toISOString()}`,
      })),
      ...restored.map(({ workspace, since }): HistoryDraft => ({
        type: 'coverage.restored',
        workspace,
        since: since.toISOString(),
        message: `its children have been compared again, after a gap since ${since.toISOString()}`,
      })),
    ];
    await appendHistory(tx, tenantId, entries);
  });
}
