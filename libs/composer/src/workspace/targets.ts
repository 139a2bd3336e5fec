import { setTimeout as sleep } from 'node:timers/promises';
import { findRegistered, readRegistered, type RegisteredWorkspace } from '@plumbline/store';
import type { ComposerSettings } from '../settings';
import { ProbedTarget } from './target';

/** How long a render waits for a new target's first probe. It reports a slower one as unreachable, and is repeated later. */
const FIRST_PROBE_MS = 1000;

/** A composer's own workspace, and the others that its children go to. */
export class Targets {
  readonly home: ProbedTarget;
  readonly all = new Map<string, ProbedTarget>();
  private isStopped = false;

  constructor(
    private readonly settings: ComposerSettings,
    private readonly workspace: RegisteredWorkspace,
    private readonly salt: string,
    private readonly onChange: (target: ProbedTarget) => void,
  ) {
    this.home = this.open(workspace);
  }

  async byId(id: string): Promise<ProbedTarget> {
    const workspace = this.all.get(id)?.workspace ?? (await readRegistered(this.settings.db, id));
    if (!workspace) throw new Error('a workspace that holds children was deleted');
    return this.open(workspace);
  }

  async byName(name: string): Promise<ProbedTarget | undefined> {
    const known = [...this.all.values()].find((target) => target.name === name);
    const workspace = known?.workspace ?? (await findRegistered(this.settings.db, this.workspace.tenantId, name));
    const target = workspace && this.open(workspace);
    if (target?.state === 'unknown')
      await Promise.race([target.probed, sleep(FIRST_PROBE_MS, undefined, { ref: false })]);
    return target;
  }

  stop(): void {
    this.isStopped = true;
    for (const target of this.all.values()) target.stop();
  }

  private open(workspace: RegisteredWorkspace): ProbedTarget {
    if (this.isStopped) throw new Error('the composer has stopped');
    const target =
      this.all.get(workspace.id) ??
      new ProbedTarget(this.settings, workspace, { id: this.workspace.id, salt: this.salt }, this.onChange);
    this.all.set(workspace.id, target);
    return target;
  }
}
