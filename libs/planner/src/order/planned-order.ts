// The order of a plan: what its revision would wait for, and where each child, hook and removal comes.
import { matchesTarget, type PlanItem, type Scope } from '@plumbline/model';
import { runsOnDelete } from '@plumbline/render';
import { inApplyStages, positionOf, WAVE, waveOfTurn, type Position } from '@plumbline/schedule';
import type { StoredChild } from '@plumbline/store';
import type { CompositionContext, Desired } from '../context';
import { joinNotes } from '../dry-run';
import { itemOf } from '../plan-item';
import type { RenderFault, Rendering } from '../rendering';
import { dependencyWaits } from './depends-on';
import { orderOf, type Order } from './order';
import { dueHooks, itemOfTurn, tryAwaited, whyNotDue, type DueHooks } from './planned-hooks';
import type { RoundRequest } from './rounds';
import type { HookTurn, RenderedHook } from './turns';

const HOLDS_DELETION = 'as it is, it would fail, and hold the deletion';

type Request = Omit<RoundRequest, 'round' | 'children'> & { scope: Scope };
type KeyedChild = [key: string, Desired];

/** The parts of a plan that are known before its hooks are tried. */
export interface PlanParts {
  /** By key, each child of `stages`. */
  readonly planned: ReadonlyMap<string, PlanItem>;
  /** The resources of a blueprint that could not be rendered yet. */
  readonly delays: readonly PlanItem[];
  readonly removals: readonly PlanItem[];
  /** Plans an object as a child that is new. */
  tryNew(desired: Desired): Promise<PlanItem>;
}

export class PlannedOrder {
  /** The children to plan, with the hooks that would be applied in place, in the composer's stages. */
  readonly stages: KeyedChild[][];
  private readonly dueKeys: ReadonlySet<string>;

  private constructor(
    private readonly context: CompositionContext,
    private readonly request: Request,
    private readonly rendering: Rendering,
    readonly order: Order,
    private readonly due: DueHooks,
    /** The compositions of `dependsOn` that are not ready. */
    readonly waitsFor: string[],
  ) {
    this.dueKeys = new Set(due.turns.map(({ hook }) => hook.key));
    const toPlan = [...rendering.children].filter(([key, { placement }]) => !placement?.hook || this.dueKeys.has(key));
    this.stages = inApplyStages(toPlan, (child) => this.positionOf(child));
  }

  static async of(
    context: CompositionContext,
    request: Request,
    rendering: Rendering,
    inventory: ReadonlyMap<string, StoredChild>,
  ): Promise<PlannedOrder> {
    const { mode, dependsOn } = request.spec;
    const order = orderOf(rendering, request.spec, inventory.values());
    const home = { tenantId: context.tenantId, workspace: context.home.name, scope: request.scope };
    const waitsFor = mode === 'observe' ? [] : await dependencyWaits(context.db, home, dependsOn);
    const children = [...rendering.children].flatMap(([key, desired]) => (inventory.get(key)?.uid ? [] : desired));
    const due = await dueHooks(context, order.hooks, { ...request, children });
    return new PlannedOrder(context, request, rendering, order, due, waitsFor);
  }

  /** A child comes after those that it depends on, whatever their kinds. A wave's hooks follow its children, and the last hooks all else. */
  async itemsOf(parts: PlanParts): Promise<PlanItem[]> {
    const children = this.stages
      .flat()
      .filter(([, { placement }]) => !placement?.hook)
      .map((child) => ({ ...this.positionOf(child), item: parts.planned.get(child[0])! }));
    const changing = children.find(({ item, wave }) => item.action !== 'unchanged' && wave > WAVE.prerequisites);
    const firstChange = Math.min(changing?.wave ?? WAVE.end, ...this.due.turns.slice(0, 1).map(waveOfTurn));
    const faults = this.rendering.faults.map((fault) => this.itemOfFault(fault, firstChange));
    const others = [...faults, ...parts.delays, ...(await this.skips(parts)), ...parts.removals];

    const entries = [...children, ...others.map((item) => ({ item, wave: WAVE.afterHooks, depth: 0 }))];
    for (const turn of this.due.turns)
      entries.push({
        item: await this.itemOfHook(turn, parts),
        wave: waveOfTurn(turn),
        depth: Number.MAX_SAFE_INTEGER,
      });
    return entries.sort((a, b) => a.wave - b.wave || a.depth - b.depth).map(({ item }) => item);
  }

  private positionOf([key, { ref, origin }]: KeyedChild): Position {
    return positionOf(ref, { depth: origin?.depth, place: this.order.places.get(key) });
  }

  private async itemOfHook(turn: HookTurn, { planned, tryNew }: PlanParts): Promise<PlanItem> {
    const { hook } = turn;
    const tried = hook.placement.hook.isAwaited
      ? await tryAwaited(this.context, this.request.spec.adopt, hook, tryNew)
      : planned.get(hook.key)!;
    return itemOfTurn(turn, this.due, tried);
  }

  /** What an object first waits for may be the operator that brings its kind. */
  private itemOfFault(fault: RenderFault, firstChange: number): PlanItem {
    const { workspace, ref, failure } = fault;
    const { key = '', wave = WAVE.start } = this.order.faults.get(fault) ?? {};
    const waits = this.waitsFor.length > 0 || wave > firstChange || Boolean(this.order.dependencies.get(key)?.length);
    if (waits && failure.reason === 'KindNotFound')
      return itemOf(workspace, ref, {
        action: 'create',
        unvalidated: true,
        message: `${failure.message}; what it waits for may bring that`,
      });
    return itemOf(workspace, ref, { action: failure.stalls ? 'invalid' : 'unknown', message: failure.message });
  }

  /** The spec cannot be mended once a deletion has begun, so a plan tries the hooks of that now. */
  private async whySkipped(hook: RenderedHook, { tryNew }: PlanParts): Promise<string> {
    const { spec, masked } = this.request;
    const why = joinNotes(whyNotDue(hook, this.due, spec.mode, masked !== undefined), hook.placement.note)!;
    if (!hook.placement.hook.isAwaited || spec.mode === 'observe' || !runsOnDelete(hook.placement.hook)) return why;
    const { action, message } = await tryAwaited(this.context, true, hook, tryNew);
    return action === 'invalid' ? `${why}; ${HOLDS_DELETION}: ${message}` : why;
  }

  /** A misspelt target would keep nothing, and a password would change with the next revision. */
  private unusedSetOnce(): Rendering['skipped'] {
    const { setOnce = [], manifests } = this.request.spec;
    const { children, awaitedHooks, faults } = this.rendering;
    if (!manifests || faults.length) return [];
    const refs = setOnce.length ? [...children.values(), ...awaitedHooks.values()].map(({ ref }) => ref) : [];
    return setOnce
      .filter(({ target, generated }) => !generated && !refs.some((ref) => matchesTarget(target, ref)))
      .map(({ target: { kind = 'Resource', name = '*', namespace } }) => ({
        workspace: this.context.home.name,
        ref: { apiVersion: '', kind, namespace, name },
        message: 'this target of setOnce matches no child',
      }));
  }

  private async skips(parts: PlanParts): Promise<PlanItem[]> {
    const { skipped, laterFaults } = this.rendering;
    const skips = [...skipped, ...this.unusedSetOnce()];
    for (const hook of this.order.hooks.filter(({ key }) => !this.dueKeys.has(key)))
      skips.push({ workspace: hook.target.name, ref: hook.ref, message: await this.whySkipped(hook, parts) });
    for (const { failure, ...fault } of laterFaults)
      skips.push({ ...fault, message: `${HOLDS_DELETION}: ${failure.message}` });
    return skips.map(({ workspace, ref, message }) => itemOf(workspace, ref, { action: 'skip', message }));
  }
}
