// Holds a revision back until the compositions of its `dependsOn` are ready. They may have another replica as their composer,
// so Postgres is asked, beside the passes. Once they have all been ready, the revision goes ahead whatever becomes of them.
import { dependencyWaits } from '@plumbline/planner';
import { logStepFailure, logSubjectOf } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { Revision } from '../revision/revision';
import type { Home } from '../workspace/home';

const FIRST_CHECK_MS = 100;
const SLOWEST_CHECK_MS = 2000;

export class DependencyCheck {
  /** Each composition that is waited for, and why. */
  waits: readonly string[] = [];
  private revision?: Revision;
  private name?: string;
  private delayMs = FIRST_CHECK_MS;
  private loop?: Loop;

  /** `wake` asks for a pass, when the answer has changed. */
  constructor(
    private readonly home: Home,
    private readonly wake: () => void,
  ) {}

  /** `revision` is undefined where nothing is to wait. */
  async follow(name: string, revision: Revision | undefined): Promise<void> {
    if (revision === this.revision) return;
    this.revision = revision;
    this.name = name;
    this.waits = revision ? await this.read(revision) : [];
    if (!this.waits.length) return;
    this.delayMs = FIRST_CHECK_MS;
    this.loop ??= new Loop({
      work: () => this.check(),
      retry: RETRY.standard,
      logFailure: logStepFailure(this.home.settings.log, logSubjectOf(this.home.workspace)),
    });
    this.loop.wake(this.delayMs);
  }

  dispose(): void {
    this.loop?.stop();
  }

  private read({ spec, scope }: Revision): Promise<string[]> {
    const { tenantId, name: workspace } = this.home.workspace;
    return dependencyWaits(this.home.settings.db, { tenantId, workspace, name: this.name, scope }, spec.dependsOn);
  }

  private async check(): Promise<WorkResult> {
    const { revision } = this;
    if (!revision || !this.waits.length) return 'done';
    const waits = await this.read(revision);
    if (revision === this.revision && waits.join() !== this.waits.join()) {
      this.waits = waits;
      this.wake();
    }
    this.delayMs = Math.min(this.delayMs * 1.5, SLOWEST_CHECK_MS);
    return againIn(this.delayMs);
  }
}
