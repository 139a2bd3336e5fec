import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { mapPaced } from '@plumbline/model';
import type { Database } from '../database';
import type { Load } from './headers';

export interface SealedBaseline {
  childId: string;
  content: Buffer;
}

const contextOf = (childId: string): string => `baseline:${childId}`;

/** Most baselines are a few kilobytes, for which zlib's default buffers cost more than the work. */
const SMALL = { level: 1, memLevel: 4, windowBits: 13, chunkSize: 2048 };
const ENTRY_BYTES = 100;

/**
 * This cache saves a revert one of its two trips to Postgres. Only a composition's newest load can commit, so an entry
 * is true for the load that made it, and for no other. The content is a string, because a small buffer would keep
 * Node's whole buffer pool alive.
 */
const recent = new LRUCache<string, { load: Load; content: string }>({
  maxSize: 8 * 1024 * 1024,
  maxEntrySize: 64 * 1024,
  sizeCalculation: ({ content }) => content.length + ENTRY_BYTES,
});

/** Call it only with baselines that have been committed. */
export function rememberBaselines(load: Load, baselines: SealedBaseline[]): void {
  for (const { childId, content } of baselines) recent.set(childId, { load, content: content.toString('latin1') });
}

export function sealBaseline(db: Database, childId: string, baseline: unknown): SealedBaseline {
  const text = JSON.stringify(baseline);
  const compressed = deflateRawSync(text, text.length < 16_384 ? SMALL : { level: 1 });
  return { childId, content: db.cipher.seal(compressed, contextOf(childId)) };
}

async function readSealed(db: Database, childIds: string[], load: Load | undefined): Promise<SealedBaseline[]> {
  const known: SealedBaseline[] = [];
  const missing: string[] = [];
  for (const childId of childIds) {
    const entry = recent.get(childId);
    if (entry && entry.load === load) known.push({ childId, content: Buffer.from(entry.content, 'latin1') });
    else missing.push(childId);
  }
  if (!missing.length) return known;
  // Prepared SQL, because a revert waits for it, and Prisma takes three times the CPU.
  const read = await db.prepared<SealedBaseline>(
    'baselines',
    'SELECT child_id, content FROM baselines WHERE child_id = ANY($missing)',
    { missing },
  );
  if (load) rememberBaselines(load, read);
  return [...known, ...read];
}

/** Returns the baselines by child id. The store does not look inside a baseline, so its type is the caller's. */
export async function readBaselines<Baseline>(
  db: Database,
  childIds: string[],
  load?: Load,
): Promise<Map<string, Baseline>> {
  const open = ({ childId, content }: SealedBaseline): [string, Baseline] => [
    childId,
    JSON.parse(inflateRawSync(db.cipher.open(content, contextOf(childId))).toString()) as Baseline,
  ];
  return new Map(await mapPaced(await readSealed(db, childIds, load), open));
}
