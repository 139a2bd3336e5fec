// What can still be done when the server calls an apply invalid.
import { obstaclesIn, type WriteGoal } from '@plumbline/drift';
import { createObject, failedWith, type Connection, type KubeError } from '@plumbline/kube';
import { RECREATE_ANNOTATION, type KubeObject } from '@plumbline/model';

/** The goal again, with the fields that are in its way claimed too. Undefined where there are none, or that was tried. */
export function pastObstacles(
  goal: WriteGoal,
  live: KubeObject,
  body: KubeObject,
  error: KubeError,
): WriteGoal | undefined {
  if (goal.obstacles || !error.causes.length) return undefined;
  const forbidden = error.causes.filter(({ reason }) => reason === 'FieldValueForbidden').map(({ field }) => field);
  const obstacles = obstaclesIn(goal, live, body, forbidden);
  return obstacles.length ? { ...goal, obstacles } : undefined;
}

export function asksToRecreate({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[RECREATE_ANNOTATION] === 'true';
}

/** Only where the manifest asks for it, and only its name stands in the way of a new object. */
export async function mayRecreate(connection: Connection, declared: KubeObject, error: KubeError): Promise<boolean> {
  if (!asksToRecreate(declared) || !error.causes.length) return false;
  try {
    await createObject(connection, declared, { dryRun: true });
    return false;
  } catch (refused) {
    if (failedWith(refused, 'Conflict', 'Invalid', 'Forbidden')) return refused.reason === 'Conflict';
    throw refused;
  }
}
