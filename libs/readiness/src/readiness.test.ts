import fc from 'fast-check';
import { readinessOf } from '../test/objects';
import { PROJECTS } from './built-in';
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
    '1 old pod is still to end',
  ],
  ['apps/v1 Deployment', { ...seen, replicas: 1, updatedReplicas: 1, availableReplicas: 1 }, {}, undefined],
  ['apps/v1 StatefulSet', { ...seen, readyReplicas: 3, updatedReplicas: 1 }, { replicas: 3 }, '1 of 3 pods is updated'],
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

test('no status makes it throw, or gets free text into a message', () => {
  const kinds = PROJECTS.flatMap(({ rules }) => rules.flatMap((rule) => rule.kinds.slice(0, 1)));
  const kind = fc.oneof(fc.constantFrom(...kinds), fc.constantFrom('Kiln.a.test', 'Deployment.apps', 'Job.batch'));
  const text = 'failed: the password is sesame';
  const odd = fc.oneof(fc.constant(text), fc.jsonValue({ maxDepth: 1 }));
  const or = (...words: unknown[]) => fc.oneof(fc.constantFrom(...words), odd);
  const some = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
  const listOf = (item: fc.Arbitrary<unknown>) =>
    fc.oneof({ arbitrary: fc.array(item, { maxLength: 3 }), weight: 4 }, odd);
  const conditions = listOf(
    some({
      type: or('Ready', 'Accepted', 'Failed', 'Stalled', 'Synced'),
      status: or('True', 'False'),
      reason: odd,
      message: odd,
      observedGeneration: or(1, 2),
    }),
  );
  const items = listOf(some({ conditions }));
  const status = some({
    conditions,
    parents: items,
    listeners: items,
    phase: odd,
    state: odd,
    health: odd,
    error: odd,
  });
  const property = fc.property(kind, status, (type, generated) => {
    expect(readinessOf(type, generated)).not.toContain('sesame');
  });
  fc.assert(property, { seed: 8, numRuns: 1000 });
});
