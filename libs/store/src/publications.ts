import { randomUUID } from 'node:crypto';
import {
  canonicalJson,
  Problem,
  storableText,
  type Condition,
  type PublicationSpec,
  type Actor,
} from '@plumbline/model';
import { checkBlueprintExists } from './blueprints';
import type { Database, Queryable } from './database';
import type { Prisma } from './generated/client';
import { appendHistory } from './history/append';
import { jsonColumn, narrowed } from './json-columns';
import { storeGuardChanges, type PruneGuardChange } from './prune-guards';
import { lockTenant } from './tenants';
import type { Workspace } from './workspaces';

/** What a publication's roots are. None of it can change while it is published. */
export interface RootType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** An object as our last write left it, and the digest of what was written. */
export interface Installed {
  uid?: string;
  generation?: number;
  digest: string;
}

export interface PublicationStatus {
  conditions: Condition[];
  /** A publication has a CRD, or an APIExport with its APIResourceSchema. */
  crd?: Installed;
  export?: Installed;
  schemaUid?: string;
  /** As the watches last showed them. */
  consumers?: number;
  roots?: number;
  /** Where roots were last found, and that neither answer nor are in the export's slice. */
  lostEndpoints?: string[];
  /** The targets that it has ever had as an export, where namespaces of its consumers may be left. */
  everTargets?: string[];
}

export interface Publication extends Actor {
  id: string;
  blueprint: string;
  generation: number;
  spec: PublicationSpec;
  rootType: RootType;
  status: PublicationStatus;
  /** A withdrawn publication has been deleted. Its row stays until the composer has made sure that no finalizer is left. */
  withdrawn: boolean;
  createdAt: Date;
}

interface PublicationChange extends Actor {
  workspace: Workspace;
  blueprint: string;
  /** Gets what is stored, under a lock, and may refuse. */
  check(current: Publication | undefined): void;
}

/** What a new spec means for the roots. */
export interface RootLosses {
  guardChanges: PruneGuardChange[];
  /** What its author has agreed to lose, for the history. */
  confirmed: string[];
}

export const publicationOf = narrowed<Publication, 'spec' | 'rootType' | 'status'>;

/** Finds the compositions that the roots of a publication have made. */
export function rootCompositionsOf(workspaceId: string, blueprint: string): Prisma.CompositionWhereInput {
  return { workspaceId, blueprint, owner: { path: ['type'], equals: 'root' } };
}

export async function listPublications(db: Queryable, workspaceId: string): Promise<Publication[]> {
  return (await db.prisma.publication.findMany({ where: { workspaceId, withdrawn: false } })).map(publicationOf);
}

/** A blueprint's publications, each with the name of its workspace. `workspaces` narrows the list, unless it is null. */
export async function listPublicationsOf(
  db: Queryable,
  tenantId: string,
  blueprint: string,
  workspaces: string[] | null,
): Promise<{ workspace: string; publication: Publication }[]> {
  const rows = await db.prisma.publication.findMany({
    where: { blueprint, withdrawn: false, workspace: { tenantId, ...(workspaces && { name: { in: workspaces } }) } },
    include: { workspace: { select: { name: true } } },
  });
  return rows.map(({ workspace, ...row }) => ({ workspace: workspace.name, publication: publicationOf(row) }));
}

/** The tenant's lock makes the changes of publications take turns, and the workspace's keeps it from being deleted. */
async function lockPublications(tx: Queryable, { tenantId, id }: Workspace): Promise<Publication[]> {
  await lockTenant(tx, tenantId);
  const found = await tx.query('SELECT FROM workspaces WHERE id = $id FOR KEY SHARE', { id });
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

export function hasRootsProblem(blueprint: string, root: string, remedy = 'delete them first'): Problem {
  return new Problem('Conflict', `"${blueprint}" has roots, such as ${root}: ${remedy}`);
}

/** Roots cannot move between a CRD and an export, and each would be left with a finalizer that nobody removes. */
export const BEFORE_SWITCHING = 'delete them before `export` is switched';

async function refuseIfHasRoots(tx: Queryable, workspaceId: string, blueprint: string, remedy?: string): Promise<void> {
  const root = await tx.prisma.composition.findFirst({
    select: { name: true },
    where: rootCompositionsOf(workspaceId, blueprint),
    orderBy: { name: 'asc' },
  });
  if (root) throw hasRootsProblem(blueprint, root.name, remedy);
}

/** An equal spec changes nothing. */
export function writePublication(
  db: Database,
  { workspace, blueprint, actor, actorId, check }: PublicationChange,
  { spec, rootType }: Pick<Publication, 'spec' | 'rootType'>,
  { guardChanges, confirmed }: RootLosses,
): Promise<{ publication: Publication; created: boolean }> {
  return db.transaction(async (tx) => {
    const all = await lockPublications(tx, workspace);
    const current = all.find((one) => one.blueprint === blueprint);
    check(current);
    if (current && canonicalJson(current.spec) === canonicalJson(spec)) return { publication: current, created: false };
    checkRootType(all, blueprint, rootType);
    if (current?.spec.export !== spec.export) await refuseIfHasRoots(tx, workspace.id, blueprint, BEFORE_SWITCHING);
    await checkBlueprintExists(tx, workspace.tenantId, { name: blueprint, version: spec.version });
    const key = { workspaceId: workspace.id, blueprint };
    await tx.prisma.publication.deleteMany({ where: { ...key, withdrawn: true } });
    const publication = await tx.prisma.publication.upsert({
      where: { workspaceId_blueprint: key },
      create: { ...key, id: randomUUID(), spec, rootType: jsonColumn(rootType), actor, actorId },
      update: { generation: { increment: 1 }, spec, actor, actorId },
    });
    await storeGuardChanges(tx, guardChanges);
    const type = current ? 'publication.updated' : 'publication.created';
    const terms = [spec.export && 'exported', spec.defaultTarget && `default target ${spec.defaultTarget}`];
    const subject = [`blueprint ${blueprint}`, `version ${spec.version}`, ...terms].filter(Boolean).join(', ');
    const message = storableText([subject, ...confirmed].join('; '), 2000);
    await appendHistory(tx, workspace.tenantId, [{ type, workspace: workspace.name, actor, actorId, message }]);
    return { publication: publicationOf(publication), created: !current };
  });
}

/** Refuses while a root has a composition: ending the publication would leave its children unguarded. */
export function withdrawPublication(
  db: Database,
  { workspace, blueprint, actor, actorId, check }: PublicationChange,
): Promise<void> {
  return db.transaction(async (tx) => {
    check((await lockPublications(tx, workspace)).find((one) => one.blueprint === blueprint));
    await refuseIfHasRoots(tx, workspace.id, blueprint);
    await tx.prisma.publication.updateMany({
      where: { workspaceId: workspace.id, blueprint },
      data: { withdrawn: true, generation: { increment: 1 } },
    });
    const entry = {
      type: 'publication.deleted' as const,
      workspace: workspace.name,
      actor,
      actorId,
      message: `blueprint ${blueprint}`,
    };
    await appendHistory(tx, workspace.tenantId, [entry]);
  });
}
