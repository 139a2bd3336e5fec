// Which hooks a plan's spec would run, and what the plan says of each.
import { getObject, KubeError } from '@plumbline/kube';
import { hookPhrase, type HookEvent, type Mode, type PlanItem, type Round } from '@plumbline/model';
import { hasGeneratedName } from '@plumbline/render';
import { readRound, readRuns } from '@plumbline/store';
import type { CompositionContext, Desired } from '../context';
import { joinNotes } from '../dry-run';
import { itemOf } from '../plan-item';
import { whyNoHookRuns } from './foreign-children';
import { whyNotToReplace, withRandomName, type Permission } from './hook-objects';
import { nextRound, type RoundRequest } from './rounds';
import { turnsOf, type HookTurn, type RenderedHook } from './turns';

export interface DueHooks {
  /** Undefined where the revision begins no round, and goes on with none. */
  readonly event?: HookEvent;
  /** In order. */
  readonly turns: readonly HookTurn[];
  /** The key of the hook at which the round has failed. */
  readonly failed?: string;
  /** Why the revision cannot begin its round, and so would write nothing. */
  readonly refusal?: string;
}

const mayRun = ({ phase }: HookTurn): boolean => phase !== 'failure';

export async function dueHooks(
  context: CompositionContext,
  hooks: readonly RenderedHook[],
  request: Omit<RoundRequest, 'round'>,
): Promise<DueHooks> {
  if (!hooks.length || request.spec.mode === 'observe') return { turns: [] };
  const round = await readRound(context.db, context.id);
  const event = await nextRound(context, { ...request, round });
  if (event !== 'same') {
    const turns = turnsOf(hooks, event);
    const refused = turns.length ? await whyNoHookRuns(context, request.spec.adopt, request.children) : undefined;
    return refused ? { turns: [], refusal: refused.message } : { event, turns: turns.filter(mayRun) };
  }
  return hooksLeft(context, hooks, round);
}

/** What is still to run of a round that has begun. */
export async function hooksLeft(
  context: CompositionContext,
  hooks: readonly RenderedHook[],
  round: Round | undefined,
): Promise<DueHooks> {
  if (round?.state !== 'open') return { turns: [] };
  const runs = (await readRuns(context.db, context.id)).filter(
    ({ roundId, isRetried }) => roundId === round.id && !isRetried,
  );
  const done = runs.filter(({ state }) => state === 'succeeded');
  const failed = runs.find(({ state, phase }) => state === 'failed' && phase !== 'failure')?.hookKey;
  const isDone = ({ hook, phase }: HookTurn): boolean =>
    done.some((run) => run.hookKey === hook.key && run.phase === phase);
  return {
    event: round.event,
    failed,
    turns: turnsOf(hooks, round.event).filter((turn) => mayRun(turn) && !isDone(turn)),
  };
}

/** Why a run could not take the name of its Job or Pod. A read that fails shows in the dry run. */
export async function conflictOf(
  context: CompositionContext,
  permission: Permission,
  hook: RenderedHook,
): Promise<string | undefined> {
  if (hasGeneratedName(hook.object)) return undefined;
  const live = await getObject(hook.target.connection, hook.ref).catch((error: unknown) => {
    if (error instanceof KubeError) return undefined;
    throw error;
  });
  return live && whyNotToReplace(context, permission, live)?.message;
}

/** A Job or a Pod is made anew, so it is tried under another name. The object of its last run would be in the way. */
export async function tryAwaited(
  context: CompositionContext,
  adopt: boolean,
  hook: RenderedHook,
  tryNew: (desired: Desired) => Promise<PlanItem>,
): Promise<PlanItem> {
  const conflict = await conflictOf(context, { adopt }, hook);
  if (conflict) return itemOf(hook.target.name, hook.ref, { action: 'conflict', message: conflict });
  const ref = withRandomName(hook.ref);
  const object = { ...hook.object, metadata: { ...hook.object.metadata, name: ref.name } };
  const { child, message, ...tried } = await tryNew({ ...hook, ref, object });
  const { name } = hook.ref;
  return { ...tried, child: { ...child, name }, message: message?.replaceAll(ref.name, name) };
}

/** `tried` is what would become of the hook as a child. */
export function itemOfTurn({ hook, phase }: HookTurn, { event, failed }: DueHooks, tried: PlanItem): PlanItem {
  const isRefused = tried.action === 'invalid' || tried.action === 'conflict';
  const again =
    hook.key === failed ? 'it has failed, and runs again unless only the rules or the mode change' : undefined;
  const message = joinNotes(hookPhrase({ event: event!, phase }), again, tried.message);
  return { ...tried, action: isRefused ? tried.action : 'hook', restartsPods: false, message };
}

/** What a plan says of a hook that does not run. `isBlind`: a viewer's plan has not compared the secret values. */
export function whyNotDue(
  { placement }: RenderedHook,
  { event, refusal }: DueHooks,
  mode: Mode,
  isBlind: boolean,
): string {
  const { moments } = placement.hook;
  if (mode === 'observe') return 'observe mode runs no hook';
  if (moments.every((moment) => moment.event === 'delete')) return 'this hook runs when the composition is deleted';
  if (refusal) return refusal;
  if (!event)
    return `no hook runs, since the manifests and values are as before${isBlind ? ', unless a secret value differs' : ''}`;
  const due = moments.filter((moment) => moment.event === event);
  if (!due.length) return `this hook does not run at ${event === 'rollback' ? 'a' : 'an'} ${event}`;
  return due.every(({ phase }) => phase === 'failure')
    ? 'this hook runs only if the revision fails'
    : 'this hook has run';
}
