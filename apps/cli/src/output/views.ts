// The columns of each thing that `get` lists.
import type { Rights } from '@plumbline/model';
import type * as reply from '../api/replies';
import { childName, conditionOf, shortId, verdictOf } from './cells';
import type { Row } from './print';

const age = (createdAt: string): Row => ({ age: new Date(createdAt) });
const labelText = (labels: Record<string, string>): string | undefined =>
  Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',') || undefined;

export function tenantRow({ name, limits, createdAt }: reply.Tenant): Row {
  const { workspaces, children, requestsPerSecond } = limits;
  return {
    name,
    'max workspaces': workspaces,
    'max children': children,
    'max rate': requestsPerSecond,
    ...age(createdAt),
  };
}

export function tokenRow({ name, role, workspaces, namespaces, expiresAt, createdAt }: reply.Token): Row {
  const reached = workspaces?.join(',') ?? '*';
  return { name, role, workspaces: reached, expires: expiresAt, ...age(createdAt), namespaces: namespaces?.join(',') };
}

/** `*` would be a limit that leaves out cluster-scoped objects, so no limit of namespaces is an empty cell. */
function rightsRow({ role, workspaces, namespaces }: Rights): Row {
  return { role, workspaces: workspaces?.join(',') ?? '*', namespaces: namespaces?.join(',') };
}

export function grantRow(grant: reply.Grant): Row {
  const { name, issuer = '(people)', expiresAt, createdAt } = grant;
  const match = Object.entries(grant.match).map(([claim, globs]) => `${claim}=${[globs].flat().join('|')}`);
  return { name, issuer, match: match.join(','), ...rightsRow(grant), expires: expiresAt, ...age(createdAt) };
}

export function filterText({ filter = { attention: true } }: reply.Subscription): string {
  const parts = Object.entries(filter).flatMap(([name, values]) => {
    if (Array.isArray(values)) return `${name}=${values.join('|')}`;
    return values ? name : [];
  });
  return parts.join(',') || '*';
}

export function subscriptionRow(subscription: reply.Subscription): Row {
  const { name, format, url, createdAt, status } = subscription;
  const { state, deliveredSeq, skipped, lastError } = status;
  const filter = filterText(subscription);
  return { name, state, format, url, filter, delivered: deliveredSeq, skipped, ...age(createdAt), error: lastError };
}

/** The admin token has no entry of access, and nor has a person whom no grant matches. */
export function accessRow({ name, admin, expiresAt }: reply.Whoami, access?: reply.Whoami['access'][number]): Row {
  const without = admin ? { tenant: '*', role: 'admin', workspaces: '*' } : { tenant: undefined, role: undefined };
  return { name, ...(access ? { tenant: access.tenant, ...rightsRow(access) } : without), expires: expiresAt };
}

export function workspaceRow(workspace: reply.Workspace): Row {
  const { name, server, path, labels, status, createdAt } = workspace;
  return {
    name,
    reachable: verdictOf(conditionOf(workspace, 'Reachable')),
    paused: conditionOf(workspace, 'Paused')?.status,
    server: path ? `${server} ${path}` : server,
    expires: status.credentialExpiresAt,
    labels: labelText(labels),
    ...age(createdAt),
  };
}

export function compositionRow(composition: reply.Composition): Row {
  const { name, generation, mode, childCount, deletion, createdAt } = composition;
  const ready = conditionOf(composition, 'Ready');
  // What an earlier generation achieved says nothing of this one.
  const readiness = ready?.observedGeneration === generation ? verdictOf(ready) : 'False (Progressing)';
  return {
    ...{ name, generation, mode, children: childCount },
    ready: deletion ? 'False (Deleting)' : readiness,
    drift: conditionOf(composition, 'ComponentDrift')?.reason,
    paused: conditionOf(composition, 'Paused')?.status,
    ...age(createdAt),
  };
}

export function overviewRow(composition: reply.CompositionOverview): Row {
  const { workspace, health, source } = composition;
  return { workspace, ...compositionRow(composition), health, source };
}

export function summaryRows({ compositions, workspaces, openDrift }: reply.Summary): Row[] {
  const rowsOf = (what: string, counts: Record<string, number>): Row[] =>
    Object.entries(counts).map(([state, count]) => ({ what, state, count }));
  return [
    ...rowsOf('compositions', compositions),
    ...rowsOf('workspaces', workspaces),
    ...rowsOf('drift', { open: openDrift }),
  ];
}

export function childRow(child: reply.Child, home?: string): Row {
  const { state, ready, drift, heldUntil, warnings = [] } = child;
  const notes = [child.message, heldUntil && `held until ${heldUntil}`, ...warnings.map((text) => `warning: ${text}`)];
  const message = notes.filter(Boolean).join('; ') || undefined;
  return {
    child: (child.inConsumer ? 'consumer:' : '') + childName(child, home),
    state,
    ready: ready ? 'True' : 'False',
    drift: drift && shortId(drift),
    message,
  };
}

export function hookRow(run: reply.HookRun, home?: string): Row {
  const { generation, event, phase, state, startedAt, message } = run;
  return { hook: childName(run, home), generation, event, phase, state, ...age(startedAt), message };
}

export function revisionRow({ generation, actor, source, cause, createdAt }: reply.Revision): Row {
  return { generation, ...age(createdAt), actor, source, cause };
}

export function blueprintRow({ name, version, actor, createdAt }: reply.Blueprint): Row {
  return { name, version, actor, ...age(createdAt) };
}

export function publicationRow(publication: reply.Publication): Row {
  const { blueprint, version, kind, targets, createdAt, status } = publication;
  const ready = verdictOf(conditionOf(publication, 'Ready'));
  const counts = { roots: status.roots, consumers: publication.export ? status.consumers : undefined };
  return { blueprint, version, kind, ready, targets: targets?.join(',') || undefined, ...age(createdAt), ...counts };
}

export function fleetRow({ name, generation, status, createdAt }: reply.Fleet): Row {
  const { state, members, unmatched } = status;
  const ready = `${members.filter((member) => member.state === 'ready').length} of ${members.length - unmatched.length}`;
  return { name, generation, state, ready, unmatched: unmatched.length, ...age(createdAt) };
}
