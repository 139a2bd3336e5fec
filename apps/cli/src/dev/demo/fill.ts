// `dev --demo`: fills the tenant as its users would, through the REST API and the Kubernetes API.
import { messageOf } from '@plumbline/model';
import type { Cluster } from '@plumbline/sandbox';
import type { DevInfo } from '../env-file';
import { APPLICATIONS, deploy } from './applications';
import { editByHand } from './edits';
import { Filling } from './filling';
import { rollOutFleet } from './fleet';
import { publishSite } from './site';
import { registerWorkspaces } from './workspaces';

export async function fillDemo(dir: string, info: DevInfo, cluster: Cluster, stopping: AbortSignal): Promise<void> {
  try {
    const filling = new Filling(dir, info, cluster, stopping);
    await Promise.all([
      ...APPLICATIONS.map((one) => deploy(filling, one).then(() => editByHand(filling, one))),
      registerWorkspaces(filling).then(() => rollOutFleet(filling)),
      publishSite(filling),
    ]);
  } catch (error) {
    const advice = 'Start again with --demo to go on from there, without it to look around, or with a new --dir.';
    throw new Error(`The demo could not be filled in: ${messageOf(error)}\n${advice}`, { cause: error });
  }
}
