// Writes to a consumer, through a permission claim. kcp only imitates an apply there, and that removes no field. So a child
// is created by a POST and changed by a replace, both under the manager whose fields count as those of our apply.
import { predict, type WriteGoal, type WriteSteps } from '@plumbline/drift';
import { createObject, failedWith, getObject, KubeError, replaceObject } from '@plumbline/kube';
import type { Connection, WriteOptions } from '@plumbline/kube';
import { CREATE_MANAGER, EXPORT_LABEL, refOf, type KubeObject } from '@plumbline/model';

export async function createClaimed(
  connection: Connection,
  manifest: KubeObject,
  options: WriteOptions,
): Promise<KubeObject> {
  try {
    return await createObject(connection, manifest, options);
  } catch (error) {
    if (!failedWith(error, 'Conflict') || (await getObject(connection, refOf(manifest)))) throw error;
    const label = `${EXPORT_LABEL}=${manifest.metadata.labels?.[EXPORT_LABEL]}`;
    const cause = `its name is already in use by an object that the permission claim does not reach`;
    throw new KubeError('Forbidden', `${cause}; delete that or, if it was this child, put back the label ${label}`);
  }
}

export async function replaceClaimed(
  connection: Connection,
  { goal, steps, live }: { goal: WriteGoal; steps: WriteSteps; live: KubeObject },
  options: WriteOptions,
): Promise<KubeObject> {
  return replaceObject(connection, await predict(goal, steps, live), { ...options, fieldManager: CREATE_MANAGER });
}
