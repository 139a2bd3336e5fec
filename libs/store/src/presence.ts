// Which objects a composition has, or is about to have. A revision that is under way adds to them after a plan is made.
import { Problem } from '@plumbline/model';
import type { Queryable } from './database';

/** A digest of the children, Jobs and Pods that may exist. Each is on record before its create is sent. */
export async function readPresence(db: Queryable, compositionId: string): Promise<string> {
  const [row] = await db.query<{ presence: string }>(
    `SELECT left(encode(sha256(convert_to(coalesce(string_agg(concat(id, uid), ' ' ORDER BY id), ''), 'UTF8')), 'hex'), 32) AS presence
     FROM (
       SELECT id, uid FROM children WHERE composition_id = $compositionId AND (uid IS NOT NULL OR intent IS NOT NULL)
       UNION ALL SELECT id, uid FROM hook_runs WHERE composition_id = $compositionId AND remains IS NOT NULL
     ) present`,
    { compositionId },
  );
  return row!.presence;
}

/** Call it with the composition locked, which keeps its composer from beginning another create until the commit. */
export async function checkPresence(tx: Queryable, compositionId: string, planned: string | undefined): Promise<void> {
  if (planned === undefined || planned === (await readPresence(tx, compositionId))) return;
  const detail = 'objects of the composition have come or gone since the plan. Pause it, or plan again';
  throw new Problem('PreconditionFailed', `If-Match does not hold: ${detail}`);
}
