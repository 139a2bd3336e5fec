import { randomUUID } from 'node:crypto';
import { canonicalJson, Problem, storableText, type Condition, type PublicationSpec } from '@plumbline/model';
import { checkBlueprintExists } from './composition-writes';
import type { Database } from './database';
import { appendHistory } from './history/append';
import { storeForesights, type Foresight } from './prune-guards';
import type { Sql } from './sql';
import { lockTenant } from './tenants';
import type { Workspace } from './workspaces';

/** What a publication's roots are. None of it can change while it is published. */
export interface RootType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface PublicationStatus {
  conditions: Condition[];
  /** The CRD as our last apply left it, and the digest of what was applied. */
  crd?: { uid?: string; generation?: number; digest: string };
}

export interface Publication {
  id: string;
  blueprint: string;
  generation: number;
  spec: PublicationSpec;
  rootType: RootType;
  actor: string;
  status: PublicationStatus;
  /** It is deleted, and lasts only until its composer has made sure that no finalizer is left. */
  withdrawn: boolean;
  createdAt: Date;
}

interface PublicationChange {
  workspace: Workspace;
  blueprint: string;
  actor: string;
  /** Gets what is stored, under a lock, and may refuse. */
  check(current: Publication | undefined): void;
}

/** What a new spec means for the roots. */
export interface RootLosses {
  foresights: Foresight[];
  /** What its author has agreed to lose, for the history. */
  confirmed: string[];
}

export function listPublications(sql: Sql, workspaceId: string): Promise<Publication[]> {
  return sql.query('SELECT * FROM publications WHERE workspace_id = $1 AND NOT withdrawn', [workspaceId]);
}

async function lockPublications(tx: Sql, { tenantId, id }: Workspace): Promise<Publication[]> {
  await lockTenant(tx, tenantId);
  const found = await tx.query('SELECT FROM workspaces WHERE id = $1 FOR KEY SHARE', [id]);
  if (!found.length) throw new Problem('NotFound', 'there is no such workspace');
  return listPublications(tx, id);
}

export function checkRootType(all: Publication[], blueprint: string, rootType: RootType): void {
  for (const other of all) {
    const { kind, apiVersion } = other.rootType;
    if (other.blueprint === blueprint && canonicalJson(other.rootType) !== canonicalJson(rootType)) {
      const detail = `it is published as ${kind} in ${apiVersion}, and this version has another kind, API version or scope`;
      throw new Problem('Conflict', `${detail}: delete the publication first`);
    }
    // The compositions of roots are named by their kind alone.
    if (other.blueprint !== blueprint && kind.toLowerCase() === rootType.kind.toLowerCase())
      throw new Problem('Conflict', `blueprint "${other.blueprint}" already publishes the kind ${kind} here`);
  }
}

/** An equal spec changes nothing. */
export function writePublication(
  db: Database,
  { workspace, blueprint, actor, check }: PublicationChange,
  { spec, rootType }: Pick<Publication, 'spec' | 'rootType'>,
  { foresights, confirmed }: RootLosses,
): Promise<{ publication: Publication; created: boolean }> {
  return db.transaction(async (tx) => {
    const all = await lockPublications(tx, workspace);
    const current = all.find((one) => one.blueprint === blueprint);
    check(current);
    if (current && canonicalJson(current.spec) === canonicalJson(spec)) return { publication: current, created: false };
    checkRootType(all, blueprint, rootType);
    await checkBlueprintExists(tx, workspace.tenantId, { name: blueprint, version: spec.version });
    await tx.query('DELETE FROM publications WHERE workspace_id = $1 AND blueprint = $2 AND withdrawn', [
      workspace.id,
      blueprint,
    ]);
    const [publication] = await tx.query<Publication>(
      `INSERT INTO publications AS p (id, workspace_id, blueprint, spec, root_type, actor) VALUES ($1, $2, $3, $4, $5, $6)
       ON CONFLICT (workspace_id, blueprint) DO UPDATE SET generation = p.generation + 1, spec = $4, actor = $6 RETURNING *`,
      [randomUUID(), workspace.id, blueprint, spec, rootType, actor],
    );
    await storeForesights(tx, foresights);
    const type = current ? 'publication.updated' : 'publication.created';
    const message = storableText([`blueprint ${blueprint}, version ${spec.version}`, ...confirmed].join('; '), 2000);
    await appendHistory(tx, workspace.tenantId, [{ type, workspace: workspace.name, actor, message }]);
    return { publication: publication!, created: !current };
  });
}

/** Refuses while a root has a composition: ending the publication would leave its children unguarded. */
export function withdrawPublication(
  db: Database,
  { workspace, blueprint, actor, check }: PublicationChange,
): Promise<void> {
  return db.transaction(async (tx) => {
    check((await lockPublications(tx, workspace)).find((one) => one.blueprint === blueprint));
    const [root] = await tx.query<{ name: string }>(
      `SELECT name FROM compositions WHERE workspace_id = $1 AND blueprint = $2 AND owner ->> 'type' = 'root' ORDER BY name LIMIT 1`,
      [workspace.id, blueprint],
    );
    if (root) throw new Problem('Conflict', `"${blueprint}" has roots, such as ${root.name}: delete them first`);
    await tx.query(
      'UPDATE publications SET withdrawn = true, generation = generation + 1 WHERE workspace_id = $1 AND blueprint = $2',
      [workspace.id, blueprint],
    );
    const entry = {
      type: 'publication.deleted' as const,
      workspace: workspace.name,
      actor,
      message: `blueprint ${blueprint}`,
    };
    await appendHistory(tx, workspace.tenantId, [entry]);
  });
}
