// What the plan of a deletion says of its hooks.
import { hookPhrase, type PlanItem, type Scope, type Spec } from '@plumbline/model';
import { findRegistered, readDeleteHooks, readRound } from '@plumbline/store';
import type { CompositionContext, Target } from '../context';
import { joinNotes, type PlannedAction } from '../dry-run';
import type { Outages } from '../outages';
import { itemOf } from '../plan-item';
import { declaresDeleteHooks, renderDeleteHooks, runnableHooks, type StoredHook } from './delete-hooks';
import { conflictOf, hooksLeft, type DueHooks } from './planned-hooks';
import { turnsOf, type HookTurn, type RenderedHook } from './turns';

const HOLDS = 'it would hold the deletion';

interface Request {
  spec: Spec;
  scope: Scope;
  wasApplied: boolean;
  ownsChildren: boolean;
}

/** The items that come before the removal of the children, and those that come after it. */
export interface HookItems {
  readonly before: readonly PlanItem[];
  readonly after: readonly PlanItem[];
}

export const NO_HOOK_ITEMS: HookItems = { before: [], after: [] };

async function runnable(context: CompositionContext, outages: Outages, stored: StoredHook[]): Promise<RenderedHook[]> {
  const targetNamed = async (name: string): Promise<Target | undefined> => {
    const found = await findRegistered(context.db, context.tenantId, name);
    return found && outages.targetOf(found);
  };
  // Only a root's namespace would be read.
  const owner = outages.of(context.home) ? undefined : context.owner;
  return (await runnableHooks({ home: context.home, owner, targetNamed }, stored)).hooks;
}

async function itemsOf(context: CompositionContext, outages: Outages, { turns, failed }: DueHooks): Promise<HookItems> {
  const planOf = async ({ hook, phase }: HookTurn): Promise<PlannedAction> => {
    const phrase = hookPhrase({ event: 'delete', phase });
    const outage = outages.of(hook.target);
    if (outage) return { action: 'unknown', message: joinNotes(phrase, outage) };
    if (hook.key === failed)
      return { action: 'hook', message: `${phrase}; it has failed, and holds the deletion until it is run again` };
    const conflict =
      hook.placement.hook.isAwaited && (await conflictOf(context, { adopt: false, deletion: 'delete' }, hook));
    if (conflict) return { action: 'conflict', message: joinNotes(phrase, HOLDS, conflict) };
    return { action: 'hook', message: phrase };
  };
  const before: PlanItem[] = [];
  const after: PlanItem[] = [];
  for (const turn of turns) {
    const { target, ref, placement } = turn.hook;
    const item = itemOf(target.name, ref, { ...(await planOf(turn)), wave: placement.wave });
    (turn.phase === 'before' ? before : after).push(item);
  }
  return { before, after };
}

/** For a deletion that deletes its children. The steps are those of the composer's `roundOfDeletion`. */
export async function planDeleteHooks(
  context: CompositionContext,
  outages: Outages,
  request: Request,
): Promise<HookItems> {
  const { db, id, name, home } = context;
  const round = await readRound(db, id);
  if (round?.event === 'delete') {
    const hooks = await runnable(context, outages, await readDeleteHooks<StoredHook>(db, id));
    return itemsOf(context, outages, await hooksLeft(context, hooks, round));
  }
  if (!request.wasApplied && !request.ownsChildren) return NO_HOOK_ITEMS;
  if (!(await declaresDeleteHooks(context, request.spec))) return NO_HOOK_ITEMS;

  const wholeSpec = { workspace: home.name, ref: { apiVersion: '', kind: 'Composition', name } };
  const obstacle = (plan: PlannedAction, { workspace, ref } = wholeSpec): HookItems => ({
    before: [itemOf(workspace, ref, plan)],
    after: [],
  });
  const outage = outages.of(home);
  if (outage) return obstacle({ action: 'unknown', message: `the delete hooks cannot be rendered: ${outage}` });
  const rendered = await renderDeleteHooks(context, request);
  if (rendered.type === 'none') return NO_HOOK_ITEMS;
  if (rendered.type === 'failed') {
    const { failure, about, fault } = rendered;
    const message = `${HOLDS}: ${about}: ${failure.message}`;
    return obstacle({ action: failure.stalls ? 'invalid' : 'unknown', message }, fault);
  }
  const turns = turnsOf(await runnable(context, outages, rendered.hooks), 'delete');
  return itemsOf(context, outages, { turns: turns.filter(({ phase }) => phase !== 'failure') });
}
