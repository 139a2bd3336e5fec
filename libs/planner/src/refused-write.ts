// What can still be done when the server calls an apply invalid.
import { obstaclesIn, type WriteGoal } from '@plumbline/drift';
import { createObject, failedWith, type Connection, type KubeError } from '@plumbline/kube';
import {
  asksToStay,
  jsonEqual,
  parsePath,
  RECREATE_ANNOTATION,
  valueAt,
  type JsonObject,
  type KubeObject,
} from '@plumbline/model';
import { deletesItsClaims, isPrecious } from './removal';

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

function asksToRecreate({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[RECREATE_ANNOTATION] === 'true';
}

/** Deleting it would destroy data, or go against a mark. */
function isIrreplaceable(object: KubeObject): boolean {
  return isPrecious(object) || asksToStay(object) || deletesItsClaims(object);
}

/** Whether a revision's own change of the content is all that stands between the child and its manifest. */
function isRevisionAlone({ policy, baseline, revert, spare }: WriteGoal): boolean {
  const contentOf = ({ metadata: _metadata, ...content }: KubeObject): JsonObject => content;
  const overrulesManifest = ({ path }: { path: string }): boolean =>
    valueAt(policy.declared, parsePath(path)) !== undefined;
  return (
    !revert.length &&
    !spare.length &&
    !baseline.kept.some(overrulesManifest) &&
    !jsonEqual(contentOf(baseline.declared), contentOf(policy.declared))
  );
}

/** Whether the write may delete the child to make it anew. Someone's edit never leads to the deletion of data. */
export function mayDelete(goal: WriteGoal, live: KubeObject): boolean {
  const { declared } = goal.policy;
  if (!asksToRecreate(declared) || goal.spellsDefaults) return false;
  const holdsOthersData = goal.baseline.kept.some(({ path }) => goal.policy.isInData(parsePath(path)));
  return !(holdsOthersData || [declared, live].some(isIrreplaceable)) || isRevisionAlone(goal);
}

/** Only where the manifest asks for it, and only its name stands in the way of a new object. */
export async function mayRecreate(
  connection: Connection,
  goal: WriteGoal,
  live: KubeObject,
  error: KubeError,
): Promise<boolean> {
  if (!mayDelete(goal, live) || !error.causes.length) return false;
  try {
    await createObject(connection, goal.policy.declared, { dryRun: true });
    return false;
  } catch (refused) {
    if (failedWith(refused, 'Conflict', 'Invalid', 'Forbidden')) return refused.reason === 'Conflict';
    throw refused;
  }
}
