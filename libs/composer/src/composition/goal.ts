// What a composition should be: its revision, rendered onto its children.
import { randomUUID } from 'node:crypto';
import type { Evaluation } from '@plumbline/blueprint';
import type { Rules } from '@plumbline/drift';
import { groupKindOf, mapPaced, Problem, type Spec } from '@plumbline/model';
import { childKey, isReleased, renderSpec, rulesOf, scaleTargetsOf } from '@plumbline/planner';
import type { CompositionContext, Desired, Fault, LiveSource, Rendered } from '@plumbline/planner';
import { readRevision, recordTargets, reserveChildren, type CompositionHeader } from '@plumbline/store';
import type { Child } from './child';
import type { Children } from './children';
import type { Externals } from './externals';
import type { Home } from '../workspace/home';
import type { Authorship } from '../pass/ledger';

const LIMIT_RECHECK_MS = 10_000;

function want(children: Children, child: Child, desired: Desired, observes: boolean): void {
  const { stored } = child;
  const isOtherWrite = stored.intent !== undefined && !('hash' in stored.intent && stored.intent.hash === desired.hash);
  const isNew = child.leaving || child.desired?.hash !== desired.hash;
  child.leaving = false;
  child.desired = observes || isOtherWrite || stored.appliedHash !== desired.hash ? desired : undefined;
  if (stored.status.failure?.hash !== child.desired?.hash) clearFailure(children, child);
  // What is applied is compared in the version that it was applied in.
  if (observes || !stored.uid) stored.ref = desired.ref;
  if (observes !== (stored.status.observed ?? false)) {
    Object.assign(stored, { uid: undefined, appliedHash: undefined, digest: undefined, intent: undefined });
    stored.status = observes ? { observed: true } : { wasObserved: true };
    child.seen = undefined;
    child.unwatch();
    if (child.isStored) children.unsaved.add(child);
  }
  const stays = (stored.uid !== undefined && child.desired && isReleased(desired.object)) || undefined;
  if (stays !== stored.status.stays) {
    stored.status.stays = stays;
    children.unsaved.add(child);
  }
  if (isNew && child.desired) child.dueAt = undefined;
  if (isNew && observes) children.dirty.add(child);
}

function clearFailure(children: Children, child: Child): void {
  if (!child.stored.status.failure) return;
  child.stored.status.failure = undefined;
  children.unsaved.add(child);
  if (child.isGuarded) children.dirty.add(child);
}

export class Goal {
  readonly rules: Rules;
  readonly authorship: Authorship;
  /** Without its manifests, which are held only until they are rendered. */
  readonly spec: Spec;
  faults: Fault[] = [];
  evaluation?: Evaluation;
  /** The children that the last render did not name. */
  absent: Child[] = [];
  scaleTargets: ReadonlySet<string> = new Set();
  /** When a render is due. Undefined when the last one stands. */
  renderAt: number | undefined = 0;
  isRendered = false;
  private definedKinds: ReadonlySet<string> = new Set();
  private manifests: Spec['manifests'];
  private recordedTargets = '';

  private constructor(
    private readonly home: Home,
    readonly generation: number,
    { manifests, ...spec }: Spec,
    actor: string,
    private readonly reach: string[] | null,
  ) {
    this.spec = spec;
    this.manifests = manifests;
    this.rules = rulesOf(spec, home.settings.handTools);
    this.authorship = { actor, source: spec.source };
  }

  static async read(home: Home, { id, generation }: CompositionHeader): Promise<Goal> {
    const { spec, actor, reach } = await readRevision(home.settings.db, id, generation);
    return new Goal(home, generation, spec, actor, reach);
  }

  /** Every object of the spec has become a child. Only then is it known which children have left. */
  get isWhole(): boolean {
    return this.isRendered && !this.faults.length && !this.evaluation?.waiting.length;
  }

  definesKindOf({ target, stored }: Child): boolean {
    return this.definedKinds.has(`${target.name}/${groupKindOf(stored.ref)}`);
  }

  /** For manifests that are all applied already: a restart then needs no render, and an upgrade cannot change one. */
  takeAsApplied(): void {
    Object.assign(this, { isRendered: true, renderAt: undefined, manifests: undefined });
  }

  /** A deletion needs no render. */
  abandon(children: Children): void {
    this.takeAsApplied();
    Object.assign(this, { faults: [], evaluation: undefined });
    for (const child of children.all.values()) this.dismiss(children, child);
  }

  async render(
    context: CompositionContext,
    header: CompositionHeader,
    children: Children,
    externals: Externals,
  ): Promise<void> {
    const observes = this.spec.mode === 'observe';
    const live: LiveSource = {
      child: ({ target, ref, hash }) => {
        const child = children.all.get(childKey(target.id, ref));
        return Promise.resolve(observes || child?.stored.appliedHash === hash ? child?.current : undefined);
      },
      external: (selection) => externals.read(selection),
    };
    children.objectsChanged = false;
    const request = { spec: await this.wholeSpec(header), reach: this.reach, live, earlier: this.faults[0]?.failure };
    const rendered = await renderSpec(context, request);
    externals.dropUnused();
    if (this.spec.blueprint) await this.enforceLimits(header, rendered);
    if (this.spec.blueprint) await this.recordTargets(header, rendered);

    const { faults, definitions, children: desired } = rendered.rendering;
    const retries = faults.flatMap(({ failure }) => failure.retryAt ?? []);
    Object.assign(this, { faults, evaluation: rendered.evaluation, isRendered: true, manifests: undefined });
    this.renderAt = retries.length ? Math.min(...retries) : undefined;
    this.definedKinds = new Set(definitions.keys());
    this.scaleTargets = scaleTargetsOf(desired.values());

    await mapPaced(desired, ([key, one]) => {
      const target = this.home.targets.all.get(one.target.id)!;
      const child =
        children.all.get(key) ??
        children.add({ id: randomUUID(), targetId: target.id, ref: one.ref, status: {} }, target, false);
      want(children, child, one, observes);
      children.sort(child);
    });
    this.absent = [...children.all].flatMap(([key, child]) => (desired.has(key) ? [] : [child]));
    for (const child of this.absent) this.dismiss(children, child);
  }

  private async wholeSpec({ id }: CompositionHeader): Promise<Spec> {
    if (this.spec.blueprint || this.manifests) return { ...this.spec, manifests: this.manifests };
    return (await readRevision(this.home.settings.db, id, this.generation)).spec;
  }

  /** The API counts manifests, but only a render tells how many children a blueprint has. */
  private async enforceLimits(
    { id, childCount }: CompositionHeader,
    { rendering, evaluation }: Rendered,
  ): Promise<void> {
    const { db, maxChildren } = this.home.settings;
    const count = rendering.children.size;
    const isPartial = rendering.faults.length > 0 || evaluation?.waiting.length !== 0;
    if (count === childCount || (isPartial && count < childCount)) return;
    const limit = count > maxChildren ? maxChildren : await reserveChildren(db, this.home.site.tenantId, id, count);
    if (limit === undefined) return;
    rendering.children.clear();
    rendering.fail(
      new Problem(
        'Invalid',
        `its ${count} children are over the limit of ${limit} for a composition or for the tenant`,
      ),
    );
    // The limit may be raised, or another composition may shrink.
    rendering.faults.at(-1)!.failure.retryAt = Date.now() + LIMIT_RECHECK_MS;
  }

  private async recordTargets(header: CompositionHeader, { rendering }: Rendered): Promise<void> {
    const targets = new Set([...rendering.children.values()].map(({ target }) => target.name));
    const names = [...targets].filter((name) => name !== this.home.site.name).sort();
    if (names.join() !== this.recordedTargets) await recordTargets(this.home.settings.db, header, names);
    this.recordedTargets = names.join();
  }

  /** A child that the render does not name. While part of the spec is missing, one that exists stays guarded. */
  private dismiss(children: Children, child: Child): void {
    if (!child.isStored) return children.remove(child);
    const leaves = this.isWhole || !(child.stored.uid ?? child.stored.intent);
    if (!leaves || !child.leaving) {
      clearFailure(children, child);
      child.dueAt = undefined;
      if (child.stored.record) children.dirty.add(child);
    }
    Object.assign(child, { leaving: leaves, desired: undefined });
    children.sort(child);
  }
}
