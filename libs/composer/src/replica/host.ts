// Leases this replica's share of the workspaces, and runs a composer for each. Twice a second, a tick reads from Postgres
// which workspaces those are, and what work they have.
import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy, messageOf } from '@plumbline/model';
import {
  closeLeftNamespaces,
  endTimedPauses,
  fairShare,
  giveUpLeases,
  openGaps,
  ownLeases,
  publicationHeaders,
  shortenAbandoned,
  takeLeases,
  unservedCompositions,
  workspaceVersions,
  type OwnLease,
} from '@plumbline/store';
import type { Composer } from '../composer/composer';
import type { WorkspaceSnapshot } from '../composer/snapshot';
import { logFailure } from '../failure-log';
import { Fleets } from '../fleets/fleets';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import type { SubscriptionSnapshot } from '../subscriptions/delivery';
import { Subscriptions } from '../subscriptions/subscriptions';
import { CoverageRecorder } from './coverage';
import { expiryLoop } from './expiries';
import { LeasedWorkspace } from './leased-workspace';
import { Membership } from './membership';
import { namingLoop } from './naming';
import { Starts } from './starts';

const TICK_MS = 500;
const LEAVE_TIMEOUT_MS = 700;

export interface ReplicaSnapshot {
  workspaces: WorkspaceSnapshot[];
  subscriptions: SubscriptionSnapshot[];
}

export class ComposerHost {
  private readonly workspaces = new Map<string, LeasedWorkspace>();
  private readonly starts = new Starts();
  private readonly fleets: Fleets;
  private readonly subscriptions: Subscriptions;
  private readonly coverage: CoverageRecorder;
  private readonly naming: Loop;
  private readonly expiries: Loop;
  private readonly loop = new Loop({
    work: () => this.tick(),
    retry: RETRY.after(TICK_MS),
    // However often the API wakes the host, ticks that are quick take a fifth of the time at most.
    restMs: (tookMs) => Math.min(tookMs * 4, TICK_MS),
    logFailure: (error, failures) => this.logFailure(error, failures),
  });
  private membership: Membership;
  private state: 'new' | 'started' | 'stopped' = 'new';

  constructor(private readonly settings: ComposerSettings) {
    this.membership = this.newMembership();
    this.fleets = new Fleets(settings);
    this.subscriptions = new Subscriptions(settings, () => this.membership);
    this.coverage = new CoverageRecorder(settings);
    this.naming = namingLoop(settings);
    this.expiries = expiryLoop(settings, () => this.membership.id);
  }

  start(): void {
    if (this.state !== 'new') return;
    this.state = 'started';
    this.naming.wake();
    this.wake();
  }

  /** Brings the next tick forward, as when the API has written a workspace, a publication or a fleet. */
  wake(): void {
    if (this.state === 'started') this.loop.wake();
  }

  snapshot(): ReplicaSnapshot {
    const workspaces = this.composers().map((composer) => composer.snapshot());
    return { workspaces, subscriptions: this.subscriptions.snapshot() };
  }

  /** Hands every workspace over at once. If Postgres does not answer, the leases run out by themselves. */
  async stop(): Promise<void> {
    const wasStarted = this.state === 'started';
    this.state = 'stopped';
    if (!wasStarted) return;
    this.loop.stop();
    this.fleets.stop();
    this.naming.stop();
    this.expiries.stop();
    await Promise.all([this.stopComposers([...this.workspaces.values()]), this.subscriptions.stop()]);
    await Promise.race([this.leave(), sleep(LEAVE_TIMEOUT_MS, undefined, { ref: false })]);
  }

  private async leave(): Promise<void> {
    // A tick that is still running might join, or take leases, after the replica has left.
    await this.loop.runEnded();
    await this.membership
      .leave()
      .catch((error: unknown) => logFailure(this.settings.log, {}, 'the leases were not handed back', error));
  }

  private newMembership(): Membership {
    return new Membership(this.settings, ({ workspaceId, compositionId }) =>
      this.workspaces.get(workspaceId)?.composer?.takeJob(compositionId),
    );
  }

  private composers(): Composer[] {
    return [...this.workspaces.values()].flatMap(({ composer }) => composer ?? []);
  }

  private async tick(): Promise<WorkResult> {
    const { log } = this.settings;
    await this.membership.join();
    const { hasLapsed } = this.membership;
    if (hasLapsed) {
      log.warn({}, 'the leases have lapsed; this replica joins anew');
      await this.stopComposers([...this.workspaces.values()]);
      this.membership = this.newMembership();
    } else {
      await this.sweep(await this.balance());
    }
    if (this.loop.failures > 0) log.info({}, 'Postgres answers again');
    return againIn(hasLapsed ? 0 : TICK_MS);
  }

  /** Takes or gives up leases until the replica has its share, makes the running composers match them, and returns them. */
  private async balance(): Promise<OwnLease[]> {
    const { db } = this.settings;
    const { id } = this.membership;
    await shortenAbandoned(db, id);
    const share = await fairShare(db, id);
    let leases = await ownLeases(db, id);
    if (leases.length < share) {
      await takeLeases(db, id, share - leases.length);
      leases = await ownLeases(db, id);
    }
    const kept = leases.slice(0, share);
    const surplus = leases.slice(share);

    // A composer stops before its lease is given up, so that two replicas never write to one workspace.
    const outdated = await this.outdatedWorkspaces(kept);
    await this.stopComposers(outdated);
    await openGaps(db, [...outdated.map(({ lease }) => lease), ...surplus]);
    this.coverage.follow(kept, (workspaceId) => this.workspaces.get(workspaceId)?.composer?.hasComparedAll() ?? false);
    await giveUpLeases(db, surplus);
    for (const lease of kept) this.startComposer(lease);
    return kept;
  }

  /**
   * The workspaces whose composer must stop: its lease is not among `leases`, or the settings of its own workspace or of
   * another target have changed since it read them. Where the lease is kept, a new composer takes over.
   */
  private async outdatedWorkspaces(leases: OwnLease[]): Promise<LeasedWorkspace[]> {
    const leaseOf = new Map(leases.map((lease) => [lease.workspaceId, lease]));
    const withChangedTarget = await this.composersWithChangedTarget();
    return [...this.workspaces.values()].filter(({ lease, composer }) => {
      const current = leaseOf.get(lease.workspaceId);
      if (current?.epoch !== lease.epoch || current.version !== lease.version) return true;
      return composer !== undefined && withChangedTarget.has(composer);
    });
  }

  /** The composers that write to another workspace which has since been changed or deleted. */
  private async composersWithChangedTarget(): Promise<Set<Composer>> {
    const withTargets = this.composers().filter(({ targets }) => targets.all.size > 1);
    const uses = withTargets.flatMap((composer) => {
      const others = [...composer.targets.all.values()].filter(({ id }) => id !== composer.workspace.id);
      return others.map(({ workspace }) => ({ composer, workspace }));
    });
    if (!uses.length) return new Set();
    const ids = uses.map(({ workspace }) => workspace.id);
    const versions = await workspaceVersions(this.settings.db, ids);
    return new Set(
      uses.filter(({ workspace }) => versions.get(workspace.id) !== workspace.version).map(({ composer }) => composer),
    );
  }

  /** Finds the work that Postgres shows and that no job may have announced, and wakes whatever does it. */
  private async sweep(leases: OwnLease[]): Promise<void> {
    const { db } = this.settings;
    const { id } = this.membership;
    await endTimedPauses(db, id);
    await closeLeftNamespaces(db);
    const unserved = groupBy(await unservedCompositions(db, id), ({ workspaceId }) => workspaceId);
    const publications = groupBy(await publicationHeaders(db, id), ({ workspaceId }) => workspaceId);
    for (const lease of leases) {
      const { workspaceId } = lease;
      const unservedIds = unserved.get(workspaceId)?.map((composition) => composition.id) ?? [];
      this.workspaces.get(workspaceId)?.composer?.sweep(lease, unservedIds, publications.get(workspaceId) ?? []);
    }
    this.fleets.wake();
    this.expiries.wake();
    this.subscriptions.wake();
  }

  private startComposer(lease: OwnLease): void {
    if (this.workspaces.has(lease.workspaceId) || this.state === 'stopped') return;
    const workspace = new LeasedWorkspace(this.settings, lease, this.membership, this.starts);
    this.workspaces.set(lease.workspaceId, workspace);
    workspace.start();
  }

  private async stopComposers(workspaces: LeasedWorkspace[]): Promise<void> {
    for (const { lease } of workspaces) this.workspaces.delete(lease.workspaceId);
    await Promise.all(workspaces.map((workspace) => workspace.stop()));
  }

  /** This is the one line for an outage of Postgres. All other work leaves those failures out of the log. */
  private logFailure(error: unknown, failures: number): void {
    if (failures > 1) return;
    const message = 'the leases cannot be read; nothing is written until Postgres answers';
    this.settings.log.error({ cause: messageOf(error) }, message);
  }
}
