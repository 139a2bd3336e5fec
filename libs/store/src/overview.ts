// Lists and counts across a tenant's workspaces. They are SQL, which joins and groups what Prisma would have to load.
import { healthSchema, type Health } from '@plumbline/model';
import {
  COMPOSITION_COLUMNS,
  IS_RETRYING,
  isCompositionIn,
  ofDeployedRevision,
  type Composition,
} from './compositions';
import type { Database } from './database';
import { recordsMatching } from './drift-records';
import { inForce } from './pauses';
import { PAGE_BYTES, type Slice } from './slices';
import type { Range } from './sql';
import { valuesOf, workspacesIn, type View } from './views';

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

const visibleIn = (view: View): string =>
  `FROM compositions c JOIN workspaces w ON w.id = c.workspace_id WHERE w.tenant_id = $tenantId AND ${isCompositionIn(view)}`;

export interface CompositionFilter {
  workspace?: string[];
  health?: Health[];
  /** Part of the name. */
  q?: string;
  /** Only those of the roots of this blueprint's publications. */
  blueprint?: string;
  /** `health` puts the worst first. Either order goes on by workspace and name. */
  order?: 'name' | 'health';
}

/** Where a page ends. It has the health only in the order of health. */
export type OverviewKey = [workspace: string, name: string, health?: Health];

export interface OverviewRow extends Composition {
  health: Health;
  source: string | null;
}

/** An allowance for a row's fields beside its status. */
const ROW_BYTES = 1500;

/** A status may hold a blueprint's outputs. Postgres knows the size of a plain one without reading it. */
const STATUS_BYTES = `CASE WHEN pg_column_compression(status) IS NULL THEN pg_column_size(status) ELSE octet_length(status::text) END`;

const rankOf = (health: string): string => `array_position('{${healthSchema.options.join()}}'::text[], ${health})`;

/** The search reads no status, and only the rows that fit into a page are read whole. */
export async function searchCompositions(
  db: Database,
  view: View,
  { workspace, health, q, blueprint, order }: CompositionFilter,
  { after: last = ['', ''], limit }: Range<OverviewKey>,
): Promise<Slice<OverviewRow>> {
  const [afterWorkspace, afterName, afterHealth] = last;
  const [key, after] =
    order === 'health'
      ? [
          `${rankOf('health')}, workspace, name`,
          `coalesce(${rankOf('$afterHealth::text')}, 0), $afterWorkspace, $afterName`,
        ]
      : ['workspace, name', '$afterWorkspace, $afterName'];
  const rows = await db.query<OverviewRow & { bytes: number; matches: number }>(
    `WITH found AS MATERIALIZED (
       SELECT * FROM (
         SELECT c.id, w.name COLLATE "C" AS workspace, c.name COLLATE "C", ${HEALTH} AS health ${visibleIn(view)}
           AND ($workspace::text[] IS NULL OR w.name = ANY($workspace)) AND strpos(c.name, $q) > 0
           AND ($blueprint::text IS NULL OR (c.blueprint = $blueprint AND c.owner ->> 'type' = 'root'))
       ) visible
       WHERE ($health::text[] IS NULL OR health = ANY($health)) AND (${key}) > (${after})
       ORDER BY ${key} LIMIT $limit
     ), sized AS MATERIALIZED (
       SELECT id, health, row_number() OVER page AS position, count(*) OVER () AS matches,
         sum(${ROW_BYTES} + (SELECT ${STATUS_BYTES} FROM compositions WHERE id = found.id)) OVER page AS bytes
       FROM found WINDOW page AS (ORDER BY ${key})
     )
     SELECT whole.*, health, bytes::int, matches::int FROM sized, LATERAL (
       SELECT ${COMPOSITION_COLUMNS}, true AS in_scope, ${ofDeployedRevision('source')} AS source
       FROM compositions c JOIN workspaces w ON w.id = c.workspace_id WHERE c.id = sized.id OFFSET 0
     ) whole
     WHERE position = 1 OR bytes <= ${PAGE_BYTES} ORDER BY position`,
    {
      ...valuesOf(view),
      workspace,
      health,
      q: q?.toLowerCase() ?? '',
      blueprint,
      afterWorkspace,
      afterName,
      afterHealth,
      limit,
    },
  );
  const { bytes = 0, matches = 0 } = rows.at(-1) ?? {};
  return { rows, bytes, isCut: rows.length < matches };
}

/** Undefined where the composition is gone, or not in view. */
export async function findOverview(db: Database, view: View, id: string): Promise<OverviewRow | undefined> {
  const [row] = await db.query<OverviewRow>(
    `SELECT ${COMPOSITION_COLUMNS}, true AS in_scope, ${HEALTH} AS health, ${ofDeployedRevision('source')} AS source
     ${visibleIn(view)} AND c.id = $id`,
    { ...valuesOf(view), id },
  );
  return row;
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
       (SELECT json_object_agg(health, count) FROM (SELECT ${HEALTH} AS health, count(*) ${visibleIn(view)} GROUP BY 1) counts)
         AS compositions,
       (SELECT json_build_object(
          'reachable', count(*) FILTER (WHERE ${isReachable('True')}),
          'unreachable', count(*) FILTER (WHERE ${isReachable('False')}))
        FROM workspaces w WHERE tenant_id = $tenantId AND ($names::text[] IS NULL OR name = ANY($names))) AS workspaces,
       (SELECT count(*)::int FROM drift_records WHERE ${where} AND closed_at IS NULL) AS open_drift`,
    { ...values, names: workspacesIn(view.scopes) },
  );
  return summary!;
}
