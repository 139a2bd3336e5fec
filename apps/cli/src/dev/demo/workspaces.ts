// The workspaces of the demo's fleet. All are the sandbox's one cluster.
import type { Labels } from '@plumbline/model';
import type { Workspace } from '../../api/replies';
import type { DevInfo } from '../env-file';
import { call, createIfAbsent, find, TENANT } from '../rest';
import type { Filling } from './filling';

const WORKSPACES: Record<string, Labels> = {
  staging: { environment: 'staging' },
  'prod-eu': { environment: 'prod-eu', region: 'eu' },
  'prod-us': { environment: 'prod-us', region: 'us' },
};

export async function registerWorkspaces(filling: Filling): Promise<void> {
  const kubeconfig = filling.cluster.serviceKubeconfig;
  for (const [name, labels] of Object.entries(WORKSPACES)) {
    const path = `${TENANT}/workspaces/${name}`;
    await filling.once(`the workspace ${name}`, () => createIfAbsent(filling.info, path, { kubeconfig, labels }));
  }
}

/** Where the API server has had to take another port, those that still name its old address follow it. */
export async function moveWorkspaces(info: DevInfo, oldServer: string, kubeconfig: string): Promise<void> {
  for (const name of Object.keys(WORKSPACES)) {
    const path = `${TENANT}/workspaces/${name}`;
    if ((await find<Workspace>(info, path))?.server === oldServer) await call(info, 'PATCH', path, { kubeconfig });
  }
}
