// The newest revision of a composition, and what its last render has made of it.
import { randomUUID } from 'node:crypto';
import type { Evaluation } from '@plumbline/blueprint';
import type { Rules } from '@plumbline/drift';
import { counted, groupKindOf, mapPaced, type Place, type Scope, type Spec } from '@plumbline/model';
import {
  childKey,
  compileReadiness,
  NO_ORDER,
  orderOf,
  outlastsSpec,
  readBaseline,
  refusal,
  referencesIn,
  renderSpec,
  rulesOf,
} from '@plumbline/planner';
import type {
  CompositionContext,
  Desired,
  LiveSource,
  Order,
  ReadinessRules,
  RenderFault,
  Rendered,
} from '@plumbline/planner';
import { readRevision, recordRenderedNamespaces, recordTargets, reserveChildren } from '@plumbline/store';
import type { CompositionHeader, Revision as StoredRevision } from '@plumbline/store';
import { added } from '../child/loaded';
import { declared, kept, placed, undeclared } from '../child/rendered';
import type { Authorship } from '../child/transition';
import type { Child } from '../inventory/child';
import type { Inventory } from '../inventory/inventory';
import { Consumer } from '../workspace/consumer';
import type { Home } from '../workspace/home';
import type { Externals } from './externals';

const LIMIT_RECHECK_MS = 10_000;

/** What a render has found, besides the children. */
export interface RenderResult {
  /** The objects of the spec that could not become children. */
  readonly faults: readonly RenderFault[];
  readonly evaluation?: Evaluation;
  readonly order: Order;
  /** By key, the hooks in place with an accepted edit: each as it was last applied, with that edit. */
  readonly amended: ReadonlyMap<string, Desired>;
  /** The children that it did not name. */
  readonly undeclared: readonly Child[];
  /** What the composition's own autoscalers and other referrers name. */
  readonly references: ReadonlySet<string>;
  /** The kinds whose CRDs it brings, each as `workspace/Kind.group`. */
  readonly definedKinds: ReadonlySet<string>;
}

const NOTHING_FOUND: RenderResult = {
  faults: [],
  order: NO_ORDER,
  amended: new Map(),
  undeclared: [],
  references: new Set(),
  definedKinds: new Set(),
};

export class Revision {
  readonly rules: Rules;
  readonly readiness: ReadinessRules;
  readonly authorship: Authorship;
  readonly cause: StoredRevision['cause'];
  readonly scope: Scope;
  /** Without its manifests, which stay in memory only until they are rendered. */
  readonly spec: Spec;
  private manifests: Spec['manifests'];
  private result?: RenderResult;
  private isSkipped = false;
  private isBackOffVoid = false;
  private renderAt = 0;
  private recordedTargets = '';
  private recordedNamespaces = '';

  private constructor(
    private readonly home: Home,
    readonly generation: number,
    { spec: { manifests, ...spec }, actor, actorId, scope, cause }: StoredRevision,
  ) {
    this.scope = scope;
    this.cause = cause;
    this.readiness = compileReadiness(spec.readiness);
    this.spec = spec;
    this.manifests = manifests;
    this.rules = rulesOf(spec, home.settings.handTools);
    this.authorship = { actor, actorId, source: spec.source };
  }

  static async read(home: Home, { id, generation }: CompositionHeader): Promise<Revision> {
    return new Revision(home, generation, await readRevision(home.settings.db, id, generation));
  }

  get hasBlueprint(): boolean {
    return this.spec.blueprint !== undefined;
  }

  get onlyObserves(): boolean {
    return this.spec.mode === 'observe';
  }

  get isRendered(): boolean {
    return this.result !== undefined;
  }

  /** It counts as rendered, but which objects it has is not known. */
  get isRenderSkipped(): boolean {
    return this.isSkipped;
  }

  /** Empty before the first render. */
  get lastRender(): RenderResult {
    return this.result ?? NOTHING_FOUND;
  }

  /** Every object of the spec has become a child. Only then is it known which children have left. */
  get isWhole(): boolean {
    const { faults, evaluation } = this.lastRender;
    return this.isRendered && !faults.length && !evaluation?.waiting.length;
  }

  /** When a render is due, in epoch milliseconds. Infinity while the last one stands. */
  get renderDueAt(): number {
    return this.renderAt;
  }

  definesKindOf({ state }: Child): boolean {
    return this.lastRender.definedKinds.has(`${state.workspace}/${groupKindOf(state.stored.ref)}`);
  }

  /** Makes a render due at once, if the last one had faults. */
  retryFaults(): void {
    if (this.lastRender.faults.length) this.renderAt = 0;
  }

  /** What its faults have waited for has come, so they are tried as if for the first time. */
  restartFaults(): void {
    this.renderAt = 0;
    this.isBackOffVoid = true;
  }

  /** For manifests that are all applied already. A restart then needs no render, so an upgrade cannot change a child. */
  skipRender(): void {
    this.result = { ...this.lastRender, faults: [], order: NO_ORDER, evaluation: undefined };
    this.isSkipped = true;
    this.renderAt = Infinity;
    this.manifests = undefined;
  }

  /** A composition that is being deleted declares nothing. */
  undeclareAll(inventory: Inventory): void {
    this.skipRender();
    this.undeclare(inventory, [...inventory.all.values()]);
  }

  /** Renders the spec, which reads from Postgres and the workspaces, and tells each child what is now wanted of it. */
  async renderInto(
    inventory: Inventory,
    context: CompositionContext,
    header: CompositionHeader,
    externals: Externals,
  ): Promise<void> {
    const predatesOrder = this.cause === null;
    const rendered = await renderSpec(
      { ...context, predatesOrder },
      {
        spec: await this.wholeSpec(header),
        scope: this.scope,
        live: this.liveSourceOf(inventory, externals),
        earlier: this.isBackOffVoid ? undefined : this.lastRender.faults[0]?.failure,
      },
    );
    this.isBackOffVoid = false;
    externals.dropUnused();
    await this.recordNamespaces(header, rendered);
    if (this.hasBlueprint) {
      await this.enforceLimits(header, rendered);
      await this.recordTargets(header, rendered);
    }

    const rows = [...inventory.all.values()].map(({ state }) => state.stored);
    const amended = await this.amendedHooks(inventory, rendered);
    const order = orderOf(rendered.rendering, this.spec, rows);
    const { faults, definitions, children, awaitedHooks } = rendered.rendering;
    // A hook that is applied in place is declared once its turn has come.
    await mapPaced(children, ([key, desired]) => {
      if (!desired.placement?.hook) this.declare(inventory, key, desired, order.places.get(key));
    });
    const stays = ({ state: { stored } }: Child): boolean => outlastsSpec(stored, rendered.rendering, order.hooks);
    const absent = [...inventory.all.values()].filter(({ key }) => !children.has(key));
    inventory.updateEach(absent.filter(stays), kept);
    const unnamed = absent.filter((child) => !stays(child));
    this.result = {
      faults,
      order,
      amended,
      evaluation: rendered.evaluation,
      // A child that has become a hook is replaced by its runs, which is no part of a large prune.
      undeclared: unnamed.filter(({ key }) => !awaitedHooks.has(key)),
      references: referencesIn(children.values()),
      definedKinds: new Set(definitions.keys()),
    };
    this.renderAt = faults.reduce((at, { failure }) => Math.min(at, failure.retryAt ?? Infinity), Infinity);
    this.manifests = undefined;
    this.undeclare(inventory, unnamed);
  }

  /** The spec with its manifests, which are read again where they have been rendered. */
  async wholeSpec({ id }: CompositionHeader): Promise<Spec> {
    if (this.hasBlueprint || this.manifests) return { ...this.spec, manifests: this.manifests };
    return (await readRevision(this.home.settings.db, id, this.generation)).spec;
  }

  declare(inventory: Inventory, key: string, desired: Desired, place: Place | undefined): void {
    const target = desired.target instanceof Consumer ? desired.target : this.home.targets.all.get(desired.target.id)!;
    const child = inventory.all.get(key) ?? inventory.add(added(randomUUID(), target, desired.ref), target);
    inventory.update(child, (state) => placed(declared(state, desired, this.onlyObserves), place));
  }

  undeclare(inventory: Inventory, children: readonly Child[]): void {
    for (const child of children) {
      if (child.state.isStored) inventory.update(child, (state) => undeclared(state, this.isWhole));
      else inventory.discard(child);
    }
  }

  private async amendedHooks(inventory: Inventory, { rendering }: Rendered): Promise<Map<string, Desired>> {
    const amended = new Map<string, Desired>();
    if (!this.spec.overrides) return amended;
    for (const [key, desired] of rendering.children) {
      const { id, uid } = (desired.placement?.hook && inventory.all.get(key)?.state.stored) ?? {};
      if (!id || !uid) continue;
      const hook = await rendering.amended(desired, () => readBaseline(this.home.settings.db, id));
      if (hook) amended.set(key, hook);
    }
    return amended;
  }

  /** A blueprint's expression gets a child's live object only once the child has its newest manifest. Of a hook, which may never run, it gets the manifest. */
  private liveSourceOf(inventory: Inventory, externals: Externals): LiveSource {
    return {
      child: ({ target, ref, hash, object, placement }) => {
        if (placement?.hook) return Promise.resolve(object);
        const state = inventory.all.get(childKey(target.id, ref))?.state;
        return Promise.resolve(this.onlyObserves || state?.stored.appliedHash === hash ? state?.liveObject : undefined);
      },
      external: ({ id }, selection) => externals.read(this.home.targets.all.get(id)!, selection),
    };
  }

  /** The API counts manifests, but only a render tells how many children a blueprint has. */
  private async enforceLimits(
    { id, childCount }: CompositionHeader,
    { rendering, evaluation }: Rendered,
  ): Promise<void> {
    const { db, maxChildren } = this.home.settings;
    const count = rendering.children.size + rendering.awaitedHooks.size;
    const isPartial = rendering.faults.length > 0 || evaluation?.waiting.length !== 0;
    if (count === childCount || (isPartial && count < childCount)) return;
    const limit =
      count > maxChildren ? maxChildren : await reserveChildren(db, this.home.workspace.tenantId, id, count);
    if (limit === undefined) return;
    rendering.children.clear();
    rendering.awaitedHooks.clear();
    const cause = `its ${counted(count, 'child is', 'children are')} over the limit of ${limit} for a composition or for the tenant`;
    // The render is done again, since the limit may be raised, or another composition may shrink.
    rendering.fail(refusal('Invalid', cause, LIMIT_RECHECK_MS));
  }

  /** It comes before any child is stored, so that no caller sees a child beyond its namespaces. */
  private async recordNamespaces({ id, name }: CompositionHeader, { rendering, evaluation }: Rendered): Promise<void> {
    const { namespaces, knowsScopes, faults } = rendering;
    const found = { namespaces, knowsScopes, isWhole: !faults.length && !evaluation?.waiting.length };
    if (JSON.stringify(found) === this.recordedNamespaces) return;
    const { tenantId, name: workspace } = this.home.workspace;
    const declaration = { tenantId, workspace, composition: name, compositionId: id, generation: this.generation };
    await recordRenderedNamespaces(this.home.settings.db, declaration, found);
    this.recordedNamespaces = JSON.stringify(found);
  }

  private async recordTargets(header: CompositionHeader, { rendering }: Rendered): Promise<void> {
    const targets = new Set(
      [...rendering.children.values(), ...rendering.awaitedHooks.values()].map(({ target }) => target.name),
    );
    const names = [...targets].filter((name) => name !== this.home.workspace.name).sort();
    if (names.join() !== this.recordedTargets) await recordTargets(this.home.settings.db, header, names);
    this.recordedTargets = names.join();
  }
}
