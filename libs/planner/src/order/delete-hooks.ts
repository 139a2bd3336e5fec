// Which hooks a deletion runs. The composer stores and runs them, and the plan of a deletion shows them.
import { getObject, KubeError } from '@plumbline/kube';
import { shortNameOf, type Failure, type Spec } from '@plumbline/model';
import { runsOnDelete } from '@plumbline/render';
import type { CompositionContext, Desired, Target } from '../context';
import { failureOf } from '../failure';
import { outlineOf } from '../outline';
import { readLive } from '../read-live';
import { listExternals, renderSpec, type LiveSource, type RenderRequest } from '../render-spec';
import type { RenderFault } from '../rendering';
import { firstForeign } from './foreign-children';
import { orderOf } from './order';
import type { RenderedHook } from './turns';

/** Its workspace goes by name. */
export type StoredHook = Omit<RenderedHook, 'target'> & { target: string };

export type DeleteHooks =
  | { readonly type: 'none' }
  | { readonly type: 'found'; readonly hooks: StoredHook[] }
  /** The deletion waits. `about` says for what. */
  | { readonly type: 'failed'; readonly failure: Failure; readonly about: string; readonly fault?: RenderFault };

function isForDeletion({ placement }: Pick<Desired, 'placement'>): boolean {
  return placement?.hook !== undefined && runsOnDelete(placement.hook);
}

/** It asks no workspace. */
export async function declaresDeleteHooks(context: CompositionContext, spec: Spec): Promise<boolean> {
  const outline = await outlineOf(context.db, { ...context, workspace: context.home.name }, spec);
  return outline?.hasDeleteHooks ?? false;
}

/** `wasApplied`: some revision has been applied in full. */
export async function renderDeleteHooks(
  context: CompositionContext,
  { spec, scope, earlier, wasApplied }: Pick<RenderRequest, 'spec' | 'scope' | 'earlier'> & { wasApplied: boolean },
): Promise<DeleteHooks> {
  // A child in a consumer may be out of reach by now, so a hook that reads one gets its manifest, whatever the claim says.
  const { id, name } = context.home;
  const consumer = context.consumer && { id, name, connection: context.consumer.connection };
  const live: LiveSource = {
    child: async ({ target, ref, object, placement }) =>
      placement?.hook || target === consumer ? object : readLive(target.connection, ref),
    external: ({ connection }, selection) => listExternals(connection, selection),
  };
  const { rendering } = await renderSpec({ ...context, consumer }, { spec, scope, live, earlier });
  const { hooks } = orderOf(rendering, spec);
  const inReach = [...rendering.children.values()].filter(({ target }) => target !== consumer);
  try {
    // Its install has met objects that are someone else's, and a hook would wind up that one's application.
    if (!wasApplied && (await firstForeign(context, inReach))) return { type: 'none' };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const about = 'no hook runs until it is known whose the children are';
    return { type: 'failed', failure: failureOf(error, { earlier }), about };
  }
  // A fault of the whole spec has no API version. A hook beyond the limit was never allowed, and is left out.
  const fault = [...rendering.laterFaults, ...rendering.faults].find(
    (one) => (isForDeletion(one) && !one.isBeyondLimit) || !one.ref.apiVersion,
  );
  if (fault) {
    const about = `the delete hooks cannot be rendered: ${shortNameOf(fault.ref)}`;
    return { type: 'failed', failure: fault.failure, about, fault };
  }
  return { type: 'found', hooks: hooks.filter(isForDeletion).map((hook) => ({ ...hook, target: hook.target.name })) };
}

async function isBeingDeleted({ connection }: Target, name: string): Promise<boolean> {
  try {
    const namespace = await getObject(connection, { apiVersion: 'v1', kind: 'Namespace', name });
    return namespace?.metadata.deletionTimestamp !== undefined;
  } catch (error) {
    if (error instanceof KubeError) return false;
    throw error;
  }
}

/**
 * Leaves out the hooks that have nowhere to run: those of a workspace that is gone, and those in a root's own namespace
 * once that is being deleted. It takes no new object, and waits for the root. `mayClose`: that can still happen.
 */
export async function runnableHooks(
  { home, owner, targetNamed }: Pick<CompositionContext, 'home' | 'owner' | 'targetNamed'>,
  stored: readonly StoredHook[],
): Promise<{ hooks: RenderedHook[]; mayClose: boolean }> {
  // No hook runs in a consumer.
  const namespace = owner?.type === 'root' && !owner.consumer ? owner.namespace : undefined;
  const isClosed = namespace !== undefined && (await isBeingDeleted(home, namespace));
  const hooks: RenderedHook[] = [];
  for (const hook of stored) {
    const isAtHome = hook.target === home.name;
    const target = isAtHome ? home : await targetNamed(hook.target);
    const isShutOut = isClosed && isAtHome && hook.ref.namespace === namespace;
    if (target && !target.isGone && !isShutOut) hooks.push({ ...hook, target });
  }
  return { hooks, mayClose: namespace !== undefined && !isClosed };
}
