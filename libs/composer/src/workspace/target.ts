// A workspace that one composer writes to: whether it answers, and the watches on it.
import { backoffMs, KubeError, type Connection, type BorrowedConnection } from '@plumbline/kube';
import { jsonEqual, messageOf } from '@plumbline/model';
import type { Target } from '@plumbline/planner';
import { pinIdentity, recordGone, type WorkspaceSite } from '@plumbline/store';
import { Informers } from './informers';
import type { ComposerSettings } from '../settings';

const HEALTHY_PROBE_MS = 20_000;
const MAX_RETRY_MS = 10_000;
const MIN_PROBE_GAP_MS = 500;

const GONE = new KubeError('Gone', 'kcp has deleted this workspace, or is deleting it');

export class ProbedTarget implements Target {
  readonly id: string;
  readonly name: string;
  readonly connection: Connection;
  readonly informers: Informers;
  /** Settles when the first probe has ended, either way. */
  readonly probed: Promise<void>;
  state: 'unknown' | 'reachable' | KubeError = 'unknown';
  private readonly borrowed: BorrowedConnection;
  private timer?: NodeJS.Timeout;
  private probing = false;
  private probedAt = 0;
  private failures = 0;
  private stopped = false;

  constructor(
    private readonly settings: ComposerSettings,
    readonly site: WorkspaceSite,
    home: { id: string; salt: string },
    private readonly onChange: (target: ProbedTarget) => void,
  ) {
    this.id = site.id;
    this.name = site.name;
    this.borrowed = settings.connections.borrow(site);
    this.connection = this.borrowed.connection;
    this.informers = new Informers(this.connection, home.salt, home.id, () => this.suspect());
    this.probed = this.probe();
  }

  get isReachable(): boolean {
    return this.state === 'reachable';
  }

  /** Proven, unlike a `Gone` reply, which a shard also gives for a path that it cannot resolve. */
  get isGone(): boolean {
    return this.site.gone;
  }

  get outage(): KubeError | undefined {
    return this.state instanceof KubeError ? this.state : undefined;
  }

  /** A request has failed in a way that may be about the whole workspace. */
  suspect(): void {
    if (this.isReachable && !this.probing) this.probeIn(this.probedAt + MIN_PROBE_GAP_MS - performance.now());
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
    this.informers.stop();
    this.borrowed.giveBack();
  }

  private probeIn(ms: number): void {
    clearTimeout(this.timer);
    if (!this.stopped) this.timer = setTimeout(() => void this.probe(), Math.max(ms, 0));
  }

  private async probe(): Promise<void> {
    this.probing = true;
    const before = this.state;
    try {
      await this.confirmIdentity();
      await this.confirmExistence();
      this.state = 'reachable';
      this.failures = 0;
      this.probeIn(HEALTHY_PROBE_MS * (0.9 + Math.random() / 5));
    } catch (error) {
      // Anything else is Postgres, which says nothing about the workspace.
      if (error instanceof KubeError) this.state = this.meaningOf(error);
      const isOver = this.isGone && this.site.discovered && error !== GONE;
      if (!isOver) this.probeIn(backoffMs(++this.failures, MIN_PROBE_GAP_MS, MAX_RETRY_MS, this.outage?.retryAfterMs));
      if (!(error instanceof KubeError) && this.failures === 1) {
        this.settings.log.warn(
          { workspace: this.name, cause: messageOf(error) },
          "a workspace's identity could not be pinned",
        );
      }
    }
    this.probing = false;
    this.probedAt = performance.now();
    const summary = (state: ProbedTarget['state']): string => (state instanceof KubeError ? state.reason : state);
    if (this.stopped || summary(before) === summary(this.state)) return;
    if (this.isReachable) this.informers.hurry();
    this.onChange(this);
  }

  /** Whoever registered a path is told that it now names another workspace. Discovery registers that one by itself. */
  private meaningOf(error: KubeError): KubeError {
    return this.isGone && (this.site.discovered || error.reason !== 'IdentityChanged') ? GONE : error;
  }

  /** A workspace that is being deleted still takes writes, and restoring its children would fight that. */
  private async confirmExistence(): Promise<void> {
    if (!this.isGone && !this.connection.isEnding) return;
    this.state = GONE;
    if (!this.isGone) await recordGone(this.settings.db, this.site);
    throw GONE;
  }

  private async confirmIdentity(): Promise<void> {
    const { site } = this;
    const identity = await this.connection.probe(site.identity ?? undefined);
    if (jsonEqual({ ...identity }, site.identity && { ...site.identity })) return;
    if (!(await pinIdentity(this.settings.db, site, identity))) throw new Error('the workspace changed meanwhile');
    site.identity = identity;
  }
}
