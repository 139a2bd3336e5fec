// An export's APIResourceSchema. It cannot be edited, so to guard it is to put it back once it is deleted or replaced.
import { createObject, deleteObject, dryRunReplace, failedWith, type Connection } from '@plumbline/kube';
import { no, type ConditionState, type KubeObject } from '@plumbline/model';
import { PAUSED } from './definition';
import { permitted, type Publishing } from './publishing';

/** The server knows its own defaults, and refuses any change. */
async function hasSpecOf(connection: Connection, live: KubeObject, { spec }: KubeObject): Promise<boolean> {
  try {
    await dryRunReplace(connection, { ...live, spec });
    return true;
  } catch (error) {
    if (failedWith(error, 'Invalid', 'Forbidden') && error.message.includes('immutable')) return false;
    throw error;
  }
}

/** Undefined once it is in place. */
export async function installSchema(
  publishing: Publishing,
  desired: KubeObject,
  live: KubeObject | undefined,
): Promise<ConditionState | undefined> {
  const { publication, home } = publishing;
  const { connection } = home.targets.home;
  if (live?.metadata.deletionTimestamp)
    return no('Terminating', 'its APIResourceSchema is being deleted, and is then installed anew');
  if (live && (live.metadata.uid === publication.status.schemaUid || (await hasSpecOf(connection, live, desired)))) {
    publication.status = { ...publication.status, schemaUid: live.metadata.uid };
    return undefined;
  }
  const isWritten = await permitted(publishing, undefined, async (options) => {
    await (live ? deleteObject(connection, live, options) : createObject(connection, desired, options));
    return true;
  });
  return isWritten ? no('Progressing', 'its APIResourceSchema is being installed') : PAUSED;
}
