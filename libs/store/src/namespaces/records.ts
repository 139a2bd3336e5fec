// Keeps the namespaces that each composition lies in. A revision adds those that its spec tells, and its render the rest,
// before any child is stored. A namespace is left only once nothing remains in it.
import { consumerOf, kindsOfUnknownScope, namespacesOf, NO_NAMESPACE, reachesNamespace } from '@plumbline/model';
import type { Scope, Spec, SpecOwner } from '@plumbline/model';
import type { Database, Queryable } from '../database';
import { NOT_KNOWN } from '../views';
import { HAS_REMAINS } from './visibility';

/** One revision of a composition. */
export interface Declaration {
  tenantId: string;
  workspace: string;
  composition: string;
  compositionId: string;
  generation: number;
}

const OF_NAME = '(tenant_id, workspace, composition) = ($tenantId, $workspace, $composition)';
const OF_COMPOSITION = `${OF_NAME} AND composition_id = $compositionId`;

const headOf = (tenantId: string): string =>
  `coalesce((SELECT seq FROM chain_heads h WHERE h.tenant_id = ${tenantId}), 0)`;

async function declare(tx: Queryable, declaration: Declaration, namespaces: string[]): Promise<void> {
  await tx.query(
    `INSERT INTO composition_namespaces AS n (tenant_id, workspace, composition, composition_id, began_at, namespace, generation)
     SELECT $tenantId, $workspace, $composition, $compositionId,
       coalesce((SELECT min(began_at) FROM composition_namespaces WHERE ${OF_COMPOSITION}), ${headOf('$tenantId')}),
       unnest($namespaces::text[]), $generation
     ON CONFLICT (tenant_id, workspace, composition, composition_id, namespace) DO UPDATE
     SET generation = greatest(n.generation, excluded.generation), is_declared = true, left_at = NULL`,
    { ...declaration, namespaces: [...new Set(namespaces)] },
  );
}

/** What the history has under this name so far is about earlier compositions, and what follows is not. */
async function begin(tx: Queryable, declaration: Declaration): Promise<void> {
  const text = `UPDATE composition_namespaces SET ended_at = ${headOf('$tenantId')} WHERE ${OF_NAME} AND ended_at IS NULL`;
  await tx.query(text, { ...declaration });
}

/** No render will tell of a revision that another has overtaken, so it counts as one with cluster-scoped objects. */
async function settleOvertaken(tx: Queryable, declaration: Declaration): Promise<void> {
  const [overtaken] = await tx.query<{ generation: number }>(
    `DELETE FROM composition_namespaces WHERE ${OF_COMPOSITION} AND namespace = $notKnown RETURNING generation`,
    { ...declaration, notKnown: NOT_KNOWN },
  );
  if (overtaken) await declare(tx, { ...declaration, ...overtaken }, [NO_NAMESPACE]);
}

/** A kind is known to be namespaced if it is one of Kubernetes' own that are, or if a child of it has a namespace. */
async function mayHaveClusterScoped(tx: Queryable, compositionId: string, { manifests = [] }: Spec): Promise<boolean> {
  const kinds = kindsOfUnknownScope(manifests);
  if (!kinds.length) return false;
  const unknown = await tx.query(
    `SELECT unnest($kinds::text[]) EXCEPT
     SELECT concat_ws('.', kind, nullif(api_group, '')) FROM children WHERE composition_id = $compositionId AND namespace <> ''`,
    { kinds: kinds.map((kind) => kind.replaceAll('\0', '')), compositionId },
  );
  return unknown.length > 0;
}

/** Of a new composition that has no manifests to tell. Its author must see it, even if all its objects are held back. */
function presumedNamespaces(spec: Spec, scope: Scope): string[] {
  if (!scope.namespaces) return spec.blueprint ? [NOT_KNOWN] : [spec.namespace];
  return reachesNamespace(scope, spec.namespace) ? [spec.namespace] : scope.namespaces;
}

/** Call it in the transaction that stores the revision, with the composition locked, and before its history entry. */
export async function recordSpecNamespaces(
  tx: Queryable,
  declaration: Declaration,
  { spec, scope, owner }: { spec: Spec; scope: Scope; owner?: SpecOwner },
): Promise<void> {
  const isNew = declaration.generation === 1;
  await (isNew ? begin : settleOvertaken)(tx, declaration);
  const named = namespacesOf(spec.manifests ?? [], spec);
  const namespaces = named.length || !isNew ? named : presumedNamespaces(spec, scope);
  // Under a limit, a cluster-scoped object is held back, and so is no child.
  const isInDoubt = !scope.namespaces && (await mayHaveClusterScoped(tx, declaration.compositionId, spec));
  // A consumer's namespaces are not those of the provider, under which its children are stored.
  const beyond = [...(isInDoubt ? [NOT_KNOWN] : []), ...(consumerOf(owner) ? [NO_NAMESPACE] : [])];
  await declare(tx, declaration, [...namespaces, ...beyond]);
}

export interface RenderedNamespaces {
  /** Those of its children and hooks. */
  namespaces: string[];
  /** For each of its objects, a workspace has said whether the kind is namespaced. */
  knowsScopes: boolean;
  /** No object is missing, so the revision has none in any other namespace. */
  isWhole: boolean;
}

/** Most renders find what the spec has told, and write nothing. */
export async function recordRenderedNamespaces(
  db: Database,
  declaration: Declaration,
  { namespaces, knowsScopes, isWhole }: RenderedNamespaces,
): Promise<void> {
  if (!namespaces.length) return;
  const { generation } = declaration;
  const rows = await db.prepared<{ namespace: string; generation: number }>(
    'declared-namespaces',
    `SELECT namespace, generation FROM composition_namespaces WHERE ${OF_COMPOSITION} AND is_declared`,
    { ...declaration },
  );
  const current = new Set(rows.flatMap((row) => (row.generation >= generation ? row.namespace : [])));
  const added = namespaces.filter((namespace) => !current.has(namespace));
  const endsDoubt = knowsScopes && current.has(NOT_KNOWN);
  if (!added.length && !endsDoubt && !(isWhole && rows.length > current.size)) return;

  await db.transaction(async (tx) => {
    const values = { ...declaration, notKnown: NOT_KNOWN };
    // The lock keeps out a new revision.
    const locked = await tx.query('SELECT FROM compositions WHERE id = $compositionId FOR NO KEY UPDATE', values);
    if (!locked.length) return;
    await declare(tx, declaration, added);
    const ofDoubt = `${OF_COMPOSITION} AND namespace = $notKnown AND generation = $generation`;
    if (endsDoubt) await tx.query(`DELETE FROM composition_namespaces WHERE ${ofDoubt}`, values);
    const ofEarlier = `${OF_COMPOSITION} AND is_declared AND generation < $generation`;
    if (isWhole) await tx.query(`UPDATE composition_namespaces SET is_declared = false WHERE ${ofEarlier}`, values);
  });
}

/** Notes for each namespace that has been left where the history stood. Its later entries are for narrower callers too. */
export async function closeLeftNamespaces(db: Database): Promise<void> {
  await db.prepared(
    'close-left-namespaces',
    `UPDATE composition_namespaces closed SET left_at = ${headOf('closed.tenant_id')} WHERE ctid = ANY(ARRAY(
       SELECT ctid FROM composition_namespaces n WHERE NOT is_declared AND left_at IS NULL AND NOT ${HAS_REMAINS}
       LIMIT 2000 FOR UPDATE SKIP LOCKED
     ))`,
    {},
  );
}

/** The history keeps a workspace's old name, so the rows stay under that too. */
export async function copyNamespacesOfWorkspace(tx: Queryable, id: string, newName: string): Promise<void> {
  await tx.query(
    `INSERT INTO composition_namespaces
     SELECT n.tenant_id, $newName, composition, composition_id, began_at, ended_at, namespace, generation, is_declared, left_at
     FROM composition_namespaces n JOIN workspaces w ON (w.tenant_id, w.name) = (n.tenant_id, n.workspace) WHERE w.id = $id
     ON CONFLICT DO NOTHING`,
    { id, newName },
  );
}
