import { setTimeout as sleep } from 'node:timers/promises';
import { findSite, readSite, type WorkspaceSite } from '@plumbline/store';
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
    private readonly site: WorkspaceSite,
    private readonly salt: string,
    private readonly onChange: (target: ProbedTarget) => void,
  ) {
    this.home = this.open(site);
  }

  async byId(id: string): Promise<ProbedTarget> {
    const site = this.all.get(id)?.site ?? (await readSite(this.settings.db, id));
    if (!site) throw new Error('a workspace that holds children was deleted');
    return this.open(site);
  }

  async byName(name: string): Promise<ProbedTarget | undefined> {
    const known = [...this.all.values()].find((target) => target.name === name);
    const site = known?.site ?? (await findSite(this.settings.db, this.site.tenantId, name));
    const target = site && this.open(site);
    if (target?.state === 'unknown')
      await Promise.race([target.probed, sleep(FIRST_PROBE_MS, undefined, { ref: false })]);
    return target;
  }

  stop(): void {
    this.isStopped = true;
    for (const target of this.all.values()) target.stop();
  }

  private open(site: WorkspaceSite): ProbedTarget {
    if (this.isStopped) throw new Error('the composer has stopped');
    const target =
      this.all.get(site.id) ??
      new ProbedTarget(this.settings, site, { id: this.site.id, salt: this.salt }, this.onChange);
    this.all.set(site.id, target);
    return target;
  }
}
