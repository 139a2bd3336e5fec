import pLimit, { type LimitFunction } from 'p-limit';
import { cached } from '@plumbline/model';

/** A line for each consumer, of which only so much work runs at once. A consumer with no work costs nothing. */
export class Lines {
  private readonly lines = new Map<string, { limit: LimitFunction; length: number }>();

  constructor(private readonly concurrency: number) {}

  async run<T>(cluster: string, work: () => Promise<T>): Promise<T> {
    const line = cached(this.lines, cluster, () => ({ limit: pLimit(this.concurrency), length: 0 }));
    line.length += 1;
    try {
      return await line.limit(work);
    } finally {
      if (--line.length === 0) this.lines.delete(cluster);
    }
  }
}
