// The line in which the composers of one replica start. Each keeps its place until it has caught up.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Composer } from '../composer/composer';
import { endsWithin } from '../ends-within';
import { Line, PATIENCE_MS } from '../line';

/** A workspace that is large or in trouble keeps the next waiting no longer than this. */
const CATCH_UP_MS = 3000;
const CHECK_MS = 25;
/** A start that takes longer is waiting for Postgres, whose own limits end it about then. */
const START_MS = 20_000;

export class Starts {
  /** The ids of the workspaces whose failure to start is in the log. It outlasts a lease, so each gets one line. */
  readonly loggedFailures = new Set<string>();
  private readonly line = new Line();

  run(start: () => Promise<Composer | undefined>): Promise<void> {
    return this.line.run(async () => {
      const composer = await start();
      if (!composer || !(await endsWithin(composer.targets.home.probed, PATIENCE_MS))) return;
      const until = performance.now() + CATCH_UP_MS;
      while (composer.isCatchingUp && performance.now() < until) await sleep(CHECK_MS, undefined, { ref: false });
    }, START_MS);
  }

  /** For a request that matters less than guarding the workspaces which are still in line. */
  behind<T>(request: () => Promise<T>): Promise<T> {
    return this.line.hasWaiting ? this.line.run(request) : request();
  }
}
