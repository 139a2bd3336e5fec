// The service under `dev`: a child process, with the sandbox's cluster as its first workspace.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Process, type Cluster } from '@plumbline/sandbox';
import type { Workspace } from '../api/replies';
import { moveWorkspaces } from './demo/workspaces';
import { DEV_WORKSPACE, type DevInfo } from './env-file';
import { call, createIfAbsent, find, send, TENANT, WORKSPACE } from './rest';

export function spawnService({ env }: DevInfo): Process {
  // The developer's PGSSLMODE and its like are meant for another Postgres than the sandbox's.
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^PG[A-Z]/.test(name)));
  return new Process(process.execPath, [join(__dirname, 'server.js'), 'serve'], { env: { ...inherited, ...env } });
}

const FEED_TOKEN = 'sandbox-audit';

/** Waits for the service, and creates the tenant and the workspace. Where they exist, their limits and labels stay. */
export async function prepareService(service: Process, info: DevInfo, cluster: Cluster): Promise<void> {
  await service.ready(async () => (await fetch(`${info.url}/readyz`)).ok, 'The service');
  await createIfAbsent(info, TENANT, {});
  const kubeconfig = cluster.serviceKubeconfig;
  const known = await find<Workspace>(info, WORKSPACE);
  if (known && known.server !== cluster.access.server) await moveWorkspaces(info, known.server, kubeconfig);
  await call(info, known ? 'PATCH' : 'PUT', WORKSPACE, { kubeconfig });
}

/** Where the sandbox's audit events go, with a reporter's token. That of the last start is used while it lives. */
export async function auditDestination(info: DevInfo, tokenFile: string): Promise<{ url: string; token: string }> {
  const path = `${WORKSPACE}/audit-events`;
  const url = info.url + path;
  const kept = existsSync(tokenFile) ? readFileSync(tokenFile, 'utf8') : undefined;
  if (kept && (await send({ ...info, token: kept }, 'POST', path, { items: [] })).ok) return { url, token: kept };

  const { items } = await call<{ items: { id: string; name: string }[] }>(
    info,
    'GET',
    `${TENANT}/tokens?pageSize=1000`,
  );
  const lost = items.find(({ name }) => name === FEED_TOKEN);
  if (lost) await call(info, 'DELETE', `${TENANT}/tokens/${lost.id}`);
  const draft = { name: FEED_TOKEN, role: 'reporter', workspaces: [DEV_WORKSPACE] };
  const { token } = await call<{ token: string }>(info, 'POST', `${TENANT}/tokens`, draft);
  writeFileSync(tokenFile, token, { mode: 0o600 });
  return { url, token };
}
