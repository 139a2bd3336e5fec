// Finding what a call names. Whatever is outside the caller's tenant or scope is reported as absent.
import { dottedNameSchema, nameSchema, targetsOf } from '@plumbline/model';
import { findComposition, findWorkspace, readRevision, unknownRevision } from '@plumbline/store';
import type { Composition, Revision, WorkspaceLookup, Woken, View, Workspace } from '@plumbline/store';
import { z } from 'zod';
import { notFound, reaches } from './caller';
import type { Call } from './operation';

export const inTenant = z.strictObject({ tenant: nameSchema });
export const inWorkspace = inTenant.extend({ workspace: dottedNameSchema });
export const inComposition = inWorkspace.extend({ composition: dottedNameSchema });

export interface CompositionName {
  workspace: string;
  composition: string;
}

export const viewOf = ({ tenant, caller }: Call): View => ({ tenantId: tenant.id, scope: caller.scope });
export const lookupOf = (call: Call, workspace: string): WorkspaceLookup => ({ ...viewOf(call), workspace });

export async function workspaceOf({ db, tenant }: Call, name: string): Promise<Workspace> {
  const workspace = await findWorkspace(db, tenant.id, name);
  if (!workspace) throw notFound('workspace');
  return workspace;
}

/** Undefined where the workspace exists and the name is free. */
export async function compositionIfAny(call: Call, names: CompositionName): Promise<Composition | undefined> {
  const found = await findComposition(call.db, lookupOf(call, names.workspace), names.composition);
  if (!found) await workspaceOf(call, names.workspace);
  else if (!found.inScope) throw notFound('composition');
  return found;
}

export async function compositionOf(call: Call, names: CompositionName): Promise<Composition> {
  const found = await compositionIfAny(call, names);
  if (!found) throw notFound('composition');
  return found;
}

/** An earlier revision may have had children in a workspace that the caller does not reach. */
export async function revisionOf(call: Call, compositionId: string, generation: number): Promise<Revision> {
  const revision = await readRevision(call.db, compositionId, generation);
  if (!targetsOf(revision.spec).every((target) => reaches(call.caller, target))) throw unknownRevision(generation);
  return revision;
}

export function enqueue({ queues }: Call, woken: Woken[]): void {
  for (const { workspaceId, id } of woken) queues.enqueue(workspaceId, id);
}
