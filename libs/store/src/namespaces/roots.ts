// What a limit needs to know of roots.
import { groupKindOf, groupOf, type ObjectRef, type Scope } from '@plumbline/model';
import type { Database } from '../database';

/** The kinds that a tenant has published in any workspace, each as `Kind.group`. */
export async function readRootKinds(db: Database, tenantId: string): Promise<Set<string>> {
  const types = await db.query<Pick<ObjectRef, 'apiVersion' | 'kind'>>(
    `SELECT DISTINCT root_type ->> 'apiVersion' AS api_version, root_type ->> 'kind' AS kind
     FROM publications p JOIN workspaces w ON w.id = p.workspace_id WHERE w.tenant_id = $tenantId`,
    { tenantId },
  );
  return new Set(types.map(groupKindOf));
}

/** The limit of the composition that has an object as its child, or is creating it. `mark` is the id that its label names. */
export async function limitOfHolder(
  db: Database,
  { apiVersion, kind, namespace = '', name }: ObjectRef,
  { uid, mark }: { uid?: string; mark?: string },
): Promise<Scope['namespaces']> {
  const [holder] = await db.prepared<Pick<Scope, 'namespaces'>>(
    'limit-of-holder',
    `SELECT r.namespaces FROM children k JOIN compositions c ON c.id = k.composition_id
     JOIN revisions r ON (r.composition_id, r.generation) = (c.id, c.generation)
     WHERE k.name = $name AND k.kind = $kind AND k.namespace = $namespace AND k.api_group = $apiGroup
       AND r.namespaces IS NOT NULL AND (k.uid = $uid OR (k.composition_id = $mark AND k.intent IS NOT NULL))
     LIMIT 1`,
    { name, kind, namespace, apiGroup: groupOf(apiVersion), uid, mark },
  );
  return holder?.namespaces ?? null;
}
