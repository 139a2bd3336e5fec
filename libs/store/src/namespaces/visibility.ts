// The namespaces that a composition, a drift record or a history entry lies in, by the rows that `records.ts` keeps.
import type { Database } from '../database';
import { inView, valuesOf, type View } from '../views';

/** SQL for whether anything remains in the namespace of row `n`. A status that is out of date may still name what was there. */
export const HAS_REMAINS = `EXISTS (
  SELECT FROM compositions one WHERE one.id = n.composition_id AND (
    (one.status ->> 'observedGeneration')::integer <= n.generation
    OR EXISTS (SELECT FROM children k WHERE k.composition_id = one.id AND k.namespace = n.namespace)
    OR EXISTS (SELECT FROM hook_runs h WHERE h.composition_id = one.id AND coalesce(h.namespace, '') = n.namespace)
  )
)`;

/** SQL for whether the composition of row `n` lies in that row's namespace now. */
const IS_OCCUPIED = `(n.is_declared OR (n.left_at IS NULL AND ${HAS_REMAINS}))`;

/** `name` is SQL for the id of a tenant, and the names of a workspace and a composition. No row gives NULL. */
function namespacesUnder(name: string, counts: string): string {
  return `(
    SELECT array_agg(n.namespace) FROM composition_namespaces n
    WHERE (n.tenant_id, n.workspace, n.composition) = (${name}) AND ${counts}
  )`;
}

/** SQL for the namespaces of composition `c` in workspace `w`. */
export const COMPOSITION_NAMESPACES = namespacesUnder(
  'w.tenant_id, w.name, c.name',
  `n.composition_id = c.id AND ${IS_OCCUPIED}`,
);

/** A row about a child lies where that child does, and where its composition does now. */
function childNamespaces(table: string, isOwn: string): string {
  const name = `${table}.tenant_id, ${table}.workspace, ${table}.composition`;
  return `ARRAY[${table}.namespace] || coalesce(${namespacesUnder(name, `${isOwn} AND ${IS_OCCUPIED}`)}, '{NULL}')`;
}

export const RECORD_NAMESPACES = childNamespaces('drift_records', 'n.composition_id = drift_records.composition_id');

const IS_OF_ENTRY = 'history.seq > n.began_at AND history.seq <= coalesce(n.ended_at, history.seq)';

/**
 * An entry about a whole composition may tell of every namespace that it has lain in since. One about no composition lies
 * in none, and nor does a refused write, which may be any team's.
 */
export const ENTRY_NAMESPACES = `CASE WHEN history.type = 'write.refused' THEN NULL WHEN history.target IS NULL
  THEN ${namespacesUnder('history.tenant_id, history.workspace, history.composition', `${IS_OF_ENTRY} AND (n.left_at IS NULL OR n.left_at >= history.seq)`)}
  ELSE ${childNamespaces('history', IS_OF_ENTRY)} END`;

/** The last of a composition's revisions that had an object beyond the one scope of the view, or 0. */
export async function lastGenerationOutside(
  db: Database,
  view: View,
  { id, workspace, name }: { id: string; workspace: string; name: string },
): Promise<number> {
  if (view.scopes.every(({ namespaces }) => !namespaces)) return 0;
  const isInside = inView(view, { workspaces: () => 'true', namespaces: 'ARRAY[namespace]' });
  const [row] = await db.query<{ generation: number }>(
    `SELECT coalesce(max(generation), 0) AS generation FROM composition_namespaces
     WHERE (tenant_id, workspace, composition, composition_id) = ($tenantId, $workspace, $name, $id) AND NOT ${isInside}`,
    { ...valuesOf(view), id, workspace, name },
  );
  return row!.generation;
}

/** The names of all compositions that the view may show. Undefined where they are over `most`, or no namespaces tell. */
export async function compositionsNear(db: Database, view: View, most: number): Promise<string[] | undefined> {
  if (view.scopes.some(({ namespaces }) => !namespaces)) return undefined;
  const isNear = inView(view, {
    workspaces: (names) => `workspace = ANY(${names})`,
    namespaces: 'ARRAY[namespace]',
    anyNamespace: 'namespace',
  });
  const rows = await db.query<{ composition: string }>(
    `SELECT DISTINCT composition FROM composition_namespaces WHERE tenant_id = $tenantId AND ${isNear} LIMIT $limit`,
    { ...valuesOf(view), limit: most + 1 },
  );
  return rows.length > most ? undefined : rows.map(({ composition }) => composition);
}
