import type { DriftState, HookResult } from '@plumbline/model';

export interface DriftCount {
  kind: string;
  outcome: DriftState;
  count: number;
}

/** How many drift records have entered each state, and how many runs of hooks have ended, for the metrics. */
export class Tally {
  readonly since = new Date();
  readonly hookRuns: Partial<Record<HookResult, number>> = {};
  private readonly counts = new Map<string, DriftCount>();

  add(kind: string, outcome: DriftState): void {
    const key = `${kind}/${outcome}`;
    this.counts.set(key, { kind, outcome, count: (this.counts.get(key)?.count ?? 0) + 1 });
  }

  addHookRun(result: HookResult): void {
    this.hookRuns[result] = (this.hookRuns[result] ?? 0) + 1;
  }

  list(): DriftCount[] {
    return [...this.counts.values()];
  }
}
