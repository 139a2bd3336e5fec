// From `argoproj/argo-rollouts`: `pkg/apis/rollouts` and `utils/rollout`.
import { isFalse, isTrue, phaseIn } from '../clauses';
import type { Project } from '../rule';

/** A Rollout writes generations as text. Before 0.10 it wrote a hash there. */
const isBehind = (seen: string, wanted: string): string =>
  `cel.bind(seen, string(status.?${seen}.orValue('')), seen.matches('^[0-9]+$') && double(seen) < double(${wanted}))`;

const WORKLOAD_GENERATION = `metadata.?annotations.orValue({})[?'rollout.argoproj.io/workload-generation'].orValue('0')`;

// Before 1.0 there is no phase.
const GAVE_UP = `${isTrue('InvalidSpec')} || ${isFalse('Progressing', 'RolloutAborted', 'ProgressDeadlineExceeded')}`;
const STABLE_HASH = `status.?stableRS.or(status.?canary.?stableRS).or(status.?blueGreen.?activeSelector).orValue('')`;
const IS_PROMOTED = `cel.bind(wanted, spec.?replicas.orValue(1),
  has(status.currentPodHash) && ${STABLE_HASH} == status.currentPodHash &&
  status.?updatedReplicas.orValue(0) >= wanted && status.?availableReplicas.orValue(0) >= wanted)`;

const ENDED_BADLY = phaseIn('Failed', 'Error', 'Inconclusive');

export const ARGO_ROLLOUTS: Project = {
  name: 'Argo Rollouts',
  rules: [
    {
      kinds: ['Rollout.argoproj.io'],
      inProgress: `${isBehind('observedGeneration', 'metadata.?generation.orValue(0)')} ||
        ${isBehind('workloadObservedGeneration', WORKLOAD_GENERATION)}`,
      failed: `has(status.phase) ? status.phase == 'Degraded' : ${GAVE_UP}`,
      // One that rests at a step of its canary is `Paused`, and is waited for.
      current: `has(status.phase) ? status.phase == 'Healthy' : ${IS_PROMOTED}`,
      shows: {
        phase: 'phase',
        bad: ['InvalidSpec', 'Paused'],
        good: ['Progressing', 'Available'],
        inProgress: 'its controller has not seen its newest spec',
      },
    },
    {
      kinds: ['AnalysisRun.argoproj.io'],
      failed: ENDED_BADLY,
      current: phaseIn('Successful'),
      shows: { phase: 'phase' },
    },
    {
      kinds: ['Experiment.argoproj.io'],
      failed: ENDED_BADLY,
      // With no duration and no analysis that ends it, it runs until it is stopped.
      current: `${phaseIn('Successful')} || ${phaseIn('Running')} && !has(spec.duration) &&
        !spec.?analyses.orValue([]).exists(a, a.?requiredForCompletion.orValue(false))`,
      shows: { phase: 'phase' },
    },
  ],
};
