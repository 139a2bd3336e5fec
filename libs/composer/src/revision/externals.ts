// The external references that one composition's blueprint has read.
import type { Selection } from '@plumbline/kube';
import type { KubeObject } from '@plumbline/model';
import type { ExternalWatch } from '../workspace/external-watches';
import type { ProbedTarget } from '../workspace/target';

export class Externals {
  /** Each with whether a read has used it since `dropUnused`. */
  private readonly watches = new Map<ExternalWatch, boolean>();

  constructor(private readonly onChange: () => void) {}

  async read(target: ProbedTarget, selection: Selection): Promise<KubeObject[]> {
    const watch = await target.externals.join(selection, this.onChange);
    this.watches.set(watch, true);
    return watch.read();
  }

  /** Leaves the watches that no read has used since the last call. */
  dropUnused(): void {
    for (const [watch, isUsed] of this.watches) {
      if (isUsed) {
        this.watches.set(watch, false);
      } else {
        watch.leave(this.onChange);
        this.watches.delete(watch);
      }
    }
  }

  dispose(): void {
    for (const watch of this.watches.keys()) watch.leave(this.onChange);
  }
}
