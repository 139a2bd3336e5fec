// Who decides a workload's replicas when a revision touches them.
import { Ownership, pin, type Assessment, type Baseline } from '@plumbline/drift';
import { failedWith, listObjects } from '@plumbline/kube';
import { asksToStay, fieldOf, fields, printPath, valueAt, withValueAt, type KubeObject } from '@plumbline/model';
import type { Situation, Subject } from './decision';
import { markOf } from './marks';
import type { Desired } from './context';

const REPLICAS = fields('spec', 'replicas');
const MAX_AUTOSCALERS = 5000;

type Workload = Pick<Desired, 'target' | 'ref'>;

/** `namespace/Kind/name` of what an autoscaler, or anything shaped like one, scales. */
export function scaleTargetOf(object: KubeObject): string | undefined {
  const target = valueAt(object, fields('spec', 'scaleTargetRef'));
  const [kind = 'Deployment', name] = [fieldOf(target, 'kind'), fieldOf(target, 'name')];
  return typeof kind === 'string' && typeof name === 'string'
    ? `${object.metadata.namespace}/${kind}/${name}`
    : undefined;
}

async function isAutoscaled(
  { target, ref }: Workload,
  { scaleTargets }: Situation,
  counts: (autoscaler: KubeObject) => boolean = () => true,
): Promise<boolean> {
  const self = `${ref.namespace}/${ref.kind}/${ref.name}`;
  if (scaleTargets.has(`${target.id}/${self}`)) return true;
  try {
    const selection = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', namespace: ref.namespace };
    const autoscalers = await listObjects(target.connection, selection, MAX_AUTOSCALERS);
    return autoscalers.some((one) => scaleTargetOf(one) === self && counts(one));
  } catch (error) {
    if (!failedWith(error, 'Forbidden', 'KindNotFound')) throw error;
    return error.reason === 'Forbidden'; // Not knowing is no reason to scale down.
  }
}

/** An autoscaler that the revision drops is still there, since it is pruned last. */
function staysAutoscaled(workload: Workload, situation: Situation): Promise<boolean> {
  const { isWhole, context, isDesired } = situation;
  const remains = (autoscaler: KubeObject): boolean =>
    !isWhole || markOf(autoscaler) !== context.id || isDesired(autoscaler.metadata.uid ?? '') || asksToStay(autoscaler);
  return isAutoscaled(workload, situation, remains);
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
  const undeferred = baseline.kept.map((one) => (one.defers ? { ...one, defers: undefined } : one));
  // A manifest that gives up the number leaves it to whoever has been setting it. It must not fall back to 1.
  if (willBe === undefined)
    return scaled || (await isAutoscaled(desired, situation))
      ? pin({ ...unrevised, kept: undeferred }, [REPLICAS])
      : baseline;
  if (!scaled || isAdoption || !(await staysAutoscaled(desired, situation))) return baseline;
  const deferring = { ...scaled, original: willBe, defers: true };
  return { ...unrevised, kept: baseline.kept.map((one) => (one === scaled ? deferring : one)) };
}

/** Once the autoscaler is gone, the replicas that a revision had to leave to it are due. What it set then counts as drift. */
export async function withDueReplicas(
  assessment: Assessment,
  live: KubeObject,
  { target, child, desired }: Subject,
  situation: Situation,
): Promise<Assessment> {
  const { baseline, findings } = assessment;
  const deferring = baseline.kept.find(({ defers }) => defers);
  // A revision that changes them again settles them itself.
  if (!deferring || (desired && valueAt(desired.object, REPLICAS) !== deferring.original)) return assessment;
  if (await staysAutoscaled({ target, ref: child.ref }, situation)) return assessment;
  const [owner] = new Ownership(live).ownersOf(REPLICAS);
  const due = { path: REPLICAS, expected: deferring.original, found: valueAt(live, REPLICAS), owner };
  const others = findings.filter(({ path }) => printPath(path) !== deferring.path);
  const object = withValueAt(baseline.object, REPLICAS, due.expected);
  return {
    findings: due.found === due.expected ? others : [...others, due],
    baseline: { ...baseline, object, kept: baseline.kept.filter((one) => one !== deferring) },
  };
}

/** What a plan says where the manifest's replicas do not take effect. */
export function replicasNote(declared: KubeObject, applied: KubeObject): string | undefined {
  const [wanted, got] = [valueAt(declared, REPLICAS), valueAt(applied, REPLICAS)];
  const isOverruled = typeof wanted === 'number' && typeof got === 'number' && wanted !== got;
  return isOverruled
    ? `replicas stay at ${got}, as an autoscaler or another allowed manager has set them, and do not become ${wanted}`
    : undefined;
}
