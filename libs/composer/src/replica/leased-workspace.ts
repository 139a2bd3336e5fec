// One workspace that this replica has leased, and the start of its composer, which is tried until it succeeds.
import { setTimeout as sleep } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import { messageOf } from '@plumbline/model';
import { digestSalt, dropShortGap, isUnavailable, openGaps, readRegistered, type OwnLease } from '@plumbline/store';
import { Composer } from '../composer/composer';
import { logFailure } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import type { Membership } from './membership';

const RETRY_MS = 5000;
/** A workspace that does not answer keeps the next from starting no longer than this. */
const FIRST_PROBE_PATIENCE_MS = 250;

/** What the starts of all composers on one replica share. */
export interface Starts {
  /** Limits how many composers start at once. */
  slots: LimitFunction;
  /** The ids of the workspaces whose failure to start is in the log. It outlasts a lease, so each gets one line. */
  loggedFailures: Set<string>;
}

export class LeasedWorkspace {
  composer?: Composer;
  private readonly startLoop = new Loop({
    work: () => this.tryToStart(),
    retry: RETRY.after(RETRY_MS),
    logFailure: (error) => this.logFailure(error),
  });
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
      await this.starts.slots(() => this.startComposer());
      return 'done';
    } catch (error) {
      // If the gap cannot be opened either, the next try that fails opens it.
      await openGaps(db, [this.lease]).catch((cause: unknown) => logFailure(log, {}, 'a gap was not opened', cause));
      throw error;
    }
  }

  private async startComposer(): Promise<void> {
    const { settings, lease, membership } = this;
    const workspace = await readRegistered(settings.db, lease.workspaceId);
    const salt = await digestSalt(settings.db);
    if (!workspace || this.isStopped) return;
    const composer = new Composer(settings, { workspace, lease, salt, membership });
    this.composer = composer;
    await composer.start();
    if (composer.hasLease()) await dropShortGap(settings.db, lease);
    this.starts.loggedFailures.delete(workspace.id);
    await Promise.race([composer.targets.home.probed, sleep(FIRST_PROBE_PATIENCE_MS, undefined, { ref: false })]);
  }

  private logFailure(error: unknown): void {
    const { workspaceId } = this.lease;
    if (isUnavailable(error) || this.starts.loggedFailures.has(workspaceId)) return;
    this.starts.loggedFailures.add(workspaceId);
    this.settings.log.error({ workspaceId, cause: messageOf(error) }, 'a composer could not start');
  }
}
