// Fills a tenant with compositions as a composer would have left them. SQL, since applying as many would take hours.
import { Client } from 'pg';

export const PER_WORKSPACE = 10;
const CHILDREN = 20;
const RECORDS = 3;

const condition = (type: string, status: string): string => `jsonb_build_object('type', '${type}', 'status', ${status},
  'reason', 'Applied', 'message', 'every child is applied', 'observedGeneration', 1, 'lastTransitionTime', now())`;
const isUnless = (unless: string): string => `CASE WHEN ${unless} THEN 'False' ELSE 'True' END`;

/** One in a hundred each is stalled, paused and drifted, and one workspace in fifty is unreachable. */
const statementsFor = (count: number): string => `
  INSERT INTO workspaces (id, tenant_id, name, server, status)
  SELECT gen_random_uuid(), t.id, 'workspace-' || n, 'https://cluster.test',
    jsonb_build_object('conditions', jsonb_build_array(${condition('Reachable', isUnless('n % 50 = 0'))}))
  FROM tenants t, generate_series(1, ${count / PER_WORKSPACE}) n;

  INSERT INTO compositions (id, workspace_id, name, generation, served, child_count, paused_at, pause_reason, status)
  SELECT gen_random_uuid(), id, 'app-' || n, 1, 1, ${CHILDREN}, CASE WHEN n % 100 = 2 THEN now() END, 'repairs',
    jsonb_build_object('observedGeneration', 1, 'conditions', jsonb_build_array(
      ${condition('Applied', isUnless('n % 100 = 1'))}, ${condition('Ready', isUnless('n % 100 = 1'))},
      ${condition('Stalled', isUnless('n % 100 <> 1'))}, ${condition('ComponentDrift', "'False'")}))
  FROM (SELECT id, row_number() OVER () AS n FROM workspaces, generate_series(1, ${PER_WORKSPACE})) numbered;

  INSERT INTO revisions (composition_id, generation, spec, hash, actor, source, cause)
  SELECT id, 1, '', '', 'ci', 'commit ' || left(id::text, 7), 'change' FROM compositions;

  INSERT INTO children (id, composition_id, target_id, api_group, kind, namespace, name, api_version, uid, applied_hash, status)
  SELECT gen_random_uuid(), id, workspace_id, '', 'ConfigMap', name, 'child-' || n, 'v1', gen_random_uuid(), '', '{}'
  FROM compositions, generate_series(1, ${CHILDREN}) n;

  INSERT INTO composition_namespaces (tenant_id, workspace, composition, composition_id, began_at, namespace, generation)
  SELECT w.tenant_id, w.name, c.name, c.id, 0, c.name, 1 FROM compositions c JOIN workspaces w ON w.id = c.workspace_id;

  INSERT INTO drift_records (id, tenant_id, composition_id, child_id, workspace, composition, target, api_version, kind,
    namespace, name, state, changes, facets, detected_at, closed_at)
  SELECT gen_random_uuid(), w.tenant_id, c.id, k.id, w.name, c.name, w.name, 'v1', k.kind, k.namespace, k.name,
    CASE WHEN is_open THEN 'open' ELSE 'reverted' END, '[]',
    ARRAY['manager:tool-' || n % 20, 'path:.', 'path:.data', 'path:.data.setting'],
    now() - n % 720 * interval '1 hour', CASE WHEN NOT is_open THEN now() END
  FROM compositions c JOIN workspaces w ON w.id = c.workspace_id
  JOIN children k ON k.composition_id = c.id AND substr(k.name, 7)::integer <= ${RECORDS},
  LATERAL (SELECT abs(hashtext(c.name || k.name)::bigint) AS n, c.name LIKE '%03' AND k.name = 'child-1' AS is_open) facts;

  INSERT INTO drift_users (record_id, name, key, groups, certain)
  SELECT id, 'user-' || seq % 50, '', '{}', true FROM drift_records;
  ANALYZE`;

export async function fillOverview(databaseUrl: string, count: number): Promise<void> {
  const client = new Client(databaseUrl);
  await client.connect();
  await client.query(statementsFor(count)).finally(() => client.end());
}
