// This replica's part in rolling out fleets. A fleet belongs to no workspace and so has no lease. Instead Postgres gives
// a replica a turn: the sole right, for a few seconds, to take one step of one fleet. When the next is due is stored too.
import { takeFleetTurns, type FleetTurn } from '@plumbline/store';
import { logFailure } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import { runTurn } from './turn';

const TURNS_AT_ONCE = 4;
/** After this, the turn of a replica that has died or failed is given to another. That is a turn's only retry. */
const TURN_MS = 10_000;

export class Fleets {
  private readonly loop = new Loop({
    work: () => this.startDueTurns(),
    retry: RETRY.atNextWake,
    logFailure: (error) => logFailure(this.settings.log, {}, "the fleets' turns were not taken", error),
  });
  private runningTurns = 0;

  constructor(private readonly settings: ComposerSettings) {}

  wake(): void {
    this.loop.wake();
  }

  stop(): void {
    this.loop.stop();
  }

  /** Does not wait for the turns, so that a slow fleet delays no other. */
  private async startDueTurns(): Promise<WorkResult> {
    const room = TURNS_AT_ONCE - this.runningTurns;
    if (room === 0) return 'done';
    for (const fleet of await takeFleetTurns(this.settings.db, room, TURN_MS)) void this.runTurn(fleet);
    return 'done';
  }

  private async runTurn(fleet: FleetTurn): Promise<void> {
    this.runningTurns += 1;
    try {
      await runTurn(this.settings, fleet);
    } catch (error) {
      logFailure(this.settings.log, { fleet: fleet.name }, "a fleet's turn failed", error);
    }
    this.runningTurns -= 1;
    this.wake();
  }
}
