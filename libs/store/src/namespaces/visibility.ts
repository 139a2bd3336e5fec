// Whether a composition lies in some namespaces, by the rows that `records.ts` keeps.
import { NO_NAMESPACE } from '@plumbline/model';
import type { Database } from '../database';
import { inView, valuesOf, type View } from '../views';

/** Stands for the objects whose kinds may be cluster-scoped, until a render has told. No limit reaches it. */
export const NOT_KNOWN = '?';

/** SQL for whether a limit reaches a namespace. */
const isAmong = (namespace: string, patterns: string): string =>
  `(${namespace} NOT IN ('${NO_NAMESPACE}', '${NOT_KNOWN}') AND ${namespace} LIKE ANY(${patterns}))`;

/** SQL for whether anything remains in the namespace of row `n`. A status that is out of date may still name what was there. */
export const HAS_REMAINS = `EXISTS (
  SELECT FROM workspaces home JOIN compositions one ON one.workspace_id = home.id
  WHERE home.tenant_id = n.tenant_id AND home.name = n.workspace AND one.name = n.composition AND (
    (one.status ->> 'observedGeneration')::integer <= n.generation
    OR EXISTS (SELECT FROM children k WHERE k.composition_id = one.id AND k.namespace = n.namespace)
    OR EXISTS (SELECT FROM hook_runs h WHERE h.composition_id = one.id AND coalesce(h.namespace, '') = n.namespace)
  )
)`;

/** SQL for whether the composition of row `n` lies in that row's namespace now. */
export const IS_OCCUPIED = `(n.is_declared OR (n.left_at IS NULL AND ${HAS_REMAINS}))`;

/** SQL for whether it has done so at any time since the history's entry `seq`. */
export const wasOccupiedSince = (seq: string): string => `(n.left_at IS NULL OR n.left_at >= ${seq})`;

/**
 * SQL for whether a limit reaches each namespace of a composition that `counts`. `key` is SQL for the ids of its tenant and
 * the names of its workspace and itself. Where no namespace is on record, it is false.
 */
export function liesWithin(key: string, patterns: string, counts = IS_OCCUPIED): string {
  return `(
    SELECT bool_and(${isAmong('n.namespace', patterns)}) FROM composition_namespaces n
    WHERE (n.tenant_id, n.workspace, n.composition) = (${key}) AND ${counts}
  ) IS TRUE`;
}

/** SQL for whether a row of `table` is about a child in these namespaces, of a composition that lies in them whole. */
export function isChildWithin(table: string, patterns: string): string {
  const key = `${table}.tenant_id, ${table}.workspace, ${table}.composition`;
  return `${isAmong(`${table}.namespace`, patterns)} AND ${liesWithin(key, patterns)}`;
}

/** The last of a composition's revisions that had an object beyond the one scope of the view, or 0. */
export async function lastGenerationOutside(
  db: Database,
  view: View,
  { workspace, name }: { workspace: string; name: string },
): Promise<number> {
  if (view.scopes.every(({ namespaces }) => !namespaces)) return 0;
  const isInside = inView(view, { workspaces: () => 'true', namespaces: (patterns) => isAmong('namespace', patterns) });
  const [row] = await db.query<{ generation: number }>(
    `SELECT coalesce(max(generation), 0) AS generation FROM composition_namespaces
     WHERE (tenant_id, workspace, composition) = ($tenantId, $workspace, $name) AND NOT ${isInside}`,
    { ...valuesOf(view), workspace, name },
  );
  return row!.generation;
}

/** The names of all compositions that the view may show. Undefined where they are over `most`, or no namespaces tell. */
export async function compositionsNear(db: Database, view: View, most: number): Promise<string[] | undefined> {
  if (view.scopes.some(({ namespaces }) => !namespaces)) return undefined;
  const isNear = inView(view, {
    workspaces: (names) => `workspace = ANY(${names})`,
    namespaces: (patterns) => isAmong('namespace', patterns),
  });
  const rows = await db.query<{ composition: string }>(
    `SELECT DISTINCT composition FROM composition_namespaces WHERE tenant_id = $tenantId AND ${isNear} LIMIT $limit`,
    { ...valuesOf(view), limit: most + 1 },
  );
  return rows.length > most ? undefined : rows.map(({ composition }) => composition);
}
