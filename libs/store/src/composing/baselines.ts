import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { mapPaced } from '@plumbline/model';
import type { Database } from '../database';
import type { Load } from './headers';

interface BaselineText {
  childId: string;
  text: string;
}

export interface SealedBaseline extends BaselineText {
  content: Buffer;
}

const contextOf = (childId: string): string => `baseline:${childId}`;

/** Most baselines are a few kilobytes, for which zlib's default buffers cost more than the work. */
const SMALL = { level: 1, memLevel: 4, windowBits: 13, chunkSize: 2048 };
const ENTRY_BYTES = 100;

/**
 * This cache saves a revert one of its two trips to Postgres. Only a composition's newest load can commit, so an entry
 * is true for the load that made it, and for no other.
 */
const recent = new LRUCache<string, { load: Load; text: string }>({
  maxSize: 16 * 1024 * 1024,
  maxEntrySize: 256 * 1024,
  sizeCalculation: ({ text }) => text.length + ENTRY_BYTES,
});

/** Call it only with baselines that have been committed. */
export function rememberBaselines(load: Load, baselines: BaselineText[]): void {
  for (const { childId, text } of baselines) recent.set(childId, { load, text });
}

export function sealBaseline(db: Database, childId: string, baseline: unknown): SealedBaseline {
  const text = JSON.stringify(baseline);
  const compressed = deflateRawSync(text, text.length < 16_384 ? SMALL : { level: 1 });
  return { childId, text, content: db.cipher.seal(compressed, contextOf(childId)) };
}

async function readStored(db: Database, childIds: string[]): Promise<BaselineText[]> {
  // Prepared SQL, because a revert waits for it, and Prisma takes three times the CPU.
  const rows = await db.prepared<{ childId: string; content: Buffer }>(
    'baselines',
    'SELECT child_id, content FROM baselines WHERE child_id = ANY($childIds)',
    { childIds },
  );
  return mapPaced(rows, ({ childId, content }) => ({
    childId,
    text: inflateRawSync(db.cipher.open(content, contextOf(childId))).toString(),
  }));
}

/** Returns the baselines by child id. The store does not look inside a baseline, so its type is the caller's. */
export async function readBaselines<Baseline>(
  db: Database,
  childIds: string[],
  load?: Load,
): Promise<Map<string, Baseline>> {
  const known: BaselineText[] = [];
  const missing: string[] = [];
  for (const childId of childIds) {
    const entry = recent.get(childId);
    if (entry && entry.load === load) known.push({ childId, text: entry.text });
    else missing.push(childId);
  }
  const read = missing.length ? await readStored(db, missing) : [];
  if (load) rememberBaselines(load, read);
  return new Map(await mapPaced([...known, ...read], ({ childId, text }) => [childId, JSON.parse(text) as Baseline]));
}
