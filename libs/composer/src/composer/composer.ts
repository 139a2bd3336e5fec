// The running service for one workspace: its queue, its targets, and a runner for each composition.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Consumer } from '@plumbline/queue';
import { compositionsIn, readHeader, type Lease, type PublicationHeader, type WorkspaceSite } from '@plumbline/store';
import { logFailure } from '../failure-log';
import { EventOutbox, type ChildEvent } from '../workspace/events';
import { Explorer } from '../workspace/explorer';
import { HoldAnnotations, type Rewrite } from '../workspace/hold-annotations';
import type { Home } from '../workspace/home';
import { reportReachability } from '../workspace/reachability';
import { renewLostPause } from '../restores/pause-ahead';
import { RestoreFindings } from '../workspace/restore-findings';
import { Publishers } from '../roots/publishers';
import { Runner } from './runner';
import type { ComposerSettings } from '../settings';
import { snapshotOf, type WorkspaceSnapshot } from './snapshot';
import { Tally } from '../workspace/tally';
import type { ProbedTarget } from '../workspace/target';
import { Targets } from '../workspace/targets';

/** A trigger that the queue has not delivered by then is taken to be lost. */
const LOST_AFTER_MS = 1500;
const STOP_GRACE_MS = 800;

export interface Mandate {
  site: WorkspaceSite;
  lease: Lease;
  salt: string;
  isReplicaLive(): boolean;
}

export class Composer implements Home {
  readonly site: WorkspaceSite;
  readonly lease: Lease;
  readonly salt: string;
  readonly targets: Targets;
  readonly events = new EventOutbox(
    (event) => this.mayWrite(event),
    (error) => this.logFailure('an Event was not written', error),
  );
  readonly holdAnnotations: HoldAnnotations;
  readonly tally = new Tally();
  readonly restores = new RestoreFindings();
  private readonly runners = new Map<string, Runner>();
  private readonly slots: LimitFunction;
  /** Runners that wait for a slot, so that the sweep does not add them again. */
  private readonly waiting = new Set<Runner>();
  /** While a gap is ending: the runners that have not yet been seen with all their children compared. */
  private uncompared?: Set<Runner>;
  private consumer?: Consumer;
  private publishers?: Publishers;
  private explorer?: Explorer;
  private reporting?: Promise<void>;
  private stopped = false;

  constructor(
    readonly settings: ComposerSettings,
    private readonly mandate: Mandate,
  ) {
    ({ site: this.site, lease: this.lease, salt: this.salt } = mandate);
    this.slots = pLimit(settings.concurrency);
    const subject = { tenant: this.site.tenant, workspace: this.site.name };
    this.holdAnnotations = new HoldAnnotations((rewrite) => this.mayWrite(rewrite), settings.log, subject);
    this.targets = new Targets(settings, this.site, this.salt, (target) => this.targetChanged(target));
  }

  async start(): Promise<void> {
    const { queues, db, concurrency } = this.settings;
    await Promise.all([
      Promise.race([queues.clear(this.site.id), sleep(LOST_AFTER_MS, undefined, { ref: false })]),
      // Before any publication is written to, and also where there is no composition.
      renewLostPause(this, { id: this.site.id, workspace: this.site.name }),
    ]);
    const compositions = await compositionsIn(db, this.site.id);
    if (this.stopped) return;
    this.restores.begin(compositions);
    this.consumer = queues.consume(this.site.id, concurrency, (id) => {
      const runner = this.runnerOf(id);
      runner.called();
      return this.serve(runner);
    });
    for (const { id } of compositions) this.runnerOf(id).trigger();
    if (this.site.discover && !this.site.gone) this.explorer = new Explorer(this);
  }

  hasLease(): boolean {
    return !this.stopped && this.mandate.isReplicaLive();
  }

  /** `unserved` are the compositions that Postgres says are wanted. */
  sweep(unserved: string[], publications: PublicationHeader[]): void {
    if (!this.consumer || this.stopped) return;
    if (publications.length) this.publishers ??= new Publishers(this);
    this.publishers?.follow(publications);
    for (const id of unserved) this.runnerOf(id).remind();
    const lostBefore = Date.now() - LOST_AFTER_MS;
    for (const runner of this.runners.values()) {
      if (!runner.running && (runner.wantedSince ?? Infinity) < lostBefore) void this.serve(runner);
    }
    this.report();
  }

  /** Whether each composition has been compared since this was first asked. A yes starts the count anew. */
  hasComparedAll(): boolean {
    if (!this.consumer || !this.hasLease()) return false;
    this.uncompared ??= new Set(this.runners.values());
    for (const runner of this.uncompared) {
      const isCompared = !runner.running && runner.composition?.isCompared;
      if (isCompared || !this.runners.has(runner.id)) this.uncompared.delete(runner);
    }
    if (this.uncompared.size) return false;
    this.uncompared = undefined;
    return true;
  }

  snapshot(): WorkspaceSnapshot {
    return snapshotOf(
      this,
      [...this.runners.values()].flatMap(({ composition }) => composition ?? []),
    );
  }

  /** Starts no further write, and gives running passes a moment to record theirs. */
  async stop(): Promise<void> {
    if (this.stopped) return;
    this.stopped = true;
    this.events.stop();
    this.holdAnnotations.stop();
    this.publishers?.follow([]);
    this.explorer?.stop();
    const runners = [...this.runners.values()];
    const running = runners.flatMap((runner) => runner.running ?? []);
    for (const runner of runners) runner.stop();
    await Promise.race([
      Promise.all([...running, this.consumer?.close()]),
      sleep(STOP_GRACE_MS, undefined, { ref: false }),
    ]);
    this.targets.stop();
  }

  enqueue(runner: Runner): void {
    const { queues } = this.settings;
    if (queues.available) queues.enqueue(this.site.id, runner.id);
    else void this.serve(runner);
  }

  /** Work that arises in this process would only come back to it, so it skips the queue while a slot is free. */
  hasten(runner: Runner): void {
    if (this.slots.activeCount + this.slots.pendingCount < this.slots.concurrency) void this.serve(runner);
    else this.enqueue(runner);
  }

  passed({ composition }: Runner): void {
    if (composition?.header) this.publishers?.passed(composition.header);
  }

  gone(runner: Runner): void {
    runner.stop();
    this.runners.delete(runner.id);
    this.restores.end(runner.id);
  }

  private runnerOf(id: string): Runner {
    if (!this.runners.has(id)) this.runners.set(id, new Runner(this, id, this));
    return this.runners.get(id)!;
  }

  private async serve(runner: Runner): Promise<void> {
    if (this.waiting.has(runner)) return;
    this.waiting.add(runner);
    await this.targets.home.probed;
    await this.slots(async () => {
      this.waiting.delete(runner);
      if (!this.stopped) await runner.run();
    });
  }

  private targetChanged(target: ProbedTarget): void {
    if (target.id === this.site.id) {
      this.report();
      this.publishers?.resume();
      this.explorer?.targetChanged();
    }
    for (const runner of this.runners.values()) {
      if (target.isReachable) runner.composition?.recover();
      if (runner.composition) runner.trigger();
    }
  }

  /** One that fails is made good by the next sweep. */
  private report(): void {
    this.reporting ??= reportReachability(this, this.explorer?.condition)
      .catch((error: unknown) => this.logFailure("the workspace's conditions were not stored", error))
      .finally(() => (this.reporting = undefined));
  }

  private logFailure(what: string, error: unknown): void {
    if (!this.stopped)
      logFailure(this.settings.log, { tenant: this.site.tenant, workspace: this.site.name }, what, error);
  }

  private async mayWrite({ compositionId, target }: ChildEvent | Rewrite): Promise<boolean> {
    const header = await readHeader(this.settings.db, this.site.id, compositionId, [this.site.id, target.id]);
    return this.hasLease() && !header?.paused && !header?.pausedWorkspaces.length;
  }
}
