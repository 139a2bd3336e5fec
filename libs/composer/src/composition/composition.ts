// One composition in memory. After any failure it is thrown away and loaded again, so it never disagrees with Postgres.
import { isTrue, mapPaced, type CompositionStatus } from '@plumbline/model';
import { StoredMarks, type CompositionContext, type Situation } from '@plumbline/planner';
import { beginLoad, readInventory, removeComposition, type CompositionHeader, type Load } from '@plumbline/store';
import { selectBatch } from '../pass/batch';
import type { Child } from './child';
import { Children } from './children';
import { conclude, expireReverts } from './conclude';
import { Externals } from './externals';
import { Goal } from './goal';
import { PruneGate } from './prune-gate';
import type { Home } from '../workspace/home';
import { Ledger, Superseded } from '../pass/ledger';
import { Overlap } from '../pass/overlap';
import type { Pass } from '../pass/pass';
import { Review } from '../restores/review';

/** The slow re-apply, which catches an admission webhook that has changed its answer. */
const REFRESH_MS = 6 * 3_600_000;
const nextRefresh = (): number => Date.now() + REFRESH_MS * (0.75 + Math.random() / 2);

/** When the next pass is due, in epoch milliseconds, or that the composition is gone. */
export type Next = number | 'gone';

export class Composition {
  readonly children: Children;
  status: CompositionStatus = { observedGeneration: 0, conditions: [] };
  header?: CompositionHeader;
  private readonly externals: Externals;
  private readonly gate: PruneGate;
  private readonly review: Review;
  private goal?: Goal;
  /** Read once for each trigger, however many batches a prune takes. */
  private storedMarks?: StoredMarks;
  private overlap?: Overlap;
  private load: Load = { number: 0 };
  private refreshAt = nextRefresh();

  constructor(
    private readonly home: Home,
    wake: () => void,
  ) {
    this.children = new Children(() => {
      if (this.children.dirty.size) this.overlap?.nudge();
      wake();
    });
    this.gate = new PruneGate(home, this.children);
    this.review = new Review(home, this.children);
    this.externals = new Externals(home.targets.home, () => {
      this.children.objectsChanged = true;
      wake();
    });
  }

  /** Between passes: no child waits to be compared, save those that cannot be for a reason which the conditions give. */
  get isCompared(): boolean {
    const { dirty, sets } = this.children;
    const isExcused = ({ target, feed, setback }: Child): boolean =>
      target.isGone || (target.isReachable && (feed?.error?.type === 'permanent' || setback?.stalls === true));
    return [...dirty, ...sets.unchecked, ...sets.blind].every(isExcused);
  }

  async pass(header: CompositionHeader): Promise<Next> {
    const goal = await this.follow(header);
    const delayedUntil = await this.review.delay(header, goal, this.isApplied(header));
    if (delayedUntil) return delayedUntil;
    const renders = this.renderDue(goal) <= Date.now();
    if (renders) await goal.render(this.contextOf(header), header, this.children, this.externals);
    await this.review.vetGoal(header, goal);
    if (renders || this.gate.isDue(header, goal)) await this.gate.review(header, goal, this.load);
    this.overlap = new Overlap(() => this.passOf(header, goal));
    return this.finish(await this.overlap.run().finally(() => (this.overlap = undefined)));
  }

  /** A workspace has become reachable: what failed for want of it need not wait for its timer. */
  recover(): void {
    for (const child of this.children.sets.failing) child.mayRetry ||= child.stored.status.failure?.stalls === false;
    for (const child of this.children.sets.timed) if (child.setback ?? child.retries) this.children.dirty.add(child);
    if (this.goal?.faults.length) this.goal.renderAt = 0;
  }

  dispose(): void {
    this.children.dispose();
    this.externals.dispose();
  }

  /** Catches up with what the API has done since the last pass. */
  private async follow(header: CompositionHeader): Promise<Goal> {
    const earlier = this.header;
    if (!earlier) await this.loadInventory(header);
    if (this.goal?.generation !== header.generation) this.goal = await this.readGoal(header, !earlier);
    if (header.deletion && header.deletion !== earlier?.deletion) this.goal.abandon(this.children);
    const pauses = (one?: CompositionHeader): string => String([one?.paused, one?.pausedWorkspaces.length]);
    if (
      earlier ? header.wanted !== earlier.wanted || pauses(header) !== pauses(earlier) : header.wanted > header.served
    )
      this.tryAgain(this.goal);
    if (Date.now() > this.refreshAt) this.refresh(this.goal);
    if (header.wanted !== earlier?.wanted) this.storedMarks = undefined;
    this.header = header;
    return this.goal;
  }

  private async loadInventory({ id }: CompositionHeader): Promise<void> {
    const { settings, targets, lease } = this.home;
    const begun = await beginLoad(settings.db, lease, id);
    if (!begun) throw new Superseded();
    ({ status: this.status, load: this.load } = begun);
    const inventory = await readInventory(settings.db, id);
    for (const targetId of new Set(inventory.map((stored) => stored.targetId))) await targets.byId(targetId);
    await mapPaced(inventory, (stored) => {
      const child = this.children.add(stored, targets.all.get(stored.targetId)!, true);
      child.dueAt = stored.status.failure?.retryAt;
      child.intentUntil = stored.intentMs && performance.now() + stored.intentMs;
      if (stored.intent ?? stored.record) this.children.dirty.add(child);
      if (child.isGuarded) child.watch();
      child.feedChanged();
      this.children.sort(child);
    });
  }

  private isApplied({ generation }: CompositionHeader): boolean {
    const { observedGeneration, conditions } = this.status;
    return observedGeneration === generation && isTrue(conditions, 'Applied');
  }

  private async readGoal(header: CompositionHeader, isFirst: boolean): Promise<Goal> {
    const goal = await Goal.read(this.home, header);
    const { children, status } = this;
    const isKnown = status.observedGeneration === header.generation;
    children.keepsObjects = goal.spec.blueprint !== undefined;
    if (isFirst && this.isApplied(header) && !children.keepsObjects) goal.takeAsApplied();
    for (const child of children.all.values()) {
      // New rules may make drift of what was kept, and a blueprint needs every live object.
      const { keeps, observed } = child.stored.status;
      const isAffected = isKnown
        ? keeps && keeps !== goal.rules.serviceDigest
        : keeps || observed || child.seen !== child.stored.digest;
      if (child.isGuarded && (isAffected || (children.keepsObjects && !child.current))) children.dirty.add(child);
    }
    if (!children.keepsObjects) this.externals.dropUnused();
    return goal;
  }

  /** After a revision, a resume or a reconcile, whatever is not settled gets another look. */
  private tryAgain(goal: Goal): void {
    const { dirty, sets } = this.children;
    for (const child of [...sets.failing, ...sets.drifted, ...sets.timed, ...sets.blind]) {
      const { status } = child.stored;
      child.mayRetry = true;
      if (status.blocked) status.blocked = { ...status.blocked, retryAt: 0 };
      dirty.add(child);
    }
    for (const child of this.children.all.values()) if (child.stored.intent) dirty.add(child);
    if (goal.faults.length) goal.renderAt = 0;
  }

  private refresh({ spec }: Goal): void {
    this.refreshAt = nextRefresh();
    this.review.refresh();
    if (spec.mode !== 'revert') return;
    for (const child of this.children.all.values()) {
      child.needsRefresh = child.isGuarded;
      this.children.dirty.add(child);
    }
  }

  /** A blueprint waits until edits are dealt with, so that none reaches the children that read it. */
  private renderDue(goal: Goal): number {
    const { keepsObjects, objectsChanged, dirty } = this.children;
    if (!this.home.targets.home.isReachable || this.header?.deletion) return Infinity;
    if (keepsObjects && [...dirty].some(({ target }) => !target.outage)) return Infinity;
    return keepsObjects && objectsChanged ? 0 : (goal.renderAt ?? Infinity);
  }

  private contextOf({ id, name, owner }: CompositionHeader): CompositionContext {
    const { settings, salt, site, targets } = this.home;
    const targetNamed: CompositionContext['targetNamed'] = (other) => targets.byName(other);
    return {
      db: settings.db,
      salt,
      tenantId: site.tenantId,
      tenant: site.tenant,
      home: targets.home,
      id,
      name,
      owner: owner ?? undefined,
      targetNamed,
    };
  }

  private passOf(header: CompositionHeader, goal: Goal): Pass {
    const { home, load, children, review } = this;
    let desiredUids: Set<string | undefined> | undefined;
    const context = this.contextOf(header);
    const situation: Situation = {
      context,
      storedMarks: (this.storedMarks ??= new StoredMarks(context, header.deletion ? undefined : goal.generation)),
      rules: goal.rules,
      mode: goal.spec.mode,
      adopt: goal.spec.adopt,
      deletion: header.deletion ?? undefined,
      isWhole: goal.isWhole,
      scaleTargets: goal.scaleTargets,
      isDesired: (uid) =>
        (desiredUids ??= new Set(
          [...children.all.values()].filter((one) => !one.leaving).map((one) => one.stored.uid),
        )).has(uid),
    };
    return { home, header, load, children, goal, review, situation, ledger: new Ledger(home, header, load) };
  }

  private async finish(pass: Pass): Promise<Next> {
    const { header, children, ledger, goal } = pass;
    const expiry = expireReverts(pass);
    for (const child of children.unsaved) if (child.isStored) ledger.store(child);
    children.unsaved.clear();
    if (header.deletion && !children.all.size) return this.end(pass);

    // A blueprint that is about to be read again would report what its last reading left to do.
    const status =
      children.keepsObjects && this.renderDue(goal) === 0 && goal.isRendered ? undefined : conclude(pass, this.status);
    await ledger.commit({ status, served: header.wanted > header.served ? header.wanted : undefined });
    this.status = status ?? this.status;
    await this.gate.close(header, goal, this.load);
    if (selectBatch(pass, 1).length) return 0;
    let next = Math.min(this.renderDue(goal), this.refreshAt, expiry ?? Infinity);
    for (const { dueAt, target } of children.sets.timed) if (target.isReachable) next = Math.min(next, dueAt!);
    return next;
  }

  private async end({ home, header, ledger }: Pass): Promise<Next> {
    await ledger.commit();
    const entry = {
      type: 'composition.deleted' as const,
      workspace: home.site.name,
      composition: header.name,
      generation: header.generation,
    };
    if (!(await removeComposition(home.settings.db, home.lease, header.id, [entry]))) throw new Superseded();
    return 'gone';
  }
}
