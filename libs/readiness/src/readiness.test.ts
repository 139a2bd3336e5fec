import { unreadinessOf } from './readiness';

const of = (type: string, status?: object, spec: object = {}) => {
  const [apiVersion, kind] = type.split(' ');
  const unready = unreadinessOf({ apiVersion, kind, metadata: { name: 'a', generation: 2 }, spec, status } as never);
  return unready && `${unready.failed ? 'failed: ' : ''}${unready.message}`;
};
const seen = { observedGeneration: 2 };
const condition = (type: string, status: string, more = {}) => ({ conditions: [{ type, status, ...more }] });

test.each([
  ['v1 ConfigMap', undefined, {}, undefined],
  ['apps/v1 Deployment', {}, { replicas: 0 }, 'its controller has not seen it yet'],
  [
    'apps/v1 Deployment',
    { observedGeneration: 1, updatedReplicas: 1, availableReplicas: 1 },
    {},
    'its controller has not seen its newest spec',
  ],
  [
    'apps/v1 Deployment',
    { ...seen, replicas: 2, updatedReplicas: 1, availableReplicas: 2 },
    {},
    '1 old pods are still to end',
  ],
  ['apps/v1 Deployment', { ...seen, replicas: 1, updatedReplicas: 1, availableReplicas: 1 }, {}, undefined],
  [
    'apps/v1 StatefulSet',
    { ...seen, readyReplicas: 3, updatedReplicas: 1 },
    { replicas: 3 },
    '1 of 3 pods are updated',
  ],
  [
    'apps/v1 StatefulSet',
    { ...seen, readyReplicas: 3, updatedReplicas: 1 },
    { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } },
    undefined,
  ],
  [
    'apps/v1 DaemonSet',
    { ...seen, desiredNumberScheduled: 2, updatedNumberScheduled: 2 },
    {},
    '0 of 2 pods are available',
  ],
  [
    'batch/v1 Job',
    condition('Failed', 'True', { reason: 'BackoffLimitExceeded' }),
    {},
    'failed: Failed is True (BackoffLimitExceeded)',
  ],
  ['batch/v1 Job', condition('Complete', 'True'), {}, undefined],
  [
    'a.test/v1 Kiln',
    condition('Ready', 'False', { reason: 'Cold', message: 'password is sesame' }),
    {},
    'Ready is False (Cold)',
  ],
  [
    'a.test/v1 Kiln',
    condition('Ready', 'True', { observedGeneration: 1 }),
    {},
    'its controller has not seen its newest spec',
  ],
  ['a.test/v1 Kiln', condition('Stalled', 'True'), {}, 'failed: Stalled is True'],
  ['a.test/v1 Deployment', { conditions: 'odd' }, {}, undefined],
])('%s with status %j and spec %j: %s', (type, status, spec, expected) => {
  expect(of(type, status, spec)).toBe(expected);
});
