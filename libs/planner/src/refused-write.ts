// What can still be done when the server calls an apply invalid: try it again without what is in its way, or delete the
// child and create it anew.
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
import { deletesItsClaims, destroysContents } from './removal';

/** How the server refuses a leftover field: `rollingUpdate` beside another strategy is forbidden in a Deployment, and invalid in a StatefulSet. */
const LEFTOVER_FIELD_REASONS = ['FieldValueForbidden', 'FieldValueInvalid'];
const ALLOCATED_FIELD = /^spec\.(clusterIP|healthCheckNodePort|ports\[\d+\]\.nodePort)/;

/** The goal to try after the server has refused `body`. Each remedy is tried once, and undefined means that none is left. */
export function goalAfterRefusal(
  goal: WriteGoal,
  live: KubeObject,
  body: KubeObject,
  error: KubeError,
): WriteGoal | undefined {
  // A revert asks for the address and ports that a Service had. If another has taken them since, new ones must do.
  const isAboutAllocation = error.causes.some(({ field }) => ALLOCATED_FIELD.test(field));
  if (isAboutAllocation && goal.revert.length && !goal.allocatesAnew) return { ...goal, allocatesAnew: true };

  // Fields that the body leaves out may have stayed on the object, and clash with it. Once claimed, the apply drops them.
  if (goal.obstacles || !error.causes.length) return undefined;
  const refusedFields = error.causes
    .filter(({ reason }) => LEFTOVER_FIELD_REASONS.includes(reason))
    .map(({ field }) => field);
  const obstacles = obstaclesIn(goal, live, body, refusedFields);
  return obstacles.length ? { ...goal, obstacles } : undefined;
}

function asksToRecreate({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[RECREATE_ANNOTATION] === 'true';
}

/** Whether deleting the object would destroy data, or go against a keep mark. */
function isIrreplaceable(object: KubeObject): boolean {
  return destroysContents(object) || asksToStay(object) || deletesItsClaims(object);
}

/** Whether the write is due to a revision that changes more than metadata, and to no edit of the child, allowed or not. */
function isRevisionAlone({ policy, baseline, revert, spare }: WriteGoal): boolean {
  if (revert.length || spare.length) return false;
  const hasEditedDeclaredField = baseline.kept.some(
    ({ path }) => valueAt(policy.declared, parsePath(path)) !== undefined,
  );
  if (hasEditedDeclaredField) return false;
  const contentOf = ({ metadata: _metadata, ...content }: KubeObject): JsonObject => content;
  return !jsonEqual(contentOf(baseline.declared), contentOf(policy.declared));
}

/** Whether the write may delete the child to make it anew. Only a revision may lead to the deletion of data, never an edit. */
export function mayDelete(goal: WriteGoal, live: KubeObject): boolean {
  const { policy, baseline } = goal;
  if (!asksToRecreate(policy.declared) || goal.spellsDefaults) return false;
  const hasOthersData = baseline.kept.some(({ path }) => policy.isInData(parsePath(path)));
  const losesSomething = hasOthersData || isIrreplaceable(policy.declared) || isIrreplaceable(live);
  return !losesSomething || isRevisionAlone(goal);
}

/**
 * Whether to delete the child after this refusal. A dry run of the create must fail for the one reason that the name is
 * taken: with an invalid manifest, the child would be deleted and never come back.
 */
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
