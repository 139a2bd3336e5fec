// What tells a restored database from the one that made the workspace's last deploys.
import type { Database } from '../database';
import { inForce, STARTED_PAUSED } from '../pauses';

/** The compositions of a workspace. One is copied where it came with a dump, and has not been reviewed since. */
export function compositionsIn(db: Database, workspaceId: string): Promise<{ id: string; isCopied: boolean }[]> {
  return db.query(
    'SELECT id, reviewed_in <> (SELECT database_identity()) AS is_copied FROM compositions WHERE workspace_id = $1',
    [workspaceId],
  );
}

export async function recordReviewed(db: Database, id: string): Promise<void> {
  await db.query('UPDATE compositions SET reviewed_in = DEFAULT WHERE id = $1', [id]);
}

export async function heedWatermark(db: Database, id: string, watermarkId: string): Promise<void> {
  await db.query('UPDATE compositions SET heeded_watermark = $2 WHERE id = $1', [id, watermarkId]);
}

export async function hasHeeded(db: Database, id: string, watermarkId: string): Promise<boolean> {
  const text = 'SELECT FROM compositions WHERE id = $1 AND heeded_watermark = $2';
  return (await db.query(text, [id, watermarkId])).length > 0;
}

export async function hasRevision(db: Database, id: string, generation: number, hash: string): Promise<boolean> {
  const text = 'SELECT FROM revisions WHERE composition_id = $1 AND generation = $2 AND hash = $3';
  return (await db.query(text, [id, generation, hash])).length > 0;
}

/** Whether the pause of `serve --paused` still holds the workspace. */
export async function wasStartedPaused(db: Database, workspaceId: string): Promise<boolean> {
  const text = `SELECT FROM workspaces w WHERE id = $1 AND ${inForce('w')} AND pause_reason = $2`;
  return (await db.query(text, [workspaceId, STARTED_PAUSED])).length > 0;
}

export async function knowsStamp(db: Database, publicationId: string, stamp: Date): Promise<boolean> {
  const text = 'SELECT FROM publications WHERE id = $1 AND stamped_at < $2';
  return (await db.query(text, [publicationId, stamp])).length === 0;
}

/** Moves a publication's stamp on to the present, and at least to `least`. Undefined where it has been removed. */
export async function advanceStamp(db: Database, publicationId: string, least?: Date): Promise<Date | undefined> {
  const [row] = await db.query<{ stampedAt: Date }>(
    'UPDATE publications SET stamped_at = greatest(stamped_at, now(), $2) WHERE id = $1 RETURNING stamped_at',
    [publicationId, least],
  );
  return row?.stampedAt;
}
