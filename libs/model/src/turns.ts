import pLimit, { type LimitFunction } from 'p-limit';

/** Runs a few tasks of each key at a time, so that one key's flood waits in its own line. */
export class Turns {
  private readonly lines = new Map<string, { limit: LimitFunction; tasks: number }>();

  constructor(private readonly concurrency: number) {}

  async take<T>(key: string, task: () => Promise<T>): Promise<T> {
    const line = this.lines.get(key) ?? { limit: pLimit(this.concurrency), tasks: 0 };
    this.lines.set(key, line);
    line.tasks += 1;
    try {
      return await line.limit(task);
    } finally {
      if (--line.tasks === 0) this.lines.delete(key);
    }
  }

  /** Resolves when the turn has come, and keeps it until `until` settles. */
  takeUntil(key: string, until: Promise<unknown>): Promise<void> {
    return new Promise((resolve) => {
      void this.take(key, () => {
        resolve();
        return until;
      });
    });
  }
}
