// Finds the round of the newest revision, or of the deletion, and begins it where it is new.
import { randomUUID } from 'node:crypto';
import { KubeError } from '@plumbline/kube';
import { appliedGenerationOf, shortNameOf, type CompositionStatus, type Failure, type Round } from '@plumbline/model';
import { failureOf, listExternals, nextRound, orderOf, outlineOf, readLive, renderSpec } from '@plumbline/planner';
import type { Desired, LiveSource, RenderedHook } from '@plumbline/planner';
import { readDeleteHooks } from '@plumbline/store';
import { desiredOf, isObserved } from '../child/state';
import type { PassContext } from '../pass/context';
import type { Ledger } from './ledger';

export type FoundRound =
  /** Without `round`, no hook runs. `deleteHooks` take the place of the revision's own. */
  | { readonly type: 'found'; readonly round?: Round; readonly deleteHooks?: readonly RenderedHook[] }
  | { readonly type: 'failed'; readonly failure: Failure };

/** Its workspace goes by name. */
type StoredHook = Omit<RenderedHook, 'target'> & { target: string };

export const NO_ROUND: FoundRound = { type: 'found' };

function ownsChildren({ inventory }: PassContext): boolean {
  return [...inventory.all.values()].some(({ state }) => state.stored.uid !== undefined && !isObserved(state));
}

function isForDeletion({ placement }: Pick<Desired, 'placement'>): boolean {
  return placement?.hook?.moments.some(({ event }) => event === 'delete') ?? false;
}

export async function roundOfRevision(
  pass: PassContext,
  ledger: Ledger,
  status: CompositionStatus,
  earlier: Failure | undefined,
): Promise<FoundRound> {
  const { header, revision, inventory } = pass;
  const { generation } = revision;
  if (ledger.round?.generation === generation) return { type: 'found', round: ledger.round };
  try {
    const event = await nextRound(pass.composition, {
      spec: await revision.wholeSpec(header),
      generation,
      status,
      round: ledger.round,
      children: [...inventory.sets.toApply].flatMap(({ state }) => desiredOf(state) ?? []),
      ownsChildren: ownsChildren(pass),
    });
    if (event !== 'same') await ledger.beginRound(pass, { id: randomUUID(), generation, event, state: 'open' });
    return { type: 'found', round: ledger.round };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const failure = failureOf(error, { earlier });
    return { type: 'failed', failure: { ...failure, message: `it is not known what is adopted: ${failure.message}` } };
  }
}

/** A hook whose workspace has been removed has nowhere to run. */
async function resumedDeletion({ home, header }: PassContext, round: Round): Promise<FoundRound> {
  const deleteHooks: RenderedHook[] = [];
  for (const hook of await readDeleteHooks<StoredHook>(home.settings.db, header.id)) {
    const target = hook.target === home.workspace.name ? home.targets.home : await home.targets.byName(hook.target);
    if (target && !target.isGone) deleteHooks.push({ ...hook, target });
  }
  return { type: 'found', round, deleteHooks };
}

/** Undefined while the workspace does not answer. */
export async function roundOfDeletion(
  pass: PassContext,
  ledger: Ledger,
  status: CompositionStatus,
  earlier: Failure | undefined,
): Promise<FoundRound | undefined> {
  const { home, header, revision, composition } = pass;
  if (ledger.round?.event === 'delete') return resumedDeletion(pass, ledger.round);
  // A composition that never got its objects, as when they were someone else's, has nothing for a hook to wind up.
  if (!appliedGenerationOf(status) && !ownsChildren(pass)) return NO_ROUND;
  const spec = await revision.wholeSpec(header);
  const outline = await outlineOf(composition.db, { ...composition, workspace: home.workspace.name }, spec);
  if (!outline?.hasDeleteHooks) return NO_ROUND;
  if (!home.targets.home.isReachable) return undefined;

  const live: LiveSource = {
    child: async ({ target, ref, object, placement }) => (placement?.hook ? object : readLive(target.connection, ref)),
    external: (selection) => listExternals(composition.home, selection),
  };
  const { rendering } = await renderSpec(composition, { spec, reach: revision.reach, live, earlier });
  const { hooks } = orderOf(rendering, spec.namespace);
  const fault = [...rendering.laterFaults, ...rendering.faults].find(
    (one) => isForDeletion(one) || !one.ref.apiVersion,
  );
  if (fault) {
    const message = `the delete hooks cannot be rendered: ${shortNameOf(fault.ref)}: ${fault.failure.message}`;
    return { type: 'failed', failure: { ...fault.failure, message } };
  }

  const stored = hooks.filter(isForDeletion).map((hook): StoredHook => ({ ...hook, target: hook.target.name }));
  const round: Round = { id: randomUUID(), generation: revision.generation, event: 'delete', state: 'open' };
  await ledger.beginRound(pass, round, stored);
  return resumedDeletion(pass, round);
}
