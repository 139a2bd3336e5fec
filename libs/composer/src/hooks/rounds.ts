// Finds the round of the newest revision, and begins it where it is new.
import { randomUUID } from 'node:crypto';
import { KubeError } from '@plumbline/kube';
import type { CompositionStatus, Failure, Round } from '@plumbline/model';
import { failureOf, nextRound, turnsOf, whyNoHookRuns, type RenderedHook } from '@plumbline/planner';
import { desiredOf, isObserved, mayExist } from '../child/state';
import type { PassContext } from '../pass/context';
import type { Ledger } from './ledger';

/** `againAt` is when it is to be found anew, in epoch milliseconds. */
export type FoundRound = { readonly againAt?: number } &
  /** Without `round`, no hook runs. `deleteHooks` take the place of the revision's own. */
  (
    | { readonly type: 'found'; readonly round?: Round; readonly deleteHooks?: readonly RenderedHook[] }
    | { readonly type: 'failed'; readonly failure: Failure }
  );

export const NO_ROUND: FoundRound = { type: 'found' };

export function failedRound(failure: Failure, about: string): FoundRound {
  return { type: 'failed', failure: { ...failure, message: `${about}: ${failure.message}` }, againAt: failure.retryAt };
}

export function ownsChildren({ inventory }: PassContext): boolean {
  return [...inventory.all.values()].some(({ state }) => state.stored.uid !== undefined && !isObserved(state));
}

export async function roundOfRevision(
  pass: PassContext,
  ledger: Ledger,
  status: CompositionStatus,
  earlier: Failure | undefined,
): Promise<FoundRound> {
  const { header, revision, inventory, composition } = pass;
  const { generation } = revision;
  if (ledger.round?.generation === generation) return { type: 'found', round: ledger.round };
  const children = [...inventory.sets.toApply].flatMap(({ state }) => (!mayExist(state) && desiredOf(state)) || []);
  try {
    const spec = await revision.wholeSpec(header);
    const request = { spec, generation, status, round: ledger.round, children, ownsChildren: ownsChildren(pass) };
    const event = await nextRound(composition, request);
    if (event === 'same') return { type: 'found', round: ledger.round };

    const hasTurns = turnsOf(revision.lastRender.order.hooks, event).length > 0;
    const failure = hasTurns ? await whyNoHookRuns(composition, spec.adopt, children) : undefined;
    if (failure) return { type: 'failed', failure, againAt: failure.retryAt };
    await ledger.beginRound(pass, { id: randomUUID(), generation, event, state: 'open' });
    return { type: 'found', round: ledger.round };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return failedRound(failureOf(error, { earlier }), 'no hook runs until it is known which of the children exist');
  }
}
