// What the compositions of exported roots say of their consumers. SQL, because it reads within a JSON column.
import type { RootConsumer, RootOwner } from '@plumbline/model';
import type { Database } from '../database';
import { jsonParameter } from '../sql';

/** For a consumer that has another path or endpoint now. That makes no revision. */
export async function storeConsumer(db: Database, id: string, consumer: RootConsumer): Promise<void> {
  const text = `UPDATE compositions SET owner = jsonb_set(owner, '{consumer}', $consumer::jsonb) WHERE id = $id`;
  await db.query(text, { id, consumer: jsonParameter(consumer) });
}

/** Those of `namespaces` that the roots of a provider map to. */
export async function namespacesInUse(db: Database, workspaceId: string, namespaces: string[]): Promise<Set<string>> {
  const rows = await db.query<{ namespace: string }>(
    `SELECT DISTINCT owner #>> '{consumer,targetNamespace}' AS namespace FROM compositions
     WHERE workspace_id = $workspaceId AND owner #>> '{consumer,targetNamespace}' = ANY($namespaces)`,
    { workspaceId, namespaces },
  );
  return new Set(rows.map(({ namespace }) => namespace));
}

/** The children that a blueprint's exported roots have under the provider's name. See `isInConsumer`. */
export function childrenUnderProvider(
  db: Database,
  workspaceId: string,
  blueprint: string,
): Promise<{ owner: RootOwner; apiVersion: string; kind: string; namespace: string }[]> {
  return db.query(
    `SELECT DISTINCT c.owner, k.api_version, k.kind, k.namespace
     FROM compositions c JOIN children k ON k.composition_id = c.id AND k.target_id = c.workspace_id
     WHERE c.workspace_id = $workspaceId AND c.blueprint = $blueprint AND c.owner ? 'consumer' AND k.namespace <> ''`,
    { workspaceId, blueprint },
  );
}
