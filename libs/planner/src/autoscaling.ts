// Who decides a workload's replicas when a revision touches them.
import { pin, type Baseline } from '@plumbline/drift';
import { failedWith, listObjects } from '@plumbline/kube';
import { fields, isObject, printPath, valueAt, type KubeObject } from '@plumbline/model';
import type { Situation } from './decision';
import { markOf } from './marks';
import { asksToStay } from './removal';
import type { Desired } from './scope';

const REPLICAS = fields('spec', 'replicas');
const MAX_AUTOSCALERS = 5000;

/** `namespace/Kind/name` of what an autoscaler, or anything shaped like one, scales. */
export function scaleTargetOf(object: KubeObject): string | undefined {
  const target = valueAt(object, fields('spec', 'scaleTargetRef'));
  return isObject(target)
    ? `${object.metadata.namespace}/${String(target.kind ?? 'Deployment')}/${String(target.name)}`
    : undefined;
}

async function isAutoscaled(
  { place, ref }: Desired,
  { scaleTargets }: Situation,
  counts: (autoscaler: KubeObject) => boolean = () => true,
): Promise<boolean> {
  const self = `${ref.namespace}/${ref.kind}/${ref.name}`;
  if (scaleTargets.has(`${place.id}/${self}`)) return true;
  try {
    const selection = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', namespace: ref.namespace };
    const autoscalers = await listObjects(place.connection, selection, MAX_AUTOSCALERS);
    return autoscalers.some((one) => scaleTargetOf(one) === self && counts(one));
  } catch (error) {
    if (!failedWith(error, 'Forbidden', 'KindNotFound')) throw error;
    return error.reason === 'Forbidden'; // Not knowing is no reason to scale down.
  }
}

/**
 * Replicas that a revision drops stay as they are under an autoscaler, rather than fall back to 1. Replicas that it
 * changes take effect once the autoscaler that had set them is gone. `before` is what was declared or adopted.
 */
export async function settleReplicas(
  baseline: Baseline,
  before: KubeObject,
  desired: Desired,
  situation: Situation,
): Promise<Baseline> {
  const [was, willBe] = [valueAt(before, REPLICAS), valueAt(desired.object, REPLICAS)];
  if (was === willBe || valueAt(baseline.object, REPLICAS) === undefined) return baseline;
  if (willBe === undefined) return (await isAutoscaled(desired, situation)) ? pin(baseline, [REPLICAS]) : baseline;
  const scaled = baseline.kept.find(
    ({ path, manager }) => path === printPath(REPLICAS) && manager === 'kube-controller-manager',
  );
  const isAdoption = before === baseline.object;
  // One that this revision drops is still there, since it is pruned last.
  const remains = (autoscaler: KubeObject): boolean =>
    !situation.isWhole || markOf(autoscaler) !== situation.scope.id || asksToStay(autoscaler);
  if (!scaled || isAdoption || (await isAutoscaled(desired, situation, remains))) return baseline;
  return { ...baseline, kept: baseline.kept.filter((one) => one !== scaled) };
}
