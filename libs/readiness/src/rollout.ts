// Whether a workload's old pods are gone.
import { groupKindOf, storableText, type KubeObject } from '@plumbline/model';
import { replicated } from './kubernetes';
import { isSuspended, unreadinessOf } from './readiness';
import { count, isTrue, read } from './status';

/** Argo's Rollout has a phase in place of a Ready condition, and writes its generation as text. */
function hasArgoRolledOut(object: KubeObject): boolean {
  if (Number(read(object, 'status.observedGeneration')) !== object.metadata.generation) return false;
  const phase = read(object, 'status.phase');
  if (phase === undefined) return !replicated(object, { updatedReplicas: 'updated', availableReplicas: 'available' });
  // It is healthy already while the old pods wait out their delay.
  return phase === 'Healthy' && count(object, 'status.updatedReplicas') >= count(object, 'status.replicas');
}

/** Being ready is not enough: a pause, a partition or `OnDelete` leaves a ready workload with old pods. */
export function hasRolledOut(object: KubeObject): boolean {
  const kind = groupKindOf(object);
  // A Job or a Pod that has ended, well or not, starts no further container.
  if (kind === 'Job.batch') return isTrue(object, 'Complete') || isTrue(object, 'Failed');
  if (kind === 'Pod' && read(object, 'status.phase') === 'Failed') return true;
  if (isSuspended(object) || unreadinessOf(object)) return false;
  switch (kind) {
    case 'StatefulSet.apps':
      return !replicated(object, { updatedReplicas: 'updated' });
    case 'DaemonSet.apps':
      return count(object, 'status.updatedNumberScheduled') >= count(object, 'status.desiredNumberScheduled');
    case 'CronJob.batch':
      return [read(object, 'status.active') ?? []].flat().length === 0;
    case 'Rollout.argoproj.io':
      return hasArgoRolledOut(object);
    default:
      return count(object, 'status.updatedReplicas', Infinity) >= count(object, 'status.replicas');
  }
}

/** Of a workload that has rolled out: whether its pods have ended, or it is scaled to zero. */
export function hasNoPods(object: KubeObject): boolean {
  const kind = groupKindOf(object);
  if (kind === 'Job.batch' || kind === 'CronJob.batch') return true;
  if (kind === 'Pod') return ['Succeeded', 'Failed'].includes(String(read(object, 'status.phase')));
  return read(object, kind === 'DaemonSet.apps' ? 'status.desiredNumberScheduled' : 'spec.replicas') === 0;
}

/** A workload as `Kind/name`, and the generation of it that was seen. */
export interface Followed {
  readonly workload: string;
  readonly generation: number;
}

/** Argo's Rollout can run the template of a Deployment, which itself has no pods. */
export function followedBy(object: KubeObject): Followed | undefined {
  const name = groupKindOf(object) === 'Rollout.argoproj.io' && read(object, 'spec.workloadRef.name');
  if (typeof name !== 'string') return undefined;
  return {
    workload: storableText(`${String(read(object, 'spec.workloadRef.kind'))}/${name}`, 300),
    generation: Number(read(object, 'status.workloadObservedGeneration')) || 0,
  };
}
