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
  const givenKind = fieldOf(target, 'kind');
  const kind = givenKind === undefined ? 'Deployment' : givenKind;
  const name = fieldOf(target, 'name');
  return typeof kind === 'string' && typeof name === 'string'
    ? `${object.metadata.namespace}/${kind}/${name}`
    : undefined;
}

async function isAutoscaled(
  { target, ref }: Workload,
  { scaleTargets }: Situation,
  isCounted: (autoscaler: KubeObject) => boolean = () => true,
): Promise<boolean> {
  const self = `${ref.namespace}/${ref.kind}/${ref.name}`;
  if (scaleTargets.has(`${target.id}/${self}`)) return true;
  try {
    const selection = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', namespace: ref.namespace };
    const autoscalers = await listObjects(target.connection, selection, MAX_AUTOSCALERS);
    return autoscalers.some((one) => scaleTargetOf(one) === self && isCounted(one));
  } catch (error) {
    if (!failedWith(error, 'Forbidden', 'KindNotFound')) throw error;
    // A credential that may not list autoscalers takes the workload for autoscaled, so that it is never scaled down by surprise.
    return error.reason === 'Forbidden';
  }
}

/** Like `isAutoscaled`, but without an autoscaler that the revision drops. That one is still live, since prunes follow applies. */
function staysAutoscaled(workload: Workload, situation: Situation): Promise<boolean> {
  const { isWhole, context, isDesired } = situation;
  const remains = (autoscaler: KubeObject): boolean =>
    !isWhole || markOf(autoscaler) !== context.id || isDesired(autoscaler.metadata.uid ?? '') || asksToStay(autoscaler);
  return isAutoscaled(workload, situation, remains);
}

/**
 * The baseline from which a revision or an adoption starts. Replicas that the new manifest changes or drops would be
 * written, unless an autoscaler has the say. To leave them alone, the result pretends that the last manifest declared
 * the new number already. `before` is that last manifest, or the object that is adopted.
 */
export async function settleReplicas(
  baseline: Baseline,
  before: KubeObject,
  desired: Desired,
  situation: Situation,
): Promise<Baseline> {
  const wanted = valueAt(desired.object, REPLICAS);
  if (valueAt(before, REPLICAS) === wanted || valueAt(baseline.object, REPLICAS) === undefined) return baseline;
  const allowedScaling = baseline.kept.find(({ path }) => path === printPath(REPLICAS));
  const isAdoption = baseline.declared === desired.object;
  const declared = isAdoption ? baseline.declared : withValueAt(baseline.declared, REPLICAS, wanted);

  // A manifest that drops the number leaves it to whoever has been setting it. Without a pin it would fall back to 1.
  if (wanted === undefined) {
    if (!allowedScaling && !(await isAutoscaled(desired, situation))) return baseline;
    const kept = baseline.kept.map((one) => (one.defers ? { ...one, defers: undefined } : one));
    return pin({ ...baseline, declared, kept }, [REPLICAS]);
  }

  // A new number waits for as long as the autoscaler is there. `withDueReplicas` ends the wait.
  if (!allowedScaling || isAdoption || !(await staysAutoscaled(desired, situation))) return baseline;
  const deferring = { ...allowedScaling, original: wanted, defers: true };
  return { ...baseline, declared, kept: baseline.kept.map((one) => (one === allowedScaling ? deferring : one)) };
}

/** Once the autoscaler is gone, the number that a revision declared meanwhile is due, and the autoscaler's last number is drift. */
export async function withDueReplicas(
  assessment: Assessment,
  live: KubeObject,
  { target, child, desired }: Subject,
  situation: Situation,
): Promise<Assessment> {
  const { baseline, findings } = assessment;
  const deferring = baseline.kept.find(({ defers }) => defers);
  // A waiting revision that changes the number again is left to `settleReplicas`.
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
  const wanted = valueAt(declared, REPLICAS);
  const got = valueAt(applied, REPLICAS);
  const isOverruled = typeof wanted === 'number' && typeof got === 'number' && wanted !== got;
  return isOverruled
    ? `replicas stay at ${got}, as an autoscaler or another allowed manager has set them, and do not become ${wanted}`
    : undefined;
}
