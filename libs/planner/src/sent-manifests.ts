// The manifest of a write whose outcome was lost. Its intent has only a hash, since a copy would cost every write. So the
// revision that sent it is rendered again, and the hash tells whether that has given the same.
import { refOf } from '@plumbline/model';
import { findRevision } from '@plumbline/store';
import { LRUCache } from 'lru-cache';
import type { CompositionContext, Desired, Manifests } from './context';
import type { Situation, Subject } from './decision';
import { readLive } from './read-live';
import { listExternals, renderSpec, type LiveSource } from './render-spec';

const LIVE: LiveSource = {
  child: ({ target, ref }) => readLive(target.connection, ref),
  external: ({ connection }, selection) => listExternals(connection, selection),
};

async function renderAgain(context: CompositionContext, generation: number): Promise<Manifests> {
  const revision = await findRevision(context.db, context.id, generation);
  if (!revision) return new Map();
  const { rendering } = await renderSpec(context, { spec: revision.spec, scope: revision.scope, live: LIVE });
  return new Map([...rendering.children.values()].map(({ object, hash, origin }) => [hash, { object, origin }]));
}

/** One crash leaves many children of a revision unfinished, and they share a render. */
const renders = new LRUCache<string, Promise<Manifests>>({ max: 32, ttl: 10_000, ttlAutopurge: true });

export async function manifestsOf(context: CompositionContext, generation: number): Promise<Manifests> {
  const key = `${context.id} ${generation}`;
  if (!renders.has(key)) renders.set(key, renderAgain(context, generation));
  try {
    return await renders.get(key)!;
  } catch (error) {
    renders.delete(key);
    throw error;
  }
}

/** For a plan, which records nothing, and must read no more than its caller may. */
export const noManifests = (): Promise<Manifests> => Promise.resolve(new Map());

/** Undefined where the revision is gone, or gives another manifest by now, as a blueprint whose inputs have changed. */
export async function sentManifest(
  situation: Pick<Situation, 'manifestsOf'>,
  { desired, baseline, child, target }: Subject,
  { hash, generation }: { hash: string; generation?: number },
): Promise<Desired | undefined> {
  if (hash === desired?.hash) return desired;
  const applied = baseline && hash === child.appliedHash && { object: baseline.declared, origin: baseline.origin };
  const found = applied || (generation !== undefined && (await situation.manifestsOf(generation)).get(hash));
  return found ? { target, ref: refOf(found.object), object: found.object, origin: found.origin, hash } : undefined;
}
