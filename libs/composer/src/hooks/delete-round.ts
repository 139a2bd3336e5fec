// Finds the round of a deletion. Its hooks are rendered once, while the children are still there, and stored.
import { randomUUID } from 'node:crypto';
import { appliedGenerationOf, type CompositionStatus, type Failure, type Round } from '@plumbline/model';
import { declaresDeleteHooks, renderDeleteHooks, runnableHooks, type StoredHook } from '@plumbline/planner';
import { readDeleteHooks } from '@plumbline/store';
import type { PassContext } from '../pass/context';
import type { Ledger } from './ledger';
import { failedRound, NO_ROUND, ownsChildren, type FoundRound } from './rounds';

/** How often the namespace of a root is read, for as long as the root's hooks run. */
const NAMESPACE_CHECK_MS = 5000;

async function resumed({ home: { settings, targets }, header }: PassContext, round: Round): Promise<FoundRound> {
  const { hooks, mayClose } = await runnableHooks(
    { home: targets.home, owner: header.owner ?? undefined, targetNamed: (name) => targets.byName(name) },
    await readDeleteHooks<StoredHook>(settings.db, header.id),
  );
  return { type: 'found', round, deleteHooks: hooks, againAt: mayClose ? Date.now() + NAMESPACE_CHECK_MS : undefined };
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
  if (!(await declaresDeleteHooks(composition, spec))) return NO_ROUND;
  if (!home.targets.home.isReachable) return undefined;

  const rendered = await renderDeleteHooks(composition, { spec, scope: revision.scope, earlier, wasApplied });
  if (rendered.type === 'none') return NO_ROUND;
  if (rendered.type === 'failed') return failedRound(rendered.failure, rendered.about);
  const round: Round = { id: randomUUID(), generation: revision.generation, event: 'delete', state: 'open' };
  await ledger.beginRound(pass, round, rendered.hooks);
  return resumed(pass, round);
}
