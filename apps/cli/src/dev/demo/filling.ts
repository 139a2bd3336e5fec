// One run of the demo's fill: which steps are still to take, and how a step waits.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@plumbline/model';
import type { Cluster } from '@plumbline/sandbox';
import { z } from 'zod';
import { writePrivateJson } from '../../private-file';
import type { DevInfo } from '../env-file';

const PATIENCE_MS = 120_000;
const journalSchema = z.object({ done: z.array(z.string()) });

export class Filling {
  private readonly journal: string;
  private readonly done: string[];

  constructor(
    dir: string,
    readonly info: DevInfo,
    readonly cluster: Cluster,
    private readonly stopping: AbortSignal,
  ) {
    this.journal = join(dir, 'demo.json');
    this.done = existsSync(this.journal)
      ? journalSchema.parse(JSON.parse(readFileSync(this.journal, 'utf8'))).done
      : [];
  }

  /**
   * Takes a step once for the state folder, since the service cannot tell what a user has deleted from what never was.
   * A step that was interrupted runs again, so it must bear that.
   */
  async once(step: string, work: () => Promise<unknown>): Promise<void> {
    if (this.done.includes(step)) return;
    this.stopping.throwIfAborted();
    try {
      await work();
    } catch (error) {
      throw new Error(`${step}: ${messageOf(error)}`, { cause: error });
    }
    this.stopping.throwIfAborted();
    this.done.push(step);
    writePrivateJson(this.journal, { done: this.done });
  }

  /** Waits until `obstacle`, which says what is still missing, says nothing. */
  async until(obstacle: () => Promise<string | undefined>): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let missing = await obstacle(); missing !== undefined; missing = await obstacle()) {
      if (performance.now() > deadline) throw new Error(`after ${PATIENCE_MS / 1000} s, ${missing}`);
      await sleep(150, undefined, { signal: this.stopping });
    }
  }
}
