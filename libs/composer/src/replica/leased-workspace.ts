// One workspace that this replica has leased, and the start of its composer, which is tried until it succeeds.
import { messageOf } from '@plumbline/model';
import {
  digestSalt,
  dropShortGap,
  isUnavailable,
  openGaps,
  readRegistered,
  TOLERATED_GAP_MS,
  type OwnLease,
} from '@plumbline/store';
import { Composer } from '../composer/composer';
import { logFailure } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import type { Membership } from './membership';
import type { Starts } from './starts';

const RETRY_MS = 5000;

export class LeasedWorkspace {
  composer?: Composer;
  private readonly startLoop = new Loop({
    work: () => this.tryToStart(),
    retry: RETRY.after(RETRY_MS),
    logFailure: (error) => this.logFailure(error),
  });
  private readonly takenAt = performance.now();
  private isStopped = false;

  constructor(
    private readonly settings: ComposerSettings,
    readonly lease: OwnLease,
    private readonly membership: Membership,
    private readonly starts: Starts,
  ) {}

  start(): void {
    this.startLoop.wake();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.startLoop.stop();
    await this.composer?.stop();
  }

  private async tryToStart(): Promise<WorkResult> {
    const { db, log } = this.settings;
    // An earlier try may have left a composer that is half started.
    await this.composer?.stop();
    this.composer = undefined;
    try {
      await this.starts.run(() => this.startComposer());
      return 'done';
    } catch (error) {
      // If the gap cannot be opened either, the next try that fails opens it.
      await openGaps(db, [this.lease]).catch((cause: unknown) => logFailure(log, {}, 'a gap was not opened', cause));
      throw error;
    }
  }

  private async startComposer(): Promise<Composer | undefined> {
    const { settings, lease, membership, starts } = this;
    const workspace = await readRegistered(settings.db, lease.workspaceId);
    const salt = await digestSalt(settings.db);
    if (!workspace || this.isStopped) return undefined;
    const composer = new Composer(settings, { workspace, lease, salt, membership, starts });
    this.composer = composer;
    await composer.start();
    const isInTime = performance.now() < this.takenAt + TOLERATED_GAP_MS;
    if (isInTime && composer.hasLease()) await dropShortGap(settings.db, lease);
    starts.loggedFailures.delete(workspace.id);
    return composer;
  }

  private logFailure(error: unknown): void {
    const { workspaceId } = this.lease;
    if (isUnavailable(error) || this.starts.loggedFailures.has(workspaceId)) return;
    this.starts.loggedFailures.add(workspaceId);
    this.settings.log.error({ workspaceId, cause: messageOf(error) }, 'a composer could not start');
  }
}
