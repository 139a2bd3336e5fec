// The manifests of a revision that another has replaced.
import { findRevision } from '@plumbline/store';
import { LRUCache } from 'lru-cache';
import type { CompositionContext, Manifests } from './context';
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
