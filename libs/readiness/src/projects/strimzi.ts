// From `strimzi/strimzi-kafka-operator`: `api`, and the status that its three operators write.
import { isFalse, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

const GROUP = 'kafka.strimzi.io';

/** The annotation `strimzi.io/pause-reconciliation` is its `spec.paused`. */
const IS_PAUSED = isTrue('ReconciliationPaused');

export const STRIMZI: Project = {
  name: 'Strimzi',
  rules: [
    {
      // A KafkaNodePool is not here: it has no Ready condition, and no status before its Kafka exists.
      kinds: inGroup(
        GROUP,
        'Kafka',
        'KafkaBridge',
        'KafkaConnect',
        'KafkaConnector',
        'KafkaMirrorMaker',
        'KafkaMirrorMaker2',
        'KafkaTopic',
        'KafkaUser',
      ),
      // `InvalidResourceException` is not here, since a Secret that is yet to come gives it too.
      failed: `${isTrue('NotReady', 'UnsupportedKafkaVersionException')} || ${isFalse('Ready', 'NotSupported')}`,
      current: `${isTrue('Ready')} || ${IS_PAUSED}`,
      shows: { bad: ['NotReady'], good: ['Ready'] },
    },
    {
      kinds: inGroup(GROUP, 'KafkaRebalance'),
      // A template is never run, and a proposal waits for a person unless it is approved in advance.
      current: `cel.bind(marks, metadata.?annotations.orValue({}),
        marks[?'strimzi.io/rebalance-template'].orValue('') == 'true' ||
        ${isTrue('ProposalReady')} && marks[?'strimzi.io/rebalance-auto-approval'].orValue('') != 'true') ||
        ${isTrue('Ready')} || ${isTrue('Stopped')} || ${IS_PAUSED}`,
      shows: { bad: ['NotReady', 'PendingProposal', 'ProposalReady', 'Rebalancing'] },
    },
    {
      kinds: ['StrimziPodSet.core.strimzi.io'],
      current:
        'has(status.pods) && status.?readyPods.orValue(0) >= size(spec.pods) && status.?currentPods.orValue(0) >= size(spec.pods)',
      shows: { bad: ['Error'], otherwise: 'not all of its pods are updated and ready' },
    },
  ],
};
