// What tells a restored database from the one that made the workspace's last deploys.
import type { RootConsumer } from '@plumbline/model';
import type { Database } from '../database';
import { inForce, STARTED_PAUSED } from '../pauses';

interface ListedComposition {
  id: string;
  name: string;
  /** Of an exported root. */
  consumer: RootConsumer | null;
  /** It came with a dump, and has not been reviewed since. */
  isCopied: boolean;
}

/** The compositions of a workspace, as its composer starts. SQL, for the function `database_identity`. */
export function compositionsIn(db: Database, workspaceId: string): Promise<ListedComposition[]> {
  return db.gathered(
    'compositions-in',
    `SELECT id, name, owner -> 'consumer' AS consumer, reviewed_in <> (SELECT database_identity()) AS is_copied
     FROM compositions WHERE workspace_id = $workspaceId`,
    { workspaceId },
  );
}

export async function recordRestoreChecked(db: Database, id: string): Promise<void> {
  await db.query('UPDATE compositions SET reviewed_in = database_identity() WHERE id = $id', { id });
}

/** Notes that the composition has been paused for this watermark, so that it is not paused for it again after a resume. */
export async function heedWatermark(db: Database, id: string, watermarkId: string): Promise<void> {
  await db.prisma.composition.updateMany({ where: { id }, data: { heededWatermark: watermarkId } });
}

export async function hasHeeded(db: Database, id: string, watermarkId: string): Promise<boolean> {
  return (await db.prisma.composition.count({ where: { id, heededWatermark: watermarkId } })) > 0;
}

/** Whether the pause of `serve --paused` is still in force in the workspace, by the database's clock. */
export async function wasStartedPaused(db: Database, workspaceId: string): Promise<boolean> {
  const text = `SELECT FROM workspaces w WHERE id = $workspaceId AND ${inForce('w')} AND pause_reason = $reason`;
  return (await db.query(text, { workspaceId, reason: STARTED_PAUSED })).length > 0;
}

/** Returns false where `stamp` is later than the publication's, and so is from a write that this database has lost. */
export async function knowsStamp(db: Database, publicationId: string, stamp: Date): Promise<boolean> {
  return (await db.prisma.publication.count({ where: { id: publicationId, stampedAt: { lt: stamp } } })) === 0;
}

/**
 * Moves a publication's stamp on to the database's present time, and at least to `least`. Returns undefined where the
 * publication has been removed.
 */
export async function advanceStamp(db: Database, publicationId: string, least?: Date): Promise<Date | undefined> {
  const [row] = await db.query<{ stampedAt: Date }>(
    `UPDATE publications SET stamped_at = greatest(stamped_at, now(), $least)
     WHERE id = $publicationId RETURNING stamped_at`,
    { publicationId, least },
  );
  return row?.stampedAt;
}
