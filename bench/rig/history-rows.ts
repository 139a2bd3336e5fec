// Fills a tenant's history by SQL. The rows have the real shape, but their hashes are not a chain.
import type { Change } from '@plumbline/model';
import { facetsOf } from '@plumbline/store';
import { Client } from 'pg';

const START = '2025-01-01T00:00:00Z';
const YEAR_MS = 365 * 86_400_000;

/** How many entries have the rare values, however long the history is. They are spread evenly. */
const RARE_ENTRIES = 20;

/** The frequent ones come first. */
const EDITS = [
  ['.spec.replicas', 'kubectl-scale'],
  ['.spec.template.spec.containers[name="web"].image', 'kubectl-set'],
  ['.data.setting', 'kubectl-edit'],
  ['.metadata.annotations["example.com/ticket"]', 'kubectl-annotate'],
  ['.spec.template.spec.containers[name="web"].resources.limits.memory', 'k9s'],
  ['.spec.ports[port=80,protocol="TCP"].targetPort', 'helm'],
  ['.spec.rare', 'rare'],
] as const;

/** A few values have most of the rows: the first of 200 has 17%, and the second 4%. */
const skewed = (values: number): string => `floor(${values} * random() ^ 3)::int`;

const INSERT = `
  WITH drawn AS MATERIALIZED (
    SELECT seq, seq % ($2::int / ${RARE_ENTRIES}) = 7 AS rare, random() AS lot, ${skewed(200)} AS workspace,
      ${skewed(500)} AS composition, ${skewed(30)} AS actor, ${skewed(8)} AS kind, ${skewed(100)} AS namespace,
      ${skewed(5000)} AS name, ${skewed(EDITS.length - 1)} AS edit
    FROM generate_series(1, $2::int) seq
  ), edits AS (
    SELECT * FROM json_to_recordset($3) AS (edit int, changes json, facets text[])
  ), typed AS (
    SELECT *, CASE
        WHEN rare THEN 'drift.blocked' WHEN lot < 0.35 THEN 'child.updated' WHEN lot < 0.5 THEN 'child.created'
        WHEN lot < 0.65 THEN 'drift.detected' WHEN lot < 0.78 THEN 'drift.reverted' WHEN lot < 0.8 THEN 'drift.resolved'
        WHEN lot < 0.95 THEN 'condition.changed' ELSE 'composition.updated'
      END AS type, rare OR lot < 0.8 AS has_child,
      CASE WHEN rare THEN 'rare' WHEN seq < $2::int / 10 AND workspace = 0 THEN 'retired' ELSE 'workspace-' || workspace
      END AS place
    FROM drawn
  )
  INSERT INTO history (tenant_id, seq, hash, time, type, workspace, composition, generation, actor, source,
    target, api_version, kind, namespace, name, uid, changes, facets)
  SELECT $1, seq, encode(sha256(int4send(seq)), 'hex'),
    timestamptz '${START}' + seq::float8 / $2::int * interval '${YEAR_MS / 1000} seconds', type, place,
    CASE WHEN rare THEN 'rare' ELSE 'composition-' || composition END, 1 + seq / 5000,
    CASE WHEN rare THEN 'rare' WHEN type ~ '^(child|composition)' THEN 'actor-' || actor END,
    'https://git.example/shop/commit/' || to_hex(seq / 50),
    CASE WHEN has_child THEN place END, CASE WHEN has_child THEN 'v1' END,
    CASE WHEN rare THEN 'rare' WHEN has_child THEN
      ('{Deployment,ConfigMap,Service,Secret,Role,Ingress,Job,StatefulSet}'::text[])[kind + 1] END,
    CASE WHEN rare THEN 'rare' WHEN has_child THEN 'namespace-' || namespace END,
    CASE WHEN rare THEN 'rare' WHEN has_child THEN 'name-' || name END,
    CASE WHEN has_child THEN md5(name::text)::uuid::text END, changes, coalesce(facets, '{}')
  FROM typed LEFT JOIN edits
    ON edits.edit = CASE WHEN rare THEN ${EDITS.length - 1} WHEN type LIKE 'drift.%' THEN typed.edit END
  ORDER BY seq`;

/** Every history spans the same year. This is the time by which `share` of its entries were written. */
export const timeAt = (share: number): string => new Date(Date.parse(START) + share * YEAR_MS).toISOString();

function editsAsJson(): string {
  return JSON.stringify(
    EDITS.map(([path, manager], edit) => {
      const changes: Change[] = [{ path, change: 'changed', expected: 2, found: 5, manager, operation: 'Update' }];
      return { edit, changes, facets: facetsOf(changes) };
    }),
  );
}

/** Replaces the history of the database's only tenant. */
export async function fillHistory(databaseUrl: string, entries: number): Promise<void> {
  const sql = new Client(databaseUrl);
  await sql.connect();
  try {
    const tenant = (await sql.query('SELECT id FROM tenants')).rows[0].id;
    // Building the indexes afterwards takes a fraction of the time.
    const { rows: indexes } = await sql.query(
      `SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'history' AND indexname <> 'history_pkey'`,
    );
    await sql.query(`SET maintenance_work_mem = '256MB'; SET work_mem = '256MB'; SELECT setseed(0.5)`);
    await sql.query('BEGIN; TRUNCATE history, history_facets, chain_heads');
    for (const { indexname } of indexes) await sql.query(`DROP INDEX ${indexname}`);
    await sql.query(INSERT, [tenant, entries, editsAsJson()]);
    for (const { indexdef } of indexes) await sql.query(indexdef);
    await sql.query(`
      INSERT INTO history_facets SELECT tenant_id, unnest(facets) COLLATE "C", seq FROM history ORDER BY 2, 3;
      INSERT INTO chain_heads SELECT tenant_id, seq, hash, time, 0, repeat('0', 64) FROM history ORDER BY seq DESC LIMIT 1;
      COMMIT`);
    // Otherwise Postgres does both by itself, in the middle of the measurement.
    await sql.query('VACUUM ANALYZE history, history_facets');
    await sql.query('CHECKPOINT');
  } finally {
    await sql.end();
  }
}
