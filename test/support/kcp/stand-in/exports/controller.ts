// Goes round the providers and consumers after a write that concerns them, and rests when nothing is under way.
import { setTimeout as sleep } from 'node:timers/promises';
import { resourceOf } from '../replies';
import { PHASE_MS, type Tree, type Workspace } from '../tree';
import { CLAIMABLE } from './claims';
import { advanceBindings } from './consumers';
import type { Endpoints } from './endpoints';
import { readExports, writeSlice } from './providers';
import type { Records } from './records';

export class ExportController {
  /** Those in which one of kcp's kinds for exports has been written. */
  private readonly workspaces = new Set<Workspace>();
  private readonly errors: unknown[] = [];
  private running?: Promise<void>;
  private isDue = false;
  private isStopped = false;

  constructor(
    private readonly tree: Tree,
    private readonly records: Records,
    private readonly endpoints: Endpoints,
  ) {}

  /** After a write to `url` in a workspace. */
  notice(workspace: Workspace, url: URL): void {
    const { group, resource = '' } = resourceOf(url);
    const isConsumer = [...this.records.bindings.values()].some(({ consumer }) => consumer === workspace);
    if (group === 'apis.kcp.io') this.workspaces.add(workspace);
    if (group === 'apis.kcp.io' || (isConsumer && resource in CLAIMABLE)) this.wake();
  }

  wake(): void {
    this.isDue = true;
    if (!this.isStopped) this.running ??= this.run();
  }

  /** Throws if the controller failed at any time. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.running;
    if (this.errors.length > 0) throw this.errors[0];
  }

  private async run(): Promise<void> {
    do {
      this.isDue = false;
      await this.round();
      this.records.announce();
      if (this.isDue) await sleep(PHASE_MS);
    } while (this.isDue && !this.isStopped);
    this.running = undefined;
  }

  private async round(): Promise<void> {
    const { tree, records, endpoints } = this;
    await this.inEach(async (workspace) => readExports(workspace, (await tree.backendOf(workspace)).master, records));
    records.announce();
    await this.inEach(async (workspace) => {
      if (await advanceBindings(workspace, tree, records)) this.isDue = true;
    });
    await this.inEach(async (workspace) => {
      for (const exported of records.exports.values()) {
        if (exported.provider !== workspace) continue;
        const consumers = records.bindingsOf(exported.key).map(({ consumer }) => consumer);
        await writeSlice(exported, await endpoints.listedFor(consumers), (await tree.backendOf(workspace)).master);
      }
    });
  }

  private async inEach(step: (workspace: Workspace) => Promise<void>): Promise<void> {
    for (const workspace of this.workspaces) {
      // A backend stops with its workspace, also in the middle of a step.
      if (this.tree.has(workspace)) {
        await step(workspace).catch((error) => void (this.tree.has(workspace) && this.errors.push(error)));
      }
      if (this.tree.has(workspace)) continue;
      this.workspaces.delete(workspace);
      this.records.forget(workspace);
    }
  }
}
