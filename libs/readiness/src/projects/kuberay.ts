// From `ray-project/kuberay`: `ray-operator/apis/ray/v1` and its controllers.
import { fieldIn, hasCondition, is } from '../clauses';
import type { Project } from '../rule';

/** Whatever generation the condition names. */
const says = (test: string): string => `status.?conditions.orValue([]).exists(c, ${test})`;

// The operator writes no status in which only the generation would change.
export const KUBERAY: Project = {
  name: 'KubeRay',
  rules: [
    {
      kinds: ['RayCluster.ray.io'],
      ignoresObservedGeneration: true,
      // The state stays `ready` once it has been, whatever becomes of the pods.
      current: `${fieldIn('state', 'ready')} && !${says(is('HeadPodReady', 'False'))} && !${says(is('ReplicaFailure', 'True'))} &&
        status.?readyWorkerReplicas.orValue(status.?availableWorkerReplicas.orValue(0)) >= status.?desiredWorkerReplicas.orValue(0)`,
      shows: {
        bad: ['ReplicaFailure'],
        good: ['HeadPodReady', 'RayClusterProvisioned'],
        otherwise: 'not all of its pods are ready',
      },
    },
    {
      kinds: ['RayJob.ray.io'],
      ignoresObservedGeneration: true,
      failed: `${fieldIn('jobDeploymentStatus', 'Failed', 'ValidationFailed')} ||
        ${fieldIn('jobDeploymentStatus', 'Complete')} && ${fieldIn('jobStatus', 'FAILED')}`,
      current: fieldIn('jobDeploymentStatus', 'Complete'),
      shows: { phase: 'jobDeploymentStatus' },
    },
    {
      kinds: ['RayService.ray.io'],
      ignoresObservedGeneration: true,
      inProgress: `${says(is('UpgradeInProgress', 'True'))} && ${says(is('Ready', 'True'))}`,
      failed: hasCondition('status', is('Ready', 'False', 'InitializingTimeout', 'ValidationFailed')),
      // Older releases have no conditions.
      current: `has(status.conditions) ? ${says(is('Ready', 'True'))} : ${fieldIn('serviceStatus', 'Running')}`,
      shows: { good: ['Ready'], inProgress: 'it is being upgraded' },
    },
  ],
};
