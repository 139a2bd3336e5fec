// The times in which a workspace has no composer. Only their start and end are written, and only long ones are recorded.
import type { HistoryDraft } from '@plumbline/model';
import type { Database } from '../database';
import { appendHistory } from '../history/append';
import type { Lease } from './leases';

const TOLERATED = `interval '5 s'`;

/** SQL for whether a gap that began at `since` is too long to go unrecorded. */
export const isLong = (since: string): string => `(${since} < clock_timestamp() - ${TOLERATED})`;

const HELD = `(workspace_id, epoch) IN (SELECT * FROM unnest($1::uuid[], $2::integer[]))`;
const valuesOf = (leases: Lease[]): unknown[] => [
  leases.map(({ workspaceId }) => workspaceId),
  leases.map(({ epoch }) => epoch),
];

/** The composers of these leases have stopped, or could not start. A gap that is open goes on. */
export async function openGaps(db: Database, leases: Lease[]): Promise<void> {
  if (!leases.length) return;
  await db.query(
    `INSERT INTO gaps SELECT workspace_id, now() FROM leases WHERE ${HELD} ON CONFLICT DO NOTHING`,
    valuesOf(leases),
  );
}

/** A composer has started. If it came in time, there was no gap. */
export async function dropShortGap(db: Database, lease: Lease): Promise<void> {
  await db.prepared(
    'drop-short-gap',
    `DELETE FROM gaps WHERE NOT recorded AND NOT ${isLong('since')}
     AND workspace_id IN (SELECT workspace_id FROM leases WHERE ${HELD})`,
    valuesOf([lease]),
  );
}

interface Gap {
  workspace: string;
  since: Date;
}

/** For workspaces of one tenant. An entry and the change of its gap are one transaction, so none is made twice. */
export function recordGaps(db: Database, tenantId: string, begun: Lease[], ended: Lease[]): Promise<void> {
  const ofLeases = `w.id = workspace_id AND w.id IN (SELECT workspace_id FROM leases WHERE ${HELD})`;
  return db.transaction(async (tx) => {
    const lost = await tx.query<Gap>(
      `UPDATE gaps SET recorded = true FROM workspaces w WHERE ${ofLeases} AND NOT recorded AND ${isLong('since')}
       RETURNING name AS workspace, since`,
      valuesOf(begun),
    );
    const restored = await tx.query<Gap>(
      `DELETE FROM gaps USING workspaces w WHERE ${ofLeases} AND recorded RETURNING name AS workspace, since`,
      valuesOf(ended),
    );
    const entries: HistoryDraft[] = [
      ...lost.map(({ workspace, since }): HistoryDraft => ({
        type: 'coverage.lost',
        workspace,
        message: `no composer has guarded the workspace since ${since.toISOString()}`,
      })),
      ...restored.map(({ workspace, since }): HistoryDraft => ({
        type: 'coverage.restored',
        workspace,
        message: `its children have been compared again, after a gap since ${since.toISOString()}`,
      })),
    ];
    await appendHistory(tx, tenantId, entries);
  });
}
