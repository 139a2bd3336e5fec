import type { Sql } from './sql';

/** Whether a writer that acts for a root or a fleet still may. What it checks stays locked until the commit. */
export type Fence = (tx: Sql) => Promise<boolean>;

export function fenceOf(text: string, values: unknown[]): Fence {
  return async (tx) => (await tx.query(text, values)).length > 0;
}
