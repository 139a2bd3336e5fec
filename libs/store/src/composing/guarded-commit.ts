// The frame of a composer's commit: one statement, whose parts are stored whole or not at all, and only under the lease.
import type { Database } from '../database';
import { inForce } from '../pauses';
import type { NamedValues } from '../sql';
import type { CompositionHeader, Load } from './headers';
import { OWNS_LEASE, type Lease } from './leases';

/** What the changes were worked out from. The commit is refused where Postgres has moved on from that. */
export interface Basis {
  lease: Lease;
  header: CompositionHeader;
  load: Load;
  /** The ids of the workspaces that will be written to once the commit has succeeded, each once. */
  writesTo: string[];
  hasFindings: boolean;
}

/** The share lock makes a pause wait for this commit, so that the pause then sees the intents and waits for them too. */
const TARGETS = `SELECT ${inForce('w')} AS paused FROM workspaces w WHERE id = ANY($writesTo) FOR SHARE`;

/** Yields the composition if the commit may go ahead, and else no row. Every write joins it, so all happen or none. */
const ALLOWED = `
  SELECT c.id, c.name, c.workspace_id, w.name AS workspace, w.tenant_id
  FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
  WHERE c.id = $compositionId
    -- Nobody has loaded the composition since.
    AND c.loads = $load
    -- Every target of an intent exists, and none is paused.
    AND (SELECT count(*) FROM targets WHERE NOT paused) = cardinality($writesTo)
    AND ${OWNS_LEASE}
    -- Findings need the revision whose rules found them.
    AND (NOT $hasFindings OR c.generation = $generation)
    -- Intents need the revision and the deletion that asked for them, and a composition that is not paused.
    AND (cardinality($writesTo) = 0 OR (
      c.generation = $generation AND c.deletion IS NOT DISTINCT FROM $deletion AND NOT ${inForce('c')}
    ))
  FOR NO KEY UPDATE OF c`;

/**
 * Returns one row if the commit was allowed. The last condition is always true, and is there for its order: Postgres runs
 * a part that nothing reads after the main query, which would lock the history's head first. Counting the rows of each
 * part runs it earlier, so the head is locked last, as in every other transaction.
 */
function statementOf(parts: [name: string, sql: string][]): string {
  const all = [['targets', TARGETS], ['allowed', ALLOWED], ...parts];
  const counts = ['0', ...parts.map(([name]) => `(SELECT count(*) FROM ${name})`)];
  return `WITH ${all.map(([name, sql]) => `${name} AS (${sql})`).join()}
    SELECT append_entries(tenant_id, $history) FROM allowed WHERE ${counts.join(' + ')} >= 0`;
}

/**
 * Each part is SQL that joins `allowed` and returns a row, in the order in which they take their locks. Give false for one
 * with nothing to do, which Postgres would still take the time to set up. A name must always come with the same SQL.
 */
export async function commitGuarded(
  db: Database,
  { lease, header, load, writesTo, hasFindings }: Basis,
  parts: Record<string, string | false>,
  values: NamedValues & { history: string },
): Promise<boolean> {
  const needed = Object.entries(parts).filter((part): part is [string, string] => part[1] !== false);
  const rows = await db.prepared(`commit ${needed.map(([name]) => name).join()}`, statementOf(needed), {
    workspaceId: lease.workspaceId,
    epoch: lease.epoch,
    compositionId: header.id,
    generation: header.generation,
    deletion: header.deletion,
    load: load.number,
    writesTo,
    hasFindings,
    ...values,
  });
  return rows.length > 0;
}
