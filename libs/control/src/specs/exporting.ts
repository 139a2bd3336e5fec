// What an export asks of its workspace and its blueprint, and what it tells of its consumers.
import { claimedKindsOf, type Blueprint } from '@plumbline/blueprint';
import { apiBindingOf, type ApiBinding } from '@plumbline/kube';
import { consumerOf, definitionNameOf, invalid, pathIn, type PublicationSpec } from '@plumbline/model';
import { forEachRoot, loadBlueprint, readLogicalCluster } from '@plumbline/planner';
import { BEFORE_SWITCHING, hasRootsProblem, listPublications } from '@plumbline/store';
import type { Composition, Publication, Workspace } from '@plumbline/store';
import type { Call } from '../operation';

async function providerOf(call: Call, { id, name }: Workspace): Promise<string> {
  const cluster = await readLogicalCluster(call, id);
  if (cluster) return cluster;
  throw invalid('.export', `"${name}" is no workspace of kcp, or its credential may not get its LogicalCluster`);
}

/** The store refuses a switch too, but knows only of the roots that have a composition. */
async function checkSwitch(
  call: Call,
  workspace: Workspace,
  { blueprint, rootType, spec }: Publication,
): Promise<void> {
  const where = { workspaceId: workspace.id, rootType, isExport: spec.export === true };
  await forEachRoot(call, where, (_, name) => {
    throw hasRootsProblem(blueprint, name, BEFORE_SWITCHING);
  });
}

/** Only a switch needs the workspace to answer. */
export async function checkExport(
  call: Call,
  workspace: Workspace,
  { current, spec, blueprint }: { current?: Publication; spec: PublicationSpec; blueprint: Blueprint },
): Promise<void> {
  if (spec.export) claimedKindsOf(blueprint);
  if (spec.export === current?.spec.export) return;
  if (spec.export) await providerOf(call, workspace);
  if (current) await checkSwitch(call, workspace, current);
}

/** Nothing can prove such a root gone, so a user may delete its composition. If it turns up after all, it gets a new one. */
export async function isAtLostEndpoint(call: Call, { owner, workspaceId }: Composition): Promise<boolean> {
  const consumer = consumerOf(owner);
  if (!consumer) return false;
  const all = await listPublications(call.db, workspaceId);
  const publication = all.find(({ rootType }) => definitionNameOf(rootType) === consumer.export.name);
  return publication?.status.lostEndpoints?.includes(consumer.endpoint) ?? false;
}

export async function bindingFor(call: Call, workspace: Workspace, publication: Publication): Promise<ApiBinding> {
  const { blueprint: name, spec, rootType } = publication;
  const blueprint = await loadBlueprint(call.db, call.tenant.id, { name, version: spec.version });
  const provider = workspace.identity?.id ?? (await providerOf(call, workspace));
  const path = workspace.path ?? pathIn(workspace.server) ?? provider;
  return apiBindingOf({ provider, name: definitionNameOf(rootType) }, path, claimedKindsOf(blueprint));
}
