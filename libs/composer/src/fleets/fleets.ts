// This replica's part in moving fleets on. A fleet belongs to no workspace, so its turns go to whichever replica asks.
import { takeFleetTurns } from '@plumbline/store';
import { logFailure } from '../failure-log';
import type { ComposerSettings } from '../settings';
import { takeTurn } from './turn';

const TURNS_AT_ONCE = 4;
/** After this, the turn of a replica that has died or failed is given to another. */
const TURN_MS = 10_000;

export class Fleets {
  private running = 0;

  constructor(private readonly settings: ComposerSettings) {}

  /** Starts the turns that are due, and does not wait for them. Each that ends makes room for the next. */
  async sweep(isLive: () => boolean): Promise<void> {
    const { db, log } = this.settings;
    const room = TURNS_AT_ONCE - this.running;
    if (room <= 0 || !isLive()) return;
    for (const fleet of await takeFleetTurns(db, room, TURN_MS)) {
      this.running += 1;
      takeTurn(this.settings, fleet)
        .finally(() => (this.running -= 1))
        .then(() => this.sweep(isLive))
        .catch((error: unknown) => logFailure(log, { fleet: fleet.name }, "a fleet's turn failed", error));
    }
  }
}
