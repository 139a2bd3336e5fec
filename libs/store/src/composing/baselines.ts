import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { mapPaced } from '@plumbline/model';
import type { Database } from '../database';

const contextOf = (childId: string): string => `baseline:${childId}`;

/** Most baselines are a few kilobytes, for which zlib's default buffers cost more than the work. */
const SMALL = { level: 1, memLevel: 4, windowBits: 13, chunkSize: 2048 };

export function sealBaseline(db: Database, childId: string, baseline: unknown): Buffer {
  const text = JSON.stringify(baseline);
  return db.cipher.seal(deflateRawSync(text, text.length < 16_384 ? SMALL : { level: 1 }), contextOf(childId));
}

/** By child id. The store does not look inside a baseline, so its type is the caller's. */
export async function readBaselines<Baseline>(db: Database, childIds: string[]): Promise<Map<string, Baseline>> {
  if (!childIds.length) return new Map();
  const rows = await db.prepared<{ childId: string; content: Buffer }>(
    'baselines',
    'SELECT child_id, content FROM baselines WHERE child_id = ANY($1)',
    [childIds],
  );
  const open = (childId: string, content: Buffer): Baseline =>
    JSON.parse(inflateRawSync(db.cipher.open(content, contextOf(childId))).toString()) as Baseline;
  return new Map(await mapPaced(rows, ({ childId, content }) => [childId, open(childId, content)]));
}
