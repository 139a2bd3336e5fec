// A workspace that one composer writes to: whether it answers, and the watches on it.
import { KubeError, type Connection, type BorrowedConnection } from '@plumbline/kube';
import { jsonEqual, messageOf, type WorkspaceIdentity } from '@plumbline/model';
import type { Target } from '@plumbline/planner';
import { pinIdentity, recordGone, type RegisteredWorkspace } from '@plumbline/store';
import { logSubjectOf } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import { ExternalWatches } from './external-watches';
import { Informers } from './informers';
import { Trails } from './trails';

const HEALTHY_PROBE_MS = 20_000;
const MIN_PROBE_GAP_MS = 500;

const GONE = new KubeError('Gone', 'kcp has deleted this workspace, or is deleting it');
const STOPPED = new KubeError('Unreachable', 'the composer has stopped');

export type TargetState = 'unknown' | 'reachable' | KubeError;

/** Two outages with one reason count as the same state, whatever their messages. */
const summaryOf = (state: TargetState): string => (state instanceof KubeError ? state.reason : state);

/** Where children are: a registered workspace, or the consumer of an export. */
export interface WatchedTarget extends Target {
  readonly informers: Informers;
  /** A consumer has none, since its audit events reach no provider. */
  readonly trails?: Trails;
  /** Of a consumer, whose informers serve all consumers at its endpoint. */
  readonly cluster?: string;
  readonly state: TargetState;
  readonly isReachable: boolean;
  readonly isGone: boolean;
  readonly outage: KubeError | undefined;
  suspect(): void;
}

export class ProbedTarget implements WatchedTarget {
  readonly id: string;
  readonly name: string;
  readonly connection: Connection;
  readonly informers: Informers;
  readonly trails: Trails;
  readonly externals: ExternalWatches;
  /** Settles when the first probe has ended, either way. */
  readonly probed: Promise<void>;
  state: TargetState = 'unknown';
  private readonly borrowed: BorrowedConnection;
  private readonly loop = new Loop({
    work: () => this.probe(),
    retry: RETRY.probe,
    restMs: () => MIN_PROBE_GAP_MS,
    logFailure: (error, failures) => this.logFailure(error, failures),
  });
  private isStopped = false;

  constructor(
    private readonly settings: ComposerSettings,
    readonly workspace: RegisteredWorkspace,
    home: { id: string; salt: string },
    private readonly onChange: (target: ProbedTarget) => void,
  ) {
    this.id = workspace.id;
    this.name = workspace.name;
    this.borrowed = settings.connections.borrow(workspace);
    this.connection = this.borrowed.connection;
    const observer = { tenantId: workspace.tenantId, homeId: home.id, targetId: workspace.id };
    this.trails = new Trails(settings, observer, this.connection, logSubjectOf(workspace));
    this.informers = new Informers(this.connection, home.salt, this.trails, home.id, () => this.suspect());
    this.externals = new ExternalWatches(this.connection);
    this.probed = this.loop.run();
  }

  get isReachable(): boolean {
    return this.state === 'reachable';
  }

  /** kcp is proven to have deleted the workspace. A `Gone` reply is no proof: a shard also gives it for a path that it cannot resolve. */
  get isGone(): boolean {
    return this.workspace.gone;
  }

  get outage(): KubeError | undefined {
    return this.state instanceof KubeError ? this.state : undefined;
  }

  /** Asks for a probe, because a request has failed in a way that may be about the whole workspace. */
  suspect(): void {
    // During an outage every request fails, and the probes keep to their back-off.
    if (this.isReachable) this.loop.wake();
  }

  stop(): void {
    this.isStopped = true;
    this.loop.stop();
    this.informers.stop();
    this.borrowed.giveBack();
  }

  private async probe(): Promise<WorkResult> {
    const before = this.state;
    try {
      await this.confirmIdentity();
      await this.confirmExistence();
      this.state = 'reachable';
      return againIn(HEALTHY_PROBE_MS * (0.9 + Math.random() / 5));
    } catch (error) {
      // Any other error comes from Postgres, and says nothing about the workspace.
      if (error instanceof KubeError) this.state = this.outageOf(error);
      // A discovered workspace is probed while kcp deletes it. Once it no longer answers as itself, it never will again.
      if (this.isGone && this.workspace.discovered && error !== GONE) return 'done';
      throw error;
    } finally {
      if (!this.isStopped && summaryOf(before) !== summaryOf(this.state)) this.announceChange();
    }
  }

  private announceChange(): void {
    if (this.isReachable) this.informers.wake();
    this.onChange(this);
  }

  /**
   * Any failure of a deleted workspace shows as `Gone`, with one exception: a user who registered its path by hand is told
   * when that path names a new workspace. Discovery registers the new one by itself.
   */
  private outageOf(error: KubeError): KubeError {
    const isPathReused = error.reason === 'IdentityChanged' && !this.workspace.discovered;
    return this.isGone && !isPathReused ? GONE : error;
  }

  /** A workspace that is being deleted still takes writes, and restoring its children would fight the deletion. */
  private async confirmExistence(): Promise<void> {
    if (!this.isGone && !this.connection.isEnding) return;
    // The state changes first, so that writes stop even if Postgres does not take the record.
    this.state = GONE;
    if (!this.isGone) await recordGone(this.settings.db, this.workspace);
    throw GONE;
  }

  private async confirmIdentity(): Promise<void> {
    const { workspace } = this;
    // One that was stopped as it waited for its turn must not ask with a connection that it has given back.
    const probe = async (): Promise<WorkspaceIdentity> =>
      this.isStopped ? Promise.reject(STOPPED) : this.connection.probe(workspace.identity ?? undefined);
    const identity = await (this.state === 'unknown' ? probe() : this.connection.limitingProbes(probe));
    if (jsonEqual({ ...identity }, workspace.identity && { ...workspace.identity })) return;
    if (!(await pinIdentity(this.settings.db, workspace, identity))) throw new Error('the workspace changed meanwhile');
    workspace.identity = identity;
  }

  /** An outage of the workspace is logged with its Reachable condition instead. */
  private logFailure(error: unknown, failures: number): void {
    if (error instanceof KubeError || failures > 1) return;
    const fields = { workspace: this.name, cause: messageOf(error) };
    this.settings.log.warn(fields, "a workspace's identity could not be pinned");
  }
}
