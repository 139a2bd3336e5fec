// Lists and counts across a tenant's workspaces. They are SQL, which joins and groups what Prisma would have to load.
import type { DriftGrouping, Health } from '@plumbline/model';
import { COMPOSITION_COLUMNS, IS_IN_SCOPE, IS_RETRYING, ofDeployedRevision, type Composition } from './compositions';
import type { Database } from './database';
import { recordsMatching, type DriftFilter, type View } from './drift-records';
import { managerFacet } from './history/facets';
import { inForce } from './pauses';
import type { Range } from './sql';

const isReachable = (status: 'True' | 'False'): string =>
  `w.status @? '$.conditions[*] ? (@.type == "Reachable" && @.status == "${status}")'`;

/** SQL for whether composition `c` touches a workspace that meets a condition. Such workspaces are found once, not for each row. */
function touches(condition: string): string {
  const names = `SELECT name FROM workspaces w WHERE tenant_id = $tenantId AND ${condition}`;
  return `(w.name IN (${names}) OR (c.targets <> '{}' AND c.targets && ARRAY(${names})))`;
}

const HEALTH = `CASE
  WHEN c.health = 'stalled' AND NOT ${IS_RETRYING} THEN 'stalled'
  WHEN ${touches(isReachable('False'))} THEN 'unreachable'
  WHEN c.id IN (SELECT composition_id FROM drift_records WHERE closed_at IS NULL) THEN 'drifted'
  WHEN ${inForce('c')} OR ${touches(inForce('w'))} THEN 'paused'
  WHEN c.health = 'ready' THEN 'ready'
  ELSE 'progressing' END`;

const VISIBLE = `FROM compositions c JOIN workspaces w ON w.id = c.workspace_id WHERE w.tenant_id = $tenantId AND ${IS_IN_SCOPE}`;

export interface CompositionFilter {
  workspace?: string[];
  health?: Health[];
  /** Part of the name. */
  q?: string;
}

export interface FoundComposition {
  id: string;
  workspace: string;
  name: string;
  health: Health;
}

/** By workspace and name. It reads no status, which may be large. */
export function searchCompositions(
  db: Database,
  view: View,
  { workspace, health, q }: CompositionFilter,
  { after: [afterWorkspace, afterName] = ['', ''], limit }: Range<[workspace: string, name: string]>,
): Promise<FoundComposition[]> {
  return db.query(
    `SELECT * FROM (
       SELECT c.id, w.name COLLATE "C" AS workspace, c.name COLLATE "C", ${HEALTH} AS health ${VISIBLE}
         AND ($workspace::text[] IS NULL OR w.name = ANY($workspace)) AND strpos(c.name, $q) > 0
     ) found
     WHERE ($health::text[] IS NULL OR health = ANY($health)) AND (workspace, name) > ($afterWorkspace, $afterName)
     ORDER BY workspace, name LIMIT $limit`,
    { ...view, workspace, health, q: q?.toLowerCase() ?? '', afterWorkspace, afterName, limit },
  );
}

export type SourcedComposition = Composition & { source: string | null };

/** In any order, and without those that have gone meanwhile. */
export function readCompositions(db: Database, view: View, ids: string[]): Promise<SourcedComposition[]> {
  const text = `SELECT ${COMPOSITION_COLUMNS}, ${ofDeployedRevision('source')} AS source ${VISIBLE} AND c.id = ANY($ids)`;
  return db.query(text, { ...view, ids });
}

export interface Summary {
  compositions: Partial<Record<Health, number>> | null;
  workspaces: { reachable: number; unreachable: number };
  openDrift: number;
}

export async function summarize(db: Database, view: View): Promise<Summary> {
  const { where, values } = recordsMatching(view, {});
  const [summary] = await db.query<Summary>(
    `SELECT
       (SELECT json_object_agg(health, count) FROM (SELECT ${HEALTH} AS health, count(*) ${VISIBLE} GROUP BY 1) counts)
         AS compositions,
       (SELECT json_build_object(
          'reachable', count(*) FILTER (WHERE ${isReachable('True')}),
          'unreachable', count(*) FILTER (WHERE ${isReachable('False')}))
        FROM workspaces w WHERE tenant_id = $tenantId AND ($scope::text[] IS NULL OR name = ANY($scope))) AS workspaces,
       (SELECT count(*)::int FROM drift_records WHERE ${where} AND closed_at IS NULL) AS open_drift`,
    { ...values, ...view },
  );
  return summary!;
}

const MANAGER = managerFacet('');

/** SQL for the keys of one record. It counts once under each, and not at all where it has none. */
const KEYS: Record<DriftGrouping, string> = {
  hour: `SELECT date_trunc('hour', detected_at)`,
  day: `SELECT date_trunc('day', detected_at)`,
  workspace: 'SELECT workspace',
  composition: 'SELECT composition',
  kind: 'SELECT kind',
  manager: `SELECT substr(facet, ${MANAGER.length + 1}) FROM unnest(facets) facet WHERE starts_with(facet, '${MANAGER}')`,
  user: 'SELECT DISTINCT name FROM drift_users WHERE record_id = drift_records.id',
};

export interface DriftCount {
  key: string | Date;
  count: number;
  /** How many keys there are, whatever the limit. */
  keys: number;
}

/** The newest times, or else the largest counts, come first. */
export function countDrift(
  db: Database,
  view: View,
  filter: DriftFilter,
  { by, limit }: { by: DriftGrouping; limit: number },
): Promise<DriftCount[]> {
  const { where, values } = recordsMatching(view, filter);
  const order = by === 'hour' || by === 'day' ? 'key DESC' : 'count DESC, key COLLATE "C"';
  return db.query(
    `SELECT key, count(*)::int, (count(*) OVER ())::int AS keys
     FROM drift_records, LATERAL (${KEYS[by]}) grouped (key) WHERE ${where} GROUP BY key ORDER BY ${order} LIMIT $limit`,
    { ...values, limit },
  );
}
