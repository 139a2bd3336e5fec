// The running service for one workspace: its targets, and a runner for each composition.
import { setTimeout as sleep } from 'node:timers/promises';
import { KubeError, Slots, type WriteOptions } from '@plumbline/kube';
import { Turns } from '@plumbline/model';
import {
  compositionsIn,
  readHeader,
  type Lease,
  type OwnLease,
  type PublicationHeader,
  type RegisteredWorkspace,
} from '@plumbline/store';
import { logStepFailure, logSubjectOf } from '../failure-log';
import { renewLostPause } from '../restores/pause-ahead';
import { Publishers } from '../roots/publishers';
import type { ComposerSettings } from '../settings';
import { WorkspaceConditions } from '../workspace/conditions';
import type { Consumer } from '../workspace/consumer';
import { WorkspaceDiscovery } from '../workspace/discovery';
import { EventOutbox } from '../workspace/events';
import { Exports } from '../workspace/exports';
import { HoldAnnotations } from '../workspace/hold-annotations';
import type { Home } from '../workspace/home';
import { endLeftBursts } from '../workspace/left-bursts';
import { underPermit } from '../workspace/permits';
import { RestoreFindings } from '../workspace/restore-findings';
import { RootNamespaces } from '../workspace/root-namespaces';
import { StorageClasses } from '../workspace/storage-classes';
import { Tally } from '../workspace/tally';
import type { ProbedTarget } from '../workspace/target';
import { Targets } from '../workspace/targets';
import { inWindow, type SideWrite } from '../workspace/write-window';
import { Runner, type RunnerOwner } from './runner';
import { snapshotOf, type WorkspaceSnapshot } from './snapshot';

const STOP_GRACE_MS = 1000;

export interface ComposerOptions {
  workspace: RegisteredWorkspace;
  lease: OwnLease;
  salt: string;
  /** Says whether the replica's leases still hold. */
  membership: { readonly isLive: boolean; readonly isConfirmed: boolean };
  /** Lets a request wait for the replica's composers that have yet to start. */
  starts: { behind<T>(request: () => Promise<T>): Promise<T> };
}

export class Composer implements Home {
  readonly workspace: RegisteredWorkspace;
  readonly lease: Lease;
  readonly salt: string;
  readonly targets: Targets;
  readonly exports: Exports;
  readonly namespaces: RootNamespaces;
  readonly events: EventOutbox;
  readonly holdAnnotations: HoldAnnotations;
  readonly storageClasses = new StorageClasses();
  readonly tally = new Tally();
  readonly restores = new RestoreFindings();
  private readonly runners = new Map<string, Runner>();
  private readonly runnerOwner: RunnerOwner;
  private readonly publishers = new Publishers(this);
  private readonly conditions: WorkspaceConditions;
  /** While a gap is ending: the runners that have not yet been seen with all their children compared. */
  private uncompared?: Set<Runner>;
  private discovery?: WorkspaceDiscovery;
  private lastAuditEventAt: Date | null = null;
  private hasStarted = false;
  private isStopped = false;

  constructor(
    readonly settings: ComposerSettings,
    private readonly options: ComposerOptions,
  ) {
    this.workspace = options.workspace;
    this.lease = options.lease;
    this.salt = options.salt;
    const { log } = settings;
    const subject = logSubjectOf(this.workspace);
    this.events = new EventOutbox(
      (event, write) => options.starts.behind(() => this.unlessPaused(event, write)),
      log,
      subject,
    );
    this.holdAnnotations = new HoldAnnotations((rewrite, write) => this.permitted(rewrite, write), log, subject);
    this.targets = new Targets(settings, this.workspace, this.salt, (target) => this.onTargetChanged(target));
    this.exports = new Exports({
      provider: this.targets.home,
      salt: this.salt,
      onConsumerChanged: (consumer) => this.onConsumerChanged(consumer),
      onDeparture: () => this.namespaces.wake(),
      logFailure: logStepFailure(log, subject),
    });
    const { workspace, targets, exports } = this;
    this.namespaces = new RootNamespaces({
      settings,
      workspace,
      targets,
      exports,
      mayExport: () => this.publishers.mayExport,
      permitted: (side, write) => this.permitted(side, write),
    });
    this.runnerOwner = {
      slots: new Slots(settings.concurrency),
      turns: new Turns(Math.ceil(settings.concurrency / 2)),
      onPassEnded: (header) => this.publishers.wakeRootOf(header),
      onCompositionGone: (id) => this.removeRunner(id),
    };
    this.conditions = new WorkspaceConditions(this, options.lease.statusHash, () => this.discovery?.condition);
  }

  async start(): Promise<void> {
    await Promise.all([
      // A pause of the whole workspace is renewed here and not in a pass, because it also binds publications, and a
      // workspace may have no composition.
      renewLostPause(this, { id: this.workspace.id, workspace: this.workspace.name }),
      endLeftBursts(this),
    ]);
    const compositions = await compositionsIn(this.settings.db, this.workspace.id);
    if (this.isStopped) return;
    for (const { id, name, consumer } of compositions) if (consumer) this.exports.add({ id, name, consumer });
    this.restores.begin(compositions);
    this.hasStarted = true;
    for (const { id } of compositions) this.runnerOf(id).wake('start');
    if (this.workspace.discover && !this.workspace.gone) this.discovery = new WorkspaceDiscovery(this);
  }

  /** The workspace answers, and some composition has a pass running or children to compare. */
  get isCatchingUp(): boolean {
    if (this.isStopped || !this.targets.home.isReachable) return false;
    for (const runner of this.runners.values()) if (!runner.isCompared) return true;
    return false;
  }

  hasLease(): boolean {
    return !this.isStopped && this.options.membership.isLive;
  }

  isLeaseConfirmed(): boolean {
    return this.options.membership.isConfirmed;
  }

  /** A job that comes before the start is not needed, since that runs a pass over each composition. */
  takeJob(compositionId: string): void {
    if (this.hasStarted && !this.isStopped) this.runnerOf(compositionId).wake('job');
  }

  /**
   * Catches up with what Postgres shows, so that no work depends on Redis. `unserved` are the ids of the compositions
   * with a request of the API that no pass has served.
   */
  sweep({ statusHash, lastAuditEventAt }: OwnLease, unserved: string[], publications: PublicationHeader[]): void {
    if (!this.hasStarted || this.isStopped) return;
    this.lastAuditEventAt = lastAuditEventAt;
    this.publishers.follow(publications);
    for (const id of unserved) this.runnerOf(id).wake('sweep');
    this.conditions.follow(statusHash);
  }

  /**
   * Whether each composition has been seen with all its children compared, at some call since the last that returned
   * true. They need not all be so at once, which a busy workspace never is.
   */
  hasComparedAll(): boolean {
    if (!this.hasStarted || !this.hasLease()) return false;
    this.uncompared ??= new Set(this.runners.values());
    for (const runner of this.uncompared) {
      if (runner.isCompared || !this.runners.has(runner.id)) this.uncompared.delete(runner);
    }
    if (this.uncompared.size) return false;
    this.uncompared = undefined;
    return true;
  }

  snapshot(): WorkspaceSnapshot {
    const compositions = [...this.runners.values()].flatMap(({ composition }) => composition ?? []);
    return snapshotOf(this, compositions, this.lastAuditEventAt);
  }

  /** Starts no further write, and gives running passes a moment to record theirs. */
  async stop(): Promise<void> {
    if (this.isStopped) return;
    this.isStopped = true;
    this.events.stop();
    this.holdAnnotations.stop();
    this.publishers.stop();
    this.namespaces.stop();
    this.discovery?.stop();
    this.conditions.stop();
    const runners = [...this.runners.values()];
    for (const runner of runners) runner.stop();
    const graceEnded = sleep(STOP_GRACE_MS, undefined, { ref: false });
    await Promise.race([Promise.all(runners.map((runner) => runner.passEnded())), graceEnded]);
    this.exports.stop();
    this.targets.stop();
    // A failure here costs only the names of the last edits.
    await Promise.race([
      Promise.allSettled([...this.targets.all.values()].map(({ trails }) => trails.stop())),
      graceEnded,
    ]);
  }

  private runnerOf(id: string): Runner {
    const runner = this.runners.get(id) ?? new Runner(this, id, this.runnerOwner);
    this.runners.set(id, runner);
    return runner;
  }

  private removeRunner(id: string): void {
    this.runners.get(id)?.stop();
    this.runners.delete(id);
    this.restores.end(id);
    this.exports.remove(id);
  }

  private onConsumerChanged(consumer: Consumer): void {
    for (const id of consumer.compositions.values()) {
      const runner = this.runners.get(id);
      runner?.composition?.onConsumerChanged();
      runner?.wake('target');
    }
  }

  private onTargetChanged(target: ProbedTarget): void {
    if (target.id === this.workspace.id) {
      this.conditions.wake();
      this.publishers.wake();
      this.discovery?.wake();
    }
    this.namespaces.wake();
    for (const runner of this.runners.values()) {
      // A runner without a composition has its first pass, or a retry, still to come.
      if (!runner.composition) continue;
      if (target.isReachable) runner.composition.recover();
      runner.wake('target');
    }
  }

  /** Guards a write that no pass makes. A pause waits for it. */
  private async permitted(
    side: Pick<SideWrite, 'target'> & Partial<SideWrite>,
    write: (options: WriteOptions) => Promise<unknown>,
  ): Promise<boolean> {
    if (!side.target.isReachable) return false;
    return (await underPermit(this, side, (options) => write(options).then(() => true))) ?? false;
  }

  /** Guards an Event. It changes no child, so a pause does not wait for it. */
  private async unlessPaused(side: SideWrite, write: (options: WriteOptions) => Promise<unknown>): Promise<boolean> {
    const { target } = side;
    const openedAt = performance.now();
    const renew = (): Promise<boolean> => this.mayWrite(side);
    if (!target.isReachable || !(await renew())) return false;
    const tooLate = (): Error => new KubeError('Conflict', 'its time has run out');
    await inWindow({ home: this, target, openedAt, renew, tooLate }, write);
    return true;
  }

  private async mayWrite({ compositionId, target }: SideWrite): Promise<boolean> {
    const header = await readHeader(this.settings.db, this.workspace.id, compositionId, [this.workspace.id, target.id]);
    return this.hasLease() && !header?.paused && !header?.pausedWorkspaces.length;
  }
}
