// One composition in memory. After any failure it is thrown away and loaded again, so it never disagrees with Postgres.
import { consumerOf, isInConsumer, isTrue, mapPaced, type CompositionStatus } from '@plumbline/model';
import { StoredMarks, type CompositionContext } from '@plumbline/planner';
import { beginLoad, findOtherOwner, readInventory, removeComposition } from '@plumbline/store';
import type { CompositionHeader, Load } from '@plumbline/store';
import { loaded } from '../child/loaded';
import { revised } from '../child/rendered';
import { askedAgain, refreshDue, workspaceRecovered } from '../child/retried';
import type { Child } from '../inventory/child';
import { Inventory, type InventoryListener } from '../inventory/inventory';
import { passStoreOf } from '../inventory/pass-store';
import type { UnitOfWork } from '../inventory/unit-of-work';
import type { PassContext } from '../pass/context';
import { Pass } from '../pass/pass';
import { selectBatch } from '../pass/select';
import { RestoreCheck } from '../restores/restore-check';
import { Externals } from '../revision/externals';
import { PruneCheck } from '../revision/prune-check';
import { Revision } from '../revision/revision';
import type { Consumer } from '../workspace/consumer';
import type { Endpoint } from '../workspace/endpoint';
import type { Home } from '../workspace/home';
import { Superseded } from '../workspace/superseded';
import { ClaimCheck } from './claim-check';
import { ReferrerCheck } from './referrer-check';
import { Sequence } from './sequence';
import { expireReverts, nextRevertExpiry, statusAfter } from './status';

/** How often every child is applied again. */
const REFRESH_MS = 6 * 3_600_000;
const nextRefresh = (): number => Date.now() + REFRESH_MS * (0.75 + Math.random() / 2);

/** When the next pass is due, in epoch milliseconds, or that the composition is gone. */
export type Next = number | 'gone';

export class Composition {
  readonly inventory: Inventory;
  status: CompositionStatus = { observedGeneration: 0, conditions: [] };
  /** As the last pass read it. Undefined until the composition is loaded. */
  header?: CompositionHeader;
  private readonly externals: Externals;
  private readonly claimCheck: ClaimCheck;
  private readonly referrerCheck: ReferrerCheck;
  private readonly pruneCheck: PruneCheck;
  private readonly restoreCheck: RestoreCheck;
  private readonly sequence: Sequence;
  private revision?: Revision;
  /** Of an exported root, with the endpoint that its children there are watched at. */
  private place?: { consumer: Consumer; endpoint: Endpoint };
  /** Read once for each call of the API, however many passes a prune takes. */
  private storedMarks?: StoredMarks;
  private runningPass?: Pass;
  private load: Load = { number: 0 };
  private refreshAt = nextRefresh();
  /** An object that the blueprint reads has changed since the last render began. */
  private hasNewInputs = false;

  /** `askForPass` is called when a watch has shown something. */
  constructor(
    private readonly home: Home,
    askForPass: InventoryListener['wake'],
  ) {
    const wake = (): void => askForPass('watch');
    this.inventory = new Inventory({
      hasBlueprint: () => this.revision?.hasBlueprint ?? false,
      readiness: () => this.revision?.readiness,
      onLiveObjectChange: () => (this.hasNewInputs = true),
      wake: (cause) => {
        if (this.inventory.sets.dirty.size) this.runningPass?.wake();
        askForPass(cause);
      },
    });
    this.externals = new Externals(() => {
      this.hasNewInputs = true;
      wake();
    });
    this.claimCheck = new ClaimCheck(home.storageClasses, this.inventory, wake);
    this.referrerCheck = new ReferrerCheck(this.inventory, wake);
    this.pruneCheck = new PruneCheck(home, this.inventory);
    this.restoreCheck = new RestoreCheck(home, this.inventory);
    this.sequence = new Sequence(home, this.inventory, wake);
  }

  /** Between passes: no child waits to be compared, save those that cannot be for a reason which the conditions give. */
  get isCompared(): boolean {
    const { dirty, unchecked, blind } = this.inventory.sets;
    const isExcused = ({ target, watch, state }: Child): boolean => {
      const failsForGood = watch.informer?.error?.type === 'permanent' || state.retries.read?.stalls === true;
      return target.isGone || (target.isReachable && failsForGood);
    };
    return [...dirty, ...unchecked, ...blind].every(isExcused);
  }

  /** Its consumer is on another shard now, where versions and watches are others. It must be loaded again. */
  get hasMoved(): boolean {
    return this.place !== undefined && this.place.consumer.endpoint !== this.place.endpoint;
  }

  get isRunningHook(): boolean {
    return this.sequence.hooks.ledger.runs.some(({ state }) => state === 'running');
  }

  get waitsForSlowWrite(): boolean {
    return this.runningPass?.waitsForSlowWrite ?? false;
  }

  /** Nothing is to be rendered, and whatever is to be applied or removed waits. */
  get hasOnlyEdits(): boolean {
    const { toApply, toRemove } = this.inventory.sets;
    const { waves } = this.sequence;
    const waits = (!toApply.size || waves.holdsAllApplies) && (!toRemove.size || waves.holdsRemovals);
    return !this.revision?.hasBlueprint && waits;
  }

  /** Renders the revision if that is due, runs the batches, and stores the conditions. */
  async pass(header: CompositionHeader): Promise<Next> {
    const revision = await this.catchUp(header);
    const delayedUntil = await this.restoreCheck.delay(header, revision, this.isApplied(header));
    if (delayedUntil) return delayedUntil;

    const context = this.passContextOf(header, revision);
    const renders = this.renderDueAt(revision) <= Date.now();
    if (renders) {
      this.hasNewInputs = false;
      const { toRemove, keeping } = this.inventory.sets;
      const leavingBefore = toRemove.size;
      await revision.renderInto(this.inventory, context.composition, header, this.externals);
      // A child that leaves may be a referrer. A blueprint drops it only after its revision's look at the allowed changes.
      if (toRemove.size > leavingBefore) this.inventory.updateEach([...keeping], askedAgain);
    }
    await this.restoreCheck.checkRender(header, revision, this.isApplied(header));
    if (renders || this.pruneCheck.isDue(header, revision)) await this.pruneCheck.run(header, revision, this.load);
    await this.sequence.prepare(context, this.status);

    this.referrerCheck.startIfDue(Date.now());
    this.runningPass = new Pass(context, {
      conclude: (unit) => this.conclude(context, unit),
      report: (unit, slowness) => this.report(context, unit, slowness),
    });
    await this.runningPass.run().finally(() => (this.runningPass = undefined));

    if (this.isDeleted(header)) return this.remove(header);
    // The next render may give further children of a wave that looks done.
    this.sequence.hooks.advance(context, !this.isAboutToRender(revision));
    await this.pruneCheck.closeIfOver(header, revision, this.load);
    return this.nextPassAt(context);
  }

  /** The API may have changed the composition since the running pass read its header. */
  noteStaleHeader(): void {
    this.runningPass?.takeNoMoreApplies();
  }

  /** A workspace has become reachable, so what failed for want of it need not wait for its timer. */
  recover(): void {
    const { failing, timed } = this.inventory.sets;
    this.inventory.updateEach([...failing, ...timed], workspaceRecovered);
    this.revision?.retryFaults();
    this.sequence.hooks.retry();
  }

  /** The consumer's binding may accept other claims now, which a render must take in. */
  onConsumerChanged(): void {
    this.hasNewInputs = true;
    this.recover();
  }

  dispose(): void {
    this.inventory.dispose();
    this.externals.dispose();
    this.claimCheck.dispose();
    this.sequence.dispose();
  }

  /** Takes in what the API has done since the last pass. */
  private async catchUp(header: CompositionHeader): Promise<Revision> {
    const earlier = this.header;
    if (!earlier) await this.loadInventory(header);
    const revision = this.revision?.generation === header.generation ? this.revision : await this.readRevision(header);
    if (header.deletion && header.deletion !== earlier?.deletion) revision.undeclareAll(this.inventory);

    const isAskedFor = earlier ? header.requested !== earlier.requested : header.requested > header.served;
    const pausesHaveChanged =
      earlier &&
      (header.paused !== earlier.paused || header.pausedWorkspaces.length !== earlier.pausedWorkspaces.length);
    if (isAskedFor || pausesHaveChanged) this.retryUnsettled(revision);
    if (isAskedFor) this.storedMarks = undefined;
    if (Date.now() > this.refreshAt) this.refresh(revision);
    this.header = header;
    return revision;
  }

  private async loadInventory({ id, name, owner }: CompositionHeader): Promise<void> {
    const { settings, targets, lease, exports, workspace } = this.home;
    const begun = await beginLoad(settings.db, lease, id);
    if (!begun) throw new Superseded();
    this.status = begun.status;
    this.load = begun.load;
    await this.sequence.hooks.ledger.open(id, begun.load, begun.hasRound);
    const rows = await readInventory(settings.db, id);
    for (const targetId of new Set(rows.map((stored) => stored.targetId))) await targets.byId(targetId);
    const exported = consumerOf(owner);
    const consumer = exported && exports.add({ id, name, consumer: exported });
    this.place = consumer && { consumer, endpoint: consumer.endpoint };
    await mapPaced(rows, (stored) => {
      const isBesideRoot =
        owner?.type === 'root' && stored.targetId === workspace.id && isInConsumer(owner, stored.ref);
      const target = isBesideRoot ? consumer! : targets.all.get(stored.targetId)!;
      this.inventory.add(loaded(stored, target.name, performance.now()), target);
    });
  }

  private async readRevision(header: CompositionHeader): Promise<Revision> {
    const revision = await Revision.read(this.home, header);
    const { hasBlueprint, rules } = revision;
    const isFirstSinceLoad = !this.revision;
    this.revision = revision;
    const needsRender = hasBlueprint || this.sequence.hooks.needsRender;
    if (isFirstSinceLoad && this.isApplied(header) && !needsRender) revision.skipRender();
    if (!hasBlueprint) this.externals.dropUnused();
    const isNew = this.status.observedGeneration !== header.generation;
    const facts = { isNew, hasBlueprint, rulesDigest: rules.serviceDigest };
    this.inventory.updateEach(this.inventory.all.values(), (state) =>
      revised(state, { ...facts, hasReadinessRule: revision.readiness.covers(state.stored.ref) }),
    );
    return revision;
  }

  private isApplied({ generation }: CompositionHeader): boolean {
    const { observedGeneration, conditions } = this.status;
    return observedGeneration === generation && isTrue(conditions, 'Applied');
  }

  private isDeleted({ deletion }: CompositionHeader): boolean {
    return deletion !== null && !this.inventory.all.size && this.sequence.hooks.isOver;
  }

  private isAboutToRender(revision: Revision): boolean {
    return revision.isRendered && this.renderDueAt(revision) === 0;
  }

  /**
   * After a revision, a resume or a `reconcile`, whatever is not settled gets another look. So does an allowed change: its
   * referrer may have gone unseen, and a pause may have put off the apply that follows a scale to zero.
   */
  private retryUnsettled(revision: Revision): void {
    const { failing, drifted, timed, blind, unfinished, keeping } = this.inventory.sets;
    this.inventory.updateEach([...failing, ...drifted, ...timed, ...blind, ...unfinished, ...keeping], askedAgain);
    revision.retryFaults();
    this.sequence.hooks.retry();
  }

  private refresh({ spec }: Revision): void {
    this.refreshAt = nextRefresh();
    this.restoreCheck.renewWatermark();
    if (spec.mode === 'revert') this.inventory.updateEach(this.inventory.all.values(), refreshDue);
  }

  private renderDueAt(revision: Revision): number {
    if (!this.home.targets.home.isReachable || this.header?.deletion) return Infinity;
    if (!revision.hasBlueprint) return revision.renderDueAt;
    // A blueprint waits until edits are dealt with, so that none reaches the children that read the edited one.
    if ([...this.inventory.sets.dirty].some(({ target }) => !target.outage)) return Infinity;
    return this.hasNewInputs ? 0 : revision.renderDueAt;
  }

  private passContextOf(header: CompositionHeader, revision: Revision): PassContext {
    const { home, inventory, restoreCheck } = this;
    const composition: CompositionContext = {
      db: home.settings.db,
      salt: home.salt,
      tenantId: home.workspace.tenantId,
      tenant: home.workspace.tenant,
      home: home.targets.home,
      consumer: this.place?.consumer,
      id: header.id,
      name: header.name,
      owner: header.owner ?? undefined,
      targetNamed: (name) => home.targets.byName(name),
      otherOwnerOf: (object) => findOtherOwner(home.settings.db, object, header.id),
    };
    this.storedMarks ??= new StoredMarks(composition, header.deletion ? undefined : revision.generation);
    const store = passStoreOf(home, header, this.load, composition);
    const {
      storedMarks,
      sequence: { waves },
    } = this;
    return { home, header, store, inventory, revision, waves, restoreCheck, composition, storedMarks };
  }

  /** Adds to the last commit of a pass the rows that changed outside its batches, and the conditions. */
  private conclude(pass: PassContext, unit: UnitOfWork): void {
    const { header, revision } = pass;
    expireReverts(pass);
    this.claimCheck.run(Date.now());
    this.inventory.saveUpdates(unit);
    if (pass.waves.holdsAllApplies) this.inventory.saveWaiting(unit);
    if (this.isDeleted(header)) return;

    // A spec that is about to be rendered again would report what its last render left to do.
    this.sequence.retryCuredFaults(pass);
    const status = this.isAboutToRender(revision)
      ? undefined
      : statusAfter(pass, this.sequence.outstanding, this.status, unit);
    const isServed = header.requested > header.served && !this.hasTriesLeft(pass);
    unit.conclude({ status, served: isServed ? header.requested : undefined });
    if (status) unit.afterCommit(() => (this.status = status));
  }

  /** Whoever has asked a stalled composition for another try takes its conditions for the answer once the call is served. */
  private hasTriesLeft(pass: PassContext): boolean {
    if (!isTrue(this.status.conditions, 'Stalled')) return false;
    if (this.isAboutToRender(pass.revision)) return true;
    return [...this.inventory.sets.failing].some(({ state }) => state.mayRetry) && selectBatch(pass, 1).length > 0;
  }

  /** Adds to `unit` the conditions of a pass that still waits for a slow write. */
  private report(pass: PassContext, unit: UnitOfWork, slowness: string): void {
    const status = statusAfter(pass, this.sequence.outstanding, this.status, unit, slowness);
    unit.conclude({ status });
    if (status) unit.afterCommit(() => (this.status = status));
  }

  private nextPassAt(pass: PassContext): number {
    if (selectBatch(pass, 1).length) return 0;
    const checkAt = Math.min(this.claimCheck.dueAt, this.referrerCheck.dueAt, this.sequence.dueAt);
    let next = Math.min(this.renderDueAt(pass.revision), this.refreshAt, checkAt, nextRevertExpiry(pass));
    for (const { state, target } of this.inventory.sets.timed)
      if (target.isReachable) next = Math.min(next, state.dueAt!);
    return next;
  }

  private async remove({ id, name, generation }: CompositionHeader): Promise<Next> {
    const { settings, lease, workspace } = this.home;
    const entry = { type: 'composition.deleted', workspace: workspace.name, composition: name, generation } as const;
    if (!(await removeComposition(settings.db, lease, id, [entry]))) throw new Superseded();
    return 'gone';
  }
}
