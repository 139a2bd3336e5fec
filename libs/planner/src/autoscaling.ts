// Who decides a workload's replicas when a revision touches them.
import { pin, type Baseline } from '@plumbline/drift';
import { failedWith, listObjects } from '@plumbline/kube';
import { fieldOf, fields, printPath, valueAt, withValueAt, type KubeObject } from '@plumbline/model';
import type { Situation } from './decision';
import { markOf } from './marks';
import { asksToStay } from './removal';
import type { Desired } from './scope';

const REPLICAS = fields('spec', 'replicas');
const MAX_AUTOSCALERS = 5000;

/** `namespace/Kind/name` of what an autoscaler, or anything shaped like one, scales. */
export function scaleTargetOf(object: KubeObject): string | undefined {
  const target = valueAt(object, fields('spec', 'scaleTargetRef'));
  const [kind = 'Deployment', name] = [fieldOf(target, 'kind'), fieldOf(target, 'name')];
  return typeof kind === 'string' && typeof name === 'string'
    ? `${object.metadata.namespace}/${kind}/${name}`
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
 * The baseline from which a revision starts. Under an autoscaler, replicas that it changes or drops stay as they are: the
 * baseline then says that they were always so declared. `before` is what was declared, or the object that is adopted.
 */
export async function settleReplicas(
  baseline: Baseline,
  before: KubeObject,
  desired: Desired,
  situation: Situation,
): Promise<Baseline> {
  const [was, willBe] = [valueAt(before, REPLICAS), valueAt(desired.object, REPLICAS)];
  if (was === willBe || valueAt(baseline.object, REPLICAS) === undefined) return baseline;
  const scaled = baseline.kept.find(({ path }) => path === printPath(REPLICAS));
  const isAdoption = baseline.declared === desired.object;
  const unrevised = isAdoption ? baseline : { ...baseline, declared: withValueAt(baseline.declared, REPLICAS, willBe) };
  // A manifest that gives up the number leaves it to whoever has been setting it. It must not fall back to 1.
  if (willBe === undefined)
    return scaled || (await isAutoscaled(desired, situation)) ? pin(unrevised, [REPLICAS]) : baseline;
  // One that this revision drops is still there, since it is pruned last.
  const remains = (autoscaler: KubeObject): boolean =>
    !situation.isWhole || markOf(autoscaler) !== situation.scope.id || asksToStay(autoscaler);
  if (!scaled || isAdoption || !(await isAutoscaled(desired, situation, remains))) return baseline;
  return { ...unrevised, kept: baseline.kept.map((one) => (one === scaled ? { ...one, original: willBe } : one)) };
}

/** What a plan says where the manifest's replicas do not take effect. */
export function replicasNote(declared: KubeObject, applied: KubeObject): string | undefined {
  const [wanted, got] = [valueAt(declared, REPLICAS), valueAt(applied, REPLICAS)];
  const isOverruled = typeof wanted === 'number' && typeof got === 'number' && wanted !== got;
  return isOverruled
    ? `replicas stay at ${got}, as an autoscaler or another allowed manager has set them, and do not become ${wanted}`
    : undefined;
}
