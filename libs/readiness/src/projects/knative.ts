// From `knative/serving`, `knative/eventing` and the Knative operator: `pkg/apis`.
import { allTrue, isFalse, isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

const SERVING = 'serving.knative.dev';

export const KNATIVE: Project = {
  name: 'Knative',
  rules: [
    {
      kinds: inGroup(SERVING, 'Service'),
      // Its newest revision has failed. One that is still starting is Unknown.
      failed: isFalse('ConfigurationsReady'),
      current: isTrue('Ready'),
      shows: { good: ['ConfigurationsReady', 'Ready'] },
    },
    { kinds: inGroup(SERVING, 'Configuration', 'Revision'), failed: isFalse('Ready'), ...allTrue('Ready') },
    {
      // These are False too while what they refer to is yet to come.
      kinds: [
        ...inGroup(SERVING, 'Route', 'DomainMapping'),
        ...inGroup('eventing.knative.dev', 'Broker', 'Trigger', 'EventPolicy', 'EventTransform', 'RequestReply'),
        ...inGroup('messaging.knative.dev', 'Channel', 'InMemoryChannel', 'Subscription'),
        ...inGroup('flows.knative.dev', 'Parallel', 'Sequence'),
        ...inGroup(
          'sources.knative.dev',
          'ApiServerSource',
          'ContainerSource',
          'IntegrationSource',
          'PingSource',
          'SinkBinding',
        ),
        ...inGroup('sinks.knative.dev', 'IntegrationSink', 'JobSink'),
      ],
      ...allTrue('Ready'),
    },
    {
      kinds: inGroup('operator.knative.dev', 'KnativeServing', 'KnativeEventing'),
      failed: isFalse('VersionMigrationEligible'),
      current: isTrue('Ready'),
      shows: { good: ['VersionMigrationEligible', 'Ready'] },
    },
  ],
};
