// What can still be done when the server calls an apply invalid.
import { obstaclesIn, type WriteGoal } from '@plumbline/drift';
import { createObject, failedWith, type Connection, type KubeError } from '@plumbline/kube';
import { RECREATE_ANNOTATION, type KubeObject } from '@plumbline/model';

/** A Deployment calls `rollingUpdate` beside another strategy forbidden, and a StatefulSet calls it invalid. */
const UNWANTED = ['FieldValueForbidden', 'FieldValueInvalid'];
const ALLOCATED_FIELD = /^spec\.(clusterIP|healthCheckNodePort|ports\[\d+\]\.nodePort)/;

/** The goal again, with the fields that are in its way claimed or given up. Undefined once nothing is left to try. */
export function pastObstacles(
  goal: WriteGoal,
  live: KubeObject,
  body: KubeObject,
  error: KubeError,
): WriteGoal | undefined {
  const isAboutAllocation = error.causes.some(({ field }) => ALLOCATED_FIELD.test(field));
  if (isAboutAllocation && goal.revert.length && !goal.allocatesAnew) return { ...goal, allocatesAnew: true };
  if (goal.obstacles || !error.causes.length) return undefined;
  const forbidden = error.causes.filter(({ reason }) => UNWANTED.includes(reason)).map(({ field }) => field);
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
