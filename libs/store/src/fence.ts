import type { Queryable } from './database';
import type { NamedValues } from './sql';

/**
 * Tells whether a writer that acts for a root or a fleet may still write. The rows that it checks stay locked until
 * the commit, so the answer cannot change in between.
 */
export type Fence = (tx: Queryable) => Promise<boolean>;

/** A fence that passes where the locking statement `text` finds a row. */
export function fenceOf(text: string, values: NamedValues): Fence {
  return async (tx) => (await tx.query(text, values)).length > 0;
}
