// Finds the round of a deletion. Its hooks are rendered once, while the children are still there, and stored.
import { randomUUID } from 'node:crypto';
import { getObject, KubeError } from '@plumbline/kube';
import { appliedGenerationOf, shortNameOf, type CompositionStatus, type Failure, type Round } from '@plumbline/model';
import { failureOf, firstForeign, listExternals, orderOf, outlineOf, readLive, renderSpec } from '@plumbline/planner';
import type { Desired, LiveSource, RenderedHook } from '@plumbline/planner';
import { runsOnDelete } from '@plumbline/render';
import { readDeleteHooks } from '@plumbline/store';
import type { PassContext } from '../pass/context';
import type { Ledger } from './ledger';
import { failedRound, NO_ROUND, ownsChildren, type FoundRound } from './rounds';

/** How often the namespace of a root is read, for as long as the root's hooks run. */
const NAMESPACE_CHECK_MS = 5000;

/** Its workspace goes by name. */
type StoredHook = Omit<RenderedHook, 'target'> & { target: string };

function isForDeletion({ placement }: Pick<Desired, 'placement'>): boolean {
  return placement?.hook !== undefined && runsOnDelete(placement.hook);
}

async function isBeingDeleted({ home }: PassContext, name: string): Promise<boolean> {
  try {
    const namespace = await getObject(home.targets.home.connection, { apiVersion: 'v1', kind: 'Namespace', name });
    return namespace?.metadata.deletionTimestamp !== undefined;
  } catch (error) {
    if (error instanceof KubeError) return false;
    throw error;
  }
}

/**
 * Leaves out the hooks that have nowhere to run: those of a workspace that is gone, and those in a root's own namespace
 * once that is being deleted. It takes no new object, and waits for the root.
 */
async function resumed(pass: PassContext, round: Round): Promise<FoundRound> {
  const { home, header } = pass;
  // No hook runs in a consumer.
  const namespace = header.owner?.type === 'root' && !header.owner.consumer ? header.owner.namespace : undefined;
  const isClosed = namespace !== undefined && (await isBeingDeleted(pass, namespace));
  const deleteHooks: RenderedHook[] = [];
  for (const hook of await readDeleteHooks<StoredHook>(home.settings.db, header.id)) {
    const isAtHome = hook.target === home.workspace.name;
    const target = isAtHome ? home.targets.home : await home.targets.byName(hook.target);
    const isShutOut = isClosed && isAtHome && hook.ref.namespace === namespace;
    if (target && !target.isGone && !isShutOut) deleteHooks.push({ ...hook, target });
  }
  const againAt = namespace && !isClosed ? Date.now() + NAMESPACE_CHECK_MS : undefined;
  return { type: 'found', round, deleteHooks, againAt };
}

/** Undefined while the workspace does not answer. */
export async function roundOfDeletion(
  pass: PassContext,
  ledger: Ledger,
  status: CompositionStatus,
  earlier: Failure | undefined,
): Promise<FoundRound | undefined> {
  const { home, header, revision, composition } = pass;
  if (ledger.round?.event === 'delete') return resumed(pass, ledger.round);
  const wasApplied = appliedGenerationOf(status) > 0;
  if (!wasApplied && !ownsChildren(pass)) return NO_ROUND;
  const spec = await revision.wholeSpec(header);
  const outline = await outlineOf(composition.db, { ...composition, workspace: home.workspace.name }, spec);
  if (!outline?.hasDeleteHooks) return NO_ROUND;
  if (!home.targets.home.isReachable) return undefined;

  // A child in a consumer may be out of reach by now, so a hook that reads one gets its manifest, whatever the claim says.
  const consumer = composition.consumer && {
    id: home.workspace.id,
    name: home.workspace.name,
    connection: composition.consumer.connection,
  };
  const live: LiveSource = {
    child: async ({ target, ref, object, placement }) =>
      placement?.hook || target === consumer ? object : readLive(target.connection, ref),
    external: ({ connection }, selection) => listExternals(connection, selection),
  };
  const { rendering } = await renderSpec({ ...composition, consumer }, { spec, scope: revision.scope, live, earlier });
  const { hooks } = orderOf(rendering, spec);
  const inReach = [...rendering.children.values()].filter(({ target }) => target !== consumer);
  try {
    // Its install has met objects that are someone else's, and a hook would wind up that one's application.
    if (!wasApplied && (await firstForeign(composition, inReach))) return NO_ROUND;
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return failedRound(failureOf(error, { earlier }), 'no hook runs until it is known whose the children are');
  }
  // A fault of the whole spec has no API version. A hook beyond the limit was never allowed, and is left out.
  const fault = [...rendering.laterFaults, ...rendering.faults].find(
    (one) => (isForDeletion(one) && !one.isBeyondLimit) || !one.ref.apiVersion,
  );
  if (fault) return failedRound(fault.failure, `the delete hooks cannot be rendered: ${shortNameOf(fault.ref)}`);

  const stored = hooks.filter(isForDeletion).map((hook): StoredHook => ({ ...hook, target: hook.target.name }));
  const round: Round = { id: randomUUID(), generation: revision.generation, event: 'delete', state: 'open' };
  await ledger.beginRound(pass, round, stored);
  return resumed(pass, round);
}
