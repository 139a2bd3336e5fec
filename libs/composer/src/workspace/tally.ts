import type { DriftState } from '@plumbline/model';

export interface DriftCount {
  kind: string;
  outcome: DriftState;
  count: number;
}

/** How many drift records have entered each state, for the metrics. */
export class Tally {
  readonly since = new Date();
  private readonly counts = new Map<string, DriftCount>();

  add(kind: string, outcome: DriftState): void {
    const key = `${kind}/${outcome}`;
    this.counts.set(key, { kind, outcome, count: (this.counts.get(key)?.count ?? 0) + 1 });
  }

  list(): DriftCount[] {
    return [...this.counts.values()];
  }
}
