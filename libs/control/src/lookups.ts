// Finding what a call names. Whatever is outside the caller's tenant or scope is reported as absent.
import {
  Denial,
  dottedNameSchema,
  isWithin,
  nameSchema,
  namespacesOf,
  Problem,
  reachesNamespace,
  reachesWorkspace,
} from '@plumbline/model';
import { targetsOf, type Scope, type Spec } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { notFound, type Access } from './access/caller';
import type { Call } from './operation';

export const inTenant = z.strictObject({ tenant: nameSchema });
export const inWorkspace = inTenant.extend({ workspace: dottedNameSchema });
export const inComposition = inWorkspace.extend({ composition: dottedNameSchema });

export interface CompositionName {
  workspace: string;
  composition: string;
}

/** What the call's one access reaches. A write goes by this, and a list by `call.view`. */
export const ownViewOf = ({ tenant, access }: Call): store.View => ({ tenantId: tenant.id, scopes: [access.scope] });

/** For a thing that none of the caller's accesses reaches. */
export function absent({ attempts }: Call, what: string): Problem {
  attempts.giveUp();
  return notFound(what);
}

/** Throws where an access that is `suitable` and has yet to be tried reaches all that the call's does, and more. */
export function preferWider({ access, attempts }: Call, suitable: (other: Access) => boolean = () => true): void {
  const isWider = (other: Access): boolean =>
    suitable(other) && isWithin(access.scope, other.scope) && !isWithin(other.scope, access.scope);
  if (!attempts.hasUntried(isWider)) return;
  attempts.keepOnly(isWider);
  throw notFound('composition');
}

export async function workspaceOf(call: Call, name: string): Promise<store.Workspace> {
  const workspace = await store.findWorkspace(call.db, call.tenant.id, name);
  if (!workspace) throw absent(call, 'workspace');
  return workspace;
}

/** Those of the names that the tenant has no workspace of, whatever the caller reaches. */
export async function missingWorkspaces({ db, tenant }: Call, names: string[]): Promise<string[]> {
  const known = await store.listWorkspaces(db, tenant.id, names, { limit: names.length });
  return names.filter((name) => !known.some((workspace) => workspace.name === name));
}

/**
 * For a thing that the call's access does not reach. Throws where another of the caller's does: a denial where that one
 * may still make the call, and a 403 where it may only read.
 */
export async function checkNoneSees(
  call: Call,
  what: string,
  isIn: (view: store.View) => Promise<boolean>,
): Promise<void> {
  const { view, accesses, attempts } = call;
  if (call.caller.accesses.length === 1 || !(await isIn(view))) return;
  const reachesAny = (scopes: Scope[]): Promise<boolean> => isIn({ ...view, scopes });
  await attempts.skipToFirst(reachesAny);
  if (await reachesAny(accesses.map(({ scope }) => scope))) throw notFound(what);
  throw new Problem(
    'Forbidden',
    `the caller may read this ${what}, but its role ${call.access.role} does not reach it`,
  );
}

/** Undefined where the workspace exists and the name is free. `taken` is for one that lies beyond the caller's namespaces. */
export async function compositionIfAny(
  call: Call,
  { workspace, composition }: CompositionName,
): Promise<store.Composition | 'taken' | undefined> {
  const { db, tenant, access } = call;
  const found = await store.findComposition(db, { tenantId: tenant.id, workspace, scope: access.scope }, composition);
  if (!found) await workspaceOf(call, workspace);
  if (!found || found.inScope) return found;
  const isIn = (view: store.View): Promise<boolean> => store.isVisible(db, view, found);
  await checkNoneSees(call, 'composition', isIn);
  if (await isIn({ tenantId: tenant.id, scopes: [{ ...access.scope, namespaces: null }] })) return 'taken';
  throw notFound('composition');
}

export async function compositionOf(call: Call, names: CompositionName): Promise<store.Composition> {
  const found = await compositionIfAny(call, names);
  if (!found || found === 'taken') throw absent(call, 'composition');
  return found;
}

/** The workspaces and the namespaces that a spec names. */
export interface Places {
  targets: string[];
  namespaces: string[];
}

export const placesOf = (spec: Spec): Places => ({
  targets: targetsOf(spec),
  namespaces: namespacesOf(spec.manifests ?? [], spec),
});

export function reachesAll(scope: Scope, { targets, namespaces }: Places): boolean {
  return (
    targets.every((one) => reachesWorkspace(scope, one)) && namespaces.every((one) => reachesNamespace(scope, one))
  );
}

/** An earlier revision may have had children where the caller does not reach. */
export async function checkSeesRevision(
  call: Call,
  composition: store.Composition,
  generation: number,
  places: Places,
): Promise<void> {
  const isInScope =
    reachesAll(call.access.scope, places) &&
    generation > (await store.lastGenerationOutside(call.db, ownViewOf(call), composition));
  if (!isInScope) throw new Denial(store.unknownRevision(generation));
}

export async function revisionOf(
  call: Call,
  composition: store.Composition,
  generation: number,
): Promise<store.Revision> {
  const revision = await store.readRevision(call.db, composition.id, generation);
  await checkSeesRevision(call, composition, generation, placesOf(revision.spec));
  return revision;
}

export function enqueue({ queues }: Call, woken: store.Woken[]): void {
  for (const { workspaceId, id } of woken) queues.enqueue(workspaceId, id);
}
