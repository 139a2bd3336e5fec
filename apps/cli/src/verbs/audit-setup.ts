// `workspace audit-setup`: what a cluster needs so that its edits get their users' names.
import type { Command } from 'commander';
import { markingManifests } from '@plumbline/audit';
import type { Workspace } from '../api/replies';
import { documentOf } from '../output/print';
import { note, write } from '../output/terminal';
import { openSession } from '../session';

function instructions({ name, status }: Workspace, url: string): string {
  const feed = status.lastAuditEventAt ? `Events last came at ${status.lastAuditEventAt}.` : 'No event has come yet.';
  return `1. Apply these manifests to the cluster of ${name}, with kubectl. They refuse nothing, and only mark audit events.
2. Make a token for the feed: plumbline token create ${name.replaceAll('.', '-').slice(0, 57).replace(/-+$/, '')}-audit --role reporter --only ${name}
3. Have the cluster audit update, patch, delete and deletecollection, at the level Metadata or above.
4. POST the events with that token, as JSON or as application/x-ndjson, to
     ${url}
   A log shipper can, and so can the API server: give --audit-webhook-config-file a kubeconfig with this address as its
   server, and set --audit-webhook-batch-max-wait=1s. It sends the token only over HTTPS.
${feed} docs/guides/audit.md has the files for a self-managed cluster, EKS and kcp.`;
}

export async function auditSetup(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const route = session.workspace(name);
  const workspace = await session.api.send<Workspace>('GET', route);
  const items = markingManifests();
  if (session.output === 'json') await write(await documentOf({ apiVersion: 'v1', kind: 'List', items }, 'json'));
  else for (const item of items) await write(`---\n${await documentOf(item, 'yaml')}`);
  instructions(workspace, session.api.urlOf(`${route}/audit-events`).href)
    .split('\n')
    .forEach((line) => note(line));
}
